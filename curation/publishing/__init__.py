"""Releases, their cards and verification, exports and diffs."""
