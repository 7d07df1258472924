"""Preludes that change what a program finds around it: the clock, the time zone and the host."""

from __future__ import annotations

import ctypes
import datetime
import gc
import os
import time
from typing import Any, Callable

_real_time = time.time


def start_clock_at(moment: float) -> None:
    offset = moment - _real_time()
    _use_clock(lambda: _real_time() + offset)


def tick_after(readings: int, in_unit_tests: bool) -> None:
    """In each unit test, or else once, a second ends after this many readings of the clock. No interval gets longer."""
    import unittest

    boundary, offset, count = 0.0, 0.0, readings + 1
    run, sleep = unittest.TestCase.run, time.sleep

    def now() -> float:
        nonlocal count, offset
        count += 1
        if count <= readings:
            offset = boundary - (readings - count + 2) * 1e-5 - _real_time()
        elif count == readings + 1:
            offset = max(offset, boundary + 1e-5 - _real_time())
        return _real_time() + offset

    def wind_up() -> None:
        nonlocal boundary, offset, count
        boundary, count = int(_real_time() + offset + 0.01) + 1, 0
        offset = boundary - 0.001 - _real_time()

    def run_late_in_a_second(test: Any, result: Any = None) -> Any:
        wind_up()
        return run(test, result)

    def sleep_and_let_go(seconds: float) -> None:
        nonlocal count
        count = max(count, readings)
        sleep(seconds)

    if in_unit_tests:
        unittest.TestCase.run = run_late_in_a_second  # type: ignore[method-assign, assignment]
    else:
        wind_up()
    time.sleep = sleep_and_let_go  # type: ignore[assignment]
    _use_clock(now)


def _use_clock(now: Callable[[], float]) -> None:
    clock: Any = time

    def by_default_now(convert: Callable[[float], Any]) -> Any:
        return lambda when=None: convert(now() if when is None else when)

    for name in ("localtime", "gmtime", "ctime"):
        setattr(time, name, by_default_now(getattr(time, name)))
    strftime, asctime, clock_gettime = time.strftime, time.asctime, time.clock_gettime
    clock.time = now
    clock.time_ns = lambda: int(now() * 1e9)
    clock.strftime = lambda pattern, when=None: strftime(pattern, time.localtime() if when is None else when)
    clock.asctime = lambda when=None: asctime(time.localtime() if when is None else when)
    clock.clock_gettime = lambda which: now() if which == time.CLOCK_REALTIME else clock_gettime(which)
    clock.clock_gettime_ns = lambda which: int(time.clock_gettime(which) * 1e9)

    utc = datetime.timezone.utc
    _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(now()))
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _replace(datetime.datetime, "utcnow", lambda cls: cls.fromtimestamp(now(), utc).replace(tzinfo=None))


def _replace(owner: type, name: str, function: Any) -> None:
    """In the built-in type itself. A stand-in subclass would change reprs, `type` checks and pickles."""
    (members,) = gc.get_referents(owner.__dict__)
    members[name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def live_in(zone: str) -> None:
    os.environ["TZ"] = zone
    time.tzset()


def call_host(name: str, resolves: bool) -> None:
    """With `resolves`, the host's own addresses also resolve to the name, as they do on many machines."""
    import socket

    network: Any = socket
    facts, look_up = os.uname(), socket.gethostbyaddr
    os.uname = lambda: os.uname_result((facts[0], name, *facts[2:]))
    os.getlogin = lambda: f"user-of-{name}"
    os.environ.update(HOSTNAME=name, USER=f"user-of-{name}", LOGNAME=f"user-of-{name}")
    network.gethostname = lambda: name
    own = ("0.0.0.0", "127.0.0.1", "::1", "localhost", name)
    if resolves:
        network.gethostbyaddr = lambda address: (name, [], [address]) if address in own else look_up(address)
