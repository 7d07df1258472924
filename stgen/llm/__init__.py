"""Contracts, generators and extra solutions from a language model."""
