"""Ways to put a cost on a run."""
