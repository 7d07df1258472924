"""Python values as JSON text that keeps their types and is safe to parse.

Lists, strings, booleans, None, finite floats and ordinary integers are themselves. Everything else is an
object with one key that names the type: `{"tuple": [1, 2]}`, `{"dict": [[1, "a"]]}`, `{"float": "nan"}`.
"""

from __future__ import annotations

import json
import numbers
from json.encoder import c_make_encoder, encode_basestring_ascii  # type: ignore[attr-defined]
from math import hypot, isfinite
from typing import Any, Callable

MAX_NESTING = 200
MARSHAL_VERSION = 2
"""For values within a sandbox. Later versions record which objects are shared or interned, which depends on history."""
# Decimal conversion is quadratic, so longer integers travel in hexadecimal.
_DECIMAL_BOUND = 10**300
_FEW_ITEMS = 4
_NUMBERS, _STRINGS = {int, float}, {str}
# `json.dumps` would go through Python code that a solution can replace, to work unseen while its result is read.
_pieces = c_make_encoder(None, None, encode_basestring_ascii, None, ":", ",", False, False, True)


class Opaque:
    """Stands for an object that is not plain data. It equals nothing, whatever its `__eq__` said."""

    def __init__(self, type_name: str) -> None:
        self.type_name = type_name

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"


def encode(value: Any) -> str:
    return _text(value, MAX_NESTING)


def decode(text: str) -> Any:
    """The inverse of `encode`. Raises ValueError on any other text."""
    try:
        return _loads(text)
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"not an encoded value: {error!r}") from error


def _text(value: Any, room: int) -> str:
    """The common values are written here: `json` is slow to start, and half as fast as `repr` on numbers."""
    kind = type(value)
    if kind is str:
        return encode_basestring_ascii(value)
    if kind is bool:
        return "true" if value else "false"
    if kind is int and -_DECIMAL_BOUND < value < _DECIMAL_BOUND:
        return repr(value)
    if kind is list and room:
        kinds = set(map(type, value))
        if kinds <= _NUMBERS and _are_ordinary(value):
            return repr(value).replace(" ", "")
        if kinds == _STRINGS:
            return f"[{','.join(map(encode_basestring_ascii, value))}]"
        if list in kinds or len(value) <= _FEW_ITEMS:
            return f"[{','.join([_text(item, room - 1) for item in value])}]"
    if kind is float and isfinite(value):
        return repr(value)
    if kind is tuple:
        return f'{{"tuple":{_text(list(value), room)}}}'
    return "null" if value is None else "".join(_pieces(_tagged(value, room), 0))


def _are_ordinary(items: list[Any]) -> bool:
    """True only if none of the numbers is huge, infinite or NaN."""
    try:
        return hypot(*items) < 1e299
    except OverflowError:
        return False


def _tagged(value: Any, room: int) -> Any:
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if -_DECIMAL_BOUND < value < _DECIMAL_BOUND else {"int": hex(value)}
    if kind is float:
        return value if isfinite(value) else {"float": repr(value)}
    if room == 0:
        raise ValueError(f"the value is nested more than {MAX_NESTING} deep, or contains itself")
    # A subclass is what it stores, whatever its methods say.
    if issubclass(kind, list):
        return _items(list.copy(value), room)
    if issubclass(kind, tuple):
        return {"tuple": _items(list(tuple.__iter__(value)), room)}
    if issubclass(kind, dict):
        return {"dict": [[_tagged(key, room - 1), _tagged(item, room - 1)] for key, item in dict.items(value)]}
    for base in (set, frozenset):
        if issubclass(kind, base):
            # Sorted, so that equal sets have equal text whatever the hash seed.
            return {base.__name__: sorted(_items(list(base.__iter__(value)), room), key=repr)}
    return _tagged_rarity(value, room)


def _items(items: list[Any], room: int) -> list[Any]:
    """Long flat lists are the common case, and these checks on them run at C speed."""
    kinds = set(map(type, items))
    if kinds <= {str, bool} or (kinds <= {int, float, bool} and _are_ordinary(items)):
        return items
    return [_tagged(item, room - 1) for item in items]


def _tagged_rarity(value: Any, room: int) -> Any:
    kind = type(value)
    if kind is Opaque:
        return {"object": value.type_name}
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return _tagged(value.tolist(), room - 1)
    if isinstance(value, (bytes, bytearray)):
        return {"bytes" if isinstance(value, bytes) else "bytearray": value.hex()}
    if isinstance(value, complex):
        return {"complex": [_tagged(value.real, room), _tagged(value.imag, room)]}
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return _tagged(float.__float__(value), room)
    if isinstance(value, numbers.Number):
        return _tagged(_nearest_builtin(value), room - 1)
    return {"object": f"{kind.__module__}.{kind.__qualname__}"}


def _nearest_builtin(number: Any) -> Any:
    """Decimal, Fraction and integer subclasses compare equal to built-in numbers, so they count as such."""
    try:
        return int(number) if number == int(number) else float(number)
    except (ValueError, OverflowError):
        return float(number)


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "dict": dict,
    "set": set,
    "frozenset": frozenset,
    "int": lambda digits: int(digits, 16),
    "float": float,
    "bytes": bytes.fromhex,
    "bytearray": bytearray.fromhex,
    "complex": lambda parts: complex(*parts),
    "object": Opaque,
}


def _build(pairs: list[tuple[str, Any]]) -> Any:
    ((tag, content),) = pairs
    return _BUILDERS[tag](content)


def _bounded_integer(digits: str) -> int:
    if len(digits) > 301:
        raise ValueError("a long integer must be written in hexadecimal")
    return int(digits)


_plain_loads = json.JSONDecoder(object_pairs_hook=_build).decode
_careful_loads = json.JSONDecoder(object_pairs_hook=_build, parse_int=_bounded_integer).decode
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")


def _loads(text: str) -> Any:
    """A forged run of millions of digits would stall the parser for minutes."""
    suspicious = len(text) > 10_000 and b"0" * 10_000 in text.encode("ascii", "replace").translate(_DIGITS_AS_ZERO)
    return _careful_loads(text) if suspicious else _plain_loads(text)
