"""CPython 3.12 and 3.13 end recursion through C, as through `functools.cache`, after a few thousand levels."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import Any

_MORE_LEVELS = 2_000_000
_UNMISTAKABLE = 123_457


def lift_limit_in_c() -> None:
    """No setting moves that limit. It is counted down in a field of each thread's state, just after Python's own."""
    if not (3, 12) <= sys.version_info < (3, 14):
        return
    state = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int))(("PyThreadState_Get", ctypes.pythonapi))
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_UNMISTAKABLE)
    field = state()[:32].index(_UNMISTAKABLE) + 1
    sys.setrecursionlimit(usual)
    state()[field] += _MORE_LEVELS
    bootstrap = threading.Thread._bootstrap  # type: ignore[attr-defined]

    def with_room(thread: Any) -> None:
        state()[field] += _MORE_LEVELS
        bootstrap(thread)

    threading.Thread._bootstrap = with_room  # type: ignore[attr-defined]
