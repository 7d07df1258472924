"""Jobs, and the sandboxes and counters that carry them out."""
