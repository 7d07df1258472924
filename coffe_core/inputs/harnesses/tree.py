"""A specification as a tree. `docs/reference/specification.md` describes the text that it is read from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Iterator, List, Union

from coffe_core.inputs.harnesses.expressions import Expression, Scope, evaluate, tightest, variables


@dataclass(frozen=True)
class Span:
    """Both ends are included. None is no bound."""

    low: Expression | None = None
    high: Expression | None = None

    @property
    def is_exact(self) -> bool:
        return self.low is not None and self.low == self.high

    @property
    def names(self) -> set[str]:
        return variables(self.low, self.high)

    def within(self, low: Expression | None = None, high: Expression | None = None) -> Span:
        return Span(tightest("max", self.low, low), tightest("min", self.high, high))

    def ends(self, scope: Scope) -> tuple[Any, Any]:
        return evaluate(self.low, scope), evaluate(self.high, scope)


@dataclass
class Type:
    """On its own: any value."""

    span: Span = Span()
    """Of a number's value, or of the length of anything else."""
    flags: tuple[str, ...] = ()
    like: tuple[Any, ...] = ()
    """Examples, for the generator to imitate. Of a container: examples of its length."""
    among: str = ""
    """The argument that always holds this one."""
    sought: str = ""
    """The argument in which this one is looked for."""


@dataclass
class Number(Type):
    is_real: bool = False
    decimals: int | None = None
    step: int = 1
    differs: tuple[Expression, ...] = ()


@dataclass
class Text(Type):
    alphabet: str = ""
    starts: str = ""
    balanced: str = ""
    once: str = ""
    """Characters that each occur once in all rows together."""
    separator: str = ""


@dataclass
class OneOf(Type):
    values: tuple[Any, ...] = ()


@dataclass
class Container(Type):
    kind: str = "list"
    item: Type = field(default_factory=Type)
    value: Type | None = None
    """In a dict, whose keys are its items."""
    total: Expression | None = None


@dataclass
class Row(Type):
    """A fixed number of parts, each of its own type."""

    kind: str = "tuple"
    parts: tuple[Type, ...] = ()


@dataclass
class Either(Type):
    options: tuple[Type, ...] = ()


@dataclass
class Field:
    name: str
    """Empty for a literal."""
    type: Type


@dataclass
class Line:
    """A line of input, or an argument. With no fields it is a blank line."""

    fields: list[Field]


@dataclass
class Variants:
    lines: list[Line]


@dataclass
class Samples:
    """One of these pieces of input, as it stands."""

    texts: tuple[str, ...]


@dataclass
class Promise:
    source: str


@dataclass(frozen=True)
class Rule:
    """About all rows of a repeat: `distinct`, `ascending`, `descending`, `tree` or `graph`."""

    name: str
    columns: tuple[str, ...]
    nodes: Expression = 0
    flags: tuple[str, ...] = ()

    def wants(self, flag: str) -> bool:
        return flag in self.flags or (self.name == "tree" and flag in ("simple", "connected"))


@dataclass(frozen=True)
class Total:
    term: Expression
    limit: Expression


@dataclass
class Repeat:
    times: Span
    body: Block
    is_cases: bool = False
    until: str | None = None
    """The line that ends it. Empty for the end of the input."""
    rules: tuple[Rule, ...] = ()
    totals: tuple[Total, ...] = ()


Item = Union[Line, Variants, Samples, Promise, Repeat]
Block = List[Item]


@dataclass
class Specification:
    body: Block
    is_stdin: bool
    version: int = 1
    text: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self.text


def own_fields(block: Block) -> list[Field]:
    return [entry for item in block if isinstance(item, Line) for entry in item.fields]


def walk(block: Block, around: tuple[Repeat, ...] = ()) -> Iterator[tuple[Field, tuple[Repeat, ...]]]:
    """Each named field in reading order, with the repeats around it."""
    for item in block:
        if isinstance(item, Repeat):
            yield from walk(item.body, (*around, item))
        elif isinstance(item, Variants):
            yield from walk(list(item.lines), around)
        elif isinstance(item, Line):
            yield from ((entry, around) for entry in item.fields if entry.name)


def items_of(block: Block) -> Iterator[Item]:
    for item in block:
        yield item
        if isinstance(item, Repeat):
            yield from items_of(item.body)


def repeats(block: Block) -> list[Repeat]:
    return [item for item in items_of(block) if isinstance(item, Repeat)]


def types_in(node: Type) -> Iterator[Type]:
    yield node
    inner: tuple[Type | None, ...] = ()
    if isinstance(node, Container):
        inner = (node.item, node.value)
    elif isinstance(node, Row):
        inner = node.parts
    elif isinstance(node, Either):
        inner = node.options
    for part in inner:
        if part is not None:
            yield from types_in(part)


def levels(node: Type) -> list[Type]:
    """The node and its nested items, as far as they have a length."""
    if isinstance(node, Container):
        return [node, *levels(node.value or node.item)]
    return [node] if isinstance(node, Text) else []


def leaf(node: Type) -> Type:
    return leaf(node.item) if isinstance(node, Container) else node


def names_used(node: Type) -> set[str]:
    names: set[str] = set()
    for part in types_in(node):
        names |= part.span.names | variables(*getattr(part, "differs", ()), getattr(part, "total", None))
        names |= {name for name in (part.among, part.sought) if name}
    return names


def is_flat(block: Block) -> bool:
    """Whether it always has the same number of lines, so that its rows can be handled as columns."""
    return not any(isinstance(item, (Repeat, Samples)) for item in block)


def from_repr(text: str) -> Specification:
    """How a tree reaches the sandbox. The host wrote `text` from one that it had parsed."""
    tree: Specification = eval(text, dict(globals()))
    return tree
