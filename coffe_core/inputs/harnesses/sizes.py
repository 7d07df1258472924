"""How large each count and length of a stdin input can be, all at once.

Counts compete: for the room that an input may take, for a total over cases, or through a bound such as n * m ≤ 10^6.
The counts of one block then share a cap, the highest that fits. What they leave goes to the blocks within.
"""

from __future__ import annotations

import math
from typing import Any, Dict, Sequence

from coffe_core.inputs.harnesses.expressions import (
    INDEX,
    OUTER,
    Expression,
    Invalid,
    Scope,
    evaluate,
    require,
    variables,
)
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Line,
    Number,
    Repeat,
    Samples,
    Span,
    Text,
    Total,
    Variants,
    levels,
    own_fields,
    repeats,
    walk,
)

Sizes = Dict[Any, int]
"""By a count's name, by `(name, level)` for a length, or by the `id` of a repeat that has no count."""

ROOM = 2_200_000
"""Items in one input. A character is a quarter of one."""
OPEN_SIZE = 200_000
"""For a count that has no upper bound."""
_ROOM_OF_CASES = 400_000  # Statements with no total allow far more than any jury's file holds.
_FEW = 3


def size_names(block: Block) -> set[str]:
    """The integers that say how much input there is."""
    names = {name for entry, _ in walk(block) for level in levels(entry.type) for name in level.span.names}
    for item in repeats(block):
        names |= item.times.names | variables(*(total.term for total in item.totals))
        names |= variables(*(rule.nodes for rule in item.rules))
    return {entry.name for entry, _ in walk(block) if entry.name in names and isinstance(entry.type, Number)}


def add_implied_bounds(block: Block) -> None:
    """Bound counts by what their rules allow: a simple graph has only so many edges, a range so many values."""
    order = {entry.name: (at, entry) for at, (entry, _) in enumerate(walk(block))}

    def bound(count: Span, low: Expression | None, high: Expression | None) -> None:
        if count.is_exact and count.low in order:
            at, entry = order[str(count.low)]
            if all(name in order and order[name][0] < at for name in variables(low, high)):
                entry.type.span = entry.type.span.within(low, high)

    for _, entry in order.values():
        if isinstance(entry.type, Container) and "distinct" in entry.type.flags:
            bound(entry.type.span, None, _width(entry.type.item))
    for item in repeats(block):
        for rule in item.rules:
            fewer = ("-", rule.nodes, 1)
            if rule.wants("connected"):
                bound(item.times, fewer, None)
            if rule.wants("simple"):
                bound(item.times, None, ("//", ("*", rule.nodes, fewer), 2))
            if rule.name == "distinct":
                bound(item.times, None, _distinct_rows([order[name][1].type for name in rule.columns]))


def _width(node: Any) -> Any:
    """How many values it can take."""
    is_closed = isinstance(node, Number) and not node.is_real and None not in (node.span.low, node.span.high)
    return ("+", ("-", node.span.high, node.span.low), 1) if is_closed else ("+", ROOM, 0)


def _distinct_rows(columns: list[Any]) -> Expression:
    product: Expression = 1
    for node in columns:
        product = ("*", product, _width(node))
    return product


