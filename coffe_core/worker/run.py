"""One run: what happens in a child of the zygote. The solution shares this process, so nothing here is trusted."""

from __future__ import annotations

import atexit
import builtins
import gc
import marshal
import os
import random
import signal
import sys
import threading
import time
import weakref
from contextlib import suppress
from types import ModuleType
from typing import Any, Callable, NoReturn

from coffe_core.worker.codec import MAX_NESTING, decode, encode
from coffe_core.worker.executables import execute
from coffe_core.worker.hashing import output_hash
from coffe_core.worker.importing import HarnessImporter
from coffe_core.worker.meters import Meter
from coffe_core.worker.processes import set_inspectable, set_limit
from coffe_core.worker.requests import Instructions
from coffe_core.worker.results import report_value, write_all

FILES = ("job", "source", "stdin", "stdout", "stderr", "report", "ledger")
"""What the supervisor puts in the scratch folder for a run, beside its working folder `work`."""
SOLUTION_FILE = "solution.py"
ADAPTER = "__adapt__"
"""A preamble may define this as `adapt(arguments) -> (arguments, finish)`. `finish(result)` then gives the output.

`finish.select(result)` gives the shape of the output, and what holds it. `adapt` is not counted.
"""
PRELOADED = (
    *("array", "bisect", "cmath", "collections", "copy", "datetime", "decimal", "fractions", "functools", "hashlib"),
    *("heapq", "io", "itertools", "math", "operator", "queue", "random", "re", "statistics", "string", "typing"),
)
"""Importing one of these costs a program next to nothing, so its cost is its algorithm."""

# Kept here because a solution may replace them in their modules.
_exit, _set_timer = os._exit, signal.setitimer
_cpu_clock, _wall_clock = time.thread_time, time.monotonic
_FLUSH_FAILED = 120
_TWO_TICKS = 0.02
_BRIEF_SECONDS = 0.001
"""A call this short is timed by the wall clock, which needs no system call. A longer one may be overstated by this."""


def run_job(meter: Meter) -> NoReturn:
    report, started = os.open("report", os.O_WRONLY), False
    try:
        os.setsid()
        set_inspectable(True)
        with open("job", "rb") as file:
            job: Instructions = marshal.loads(file.read())
        ledger = os.open("ledger", os.O_WRONLY)
        scope = _fresh_scope("solution" if job["entry_point"] else "__main__")
        sys.argv += job["arguments"]
        log = os.dup(2) if job["command"] else -1
        _connect_standard_streams()
        os.chdir("work")
        _apply_conditions(job)
        if job["harnesses"]:
            HarnessImporter(job["harnesses"]).install()
        meter.attach(ledger, job["allowance"])
        if job["command"]:
            execute(job, meter, log)
        started = True  # From here on, a failure is the solution's.
        exec(marshal.loads(job["prelude"]), {"__builtins__": builtins})
        exec(marshal.loads(job["preamble"]), scope)
        if job["entry_point"] and job["counted"]:
            _count_call(job, job["entry_point"], scope, meter, report)
        if job["entry_point"]:
            _make_calls(job, job["entry_point"], scope, report)
        del scope  # A program's objects must be able to go when it ends.
        _run_program(job, meter, report)
    except BaseException as error:
        _report_error(report, error, started)
        _exit(1)


def _fresh_scope(name: str) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = os.path.abspath("source")
    module.__dict__["__builtins__"] = builtins
    sys.argv[:] = [module.__file__]
    return vars(module)


