"""Reporting a function's result, and whether it is plain data, so that reading it runs none of the solution's code."""

from __future__ import annotations

import os
from gc import get_referents
from typing import Any

from coffe_core.worker.codec import MAX_NESTING

_CONTAINERS: tuple[Any, ...] = (list, tuple, dict, set, frozenset)
# By their ids, since a metaclass decides how classes hash and compare.
_SCALARS = set(map(id, (type(None), bool, int, float, complex, str, bytes, bytearray)))
_BUILT_IN = _SCALARS | set(map(id, _CONTAINERS))

_write = os.write  # A solution may replace it in its module.


def report_value(report: int, seconds: float, text: str) -> None:
    write_all(report, f"value {seconds:.6f} {text}\n".encode())


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[_write(descriptor, data) :]


def is_plain(value: Any) -> bool:
    """`icount_answer.c` decides the same under Valgrind."""
    level: list[Any] | None = [value]
    for _ in range(MAX_NESTING + 1):
        if level is None:
            break
        kinds = set(map(id, map(type, level)))
        if kinds <= _SCALARS:
            return True
        level = get_referents(*level) if kinds <= _BUILT_IN else _contents(level)
    return False


def _contents(level: list[Any]) -> list[Any] | None:
    """None if one of them is not plain. A `Counter` and a named tuple are."""
    contents: list[Any] = []
    for item in level:
        kind = type(item)
        if id(kind) in _SCALARS:
            continue
        base = next((base for base in _CONTAINERS if issubclass(kind, base)), None)
        if base is None or type(kind) is not type:
            return None
        contents += base.__iter__(item)
        if base is dict:
            contents += dict.values(item)
    return contents
