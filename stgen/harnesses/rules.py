"""Bounds and properties, shared by the inference that finds them, the generators and the contracts.

An expression is an integer, the name of a variable, or `[operator, left, right]`.
"""

from __future__ import annotations

import operator
from typing import Any, Callable, Sequence

_MAX_POWER_BITS = 10_000


class Invalid(AssertionError):
    """The input breaks a rule."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Invalid(message)


def _power(base: int, exponent: int) -> int:
    require(0 <= exponent * int(base).bit_length() <= _MAX_POWER_BITS, "a power is out of range")
    result: int = base**exponent
    return result


def _quotient(dividend: int, divisor: int) -> int:
    return dividend // (divisor or 1)


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "^": _power,
    "min": min,
    "max": max,
}


def evaluate(expression: Any, scope: dict[str, Any]) -> Any:
    """The name of an array means its element at `scope["#"]`."""
    if isinstance(expression, str):
        value = scope[expression]
        return value[min(scope["#"], len(value) - 1)] if isinstance(value, list) else value
    if isinstance(expression, list):
        return _OPERATORS[expression[0]](evaluate(expression[1], scope), evaluate(expression[2], scope))
    return expression


def variables(expression: Any) -> set[str]:
    if isinstance(expression, list):
        return variables(expression[1]) | variables(expression[2])
    return {expression} if isinstance(expression, str) else set()


def interval(rule: dict[str, Any], scope: dict[str, Any]) -> tuple[Any, Any]:
    """The tightest of the rule's `low` and `high` expressions; None where it has none."""
    low = high = None
    for expression in rule.get("low", ()):
        value = evaluate(expression, scope)
        low = value if low is None or value > low else low
    for expression in rule.get("high", ()):
        value = evaluate(expression, scope)
        high = value if high is None or value < high else high
    return low, high


def check_range(name: str, least: Any, most: Any, rule: dict[str, Any], scope: dict[str, Any]) -> None:
    low, high = interval(rule, scope)
    if low is not None and least < low:
        raise Invalid(f"{name} is {least}, below {low}")
    if high is not None and most > high:
        raise Invalid(f"{name} is {most}, above {high}")


def is_prime(value: int) -> bool:
    """Miller-Rabin. These bases make it exact below 3e23."""
    bases = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
    if value < 2 or any(value % base == 0 for base in bases):
        return value in bases
    twos = ((value - 1) & (1 - value)).bit_length() - 1
    odd = (value - 1) >> twos
    return all(
        pow(base, odd, value) == 1 or any(pow(base, odd << step, value) == value - 1 for step in range(twos))
        for base in bases
    )


def is_balanced(text: str, pair: str) -> bool:
    depth = 0
    for character in text:
        depth += (character == pair[0]) - (character == pair[1])
        if depth < 0:
            return False
    return depth == 0


def is_connected(nodes: int, pairs: Sequence[tuple[int, int]]) -> bool:
    leaders: dict[int, int] = {}

    def leader(node: int) -> int:
        while leaders.get(node, node) != node:
            leaders[node] = leaders.get(leaders[node], leaders[node])
            node = leaders[node]
        return node

    joins = 0
    for one, other in pairs:
        one, other = leader(one), leader(other)
        if one != other:
            leaders[one] = other
            joins += 1
    return joins == nodes - 1


NUMBER_PROPERTIES: dict[str, Callable[[int], bool]] = {
    "even": lambda value: value % 2 == 0,
    "odd": lambda value: value % 2 == 1,
    "prime": is_prime,
    "composite": lambda value: value > 1 and not is_prime(value),
    "nonzero": lambda value: value != 0,
}
SEQUENCE_PROPERTIES: dict[str, Callable[[list[Any]], bool]] = {
    "ascending": lambda values: values == sorted(values),
    "descending": lambda values: values == sorted(values, reverse=True),
    "distinct": lambda values: len(set(values)) == len(values),
}


def check_properties(name: str, value: Any, properties: Sequence[str]) -> None:
    for wanted in properties:
        holds = NUMBER_PROPERTIES[wanted](value) if wanted in NUMBER_PROPERTIES else SEQUENCE_PROPERTIES[wanted](value)
        if not holds:
            raise Invalid(f"{name} is not {wanted}")


def nearest_with(properties: Sequence[str], value: int, low: int, high: int, avoid: Sequence[int] = ()) -> int:
    """The closest integer in range that has the properties."""
    for distance in range(2000):
        for near in (value - distance, value + distance):
            if low <= near <= high and near not in avoid and all(NUMBER_PROPERTIES[name](near) for name in properties):
                return near
        if value - distance < low and value + distance > high:
            break
    raise Invalid(f"no value from {low} to {high} fits")


def in_order(values: list[Any], properties: Sequence[str]) -> list[Any]:
    if "ascending" in properties or "descending" in properties:
        return sorted(values, reverse="descending" in properties)
    return values
