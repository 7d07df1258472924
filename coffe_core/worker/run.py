"""One run: what happens in a child of the zygote. The solution shares this process, so nothing here is trusted."""

from __future__ import annotations

import atexit
import builtins
import gc
import marshal
import os
import random
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from coffe_core.worker.codec import decode, encode
from coffe_core.worker.hashing import output_hash
from coffe_core.worker.meters import Meter
from coffe_core.worker.processes import set_inspectable

FILES = ("job", "source", "stdin", "stdout", "stderr", "report", "ledger")
"""What the supervisor puts in the scratch folder for a run, beside its working folder `work`."""

# Kept here because a solution may replace them in their modules.
_exit, _write, _set_timer = os._exit, os.write, signal.setitimer
_cpu_clock, _wall_clock = time.thread_time, time.monotonic
_TWO_TICKS = 0.02
_BRIEF_SECONDS = 0.001
"""A call this short is timed by the wall clock, which needs no system call. A longer one may be overstated by this."""


def run_job(meter: Meter) -> NoReturn:
    report, started = os.open("report", os.O_WRONLY), False
    try:
        os.setsid()
        set_inspectable(True)
        with open("job", "rb") as file:
            job = marshal.loads(file.read())
        ledger = os.open("ledger", os.O_WRONLY)
        module = _fresh_module("solution" if job["entry_point"] else "__main__")
        _connect_standard_streams()
        os.chdir("work")
        _apply_conditions(job)
        meter.attach(ledger)
        started = True  # From here on, a failure is the solution's.
        exec(marshal.loads(job["prelude"]), {})
        exec(marshal.loads(job["preamble"]), module.__dict__)
        if job["entry_point"]:
            _call_function(job, module, meter, report)
        _run_program(job, module, meter, report)
    except BaseException as error:
        _report_error(report, error, started)
        _exit(1)


def _fresh_module(name: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = os.path.abspath("source")
    module.__dict__["__builtins__"] = builtins
    sys.argv[:] = [module.__file__]
    return module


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


def _apply_conditions(job: dict[str, Any]) -> None:
    for name, soft, hard in job["resources"]:
        resource.setrlimit(getattr(resource, name), (soft, hard))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setrecursionlimit(job["recursion"])
    if not job["counted"]:  # An import would look at this folder, whose inode number and age differ each time.
        sys.path.insert(0, os.getcwd())
    random.seed(job["random_seed"])


def _call_function(job: dict[str, Any], module: ModuleType, meter: Meter, report: int) -> NoReturn:
    """The entry point `name` is a function; `Class.name` is a method of a new instance."""
    mark, allowance, code = meter.mark, job["allowance"], marshal.loads(job["code"])
    timer, limit, counted = signal.ITIMER_PROF, job["cpu_seconds"], job["counted"]
    name, _, method = job["entry_point"].partition(".")
    scope, cpu_read_at = module.__dict__, float("-inf")
    # SIGPROF keeps its default action, so it also ends a call that is stuck in C.
    _set_timer(timer, limit)
    mark(allowance)
    exec(code, scope)
    mark(0)
    for packed in job["calls"]:
        arguments = marshal.loads(packed) if isinstance(packed, bytes) else decode(packed)
        if name not in scope:
            raise NameError(f"the solution does not define {name}")
        function = getattr(scope[name](), method) if method else scope[name]
        if counted:
            gc.collect()
            gc.freeze()  # Otherwise the call would pay for the collector's first walk over its input.
        _set_timer(timer, limit)
        started = _wall_clock()
        if started - cpu_read_at > _BRIEF_SECONDS:
            cpu_started, cpu_read_at = _cpu_clock(), started
        mark(allowance)
        value = function(*arguments)
        mark(0)
        seconds, seconds_left = _wall_clock() - started, _set_timer(timer, 0)[0]
        if seconds > _BRIEF_SECONDS:
            # The clock is exact but sees one thread. The timer sees all, but moves only with the kernel's tick.
            seconds = max(_cpu_clock() - cpu_started, limit - seconds_left - _TWO_TICKS)
        write_all(report, f"value {seconds:.6f} {_output(value, job)}\n".encode())
    _exit(0)


def _output(value: Any, job: dict[str, Any]) -> str:
    if job["hashed"] and (text := output_hash(value, job["output_bytes"])):
        return text
    return encode(value if job["keep_output"] else None)


def _run_program(job: dict[str, Any], module: ModuleType, meter: Meter, report: int) -> NoReturn:
    def leave(status: int) -> NoReturn:
        meter.mark(0)
        _exit(status)

    os._exit = leave  # Contest programs call it to skip the clean-up.
    code, status = marshal.loads(job["code"]), 0
    if job["counted"]:
        gc.collect()
    _set_timer(signal.ITIMER_PROF, job["cpu_seconds"])
    meter.mark(job["allowance"])
    try:
        exec(code, module.__dict__)
    except SystemExit as request:
        status = request.code & 0xFF if isinstance(request.code, int) else int(request.code is not None)
    except BaseException as error:
        _report_error(report, error)
        status = 1
    _shut_down(module.__dict__)
    leave(status)


def _shut_down(scope: dict[str, Any]) -> None:
    """The steps of the interpreter's own exit that a program can observe."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    _flush_output()
    # Newest first, so a finaliser still finds the names it needs. Left to the collector, a file could be closed
    # before the buffer above it, which would lose what the program wrote.
    while scope:
        scope.popitem()
    gc.collect()
    _flush_output()


def _flush_output() -> None:
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        with suppress(ValueError, AttributeError):  # The program closed or replaced it.
            stream.flush()  # type: ignore[union-attr]


def _report_error(report: int, error: BaseException, started: bool = True) -> None:
    """Its cause, as `jobs.Cause` spells it, its text, and the module that it misses."""
    line, frame = None, error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename == "solution.py":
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


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[_write(descriptor, data) :]
