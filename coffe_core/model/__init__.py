"""Tasks, their values, and how outputs are compared. Nothing here runs code."""
