"""`stgen harden`: small correctness tests that expose wrong solutions."""
