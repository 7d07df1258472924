"""Patches: small text files that each mend one defect of one task. `docs/patches.md` describes them."""
