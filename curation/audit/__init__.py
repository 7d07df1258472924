"""Finding the defects of a dataset. `docs/reference/audit.md` describes the checks."""
