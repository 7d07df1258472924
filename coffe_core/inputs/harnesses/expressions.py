"""The arithmetic of bounds and counts: a number, the name of a field, or `(operator, *operands)`.

A name may stand for a `Column`, its values in many rows. Then so does the result, which keeps large inputs fast.
"""

from __future__ import annotations

import math
import operator
from itertools import repeat
from typing import Any, Callable, Dict, Iterable, List, Tuple, Union

Expression = Union[int, float, str, Tuple[Any, ...]]
Scope = Dict[str, Any]

INDEX = "index"
OUTER = "outer"
"""The position in the list or repeat around the innermost one."""
_MAX_BITS = 10_000


class Invalid(AssertionError):
    """The input breaks a rule."""


class Column(List[Any]):
    """One value for each row."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Invalid(message)


def _power(base: Any, exponent: Any) -> Any:
    require(abs(exponent) * int(base).bit_length() <= _MAX_BITS, "a power is out of range")
    return base**exponent


def _quotient(dividend: Any, divisor: Any) -> Any:
    return dividend // (divisor or 1)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "len": len,
    "sum": sum,
    "isqrt": math.isqrt,
    "gcd": math.gcd,
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": _quotient,
    "%": operator.mod,
    "**": _power,
    "[]": operator.getitem,
    "count": lambda text, code: text.count(chr(code)),
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


def each(value: Any) -> Iterable[Any]:
    """A column's values, or one value for every row."""
    return value if isinstance(value, Column) else repeat(value)


def apply(function: Callable[..., Any], *operands: Any) -> Any:
    if Column in map(type, operands):
        return Column(map(function, *map(each, operands)))
    return function(*operands)


def evaluate(expression: Expression | None, scope: Scope) -> Any:
    if isinstance(expression, str):
        return scope[expression]
    if not isinstance(expression, tuple):
        return expression
    try:
        return apply(_OPERATORS[expression[0]], *[evaluate(operand, scope) for operand in expression[1:]])
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise Invalid(f"a bound has no value: {error}") from error


def variables(*expressions: Expression | None) -> set[str]:
    names = set()
    for expression in expressions:
        if isinstance(expression, tuple):
            names |= variables(*expression[1:])
        elif isinstance(expression, str):
            names.add(expression)
    return names


def folded(expression: Expression) -> Any:
    return expression if variables(expression) else evaluate(expression, {})


def operands(name: str, expression: Expression | None) -> list[Any]:
    """Those of a `min` or `max` of several, or else the expression itself."""
    if isinstance(expression, tuple) and expression[0] == name and len(expression) > 2:
        return [part for operand in expression[1:] for part in operands(name, operand)]
    return [] if expression is None else [expression]


def tightest(name: str, *bounds: Expression | None) -> Any:
    """The `min` or `max` of the bounds, with at most one constant."""
    parts = list(dict.fromkeys(part for bound in bounds for part in operands(name, bound)))
    constants = [folded(part) for part in parts if not variables(part)]
    parts = [part for part in parts if variables(part)]
    if constants:
        parts.insert(0, FUNCTIONS[name](constants))
    return (name, *parts) if len(parts) > 1 else next(iter(parts), None)


def rows_of(scope: Scope, positions: list[int]) -> Scope:
    return {
        name: Column([value[at] for at in positions]) if isinstance(value, Column) else value
        for name, value in scope.items()
    }


def row_of(scope: Scope, position: int) -> Scope:
    return {name: value[position] if isinstance(value, Column) else value for name, value in scope.items()}
