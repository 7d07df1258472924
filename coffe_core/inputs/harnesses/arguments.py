"""Builds a function's arguments by their specification. `size` is the number of items in an argument that grows."""

from __future__ import annotations

import math
from typing import Any

from coffe_core.inputs.harnesses.checks import CONTAINERS
from coffe_core.inputs.harnesses.expressions import INDEX, OUTER, Scope, operands
from coffe_core.inputs.harnesses.tree import Container, Field, Number, Row, Span, Text, Type, levels, names_used
from coffe_core.inputs.harnesses.values import Drawer, SmallDrawer, Wish, scaled

# Where no bound is stated, stay where a float is exact, so that a solution which divides is still right.
_LARGEST = 2**53
_POWERS = {"root": 0.5, "full": 1.0, "square": 2.0, "cube": 3.0}
SOUGHT = ("last", "first", "absent")


def grows(node: Type) -> bool:
    return isinstance(node, (Container, Text, Row)) and node.span.high != 1


def twins(fields: list[Field]) -> dict[str, str]:
    """For an argument, an earlier one whose items would do for it."""

    def outline(node: Type) -> Any:
        if isinstance(node, Container):
            return node.kind != "dict" and (node.kind, type(node.item), node.item.span.high == 1)
        return isinstance(node, Text) and grows(node)

    found: dict[str, str] = {}
    for at, entry in enumerate(fields):
        for other in fields[:at]:
            if outline(entry.type) and outline(entry.type) == outline(other.type):
                found.setdefault(entry.name, other.name)
    return found


def in_making_order(fields: list[Field]) -> list[Field]:
    """Each after those that it names. Fields that name each other are left out."""
    ordered: list[Field] = []
    for _ in fields:
        made = {entry.name for entry in ordered}
        ready = (entry for entry in fields if names_used(entry.type) <= {*made, INDEX, OUTER, entry.name})
        ordered += [entry for entry in ready if entry.name not in made][:1]
    return ordered


class ArgumentWriter:
    def __init__(self, fields: list[Field], drawer: Drawer, size: int, has_limits: bool) -> None:
        self.fields, self.drawer, self.size, self.has_limits = fields, drawer, size, has_limits
        self.rng, self.parameters, self.twins = drawer.rng, drawer.parameters, twins(fields)
        self.scope: Scope = {}

    def arguments(self) -> list[Any]:
        for entry in in_making_order(self.fields):
            self.scope[entry.name] = self._argument(entry.name, entry.type)
        return [self.scope[entry.name] for entry in self.fields]

    def _argument(self, name: str, node: Type) -> Any:
        usual = "example" if isinstance(node, Number) and node.is_real else "full"
        growth = self.parameters.get(name, "last" if node.among else usual)
        if growth in SOUGHT and self.scope[node.among or node.sought]:
            return self._sought(node, list(self.scope[node.among or node.sought]), growth)
        if isinstance(node, Number):
            return self._number(node, growth)
        overlap = self.parameters.get("overlap", "independent") if self.twins.get(name) in self.scope else "independent"
        self.drawer.band += overlap in ("none", "late")
        wish = Wish(self._lengths(node, round(self.size ** _POWERS[growth])) if growth in _POWERS else ())
        if name in names_used(node):  # Its items are positions in it.
            length = self.drawer.lengths(node, 1, self.scope, wish)[0]
            self.scope[name], node = range(length), type(node)(**{**vars(node), "span": Span(length, length)})
        (value,) = self.drawer.draw(node, 1, self.scope, wish)
        if overlap in ("independent", "none"):
            return value
        return _overlapping(node, value, list(self.scope[self.twins[name]]), overlap)

    def _lengths(self, node: Type, room: int) -> tuple[int, ...]:
        """For each level of nesting, so that there are about `room` items in all."""
        nested = levels(node)
        if len(nested) < 2:
            return (self._within_limits(node, room),)
        inner = nested[1]
        split = "square" if "square" in node.flags else self.parameters.get("split", "many")
        if self.has_limits and inner.span.high is not None:
            split = "square" if split == "many" and node.span.high == inner.span.high else split
        width = max(1, inner.like[0] // 2) if isinstance(inner, Container) and inner.like else 1
        wanted = {"many": room // width, "square": math.isqrt(room), "few": min(room, 3)}[split]
        outer = max(1, min(wanted, self._within_limits(node, room)))
        is_usual = split == "many" and not (self.has_limits and inner.span.high is not None)
        return (outer,) if is_usual else (outer, *self._lengths(inner, max(1, room // outer)))

    def _within_limits(self, node: Type, room: int) -> int:
        return min([room, *(max(1, scaled(end, self.drawer.progress)) for end in constant_highs(node))])

    def _sought(self, node: Type, items: list[Any], where: str) -> Any:
        if where != "absent":
            return items[0 if where == "first" else -1]
        present = set(items)
        spare = list(node.alphabet if isinstance(node, Text) and node.span.high == 1 else node.like)
        beyond = [max(items) + 1] if isinstance(node, Number) else []
        return next((item for item in [*beyond, *spare] if item not in present), items[-1])

    def _number(self, node: Number, growth: str) -> Any:
        low, high = node.span.ends(self.scope)
        examples = node.like or (1,)
        if isinstance(self.drawer, SmallDrawer):
            # With no stated bound, a number may be the amount of work.
            reach = 2 * max(50, *(abs(value) for value in examples if math.isfinite(value)))
            span = Span(-reach if low is None else low, (low or 0) + reach if high is None else high)
            return self._drawn(node, span, "shaped")
        if node.is_real:
            example = self.rng.choice([abs(value) for value in examples if value] or [1.0])
            value = example * {"tiny": 1 / self.size**2, "full": self.size}.get(growth, 1)
            return float(min(max(value, value if low is None else low), math.inf if high is None else high))
        if self.has_limits and high is not None and low is not None and growth != "example":
            return self._drawn(node, node.span, {"half": "middle", "low": "low", "root": "root"}.get(growth, "high"))
        low, high = -_LARGEST if low is None else low, max(_LARGEST, *examples) if high is None else high
        if growth in _POWERS:
            top = min(high, max(low, round(self.size ** _POWERS[growth])))
            return self._drawn(node, Span(min(top, max(low, 0)), top), "high", Span(low, high))
        value = {"low": max(low, 0), "half": min(high, self.size) // 2}.get(growth, self.rng.choice(examples))
        value = max(low, min(high, value))
        return self._drawn(node, Span(value, value), "high", Span(low, high))

    def _drawn(self, node: Number, span: Span, place: str, whole: Span | None = None) -> Any:
        """A value within `span`, or near it within `whole` if the number has properties."""
        if whole and (node.flags or node.differs or node.step > 1):
            reach = 30 * node.step
            span = whole.within(span.low - reach, span.high + reach)  # type: ignore[operator]
        narrowed = Number(**{**vars(node), "span": span})
        return self.drawer.draw(narrowed, 1, self.scope, Wish(place=place))[0]


def constant_highs(node: Type) -> list[int]:
    return [end for end in operands("min", node.span.high) if isinstance(end, int)]


def _overlapping(node: Type, value: Any, twin: list[Any], overlap: str) -> Any:
    items = list(value)[:-1] + twin[-1:] if overlap == "late" else (twin if overlap == "same" else twin[::-1])
    items = items[: len(value)]
    if "ascending" in node.flags or "descending" in node.flags:
        items.sort(reverse="descending" in node.flags)
    return CONTAINERS[node.kind](items) if isinstance(node, Container) else "".join(items)
