"""Contracts and generators with no model: learnt from a task's statement and its correctness tests."""
