"""Reads a specification's text. It is parsed, never run. `docs/reference/specification.md` describes the language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from coffe_core.errors import TaskError
from coffe_core.inputs.harnesses.arguments import in_making_order
from coffe_core.inputs.harnesses.expressions import INDEX, OUTER, Expression
from coffe_core.inputs.harnesses.reader import takes_rest
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Item,
    Line,
    Number,
    OneOf,
    Promise,
    Repeat,
    Rule,
    Samples,
    Specification,
    Text,
    Total,
    Type,
    Variants,
    own_fields,
    types_in,
    walk,
)
from coffe_core.inputs.notation import STRING, Names, Notation, NotationError, promise_names
from coffe_core.model.tasks import Kind

__all__ = ["LANGUAGE", "VERSION", "Specification", "parse"]

VERSION = 1
_MAX_CHARACTERS = 100_000
_MAX_LINE, _MAX_ASSERTION = 20_000, 4000
_MAX_FIELDS = 100
_MAX_DEPTH = 8
_MAX_MENTIONS = 500
"""In a field's bounds, with those of the fields that they name. Working out a limit follows each of them."""
_HEADER = re.compile(r"(repeat|cases)\s+(?![\s:])(.*?)(?:\s+until\s+(end|\"[^\"]*\"|'[^']*'))?\s*:")
_COMMENT = re.compile(f"{STRING}|#.*")

LANGUAGE = """\
A specification has one line for each line of input (fields separated by `;`), or for each argument of a function.

version 1
t: int(1..10^4)
cases t:
    n: int(2..2*10^5); q: int(1..2*10^5)
    a: list(n, int(-10^9..10^9), distinct)
    s: str(n, "a-z")
    repeat n - 1:
        u: int(1..n); v: int(1..n)
        tree(n, u, v)
    repeat q:
        | 1; x: int(1..n)
        | 2; l: int(1..n); r: int(l..n)
    total(n) <= 2*10^5
    assert sum(a) % 2 == 0

A range is LOW..HIGH with both ends included (either may be left out), or one exact value. Bounds use earlier fields,
+ - * // % ^, min, max, abs, len, sum, isqrt, a[k], `index` (the position, from 0, in the innermost list or repeat)
and `outer` (that in the one around it).
Types:
  int(RANGE), with even, odd, prime, composite, nonzero, step=K (a multiple of K), differs=EXPRESSION
  real(RANGE, decimals=K)
  str(LENGTH, "ALPHABET"), with distinct, ascending, starts="1-9", balanced="()", once="SG" (each of these occurs
    once in all rows together); with a space in its alphabet it takes the rest of the line
  choice("L", "R", 3)
  list(LENGTH, TYPE), with distinct, ascending, descending, total=LIMIT; with a range as its length it takes the rest
    of the line. A permutation is list(n, int(1..n), distinct)
Only for arguments: tuple(LENGTH, TYPE), set(LENGTH, TYPE), dict(LENGTH, KEY, VALUE), (TYPE, TYPE) for a fixed row,
  either(TYPE, TYPE), bool, any; rectangular or square on a list of lists; among=ARGUMENT; optional.
Blocks are indented: `repeat COUNT:`, `cases COUNT:` for test cases, `repeat RANGE until "0 0":`,
`repeat RANGE until end:`. Lines that start with `|` are variants of one line, told apart by their literals.
Rules in a block hold for all its rows together: distinct(x), distinct(x, y), ascending(x), descending(x),
tree(n, u, v), graph(n, u, v) with simple, connected or acyclic, total(EXPRESSION) <= LIMIT.
`assert PYTHON` states any other promise about the fields before it, as one expression; after a block, each of its
fields is a list. It may use math, re, itertools and collections. Prefer bounds and rules.
Blank lines and the amount of white space in an input are ignored.
"""


@dataclass
class _Entry:
    number: int
    text: str
    indent: int
    children: list["_Entry"] = field(default_factory=list)


