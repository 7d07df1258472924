"""Find a benchmark's defects, patch them, and cut releases. `docs/api.md` describes these names."""

from typing import TYPE_CHECKING

from coffe_core.lazy import lazy_names

if TYPE_CHECKING:
    from curation.audit.auditing import AuditOptions, audit_dataset
    from curation.merging import merge
    from curation.patches.applying import apply_patches
    from curation.patches.series import read_series
    from curation.publishing.diffs import diff
    from curation.publishing.exports import export
    from curation.publishing.releases import release
    from curation.publishing.verification import verify

__all__ = [
    "AuditOptions",
    "apply_patches",
    "audit_dataset",
    "diff",
    "export",
    "merge",
    "read_series",
    "release",
    "verify",
]

_HOMES = (
    "audit.auditing",
    "merging",
    "patches.applying",
    "patches.series",
    "publishing.diffs",
    "publishing.exports",
    "publishing.releases",
    "publishing.verification",
)
__getattr__ = lazy_names(__name__, __all__, *_HOMES)
