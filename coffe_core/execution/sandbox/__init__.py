"""Places where untrusted code may run."""
