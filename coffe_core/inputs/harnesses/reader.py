"""Reads an input by its specification, and raises Invalid where it breaks it.

Blank lines and the amount of space between items do not count, as real tests are careless about both.
"""

from __future__ import annotations

import gc
import re
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, Callable, Iterator, Optional, Sequence

from coffe_core.inputs.harnesses.checks import check, check_rule, check_span
from coffe_core.inputs.harnesses.expressions import (
    INDEX,
    OUTER,
    Column,
    Invalid,
    Scope,
    each,
    evaluate,
    require,
    row_of,
    rows_of,
)
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Line,
    Number,
    OneOf,
    Promise,
    Repeat,
    Samples,
    Specification,
    Text,
    Total,
    Type,
    Variants,
    is_flat,
    names_used,
    own_fields,
)

Holds = Optional[Callable[[Promise, Scope], bool]]
"""Whether a promise is kept. It runs untrusted code, so on the host there is none."""

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,3999}")
REAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def token_lines(text: str) -> list[list[str]]:
    return [tokens for tokens in map(str.split, text.splitlines()) if tokens]


@contextmanager
def without_collection() -> Iterator[None]:
    """A large input is many small lists and no cycles, and looking for cycles would take half the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def validate(spec: Specification, given: Any, holds: Holds = None) -> None:
    """`given` is the text, or the list of arguments."""
    if spec.is_stdin:
        require(isinstance(given, str), "the input is not text")
        Reader(given, holds).read(spec.body)
        return
    fields = own_fields(spec.body)
    needed = sum("optional" not in entry.type.flags for entry in fields)
    require(needed <= len(given) <= len(fields), f"there are {len(given)} arguments, not {len(fields)}")
    scope = {entry.name: value for entry, value in zip(fields, given)}
    for entry, value in zip(fields, given):
        if names_used(entry.type) - {INDEX, OUTER} <= scope.keys():
            try:
                check(entry.type, [value], scope, entry.name)
            except TypeError as error:
                raise Invalid(f"an argument has the wrong type: {error}") from error
    for item in spec.body:
        if isinstance(item, Promise) and holds and len(given) == len(fields):
            require(holds(item, scope), f"it is not true that {item.source}")


def takes_rest(node: Type) -> bool:
    """Whether the field runs to the end of its line."""
    if isinstance(node, Container):
        return not node.span.is_exact
    return isinstance(node, Text) and (" " in node.alphabet or "spaces" in node.flags)


class Reader:
    def __init__(self, text: str, holds: Holds = None) -> None:
        self.lines, self.at, self.holds = token_lines(text), 0, holds
        self.seen: dict[str, list[tuple[list[Any], Scope]]] | None = None
        """If set, it collects each field's values, a column at a time, with the scope that they were read in."""
        self.totals: dict[Total, int] = {}
        """The most that each has come to."""

    def read(self, block: Block) -> None:
        self.read_block(block, {})
        require(self.at == len(self.lines), "there are lines beyond the end of the input")

    def read_block(self, block: Block, scope: Scope) -> None:
        for item in block:
            if isinstance(item, Repeat):
                scope.update(self._repeat(item, {**scope, OUTER: scope.get(INDEX, 0)}))
            elif isinstance(item, Samples):
                self._sample(item)
            elif isinstance(item, Promise):
                self._promise(item, scope)
            elif isinstance(item, Variants) or item.fields:
                columns = self._columns(item, [self._next_line(item, scope)], scope)
                scope.update(row_of(columns, 0))

    def _next_line(self, item: Line | Variants, scope: Scope) -> list[str]:
        only = item.fields[0].type if isinstance(item, Line) and len(item.fields) == 1 else None
        may_vanish = isinstance(only, (Container, Text)) and only.span.low is not None
        if only and may_vanish and evaluate(only.span.high if self.at < len(self.lines) else only.span.low, scope) == 0:
            return []  # It left a blank line, and those were dropped.
        require(self.at < len(self.lines), "the input ends early")
        self.at += 1
        return self.lines[self.at - 1]

    def _promise(self, promise: Promise, scope: Scope) -> None:
        require(self.holds is None or self.holds(promise, scope), f"it is not true that {promise.source}")

    def _sample(self, samples: Samples) -> None:
        for lines in map(token_lines, samples.texts):
            if self.lines[self.at : self.at + len(lines)] == lines:
                self.at += len(lines)
                return
        raise Invalid("a case is none of the samples")

    def _repeat(self, item: Repeat, scope: Scope) -> Scope:
        count = evaluate(item.times.low, scope) if item.until is None else None
        require(count is None or 0 <= count <= 2 * len(self.lines), "the input has too few lines for its count")
        start, columns = self.at, None
        if count and is_flat(item.body):
            try:
                columns = self._at_once(item.body, count, scope)
            except Invalid:
                self.at = start  # An empty list leaves no line, which only reading row by row can tell.
                if not any(isinstance(entry.type, (Container, Text)) for entry in own_fields(item.body)):
                    raise
        if columns is None:
            columns = self._one_by_one(item, count, scope)
        rows = len(columns[INDEX])
        for total in item.totals:
            used = sum(islice(each(evaluate(total.term, {**scope, **columns})), rows))
            limit = evaluate(total.limit, scope)
            self.totals[total] = max(used, self.totals.get(total, 0))
            require(used <= limit, f"a total is {used}, above {limit}")
        for rule in item.rules:
            check_rule(rule, columns, scope)
        return {name: list(column) for name, column in columns.items() if name != INDEX}

    def _at_once(self, body: Block, count: int, scope: Scope) -> Scope:
        lines = [item for item in body if isinstance(item, Variants) or (isinstance(item, Line) and item.fields)]
        end = self.at + count * len(lines)
        require(end <= len(self.lines), "the input ends early")
        columns: Scope = {INDEX: Column(range(count))}
        for offset, line in enumerate(lines):
            columns.update(self._columns(line, self.lines[self.at + offset : end : len(lines)], {**scope, **columns}))
        for promise in body:
            if isinstance(promise, Promise) and self.holds:
                for position in range(count):
                    self._promise(promise, {**scope, **row_of(columns, position)})
        self.at = end
        return columns

    def _one_by_one(self, item: Repeat, count: int | None, scope: Scope) -> Scope:
        rows: list[Scope] = []
        ending = token_lines(item.until or "")
        while len(rows) != count and (count is not None or self.lines[self.at : self.at + 1] != ending):
            rows.append({**scope, INDEX: len(rows)})
            before = self.at
            self.read_block(item.body, rows[-1])
            require(count is not None or self.at > before, "the input ends early")
        if count is None:
            self.at += len(ending)
            check_span(item.times, [len(rows)], scope, "the number of repeats")
        names = rows[0].keys() - scope.keys() if rows else {entry.name for entry in own_fields(item.body)}
        return {name: Column(row[name] for row in rows) for name in names | {INDEX}}

    def _columns(self, line: Line | Variants, rows: Sequence[list[str]], scope: Scope) -> Scope:
        if isinstance(line, Variants):
            self._variants(line, rows, scope)
            return {}
        scope, columns = dict(scope), {}
        starts = [0] * len(rows)
        for entry in line.fields:
            values, starts = _take(entry, rows, starts, scope)
            check(entry.type, values, scope, entry.name or "a keyword")
            if entry.name:
                scope[entry.name] = columns[entry.name] = Column(values)
        require(starts == list(map(len, rows)), f"a line has items after {line.fields[-1].name or 'its keyword'}")
        for name, column in columns.items() if self.seen is not None else ():
            self.seen.setdefault(name, []).append((column, scope))  # type: ignore[union-attr]
        return columns

    def _variants(self, item: Variants, rows: Sequence[list[str]], scope: Scope) -> None:
        left = list(range(len(rows)))
        for line in item.lines:
            mine = _matching(line, rows, left)
            if mine:
                self._columns(line, [rows[at] for at in mine], rows_of(scope, mine))
                left = sorted(set(left) - set(mine))
        require(not left, "a line is none of its variants")


