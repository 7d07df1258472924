"""How a run is metered, and how the zygote forks under each counter.

A run's ledger has these lines. `icount.c` lists the others that Valgrind's tool writes.

    used N    the run had used N microseconds of CPU time in user space when its count began
    start N   the reading then
    lap N     the reading between a function's module body and its call
    stop N    the reading when the answer was handed in
    unread    a reading failed
    thread    work was done where the meter cannot see it
"""

from __future__ import annotations

import _thread
import ctypes
import gc
import importlib
import operator
import os
import resource
import struct
import sys
import time
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from coffe_core.worker.codec import encode
from coffe_core.worker.results import is_plain, report_value

CONTROL = 1
"""The zygote's socket to the supervisor."""
ENDING = struct.Struct("qqqq")
"""How a run ended: wait status, CPU microseconds in user space and in the kernel, peak resident kilobytes."""
SHAPES = ("plain", "node", "linked_list", "tree", "linked_lists", "trees")
"""Of a result, numbered as `icount_answer.c` has them."""

_exit = os._exit
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319, "s390x": 331}
_PERF_ATTRIBUTES = struct.Struct("IIQQQQQ16x")
_PERF_READING = struct.Struct("QQQ")
_WITH_TIMES_ENABLED_AND_RUNNING = 1 | 2
_INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR = 1 << 1, 1 << 5, 1 << 6
_CLOSE_ON_EXEC = 1 << 3


def open_perf_event(kind: int, event: int) -> int:
    """A descriptor that counts in user space, for this process and all that it starts from now on."""
    number = _PERF_EVENT_OPEN.get(os.uname().machine, -1)
    flags = _INHERIT | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR
    attributes = _PERF_ATTRIBUTES.pack(kind, _PERF_ATTRIBUTES.size, event, 0, 0, _WITH_TIMES_ENABLED_AND_RUNNING, flags)
    call, word = ctypes.CDLL(None, use_errno=True).syscall, ctypes.c_long
    descriptor: int = call(word(number), attributes, word(0), word(-1), word(-1), word(_CLOSE_ON_EXEC))
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "perf_event_open")
    return descriptor


def cpu_seconds(who: int = resource.RUSAGE_SELF) -> float:
    """While a CPU timer is set, `time.process_time` moves only with the kernel's tick. This stays exact."""
    time.thread_time()  # Makes the kernel book the time slice in progress.
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


class Meter:
    """Takes no readings."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def fork_on_request(self) -> None:
        """Serve the supervisor for ever. Returns only in a forked child."""
        os.write(CONTROL, b"r")
        while os.read(CONTROL, 1):
            if os.fork() == 0:
                return
            _, status, usage = os.wait4(-1, 0)
            os.write(
                CONTROL, ENDING.pack(status, int(usage.ru_utime * 1e6), int(usage.ru_stime * 1e6), usage.ru_maxrss)
            )
        os._exit(0)

    def attach(self, ledger: int, allowance: bytes) -> None:
        """Get ready in the run's own process."""

    def start(self) -> None:
        """Begin the count. A meter that can do so ends the run when its allowance is used up."""

    def lap(self) -> None:
        """Take a reading on the way."""

    def hand_in(self, report: int, value: Any, finish: Any) -> None:
        """If a function's result is plain data: stop the count, report it and end the process. Otherwise do nothing.

        `finish` is the adapter's, if the task has one.
        """

    def leave(self, status: int) -> NoReturn:
        """End the count and the process."""
        _exit(status)


