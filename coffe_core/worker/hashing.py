"""A hash that stands for a large output. It costs a small part of what the output's text does.

Values with the same hash are the same, types included. Values with different hashes may still be equal, as a list and
a tuple are, so a hash can accept an answer and never reject one.
"""

from __future__ import annotations

import hashlib
import marshal
from typing import Any

from coffe_core.worker.codec import MARSHAL_VERSION

PREFIX = '{"hash":'
_SCALARS = {int, float, str, bool, type(None)}
_FEWEST_ITEMS = 4096
_TEXT_PER_BYTE = 6
"""At worst, as for `false,` or an escaped character, a byte of a flat value becomes this many in its text."""


def output_hash(value: Any, output_bytes: int) -> str | None:
    """Only for a long string, or a long sequence of scalars, whose text is sure to fit the limit on output.

    Otherwise it could depend on the samples whether a task's outputs can be had.
    """
    kind, most_bytes = type(value), output_bytes // _TEXT_PER_BYTE - 100
    if kind not in (str, list, tuple) or not _FEWEST_ITEMS <= len(value) <= most_bytes:
        return None
    if kind is not str and not set(map(type, value)) <= _SCALARS:
        return None
    content = marshal.dumps(value, MARSHAL_VERSION)
    return f'{PREFIX}"{hashlib.sha256(content).hexdigest()}"}}' if len(content) <= most_bytes else None
