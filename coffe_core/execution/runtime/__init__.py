"""A runtime is all that a count depends on: `system` is the host's own, and `pinned` is the same everywhere."""
