"""Reads and writes inputs by a specification. It goes into the sandbox: the standard library only, CPython 3.8 on.

`programs` joins these modules into one source, so they import each other's names plainly and share one namespace.
Only `entries` runs a specification's Python. The host may use the others.
"""
