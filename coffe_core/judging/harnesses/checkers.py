"""Asks a task's checker about outputs."""

from __future__ import annotations

from typing import Any


def check(source: str, given: Any, expected: Any, actual: Any) -> bool:
    scope: dict[str, Any] = {"__name__": "checker"}
    exec(source, scope)
    try:
        return bool(scope["check"](given, expected, actual))
    except AssertionError:
        return False
