"""Writes a program's input by its specification."""

from __future__ import annotations

from itertools import chain
from typing import Any, Iterator

from coffe_core.inputs.harnesses.checks import ORDER_FLAGS, fits, hashables
from coffe_core.inputs.harnesses.expressions import (
    INDEX,
    OUTER,
    Column,
    Invalid,
    Scope,
    each,
    evaluate,
    operands,
    require,
    row_of,
    rows_of,
    variables,
)
from coffe_core.inputs.harnesses.reader import Holds
from coffe_core.inputs.harnesses.shapes import edges, sequence
from coffe_core.inputs.harnesses.sizes import Sizes, size_names
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Line,
    Number,
    Promise,
    Repeat,
    Rule,
    Samples,
    Span,
    Type,
    Variants,
    is_flat,
    leaf,
    levels,
    own_fields,
    walk,
)
from coffe_core.inputs.harnesses.values import Drawer, SmallDrawer, Wish, clamped

MIXES = ("even", "mostly_first", "mostly_last", "in_order", "in_reverse", "alternating")
_ROUNDS = 60
_ROUNDS_AT_FULL_SIZE = 8


def usual_places(block: Block) -> dict[str, str]:
    """Where each number lies by default. A lone one is at its limit, unless it is the start of a later one's range."""
    starts = {name for entry, _ in walk(block) for name in variables(leaf(entry.type).span.low)}
    places = {}
    for entry, around in walk(block):
        if isinstance(entry.type, Container) or any(not item.is_cases for item in around):
            places[entry.name] = "shaped"
        else:
            places[entry.name] = "root" if entry.name in starts else "high"
    return places


