"""What the three tools share. The public names are those in `docs/api.md`; submodules are internal."""

__version__ = "0.2.0"