def _connect_standard_streams() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        descriptor = os.open(name, os.O_WRONLY if number else os.O_RDONLY)
        os.dup2(descriptor, number)
        os.close(descriptor)
        errors = "backslashreplace" if name == "stderr" else "surrogateescape"
        mode = "w" if number else "r"
        stream = open(number, mode, encoding="utf-8", errors=errors, newline="\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _apply_conditions(job: Instructions) -> None:
    for resource, limits in job["resources"]:
        set_limit(resource, limits)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setrecursionlimit(job["recursion"])
    if not job["counted"]:  # An import would look at this folder, whose inode number and age differ each time.
        sys.path.insert(0, os.getcwd())
    random.seed(job["random_seed"])


def _make_calls(job: Instructions, entry_point: str, scope: dict[str, Any], report: int) -> NoReturn:
    timer, limit, cpu_read_at = signal.ITIMER_PROF, job["cpu_seconds"], float("-inf")
    adapt, (name, _, method) = scope.pop(ADAPTER, None), entry_point.partition(".")
    # SIGPROF keeps its default action, so it also ends a call that is stuck in C.
    _set_timer(timer, limit)
    exec(marshal.loads(job["code"]), scope)
    for packed in job["calls"]:
        arguments, finish = _arguments(packed, adapt)
        _set_timer(timer, limit)
        started = _wall_clock()
        if started - cpu_read_at > _BRIEF_SECONDS:
            cpu_started, cpu_read_at = _cpu_clock(), started
        function = _entry_point(scope, name, method)
        value = function(*arguments)
        seconds, seconds_left = _wall_clock() - started, _set_timer(timer, 0)[0]
        if seconds > _BRIEF_SECONDS:
            # The clock is exact but sees one thread. The timer sees all, but moves only with the kernel's tick.
            seconds = max(_cpu_clock() - cpu_started, limit - seconds_left - _TWO_TICKS)
        report_value(report, seconds, _output(finish(value) if finish else value, job))
    _exit(0)


def _count_call(job: Instructions, entry_point: str, scope: dict[str, Any], meter: Meter, report: int) -> NoReturn:
    start, lap, hand_in = meter.start, meter.lap, meter.hand_in
    name, _, method = entry_point.partition(".")
    arguments, finish = _arguments(job["calls"][0], scope.pop(ADAPTER, None))
    for module, names in job["modules"]:
        with suppress(Exception):  # The import statement raises it again, if it is reached.
            __import__(module, fromlist=names)
    exec(marshal.loads(job["definitions"]), scope)
    body = marshal.loads(job["code"])
    gc.collect()
    gc.freeze()  # Otherwise the call would pay for the collector's first walk over its input.
    _set_timer(signal.ITIMER_PROF, job["cpu_seconds"])
    start()
    exec(body, scope)
    lap()
    function = _entry_point(scope, name, method)
    value = function(*arguments)
    hand_in(report, value, finish)
    # It is not plain data. Converting it is work that the answer needs, and is counted.
    output = finish(value) if finish else value
    hand_in(report, _without_numpy(output, MAX_NESTING) if "numpy" in sys.modules else output, None)
    report_value(report, 0, encode(output))
    meter.leave(0)


def _without_numpy(value: Any, room: int) -> Any:
    """As the solution itself could convert it. The codec would take ten times as long over `list(array)`."""
    kind = type(value)
    if kind.__module__ == "numpy":
        return value.tolist()
    if kind in (list, tuple) and room:
        return kind([_without_numpy(item, room - 1) for item in value])
    return value


def _arguments(packed: bytes | str, adapt: Callable[[Any], Any] | None) -> Any:
    """Those of a call, and what turns its result into the output, if anything does."""
    arguments = marshal.loads(packed) if isinstance(packed, bytes) else decode(packed)
    return adapt(arguments) if adapt else (arguments, None)


def _entry_point(scope: dict[str, Any], name: str, method: str) -> Any:
    """A function, or a method of a new instance."""
    if name not in scope:
        raise NameError(f"the solution does not define {name}")
    return getattr(scope[name](), method) if method else scope[name]


def _output(value: Any, job: Instructions) -> str:
    if job["hashed"] and (text := output_hash(value, job["output_bytes"])):
        return text
    return encode(value if job["keep_output"] else None)


def _run_program(job: Instructions, meter: Meter, report: int) -> NoReturn:
    code, status, given_builtins = marshal.loads(job["code"]), 0, vars(builtins).copy()
    if job["counted"]:
        gc.collect()
    _set_timer(signal.ITIMER_PROF, job["cpu_seconds"])
    meter.start()
    try:
        _execute(code)
    except SystemExit as request:
        status = request.code & 0xFF if isinstance(request.code, int) else int(request.code is not None)
    except BaseException as error:
        _report_error(report, error)
        status = 1
    meter.leave(status if _shut_down(given_builtins) else _FLUSH_FAILED)


def _execute(code: Any) -> None:
    try:
        exec(code, vars(sys.modules["__main__"]))
    except Exception as error:
        if sys.excepthook is not sys.__excepthook__:  # It may exit, as on the end of the input.
            sys.excepthook(type(error), error, error.__traceback__)
        raise


def _shut_down(given_builtins: dict[str, Any]) -> bool:
    """The steps of the interpreter's own exit, in its order. False if the program's output cannot be flushed."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    is_flushed = _flush(getattr(sys, "stdout", None))
    # This puts each object before those that it holds. So below, a buffer is flushed before its file is closed.
    gc.collect()
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
    main = _let_go_of_main()
    vars(builtins).update(given_builtins)
    gc.collect()  # Finalisers run here, and still find all the names that they need.
    survivor = main()
    while survivor and vars(survivor):  # Another module holds on to the program, as to a signal handler.
        vars(survivor).popitem()
    gc.collect()
    _flush(sys.__stdout__)
    _flush(sys.__stderr__)
    return is_flushed


def _let_go_of_main() -> Callable[[], ModuleType | None]:
    module = sys.modules.pop("__main__", None) or ModuleType("__main__")
    vars(module)["__main__"] = module  # So that it lives just as long as its names do.
    return weakref.ref(module)


def _flush(stream: Any) -> bool:
    try:
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()
    except Exception:
        return False
    return True


def _report_error(report: int, error: BaseException, started: bool = True) -> None:
    """Its cause, as `jobs.Cause` spells it, its text, and the module that it misses."""
    line, frame = None, error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename == SOLUTION_FILE:
            line = frame.tb_lineno
        frame = frame.tb_next
    error.__traceback__ = None  # After a MemoryError, this frees the room to report it.
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    text = f"{kind}: {str(error)[:500]}" + (f" (line {line})" if line else "")
    cause = {"MemoryError": "memory", "RecursionError": "recursion"}.get(kind, "exception")
    if not started:
        cause, text = "not_started", f"the run could not be set up: {text}"
    module = error.name if isinstance(error, ModuleNotFoundError) and "." not in (error.name or ".") else ""
    write_all(report, f"error 0 {encode([cause, text, module])}\n".encode())
