"""Code that runs in the sandbox: the standard library only, and CPython 3.8 or later."""
