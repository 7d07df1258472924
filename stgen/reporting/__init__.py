"""The evidence for each task's suite, stored and shown."""