class Writer:
    def __init__(self, block: Block, drawer: Drawer, sizes: Sizes, holds: Holds) -> None:
        self.block, self.drawer, self.sizes, self.holds = block, drawer, sizes, holds
        self.rng, self.parameters = drawer.rng, drawer.parameters
        self.counts, self.places = size_names(block), usual_places(block)
        self.is_small = isinstance(drawer, SmallDrawer)
        self.spare = drawer if self.is_small else Drawer(self.rng, {}, drawer.progress)
        """Draws again what broke a rule, with no regard for the shape."""
        self.patience = 30_000 + 6 * sum(sizes.values())
        """How many more items may be drawn again. It grows with each case that is written."""

    def text(self) -> str:
        return self._instance(self.block, {INDEX: 0}, {}) + "\n"

    def _instance(self, block: Block, scope: Scope, given: Scope) -> str:
        """One pass through a block. An early choice can leave a later field no value: then it starts again."""
        for attempt in range(_ROUNDS):
            inner, parts = dict(scope), []
            try:
                for item in block:
                    parts += self._item(item, inner, given, attempt)
            except Invalid:
                self.patience -= 20 + sum(map(len, parts)) // 4
                if self.patience < 0 or attempt == _ROUNDS - 1:
                    raise
            else:
                break
        scope.update(inner)
        self.patience += 60 + sum(map(len, parts))
        return "\n".join(parts)

    def _item(self, item: Any, scope: Scope, given: Scope, attempt: int) -> list[str]:
        if isinstance(item, Repeat):
            return self._repeat(item, scope)
        if isinstance(item, Samples):
            texts = sorted(item.texts, key=len)
            kept = {"any": 0, "long": len(texts) // 2, "longest": -1}[self.parameters.get("favour", "any")]
            return [self.rng.choice(texts[kept:])]
        if isinstance(item, Promise):
            require(self.holds is None or self.holds(item, scope), f"it is not true that {item.source}")
            return []
        columns = {name: Column([value]) for name, value in given.items()}
        lines = self._lines(item, 1, scope, columns, {}, attempt)
        row = row_of(columns, 0)
        for entry in own_fields([item]):
            if isinstance(entry.type, Number):
                require(fits(entry.type, [row[entry.name]], {**scope, **row}), f"no value of {entry.name} fits")
        scope.update(row)
        return lines

    def _repeat(self, item: Repeat, around: Scope) -> list[str]:
        scope = {**around, OUTER: around[INDEX]}
        count = self._amounts(id(item), item.times, 1, scope, 0)[0]
        columns: Scope = {INDEX: Column(range(count))}
        for rule in item.rules:
            if rule.name not in ORDER_FLAGS:
                columns.update(self._graph(rule, item, count, scope))
        if is_flat(item.body):
            parts = self._rows(item, count, scope, columns)
        else:
            rows = [{**scope, INDEX: position} for position in range(count)]
            parts = [self._instance(item.body, row, row_of(columns, row[INDEX])) for row in rows]
            columns = {entry.name: [row.get(entry.name) for row in rows] for entry, _ in walk(item.body)}
        around.update({name: list(column) for name, column in columns.items() if name != INDEX})
        return [*parts, item.until] if item.until else parts

    def _rows(self, item: Repeat, count: int, scope: Scope, columns: Scope) -> list[str]:
        """All rows at once, so that a shape runs down each column. Those that break a rule are drawn again."""
        orders: dict[str, tuple[str, ...]] = {}
        for rule in item.rules:
            if rule.name in ORDER_FLAGS and (len(rule.columns) == 1 or rule.name != "distinct"):
                orders[rule.columns[0]] = (*orders.get(rule.columns[0], ()), rule.name)
        lines = [line for line in item.body if isinstance(line, (Line, Variants))]
        settled = {*columns, *orders}
        texts = [self._lines(line, count, scope, columns, orders, 0) for line in lines]
        seen: list[set[Any]] = [set() for _ in item.rules]
        faulty = self._faulty(item, list(range(count)), scope, columns, seen)
        for attempt in range(1, 50 * _ROUNDS):
            if not faulty:
                return list(chain.from_iterable(zip(*texts)))
            self.patience -= sum(len(text[at]) for text in texts for at in faulty) // 8 + 10
            require(self.patience > 0, "too many rows break a rule")
            fresh = rows_of({name: columns[name] for name in settled}, faulty)
            drawn = [self._lines(line, len(faulty), scope, fresh, {}, attempt) for line in lines]
            for old, new in (*zip(texts, drawn), *((columns[name], fresh[name]) for name in fresh)):
                for at, value in zip(faulty, new):
                    old[at] = value
            faulty = self._faulty(item, faulty, scope, columns, seen)
        raise Invalid("too many rows break a rule")

    def _faulty(self, item: Repeat, rows: list[int], scope: Scope, columns: Scope, seen: list[set[Any]]) -> list[int]:
        own = columns if len(rows) == len(columns[INDEX]) else rows_of(columns, rows)
        inner = {**scope, **own}
        faulty: set[int] = set()
        for entry in own_fields(item.body):
            node = entry.type
            if isinstance(node, Number) and (node.differs or node.span.names & columns.keys()):
                faulty.update(rows[place] for place in _misfits(node, own[entry.name], inner))
        for promise in item.body:
            if isinstance(promise, Promise) and self.holds:
                faulty.update(at for place, at in enumerate(rows) if not self.holds(promise, row_of(inner, place)))
        for rule, keys in zip(item.rules, seen):
            if rule.name == "distinct" and len(rule.columns) > 1:
                for at, key in zip(rows, zip(*(hashables(own[name]) for name in rule.columns))):
                    if key in keys:
                        faulty.add(at)
                    elif at not in faulty:
                        keys.add(key)
        return sorted(faulty)

    def _lines(
        self, line: Line | Variants, count: int, scope: Scope, columns: Scope, orders: dict[str, Any], attempt: int
    ) -> list[str]:
        """The text of one line in `count` rows. Its fields go into `columns`, unless they are there already."""
        if isinstance(line, Variants):
            return self._variants(line, count, {**scope, **columns})
        tokens = []
        for entry in line.fields:
            values = columns.get(entry.name)
            if values is None:
                values = self._values(entry, count, {**scope, **columns}, orders.get(entry.name, ()), attempt)
            if entry.name:
                columns[entry.name] = Column(values)
            tokens.append(_spelled(entry.type, values))
        if len(tokens) < 2:
            return tokens[0] if tokens else [""] * count
        return [text.rstrip() for text in map(" ".join, zip(*tokens))]

    def _values(self, entry: Field, count: int, scope: Scope, order: tuple[str, ...], attempt: int) -> list[Any]:
        node, drawer = entry.type, self.spare if attempt else self.drawer
        if isinstance(node, Number) and entry.name in self.counts and not order:
            amounts = self._amounts(entry.name, node.span, count, scope, attempt)
            return (
                [_nearest_count(node, amount, row_of(scope, at)) for at, amount in enumerate(amounts)]
                if (node.flags or node.differs or node.step > 1)
                else amounts
            )
        place = self.parameters.get(entry.name, self.places.get(entry.name, "shaped"))
        lengths = tuple(self.sizes[entry.name, depth] for depth in range(len(levels(node))))
        if isinstance(node, Container) and not node.span.is_exact:
            place = "shaped"  # Its parameter is about its length.
        return drawer.draw(node, count, scope, Wish(lengths, "random" if attempt else place, order))

    def _amounts(self, key: Any, span: Span, count: int, scope: Scope, attempt: int) -> list[int]:
        wanted = self.sizes[key]
        if self.is_small or attempt > _ROUNDS_AT_FULL_SIZE:
            least = max([end for end in operands("max", span.low) if isinstance(end, int)], default=0)
            low, high = (least, least + wanted + attempt // 4) if self.is_small else (wanted // 2, wanted + 2)
            return clamped([self.rng.randint(low, high) for _ in range(count)], span, scope)
        return clamped([wanted] * count, span, scope)

    def _variants(self, item: Variants, count: int, scope: Scope) -> list[str]:
        mix, last = self.parameters.get("mix", "even"), len(item.lines) - 1
        weights = [1.0] * len(item.lines)
        if mix.startswith("mostly"):
            weights[0 if mix == "mostly_first" else last] = 20.0 * len(weights)
        kinds = self.rng.choices(range(last + 1), weights, k=count)
        if mix == "alternating":
            kinds = [at % (last + 1) for at in range(count)]
        elif mix.startswith("in_"):
            kinds.sort(reverse=mix == "in_reverse")
        texts = [""] * count
        for kind, line in enumerate(item.lines):
            rows = [at for at in range(count) if kinds[at] == kind]
            columns = {name: value for name, value in rows_of(scope, rows).items() if isinstance(value, Column)}
            columns.setdefault(INDEX, Column([scope[INDEX]] * len(rows)))
            for at, text in zip(rows, self._rows(Repeat(Span(), [line]), len(rows), scope, columns)):
                texts[at] = text
        return texts

    def _graph(self, rule: Rule, item: Repeat, count: int, scope: Scope) -> Scope:
        nodes, spans = evaluate(rule.nodes, scope), {entry.name: entry.type.span for entry in own_fields(item.body)}
        simple = count if rule.wants("simple") else min(count, nodes * (nodes - 1) // 2)
        pairs = edges(self.rng, nodes, simple, self.parameters.get("tree", "random"))
        require(pairs or not count, "the graph has too few nodes")
        pairs += [pairs[key] for key in sequence(self.rng, count - simple, 0, len(pairs) - 1, "random")]
        first, second = rule.columns
        lows = [end for name in rule.columns for end in operands("max", spans[name].low) if isinstance(end, int)]
        labels = list(range(min(lows, default=1), min(lows, default=1) + nodes))
        is_shuffled = self.drawer.shape in ("random", "distinct") and not rule.wants("rooted")
        if is_shuffled:
            self.rng.shuffle(labels)
            self.rng.shuffle(pairs)
        ends = [(labels[one], labels[other]) for one, other in pairs]
        if first in spans[second].names:
            is_falling = first in variables(spans[second].high)
            ends = [(one, other) if (one > other) == is_falling else (other, one) for one, other in ends]
        elif is_shuffled and not rule.wants("acyclic"):
            ends = [pair if self.rng.random() < 0.5 else (pair[1], pair[0]) for pair in ends]
        return {name: Column(pair[side] for pair in ends) for side, name in enumerate(rule.columns)}


def _misfits(node: Number, values: list[Any], scope: Scope) -> Iterator[int]:
    if fits(node, values, scope):
        return
    low, high = node.span.ends(scope)
    avoided = zip(each(None), *(each(evaluate(other, scope)) for other in node.differs))
    for at, (value, least, most, avoid) in enumerate(zip(values, each(low), each(high), avoided)):
        if (least is not None and value < least) or (most is not None and value > most) or value in avoid:
            yield at


def _nearest_count(node: Number, amount: int, scope: Scope) -> int:
    nearby = (amount + sign * distance for distance in range(200 * node.step) for sign in (-1, 1))
    return next((value for value in nearby if fits(node, [value], scope)), amount)


def _spelled(node: Type, values: list[Any]) -> list[str]:
    if isinstance(node, Container):
        return [" ".join(_spelled(node.item, value)) for value in values]
    if isinstance(node, Number) and node.is_real:
        digits = 2 if node.decimals is None else min(node.decimals, 6)
        return [f"{value:.{digits}f}" for value in values]
    return list(map(str, values))
