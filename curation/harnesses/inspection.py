"""Questions that only the sandbox can answer: what can be imported."""

from __future__ import annotations

import sys
from importlib.util import find_spec


def is_standard(module: str) -> bool:
    return module in getattr(sys, "stdlib_module_names", ())


def unavailable(modules: list[str]) -> list[str]:
    return [name for name in modules if find_spec(name) is None]
