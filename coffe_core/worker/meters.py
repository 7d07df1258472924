"""How a run takes readings, and how the zygote forks under each counter.

A reading is a line `mark N` in the run's ledger. The cost of a stretch of code is the difference of two readings.
"""

from __future__ import annotations

import ctypes
import os
import resource
import struct
import sys
import time
from typing import Any

CONTROL = 1
"""The zygote's socket to the supervisor."""
ENDING = struct.Struct("qqq")
"""How a run ended: wait status, CPU microseconds, peak resident kilobytes."""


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
            os.write(CONTROL, ENDING.pack(status, int((usage.ru_utime + usage.ru_stime) * 1e6), usage.ru_maxrss))
        os._exit(0)

    def attach(self, ledger: int) -> None:
        """Get ready in the run's own process, before its first reading."""

    def mark(self, allowance: int) -> None:
        """Take a reading. A meter that can do so stops the run `allowance` units later; 0 means never."""


class CpuTimeMeter(Meter):
    """Nanoseconds of CPU time, with threads and finished child processes."""

    def attach(self, ledger: int) -> None:
        self.ledger, self.owner = ledger, os.getpid()

    def mark(self, allowance: int) -> None:
        reading = int((cpu_seconds() + cpu_seconds(resource.RUSAGE_CHILDREN)) * 1e9)
        if os.getpid() == self.owner:
            os.write(self.ledger, b"mark %d\n" % reading)


class ValgrindMeter(Meter):
    """The tool writes the ledger itself, to a descriptor that Valgrind keeps from the program."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.library = ctypes.PyDLL(settings["library"])
        self.library.icount_mark.argtypes = [ctypes.c_uint64]
        self.library.icount_mark.restype = None
        self.mark = self.library.icount_mark  # type: ignore[method-assign]

    def fork_on_request(self) -> None:
        # Threads then hand over only when they block, and not at moments that the clock picks.
        sys.setswitchinterval(1000)
        # The loop is in C, so the interpreter's heap is the same, byte for byte, at every fork.
        self.library.icount_fork_on_request(CONTROL)


METERS = {"none": Meter, "time": CpuTimeMeter, "valgrind": ValgrindMeter}
