"""Finding the defects of a dataset. `docs/audit.md` describes the checks."""
