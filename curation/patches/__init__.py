"""Patches: small text files that each mend one defect of one task. `docs/reference/patches.md` describes them."""
