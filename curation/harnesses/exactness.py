"""Arithmetic on integers that stays exact where a float would round. `audit/precision.py` puts calls of it in place."""

import math
from fractions import Fraction
from typing import Any

_EXACT_BELOW = 2**52


def _is_large(*numbers: Any) -> bool:
    return any(type(number) in (int, Fraction) and abs(number) >= _EXACT_BELOW for number in numbers)


def divide(left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int:
        if left % right == 0:
            return left // right
        if _is_large(left, right):
            return Fraction(left, right)
    return left / right


def root(number: Any) -> Any:
    if type(number) is int and _is_large(number):
        return Fraction(math.isqrt(number << 256), 1 << 128)
    return math.sqrt(number)


def power(base: Any, exponent: Any) -> Any:
    rounded = math.pow(base, exponent)
    return base**exponent if type(base) is int and type(exponent) is int and abs(rounded) >= _EXACT_BELOW else rounded