def parse(text: str, kind: Kind, place: str = "") -> Specification:
    """Raises TaskError, which names the place, the line and the cause."""
    parser = _Parser(kind is Kind.STDIN)
    try:
        if kind is Kind.CLASS:
            raise NotationError("a class task has no input to specify")
        if len(text) > _MAX_CHARACTERS:
            raise NotationError(f"it is longer than {_MAX_CHARACTERS:,} characters")
        body = parser.read(text)
    except NotationError as fault:
        line = f", line {parser.number}" if parser.number else ""
        where = f"{place or 'the specification'}{line}"
        raise TaskError(f"{where}: {fault}. See docs/reference/specification.md.") from None
    return Specification(body, kind is Kind.STDIN, VERSION, text)


class _Parser:
    def __init__(self, is_stdin: bool) -> None:
        self.is_stdin, self.number, self.fields = is_stdin, 0, 0
        self.taken: set[str] = set()

    def read(self, text: str) -> Block:
        entries = self._outline(text)
        if entries and (stated := re.fullmatch(r"version\s+(\S+)", entries[0].text)):
            self.number = entries.pop(0).number
            if stated[1] != str(VERSION):
                raise NotationError(f"it has version {stated[1]}, and this toolkit reads version {VERSION}; upgrade it")
        body = self._block(entries, {}, None) if self.is_stdin else self._arguments(entries)
        self.number = 0
        _refuse_long_chains([entry for entry, _ in walk(body)] if self.is_stdin else in_making_order(own_fields(body)))
        if not any(walk(body)):
            raise NotationError("it has no field, such as `n: int(1..100)`")
        return body

    def _outline(self, text: str) -> list[_Entry]:
        stack = [_Entry(0, ":", -1)]
        for self.number, raw in enumerate(text.removeprefix("\ufeff").splitlines(), start=1):
            if len(raw) > _MAX_LINE:
                raise NotationError(f"it is longer than {_MAX_LINE:,} characters")
            line = _COMMENT.sub(lambda match: match[1] or "", raw.replace("\xa0", " ").expandtabs(4)).rstrip()
            if not line:
                continue
            entry = _Entry(self.number, line.lstrip(), len(line) - len(line.lstrip()))
            while stack[-1].indent >= entry.indent:
                stack.pop()
            parent = stack[-1]
            if not parent.text.endswith(":") or any(other.indent != entry.indent for other in parent.children[:1]):
                raise NotationError("its indentation matches no block")
            if len(stack) > _MAX_DEPTH:
                raise NotationError(f"blocks are nested more than {_MAX_DEPTH} deep")
            parent.children.append(entry)
            stack.append(entry)
        self.number = 0
        return stack[0].children

    def _arguments(self, entries: list[_Entry]) -> Block:
        # An argument may name a later one, so every name is known from the start.
        names: Names = {name: Type() for entry in entries for name in re.findall(r"(?:^|;)\s*(\w+)\s*:", entry.text)}
        body: Block = []
        for entry in entries:
            self.number = entry.number
            if entry.children or entry.text.startswith("|"):
                raise NotationError("a function's specification has one `name: type` for each argument, and no blocks")
            is_promise = entry.text.startswith("assert ")
            body.append(self._promise(entry.text, names) if is_promise else self._line(entry.text, dict(names)))
        fields, self.number = own_fields(body), 0
        ordered = in_making_order(fields)
        if stuck := [entry.name for entry in fields if entry not in ordered]:
            raise NotationError(
                f"the bounds of {' and '.join(stuck)} depend on each other; state the relation on only one"
            )
        return body

    def _block(self, entries: list[_Entry], names: Names, owner: Repeat | None) -> Block:
        block: Block = []
        for entry in entries:
            self.number = entry.number
            if entry.text.startswith("|"):
                if not block or not isinstance(block[-1], Variants):
                    block.append(Variants([]))
                assert isinstance(block[-1], Variants)
                others = {each.name for line in block[-1].lines for each in line.fields}
                self.taken -= others
                block[-1].lines.append(self._line(entry.text[1:].strip(), dict(names)))
                self.taken |= others
            else:
                block += self._items(entry, names, owner, block)
        return block

    def _items(self, entry: _Entry, names: Names, owner: Repeat | None, before: Block) -> Iterator[Item]:
        text = entry.text
        if header := _HEADER.fullmatch(text):
            yield self._repeat(header, entry, names)
        elif text.endswith(":") or re.match(r"(?:repeat|cases)\s+[^\s:]", text):
            raise NotationError("a block starts with `repeat COUNT:` or `cases COUNT:`, and a field is `name: type`")
        elif text.startswith("assert "):
            yield self._promise(text, names)
        elif text == "blank":
            yield Line([])
        elif not re.match(r"\w+\s*\(", text):
            yield self._line(text, names)
        elif isinstance(stated := Notation(names).statement(text), Samples):
            yield stated
        elif owner is None:
            raise NotationError("a rule belongs inside the block whose rows it is about")
        else:
            _add_rule(owner, stated, before)

    def _repeat(self, header: re.Match[str], entry: _Entry, names: Names) -> Repeat:
        until = header[3] and ("" if header[3] == "end" else header[3][1:-1])
        item = Repeat(Notation(names).count(header[2]), [], header[1] == "cases", until)
        if until is None and not item.times.is_exact:
            raise NotationError('a repeat with a range needs `until end` or `until "LAST LINE"`')
        inner = {**names, INDEX: Number(), OUTER: Number()}
        item.body = self._block(entry.children, inner, item)
        if all(isinstance(each, Promise) or each == Line([]) for each in item.body):
            self.number = entry.number
            raise NotationError("this block has no indented line of input")
        names.update({name: Container(item=node) for name, node in inner.items() if name not in {*names, INDEX, OUTER}})
        return item

    def _promise(self, text: str, names: Names) -> Promise:
        source = text.removeprefix("assert ").strip()
        if len(source) > _MAX_ASSERTION:
            raise NotationError(f"the assertion is longer than {_MAX_ASSERTION:,} characters")
        if unknown := promise_names(source) - names.keys():
            raise NotationError(f"{min(unknown)} is not a field before this line")
        return Promise(source)

    def _line(self, text: str, names: Names) -> Line:
        fields: list[Field] = []
        for entry in Notation(names).fields(text):
            self.fields += 1
            if self.fields > _MAX_FIELDS:
                raise NotationError(f"it has more than {_MAX_FIELDS} fields")
            if entry.name in self.taken or entry.name in (INDEX, OUTER):
                raise NotationError(f"the name {entry.name} is taken; give each field its own")
            if self.is_stdin:
                _check_printable(entry, fields)
            elif not entry.name:
                raise NotationError("an argument is written `name: type`")
            if entry.name:
                self.taken.add(entry.name)
                names[entry.name] = entry.type
            fields.append(entry)
        return Line(fields)


