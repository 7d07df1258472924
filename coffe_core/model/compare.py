"""Whether an output is the expected one. Runs on the host, on plain data, out of the solution's reach."""

import re
from collections.abc import Iterable
from typing import Any

from coffe_core.model.tasks import Case, Comparison, Kind
from coffe_core.model.tokens import is_close, same_text
from coffe_core.model.values import Value

_DECIMALS = re.compile(r"(?<!\S)[+-]?[0-9]*+\.([0-9]++)(?!\S)")


def matches(kind: Kind, comparison: Comparison, expected: Value, actual: Value) -> bool:
    """The comparison without a checker, which `verdicts.accepts` adds."""
    if actual.same_as(expected):
        return True
    try:
        wanted, given = expected.get(), actual.get()
        if kind is not Kind.STDIN:
            return same_structure(wanted, given, comparison)
        return same_text(wanted, given, comparison)
    except (ValueError, RecursionError):
        return False  # Only a solution that forged its report gets here.


def most_decimals(tests: Iterable[Case]) -> int:
    """Of the real numbers in a program's expected outputs. 0 if there are none."""
    outputs = (case.output for case in tests if case.output and case.output.is_text)
    texts = (output.get() for output in outputs if "." in output.encoded)
    return max((len(digits) for text in texts for digits in _DECIMALS.findall(text)), default=0)


def same_structure(expected: Any, actual: Any, comparison: Comparison) -> bool:
    """Python's `==`, except that floats get a tolerance, NaN equals NaN, and a tuple equals a list.

    Most sources went through JSON, so they cannot say which of the last two they meant.
    """
    if expected == actual:
        return True
    if isinstance(expected, float | complex):
        return isinstance(actual, int | float | complex) and is_close(expected, actual, comparison)
    if isinstance(expected, list | tuple):
        return (
            isinstance(actual, list | tuple)
            and len(expected) == len(actual)
            and all(same_structure(one, other, comparison) for one, other in zip(expected, actual, strict=True))
        )
    if isinstance(expected, set | frozenset) and isinstance(actual, set | frozenset):
        reals = all(isinstance(item, int | float) for item in (*expected, *actual))
        return reals and same_structure(sorted(expected), sorted(actual), comparison)
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and expected.keys() == actual.keys()
            and all(same_structure(item, actual[key], comparison) for key, item in expected.items())
        )
    return False
