"""Questions that only the sandbox can answer: what a contract rejects, and what can be imported."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import Any


def objections(contract: str, is_stdin: bool, *inputs: Any) -> list[str]:
    """For each input, why the contract rejects it, or an empty string."""
    scope: dict[str, Any] = {"__name__": "contract"}
    exec(contract, scope)
    check, reasons = scope["contract"], []
    for given in inputs:
        try:
            check(*([given] if is_stdin else given))
        except Exception as error:
            reasons.append(f"{type(error).__name__}: {error}"[:200])
        else:
            reasons.append("")
    return reasons


def is_standard(module: str) -> bool:
    return module in getattr(sys, "stdlib_module_names", ())


def unavailable(modules: list[str]) -> list[str]:
    return [name for name in modules if find_spec(name) is None]
