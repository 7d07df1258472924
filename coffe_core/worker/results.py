"""Whether a result is plain data, so that reading it can run none of the solution's code.

Finding out must run none either. So classes are told apart by their ids: a metaclass decides how they hash and compare.
"""

from __future__ import annotations

from gc import get_referents
from typing import Any

from coffe_core.worker.codec import MAX_NESTING

_CONTAINERS: tuple[Any, ...] = (list, tuple, dict, set, frozenset)
_SCALARS = set(map(id, (type(None), bool, int, float, complex, str, bytes, bytearray)))
_BUILT_IN = _SCALARS | set(map(id, _CONTAINERS))
_HOOKS = ("__class__", "__getattribute__", "__iter__", "__len__", "__hash__", "items")
"""What `codec.encode` may call on a subclass of a container."""
_WRITTEN_IN_C = set(map(id, map(type, (None, list.__len__, dict.items, vars(object)["__class__"]))))
_HEAP_TYPE = 1 << 9


def is_plain(value: Any) -> bool:
    level: list[Any] | None = [value]
    for _ in range(MAX_NESTING + 1):
        if level is None:
            break
        kinds = set(map(id, map(type, level)))
        if kinds <= _SCALARS:
            return True
        level = get_referents(*level) if kinds <= _BUILT_IN else _contents(level)
    return False


def _contents(level: list[Any]) -> list[Any] | None:
    """None if one of them is not plain. A `Counter`, a named tuple and an array of numbers are."""
    contents: list[Any] = []
    bases: dict[int, Any] = {}
    for item in level:
        kind = type(item)
        if id(kind) in _SCALARS or _is_numpy(item):
            continue
        if id(kind) not in bases:
            bases[id(kind)] = _plain_base(kind)
        base = bases[id(kind)]
        if base is None:
            return None
        contents += base.__iter__(item)
        if base is dict:
            contents += dict.values(item)
    return contents


def _is_numpy(item: Any) -> bool:
    kind = type(item)
    if type(kind) is not type or kind.__flags__ & _HEAP_TYPE or kind.__module__ != "numpy":
        return False
    return any(each.__name__ in ("ndarray", "generic") for each in kind.__mro__) and not item.dtype.hasobject


def _plain_base(kind: type) -> Any:
    if type(kind) is not type:
        return None
    if any(id(type(vars(each).get(hook))) not in _WRITTEN_IN_C for each in kind.__mro__ for hook in _HOOKS):
        return None
    return next((base for base in _CONTAINERS if issubclass(kind, base)), None)