class ReadingMeter(Meter):
    """Takes its readings inside the run's own process, where a solution that means to can get at them."""

    def attach(self, ledger: int, allowance: bytes) -> None:
        self.ledger, self.owner = ledger, os.getpid()
        os._exit = self.leave  # Contest programs call it to skip the clean-up.

    def start(self) -> None:
        os.write(self.ledger, b"used %d\n" % (resource.getrusage(resource.RUSAGE_SELF).ru_utime * 1e6))
        self._write(b"start", self.read())

    def lap(self) -> None:
        self._write(b"lap", self.read())

    def hand_in(self, report: int, value: Any, finish: Any) -> None:
        # A finaliser or a hook could fill the result in later.
        gc.disable()
        sys.setprofile(None)
        sys.settrace(None)
        has_threads, reading = _thread._count(), self.read()
        output = finish(value) if finish else value
        if not has_threads and is_plain(output):
            self._write(b"stop", reading)
            report_value(report, 0, encode(output))
            _exit(0)

    def leave(self, status: int) -> NoReturn:
        status = ctypes.c_int(operator.index(status)).value  # Whatever can fail comes before the reading.
        self._write(b"stop", self.read())
        _exit(status)

    def _write(self, name: bytes, reading: int | None) -> None:
        if os.getpid() == self.owner:
            os.write(self.ledger, b"unread\n" if reading is None else b"%s %d\n" % (name, reading))

    def read(self) -> int | None:
        raise NotImplementedError


class CpuTimeMeter(ReadingMeter):
    """Nanoseconds of CPU time, with threads and finished child processes."""

    def read(self) -> int | None:
        return int((cpu_seconds() + cpu_seconds(resource.RUSAGE_CHILDREN)) * 1e9)


class PerfMeter(ReadingMeter):
    """One of the kernel's performance events, with threads and child processes."""

    def attach(self, ledger: int, allowance: bytes) -> None:
        super().attach(ledger, allowance)
        self.event = open_perf_event(*self.settings["event"])

    def read(self) -> int | None:
        try:
            count, enabled, running = _PERF_READING.unpack(os.read(self.event, _PERF_READING.size))
        except (OSError, struct.error):
            return None
        # When events outnumber the hardware's counters they take turns, and a count covers only part of the run.
        return int(count) if running == enabled else None


class CirronMeter(ReadingMeter):
    """The cirron library, with a collector for each stretch of code. It counts only the calling thread."""

    def __init__(self, settings: dict[str, Any]) -> None:
        folder = settings["folder"]
        # cirron finds its own files through a module that current setuptools no longer has.
        stand_in = sys.modules["pkg_resources"] = ModuleType("pkg_resources")
        stand_in.__dict__["resource_filename"] = lambda module, name: f"{folder}/cirron/{name}"
        sys.path.insert(0, folder)
        self.new_collector = importlib.import_module("cirron").Collector
        del sys.path[0], sys.modules["pkg_resources"]

    def attach(self, ledger: int, allowance: bytes) -> None:
        super().attach(ledger, allowance)
        self.collector: Any = None
        self.total = 0

    def read(self) -> int | None:
        if self.collector:
            self.collector.__exit__(None, None, None)
            self.total += int(self.collector.counters.instruction_count)
            # This thread's clock is read last, so the difference is above zero only if something else has run.
            if cpu_seconds(resource.RUSAGE_CHILDREN) + cpu_seconds() - time.thread_time() > 5e-6:
                os.write(self.ledger, b"thread\n")
        self.collector = self.new_collector()
        self.collector.__enter__()
        return self.total


class ValgrindMeter(Meter):
    """The tool writes the ledger itself, and counts until the process ends or our library takes the answer."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.library = ctypes.PyDLL(settings["library"])
        self.lap = self.library.icount_lap  # type: ignore[method-assign]
        self._hand_in = self.library.icount_hand_in

    def attach(self, ledger: int, allowance: bytes) -> None:
        limit = ctypes.c_uint64.from_buffer_copy(allowance)
        self.start = partial(self.library.icount_start, limit)  # type: ignore[method-assign]

    def hand_in(self, report: int, value: Any, finish: Any) -> None:
        shape, value = finish.select(value) if finish else ("plain", value)
        self._hand_in(report, ctypes.py_object(value), SHAPES.index(shape))

    def fork_on_request(self) -> None:
        # Threads then hand over only when they block, and not at moments that the clock picks.
        sys.setswitchinterval(1000)
        # The loop is in C, so the interpreter's heap is the same, byte for byte, at every fork.
        self.library.icount_fork_on_request(CONTROL)


METERS = {"none": Meter, "time": CpuTimeMeter, "perf": PerfMeter, "cirron": CirronMeter, "valgrind": ValgrindMeter}
