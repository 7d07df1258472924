"""Whether an output is the expected one. Runs on the host, on plain data, out of the solution's reach."""

import math
import re
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from coffe_core.model.tasks import Comparison, Kind, Task
from coffe_core.model.values import Value

_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_EXACT_FLOATS = 2**53
_ANY_CASE = re.compile(
    r"(?<![.!?]\s)(?<!^)in (?:any|either|arbitrary) (?:letter )?(?:case|register)"
    r"|case[- ]insensitive(?:ly)?\W+(?:\w+\W+){0,12}?yes"
    r"|(?:judge|checker|output|answer)\W+(?:\w+\W+){0,4}?(?:case[- ]insensitive|not case[- ]sensitive)"
    r"|\b(?:yes|no)\W*\([^()]{0,30}case[- ]insensitive"
    r"|(?:can|may) (?:be )?(?:print|output)[^.]{0,50} in (?:either |both )?"
    r"(?:upper|lower)[- ]?(?:case)? (?:or|and) (?:upper|lower)[- ]?case"
    r"|choose (?:the|any) case (?:\([^()]*\) )?(?:for|of) each letter",
    re.IGNORECASE,
)
_POWER = r"(?:10 ?(?:\^|\*\*|<sup>)\W{0,4}?[-\N{MINUS SIGN}] ?|1e-0?)([1-9]|1[0-2])\b"
_TOLERANCE = re.compile(
    rf"(?:absolute|relative) (?:error|difference|precision)[^.]{{0,90}}?(?<![\w.]){_POWER}"
    rf"|within \W?{_POWER}\W* of the (?:actual|correct|true|expected) (?:answer|value)",
    re.IGNORECASE,
)
# The digits themselves are the answer then, and a tolerance would accept wrong ones.
_TRUNCATED = re.compile(r"truncat[^.]{0,60}?(?:decimal places?|digits? after the (?:decimal )?point)", re.IGNORECASE)


def stated_comparison(statement: str, kind: Kind) -> Comparison:
    """What a statement says about how outputs are judged."""
    text = " ".join(statement.split())
    comparison = Comparison(any_case=kind is Kind.STDIN and _ANY_CASE.search(text) is not None)
    if stated := _TOLERANCE.search(text):
        return comparison.replace(tolerance=float(f"1e-{stated[1] or stated[2]}"))
    return comparison.replace(tolerance=0.0) if kind is Kind.STDIN and _TRUNCATED.search(text) else comparison


def matches(kind: Kind, comparison: Comparison, expected: Value, actual: Value) -> bool:
    """The comparison without a checker, which `verdicts.accepts` adds."""
    if actual.same_as(expected):
        return True
    try:
        wanted, given = expected.get(), actual.get()
        if kind is Kind.STDIN:
            return same_tokens(wanted, given, comparison)
        return same_structure(wanted, given, comparison.tolerance)
    except (ValueError, RecursionError):
        return False  # Only a solution that forged its report gets here.


def matches_as_reals(task: Task, expected: Value, actual: Value) -> bool:
    """Where a program's other answers are real numbers, an expected 2 is 2.0, and so 1.9999999 is right."""
    if task.kind is not Kind.STDIN or not actual.is_text:
        return False
    answers = (token for case in task.tests if case.output for token in case.output.get().split())
    return same_tokens(expected.get(), actual.get(), task.comparison, as_reals=True) and any(map(_is_real, answers))


def _is_real(token: str) -> bool:
    return "." in token and _NUMBER.fullmatch(token) is not None


def same_tokens(expected: str, actual: str, comparison: Comparison, as_reals: bool = False) -> bool:
    wanted, given = expected.split(), actual.split()
    pairs = zip_longest(wanted, given, fillvalue="")
    return wanted == given or all(one == other or _same_token(one, other, comparison, as_reals) for one, other in pairs)


def _same_token(expected: str, actual: str, comparison: Comparison, as_reals: bool) -> bool:
    if comparison.any_case and expected.lower() in ("yes", "no"):
        return expected.lower() == actual.lower()
    if not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(actual)):
        return False
    if _INTEGER.fullmatch(expected):
        # The tolerance is only absolute here, since a relative one would take one large integer for another.
        is_exact = abs(float(expected)) < _EXACT_FLOATS
        if as_reals and is_exact and _is_real(actual) and abs(float(expected) - float(actual)) < comparison.tolerance:
            return True
        # 3.000 is a way to print the real number 3, but 007 may be a string of digits.
        return not _INTEGER.fullmatch(actual) and Decimal(expected) == Decimal(actual)
    if comparison.tolerance == 0:  # A float would hold only the first 17 digits.
        return Decimal(expected) == Decimal(actual)
    wanted = float(expected)
    return math.isfinite(wanted) and _close(wanted, float(actual), comparison.tolerance)


def same_structure(expected: Any, actual: Any, tolerance: float) -> bool:
    """Python's `==`, except that floats get a tolerance, NaN equals NaN, and a tuple equals a list.

    Most sources went through JSON, so they cannot say which of the last two they meant.
    """
    if expected == actual:
        return True
    if isinstance(expected, float | complex):
        return isinstance(actual, int | float | complex) and _close(expected, actual, tolerance)
    if isinstance(expected, list | tuple):
        return (
            isinstance(actual, list | tuple)
            and len(expected) == len(actual)
            and all(same_structure(one, other, tolerance) for one, other in zip(expected, actual, strict=True))
        )
    if isinstance(expected, set | frozenset) and isinstance(actual, set | frozenset):
        reals = all(isinstance(item, int | float) for item in (*expected, *actual))
        return reals and same_structure(sorted(expected), sorted(actual), tolerance)
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and expected.keys() == actual.keys()
            and all(same_structure(item, actual[key], tolerance) for key, item in expected.items())
        )
    return False


def _close(expected: complex, actual: complex, tolerance: float) -> bool:
    try:
        if not math.isfinite(abs(expected)):
            return expected == actual or (expected != expected and actual != actual)
        return abs(expected - actual) <= tolerance * max(1.0, abs(expected))
    except OverflowError:
        return False
