"""Code that runs in the sandbox: the standard library only, and CPython 3.8 or later.

An inferred generator or contract is a few of these modules and a specification, joined into one source that
stands on its own. That source is what a dataset stores, so a later version of us cannot change what it means.
"""

import re
from typing import Any

from coffe_core.judging.harnesses import module_source
from coffe_core.model.syntax import literal

_IMPORT_OF_OURS = re.compile(r"^from (?:stgen\.harnesses\.\w+|__future__) import (?:\([^)]*\)|.*)\n", re.MULTILINE)


def bundle(modules: tuple[str, ...], specification: Any, ending: str) -> str:
    """The modules in order, then `SPEC = specification`, then `ending`."""
    sources = [_IMPORT_OF_OURS.sub("", module_source(f"{__name__}.{name}")) for name in modules]
    return "\n".join(["from __future__ import annotations", *sources, f"SPEC = {literal(specification)}\n", ending])
