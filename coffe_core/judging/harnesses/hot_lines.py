"""Finds the lines in which a solution spends its time. A line that calls `list.index` is hot though it runs seldom."""

from __future__ import annotations

from collections import defaultdict
from time import perf_counter
from types import FrameType
from typing import Any

from coffe_core.judging.harnesses.batch import InProcess


class _Timed(InProcess):
    def __init__(self, *program: Any) -> None:
        super().__init__(*program)
        self.seconds: dict[int, float] = defaultdict(float)
        self._line, self._since = 0, 0.0

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        """The time in here is left out."""
        self.seconds[self._line] += perf_counter() - self._since
        self._line = frame.f_lineno
        if event == "return":
            caller = frame.f_back
            while caller and caller.f_code.co_filename != frame.f_code.co_filename:
                caller = caller.f_back
            self._line = caller.f_lineno if caller else 0
        elif event == "line":
            super()._on_line(frame, event, argument)
        self._since = perf_counter()
        return self._on_line


def hot_lines(program: list[Any], given: Any, max_steps: int) -> list[Any]:
    """Whether it ran to its end, and for each line its number, its seconds and how often it ran."""
    solution = _Timed(*program)
    cause, _, counts = solution.run(given, max_steps)
    return [cause is None, [[line, seconds, counts[line]] for line, seconds in solution.seconds.items() if line]]
