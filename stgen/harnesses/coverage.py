"""Sees which lines of a solution an input reaches."""

from __future__ import annotations

import dis
import io
import os
import sys
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, Iterator

_MAX_EVENTS = 2_000_000


def lines_reached(preamble: str, source: str, entry_point: str | None, given: Any) -> tuple[list[int], list[int]]:
    """The lines that ran, and all lines that hold code. Tracing is slow, so it stops after a fixed number of lines."""
    code, reached, events = compile(source, "traced", "exec", dont_inherit=True), set(), 0

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal events
        events += 1
        if frame.f_code.co_filename != "traced" or events > _MAX_EVENTS:
            return None
        reached.add(frame.f_lineno)
        return trace

    scope: dict[str, Any] = {"__name__": "solution" if entry_point else "__main__"}
    exec(preamble, scope)
    if not entry_point:
        _become_standard_input(given)
    sys.settrace(trace)
    with suppress(SystemExit):
        exec(code, scope)
        if entry_point:
            name, _, method = entry_point.partition(".")
            (getattr(scope[name](), method) if method else scope[name])(*given)
    sys.settrace(None)
    lines = set(_lines(code))
    return sorted(reached & lines), sorted(lines)


def _become_standard_input(text: str) -> None:
    with open("input.txt", "w", encoding="utf-8") as file:
        file.write(text)
    os.dup2(os.open("input.txt", os.O_RDONLY), 0)
    sys.stdin = io.TextIOWrapper(open(0, "rb", closefd=False), encoding="utf-8")  # noqa: SIM115


def _lines(code: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines(constant)
