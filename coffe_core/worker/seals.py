"""A seal is a hash that stands for a large output. It costs a small part of what the output's text does.

Values with the same seal are the same, types included. Values with different seals may still be equal, as two sets
in another order are, so a seal can accept an answer and never reject one.
"""

from __future__ import annotations

import hashlib
import io
import pickle
from typing import Any, NoReturn

PREFIX = '{"seal":'
_CONTAINERS = (str, bytes, list, tuple, dict, set, frozenset)
_FEWEST_ITEMS = 256
# The upper bound leaves to the output limit what might not fit through it when the text is asked for after all.
_FEWEST_BYTES, _MOST_BYTES = 64 << 10, 16 << 20


class _PlainPickler(pickle.Pickler):
    """What it writes is only hashed. Nothing is ever unpickled."""

    def reducer_override(self, other: Any) -> NoReturn:
        raise ValueError("not plain data")


class _BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > _MOST_BYTES:
            raise ValueError("too large")
        return super().write(data)


def seal(value: Any) -> str | None:
    """None for a value that is small, or is not made of built-in types alone."""
    if type(value) not in _CONTAINERS or len(value) < _FEWEST_ITEMS:
        return None
    buffer = _BoundedBuffer()
    pickler = _PlainPickler(buffer, protocol=4)
    pickler.fast = True  # Otherwise it would record which objects are shared.
    try:
        pickler.dump(value)
    except (ValueError, RecursionError):
        return None
    if buffer.tell() < _FEWEST_BYTES:
        return None
    return f'{PREFIX}"{hashlib.sha256(buffer.getbuffer()).hexdigest()}"}}'