def _matching(line: Line, rows: Sequence[list[str]], positions: list[int]) -> list[int]:
    """The rows that have this variant's keywords and width."""
    for place, entry in enumerate(line.fields):
        if isinstance(entry.type, Container) or takes_rest(entry.type):
            return positions
        if isinstance(entry.type, OneOf):
            words = set(map(str, entry.type.values))
            positions = [at for at in positions if place < len(rows[at]) and rows[at][place] in words]
    return [at for at in positions if len(rows[at]) == len(line.fields)]


def _take(entry: Field, rows: Sequence[list[str]], starts: list[int], scope: Scope) -> tuple[list[Any], list[int]]:
    """A field's value in each row, and where the next field starts."""
    node, short = entry.type, f"a line has too few items for {entry.name or 'its keyword'}"
    if takes_rest(node) or (isinstance(node, Text) and rows == [[]]):
        ends = list(map(len, rows))
    elif isinstance(node, Container):
        ends = [start + int(count) for start, count in zip(starts, each(evaluate(node.span.low, scope)))]
    else:
        try:
            return _converted(node, [row[at] for row, at in zip(rows, starts)], entry.name), [at + 1 for at in starts]
        except IndexError:
            raise Invalid(short) from None
    pieces = [row[start:end] for row, start, end in zip(rows, starts, ends)]
    require(all(len(piece) == end - start for piece, start, end in zip(pieces, starts, ends)), short)
    if not isinstance(node, Container):
        return list(map(" ".join, pieces)), ends
    items = iter(_converted(node.item, list(chain.from_iterable(pieces)), entry.name))
    return [list(islice(items, len(piece))) for piece in pieces], ends


def _converted(node: Type, tokens: list[str], name: str) -> list[Any]:
    if isinstance(node, OneOf):
        by_spelling = {str(value): value for value in node.values}
        return [by_spelling.get(token, token) for token in tokens]
    if not isinstance(node, Number):
        return tokens
    if not node.is_real:
        with suppress(ValueError):
            numbers = list(map(int, tokens))
            if list(map(str, numbers)) == tokens:  # Python would also take `+1`, `01` and `1_0`.
                return numbers
        raise Invalid(f"{name} is not an integer")
    require(all(map(REAL.fullmatch, tokens)), f"{name} is not a number")
    if node.decimals is not None:
        longest = max((len(token.partition(".")[2]) for token in tokens), default=0)
        require(longest <= node.decimals, f"{name} has more than {node.decimals} decimals")
    return list(map(float, tokens))