class Planner:
    """`parameters` may ask for a count that is `low`, `root` or `middle`, and for `few`, `some` or `many` cases."""

    def __init__(self, block: Block, parameters: dict[str, Any]) -> None:
        self.parameters, self.names = parameters, size_names(block)
        self.sizes: Sizes = {}
        self._is_strict = False
        self._plan(block, {INDEX: 0, OUTER: 0}, ROOM, ())
        self._is_strict = False
        self.volume = self._volume(block, {INDEX: 0, OUTER: 0}, None)

    def _plan(self, block: Block, scope: Scope, room: float, shares: Sequence[Total]) -> None:
        low, high = 1, 8 * ROOM
        if self._fits(block, scope, high, room, shares):
            low = high
        while high - low > 1:
            middle = max(low + 1, math.isqrt(low * high))
            low, high = (middle, high) if self._fits(block, scope, middle, room, shares) else (low, middle)
        self._is_strict, scope = False, dict(scope)
        self._volume(block, scope, low)
        for item in block:
            if isinstance(item, Repeat):
                count = max(1, self._count(item, scope, None))
                parts = [Total(total.term, evaluate(total.limit, scope) // count) for total in item.totals]
                self._plan(item.body, scope, self._room(item, count, room) / count, parts)

    def _room(self, item: Repeat, count: int, room: float) -> float:
        return _ROOM_OF_CASES if item.is_cases and count > 1 and not item.totals else room

    def _fits(self, block: Block, scope: Scope, cap: int, room: float, shares: Sequence[Total]) -> bool:
        self._is_strict, scope = True, dict(scope)
        try:
            is_small = self._volume(block, scope, cap) <= room
            return is_small and all(evaluate(share.term, scope) <= share.limit for share in shares)
        except Invalid:
            return False

    def _volume(self, block: Block, scope: Scope, cap: int | None) -> float:
        """Items in the block if its counts keep to the cap; with no cap, as they were last set."""
        volume = 0.0
        for item in block:
            if isinstance(item, Line):
                volume += sum(self._field(entry, scope, cap) for entry in item.fields)
            elif isinstance(item, Variants):
                volume += max(self._volume([line], dict(scope), cap) for line in item.lines)
            elif isinstance(item, Samples):
                volume += max(len(text.split()) for text in item.texts)
            elif isinstance(item, Repeat):
                volume += self._repeat(item, scope, cap)
        return volume

    def _repeat(self, item: Repeat, scope: Scope, cap: int | None) -> float:
        count, inner, inner_cap = self._count(item, scope, cap), dict(scope), cap and _FEW
        if cap and item.is_cases:
            inner_cap = {"few": 8 * ROOM, "some": cap, "many": _FEW}[self.parameters.get("cases", "few")]
        volume = count * self._volume(item.body, inner, inner_cap)
        if self._is_strict:
            require(volume <= self._room(item, count, ROOM), "too large")
            for total in item.totals:
                require(count * evaluate(total.term, inner) <= evaluate(total.limit, scope), "too large")
        scope.update({entry.name: [inner[entry.name]] * min(count, ROOM) for entry in own_fields(item.body)})
        return volume

    def _count(self, item: Repeat, scope: Scope, cap: int | None) -> int:
        return self._size(id(item), "", item.times, scope, cap)

    def _field(self, entry: Field, scope: Scope, cap: int | None) -> float:
        node = entry.type
        if entry.name in self.names:
            scope[entry.name] = self._size(entry.name, entry.name, node.span, scope, cap)
            return 1
        if isinstance(node, Number):
            scope[entry.name] = next((end for end in node.span.ends(scope)[::-1] if end is not None), OPEN_SIZE)
            return 1
        volume, lengths = 1.0, []
        for depth, level in enumerate(levels(node)):
            lengths.append(self._size((entry.name, depth), entry.name, level.span, scope, cap))
            volume *= max(1, lengths[-1] / 4) if isinstance(level, Text) else lengths[-1]
        # A stand-in that has the right length.
        scope[entry.name] = range(1, min(lengths[0], 8 * ROOM) + 1) if lengths else getattr(node, "values", (1,))[-1]
        return volume

    def _size(self, key: Any, name: str, span: Span, scope: Scope, cap: int | None) -> int:
        low, high = span.ends(scope)
        if span.is_exact:
            self.sizes[key] = int(low)
        elif cap is not None:
            low = 0 if low is None else low
            high = max(low, OPEN_SIZE) if high is None else high
            choice = self.parameters.get(name, "high")
            wanted = {"low": low + 1, "root": math.isqrt(2 * max(0, int(high))), "middle": high // 2}.get(choice, high)
            if self._is_strict:
                require(low <= high, "no count fits")
                is_squeezed = choice == "high" and high < cap and _falls(span.high, high, scope)
                require(not is_squeezed, "an earlier count has taken this one's share")
            self.sizes[key] = int(max(low, min(wanted, high, cap)))
        return self.sizes[key]


def _falls(bound: Expression | None, value: int, scope: Scope) -> bool:
    """Whether the bound would be higher if the earlier counts were lower."""
    halved = {name: scope[name] // 2 if isinstance(scope[name], int) else scope[name] for name in variables(bound)}
    return bool(halved) and bool(evaluate(bound, halved) > value)
