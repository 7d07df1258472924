"""Verdicts, contracts, the consensus on an input's right answer, and the cost table."""
