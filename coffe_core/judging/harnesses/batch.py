"""Runs a solution on many small inputs in one process, and counts how often each of its lines runs.

A run is limited in steps, which are lines run, so that its result does not depend on the machine's load.
"""

import marshal
import os
import signal
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from types import FrameType
from typing import Any

_TRACED = "traced"
_SECONDS_IN_C = 2
"""Steps do not see a loop in C."""


class _TooLong(BaseException):
    pass


def _stop(*_: object) -> None:
    raise _TooLong


class InProcess:
    def __init__(self, preamble: str, code: str, entry_point: str | None) -> None:
        self.code, self.entry_point = compile(code, _TRACED, "exec", dont_inherit=True), entry_point
        self.granted: dict[str, Any] = {"__name__": "solution" if entry_point else "__main__"}
        exec(preamble, self.granted)
        self.adapt = self.granted.pop("__adapt__", lambda given: (given, lambda result: result))
        self.input, self.output = (os.open(name, os.O_RDWR | os.O_CREAT) for name in ("input", "output"))
        self.steps_left = 0
        self.lines: dict[int, int] = {}

    def run(self, given: Any, max_steps: int) -> tuple[str | None, Any, dict[int, int]]:
        """The cause of its failure as `jobs.Cause` spells it, its output, and the count of each line."""
        self.steps_left, self.lines = max_steps, defaultdict(int)
        scope, cause, output = dict(self.granted), None, None
        self._connect("" if self.entry_point else given)
        os._exit = sys.exit  # type: ignore[assignment]
        signal.signal(signal.SIGVTALRM, _stop)
        try:
            output = self._traced(scope, given)
        except SystemExit as request:
            cause = "exit" if request.code or self.entry_point else None
        except (_TooLong, MemoryError, RecursionError):
            cause = "cap"
        except Exception:
            cause = "exception"
        if not self.entry_point:
            output = self._written(scope)
        return "cap" if self.steps_left < 0 else cause, output, self.lines

    def _traced(self, scope: dict[str, Any], given: Any) -> Any:
        threading.settrace(self._on_call)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_IN_C, 0.1)
            sys.settrace(self._on_call)
            exec(self.code, scope)
            if not self.entry_point:
                for thread in set(threading.enumerate()) - {threading.current_thread()}:
                    thread.join()
                return None
            name, _, method = self.entry_point.partition(".")
            function = getattr(scope[name](), method) if method else scope[name]
            arguments, finish = self.adapt(marshal.loads(marshal.dumps(given, 2)))
            return finish(function(*arguments))
        finally:
            sys.settrace(None)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._on_line if frame.f_code.co_filename == _TRACED else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.lines[frame.f_lineno] += 1
        self.steps_left -= 1
        if self.steps_left < 0:
            raise _TooLong
        return self._on_line

    def _connect(self, text: str) -> None:
        """On real descriptors, since programs open them by number."""
        for number, file, content in ((0, self.input, text.replace("\r\n", "\n").encode()), (1, self.output, b"")):
            os.ftruncate(file, 0)
            os.pwrite(file, content, 0)
            os.lseek(file, 0, 0)
            os.dup2(file, number)
        sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115
        sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8", closefd=False)  # type: ignore[misc]  # noqa: SIM115

    def _written(self, scope: dict[str, Any]) -> str:
        for stream in (sys.stdout, sys.__stdout__):
            with suppress(ValueError, AttributeError, OSError):  # The program closed or replaced it.
                stream.flush()  # type: ignore[union-attr]
        scope.clear()
        return os.pread(self.output, os.fstat(self.output).st_size, 0).decode(errors="replace")


def run_batch(program: list[Any], inputs: list[Any], max_steps: int) -> list[Any]:
    solution = InProcess(*program)
    return [solution.run(given, max_steps) for given in inputs]
