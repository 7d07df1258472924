"""What a valid input is: the specification, its inference, and the programs that derive from it."""