def _add_rule(owner: Repeat, stated: Rule | Total, before: Block) -> None:
    if isinstance(stated, Total):
        owner.totals += (stated,)
        return
    own = {entry.name: entry.type for entry in own_fields(before)}
    for name in stated.columns:
        if name not in own:
            raise NotationError(f"{name} is not a field of this block before this line")
        if stated.name in ("tree", "graph") and not isinstance(own[name], Number):
            raise NotationError(f"{name} is the end of an edge, so it must be an int")
    owner.rules += (stated,)


def _check_printable(entry: Field, before: list[Field]) -> None:
    node = entry.type
    item = node.item if isinstance(node, Container) and node.kind == "list" else node
    if not isinstance(item, Number | Text | OneOf) or node.among or node.sought:
        raise NotationError(f"{entry.name} cannot be printed on a line; use int, real, str, choice or a list of those")
    if isinstance(item, OneOf) and any(len(str(value).split()) != 1 for value in item.values):
        raise NotationError("a literal or a choice is one word; write several words as several fields")
    if before and takes_rest(before[-1].type):
        raise NotationError(f"{before[-1].name} takes the rest of its line, so nothing can follow it")


def _refuse_long_chains(fields: list[Field]) -> None:
    """Each field comes after those that it names."""
    followed: dict[str, int] = {}

    def mentions(bound: Expression | None) -> int:
        if isinstance(bound, tuple):
            return sum(map(mentions, bound[1:]))
        return 1 + followed.get(bound, 0) if isinstance(bound, str) else 0

    for entry in fields:
        spans = (node.span for node in types_in(entry.type))
        followed[entry.name] = sum(mentions(end) for span in spans for end in {span.low, span.high})
        if followed[entry.name] > _MAX_MENTIONS:
            raise NotationError(f"the bounds of {entry.name} rest on too long a chain of other fields")
