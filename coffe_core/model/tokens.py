"""Whether a program's output is the expected text, token by token.

An exported checker holds a copy of this file, so it must run on Python 3.8 with nothing of ours installed.
"""

from __future__ import annotations

import math
import re
from decimal import Decimal
from itertools import zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coffe_core.model.tasks import Comparison

_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_EXACT_FLOATS = 2**53
_FLOAT_ERROR = 1e-14
"""Relative. Two right ways to work out one float differ by a few units of its last bit, whatever a statement allows."""
_SUMMED_ERROR = 1e-9
"""What those errors add up to in a long computation."""
FULL_DECIMALS = 6
"""What `%f` prints. A number with fewer decimals is exact, or was rounded as its statement asks."""


def same_text(expected: str, actual: str, comparison: Comparison) -> bool:
    if comparison.keep_spaces and _outline(expected) != _outline(actual):
        return False
    return same_tokens(expected, actual, comparison)


def same_tokens(expected: str, actual: str, comparison: Comparison) -> bool:
    if comparison.as_kattis:
        return _same_under_kattis(expected, actual, comparison)
    wanted, given = expected.split(), actual.split()
    pairs = zip_longest(wanted, given, fillvalue="")
    return wanted == given or all(one == other or _same_token(one, other, comparison) for one, other in pairs)


def _same_under_kattis(expected: str, actual: str, comparison: Comparison) -> bool:
    """As bytes, since only ASCII has white space and letter case there."""

    def tokens(text: str) -> list[bytes]:
        data = text.encode(errors="replace")
        data = data.lower() if comparison.ignore_case else data
        return re.split(rb"(\s+)", data) if comparison.exact_spaces else data.split()

    def is_near(wanted: bytes, given: bytes) -> bool:
        are_numbers = all(_NUMBER.fullmatch(token.decode("latin-1")) for token in (wanted, given))
        return are_numbers and is_close(float(wanted), float(given), comparison)

    wanted, given = tokens(expected), tokens(actual)
    has_tolerance = comparison.absolute_tolerance is not None or comparison.relative_tolerance is not None
    if not has_tolerance or len(wanted) != len(given):
        return wanted == given
    return all(one == other or is_near(one, other) for one, other in zip_longest(wanted, given))


def _outline(picture: str) -> list[str]:
    """Where its spaces and line ends are."""
    lines = [re.sub(r"\S+", "#", line.rstrip()) for line in picture.splitlines()]
    return "\n".join(lines).strip("\n").split("\n")


def _same_token(expected: str, actual: str, comparison: Comparison) -> bool:
    if not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(actual)):
        is_free = comparison.ignore_case or (comparison.any_case and expected.lower() in ("yes", "no"))
        return is_free and expected.lower() == actual.lower()
    if _INTEGER.fullmatch(expected):
        return _same_as_integer(expected, actual, comparison)
    wanted, given = float(expected), float(actual)
    if comparison.only_rounding:
        return math.isfinite(wanted) and abs(wanted - given) <= _rounding_error(expected, actual)
    if comparison.allowed_errors == (0, 0):  # A float would hold only the first 17 digits.
        return Decimal(expected) == Decimal(actual)
    return math.isfinite(wanted) and is_close(wanted, given, comparison)


def _same_as_integer(expected: str, actual: str, comparison: Comparison) -> bool:
    if _INTEGER.fullmatch(actual):
        return False  # 3.000 is a way to print the real number 3, but 007 may be a string of digits.
    if comparison.reals and "." in actual and abs(float(expected)) < _EXACT_FLOATS:
        # Only an absolute error, since a relative one would take one large integer for another.
        allowed = 10**-FULL_DECIMALS if comparison.only_rounding else max(comparison.allowed_errors)
        if abs(float(expected) - float(actual)) < allowed:
            return True
    return Decimal(expected) == Decimal(actual)


def _rounding_error(expected: str, actual: str) -> float:
    decimals = min(-int(Decimal(token).as_tuple().exponent) for token in (expected, actual))
    magnitude = abs(float(expected))
    if decimals < FULL_DECIMALS:
        return max(_SUMMED_ERROR, _FLOAT_ERROR * magnitude)
    # A little over one unit, since the difference of two floats is itself rounded.
    return max(1.001 * 10.0**-decimals, _SUMMED_ERROR * max(1, magnitude))


def is_close(expected: complex, actual: complex, comparison: Comparison) -> bool:
    absolute, relative = comparison.allowed_errors
    if absolute or relative:
        absolute, relative = max(absolute, _FLOAT_ERROR), max(relative, _FLOAT_ERROR)
    try:
        if not math.isfinite(abs(expected)):
            return expected == actual or (expected != expected and actual != actual)
        return abs(expected - actual) <= max(absolute, relative * abs(expected))
    except OverflowError:
        return False
