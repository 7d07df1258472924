"""Reading, writing, downloads, the cache, and the one rule for who may replace an output."""
