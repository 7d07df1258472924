"""Find a benchmark's defects, patch them, and cut releases. `docs/curation.md` describes these names."""

from typing import TYPE_CHECKING

from coffe_core.lazy import lazy_names

if TYPE_CHECKING:
    from curation.audit.auditing import AuditOptions, audit_dataset
    from curation.diffs import diff
    from curation.exports import export
    from curation.patches.applying import apply_patches
    from curation.patches.series import read_series
    from curation.releases import release
    from curation.verification import verify

__all__ = ["AuditOptions", "apply_patches", "audit_dataset", "diff", "export", "read_series", "release", "verify"]

_HOMES = {
    "AuditOptions": "audit.auditing",
    "audit_dataset": "audit.auditing",
    "apply_patches": "patches.applying",
    "read_series": "patches.series",
    "release": "releases",
    "verify": "verification",
    "diff": "diffs",
    "export": "exports",
}

__getattr__ = lazy_names(__name__, _HOMES)
