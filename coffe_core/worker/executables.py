"""A run that is not Python: the zygote's fork becomes a compiled program, or the compiler."""

from __future__ import annotations

import os
import resource
import signal
from typing import NoReturn

from coffe_core.worker.meters import Meter, ReadingMeter
from coffe_core.worker.requests import Instructions

LOG = 3
"""The descriptor on which a counter that wraps the program writes its ledger."""


def execute(job: Instructions, meter: Meter, log: int) -> NoReturn:
    """`log` is the zygote's socket to the supervisor."""
    if not isinstance(meter, ReadingMeter):
        _become(job, log)
    # This meter takes its readings in here, so the program must be a child.
    meter.start()
    child = os.fork()
    if child == 0:
        _become(job, log)
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        os.kill(os.getpid(), os.WTERMSIG(status))
    meter.leave(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 1)


def _become(job: Instructions, log: int) -> NoReturn:
    if job["is_wrapped"]:
        os.dup2(log, LOG)
        os.set_inheritable(LOG, True)
    # As under a contest's judge, only the limit on memory bounds the stack.
    ceiling = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (ceiling, ceiling))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, job["cpu_seconds"])
    os.execve(job["command"][0], job["command"], {**os.environ, **job["environment"]})
