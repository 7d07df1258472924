"""What an evaluation stores."""
