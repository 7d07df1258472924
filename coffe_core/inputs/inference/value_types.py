"""The type of an argument, learnt from the values that it takes."""

import math
import re
import string
from collections.abc import Sequence
from typing import Any

from coffe_core.inputs.harnesses.reader import REAL
from coffe_core.inputs.harnesses.tree import Container, Either, Number, OneOf, Row, Span, Text, Type
from coffe_core.inputs.inference import facts

_EXAMPLES_KEPT = 6
_LONGEST_EXAMPLE = 120
_MAX_ROW_PARTS = 6
_MAX_DEPTH = 6
_PAIR = re.compile(r"\b(?:pair|point|interval|coordinate|range|two (?:integer|number|value))", re.IGNORECASE)
_SEPARATORS = (", ", " ", ",", "_")


def describe(values: Sequence[Any], text: str, depth: int = 0) -> Type:
    """A type with everything that the values have in common. `text` is the statement."""
    groups: dict[str, list[Any]] = {}
    for value in values if depth < _MAX_DEPTH else ():
        name = type(value).__name__
        groups.setdefault(name if name in ("int", "float", "str", "list", "tuple", "set", "dict") else "", []).append(
            value
        )
    if "float" in groups and "int" in groups:
        groups["float"] += groups.pop("int")
    if "list" in groups and "tuple" in groups:
        rarer, commoner = sorted(("list", "tuple"), key=lambda kind: len(groups[kind]))
        groups[commoner] += groups.pop(rarer)
    nodes = tuple(_describe_kind(kind, members, text, depth) for kind, members in groups.items())
    return Either(options=nodes) if len(nodes) > 1 else nodes[0] if nodes else Type()


def structure(node: Type, depth: int) -> Type:
    """Its outline, `depth` levels deep. A few tests cannot show that other values or types of item are invalid."""
    if depth and isinstance(node, Container):
        item = structure(node.item, depth - 1) if node.kind != "dict" else Type()
        return Container(kind=node.kind, item=item, value=node.value and Type())
    outlines = {Number: Number(is_real=True), Text: Text(), Row: Container()}
    return outlines.get(type(node), Type()) if depth else Type()


def _examples(values: Sequence[Any]) -> tuple[Any, ...]:
    short = [value for value in dict.fromkeys(values) if len(repr(value)) <= _LONGEST_EXAMPLE]
    return tuple(sorted(short, key=lambda value: not value)[:_EXAMPLES_KEPT])


def _describe_kind(kind: str, values: list[Any], text: str, depth: int) -> Type:
    if not kind:
        plain = [value for value in values if isinstance(value, bool | complex | bytes | None)]
        return OneOf(values=_examples(plain)) if len(plain) == len(values) else Type(flags=("guessed",))
    if kind in ("int", "float"):
        return _number(kind, values, text, depth)
    if kind == "str":
        return _text(values, text)
    if kind != "dict":
        return _row(kind, values, text, depth) or _sequence(kind, values, text, depth)
    item = describe([key for each in values for key in each], text, depth + 1)
    value = describe([held for each in values for held in each.values()], text, depth + 1)
    return Container(_length(values), like=_examples(list(map(len, values))), kind=kind, item=item, value=value)


def _number(kind: str, values: list[Any], text: str, depth: int) -> Number:
    finite = [value for value in values if abs(value) < 10**100 and not math.isnan(value)] or [0]
    least, most = min(finite), max(finite)
    node = Number(is_real=kind == "float", like=() if depth else _examples(finite))
    if least >= 0:
        # A lone number may have a least valid value above 1. Staying at the least one seen costs nothing.
        node.span = Span((0.25 if least >= 0.25 else 0) if node.is_real else min(least, 1) if depth else least)
    if most <= 0 and len(values) > 2:
        node.span = node.span.within(high=max(most, -1))
    if kind == "int" and len(values) >= 12 and len(set(values)) <= len(values) / 5 and least >= -1 and most <= 2:
        node.span = Span(least, most)
    if kind == "int" and depth and 0 <= least <= most <= 9 and re.search(r"(?:of|given) digits\b", text):
        node.span = Span(0, 9)
    if kind == "int" and len(set(values)) >= 3:
        node.flags = tuple(facts.number_properties(finite, text))
    return node


def _length(values: list[Any]) -> Span:
    lengths = set(map(len, values))
    is_fixed = len(lengths) == 1 and len(values) >= 8 and max(lengths) <= 3 and not isinstance(values[0], str)
    return Span(*[max(lengths)] * 2) if is_fixed else Span(min(*lengths, 2))


def _text(values: list[str], text: str) -> Text:
    node = Text(
        _length(values), like=_examples(values), alphabet=facts.alphabet_of(values, text) or string.ascii_lowercase
    )
    if all(len(value) == 1 for value in values):
        return Text(Span(1, 1), alphabet=node.alphabet)
    if pair := facts.bracket_pair(values):
        node.balanced, node.separator = pair, " " if " " in node.alphabet else ""
        return node
    filled = [value for value in values if value]
    node.separator = next(
        (each for each in _SEPARATORS if 2 * sum(each in one for one in filled) >= len(filled) > 0), ""
    )
    skeletons = {re.sub(r"[^\W_]+", "w", value) for value in filled}
    has_one_format = len(skeletons) == 1 and len(filled) > 1 and re.search(r"[^w ]", min(skeletons))
    pieces = [piece for value in filled for piece in (value.split(node.separator) if node.separator else [value])]
    is_named = all(piece in text for piece in set(pieces) if len(piece) > 1)
    has_few_words = len(pieces) >= 12 and len(set(pieces)) <= len(pieces) / 2.5 and is_named
    has_few_words |= (
        len(set(pieces)) > 2 and all(f"'{piece}'" in text for piece in pieces) and set(pieces) != set(filled)
    )
    are_signs = len(set(pieces)) < len(pieces) and not any(map(str.isalnum, "".join(filled)))
    are_numerals = all(map(REAL.fullmatch, filled)) and not all(map(str.isdecimal, filled))
    if (has_one_format or has_few_words or are_numerals or (are_signs and max(map(len, values)) <= 2)) and node.like:
        node.flags = ("formatted",)
        if not (has_few_words and node.separator and len({value.count(node.separator) for value in filled}) > 1):
            node.span = node.span.within(high=max(map(len, values)))
    return node


def _row(kind: str, values: list[Any], text: str, depth: int) -> Row | Container | None:
    """A row of fixed width, such as a pair or a (name, score)."""
    width = len(values[0])
    if kind == "set" or not 1 < width <= _MAX_ROW_PARTS or any(len(value) != width for value in values):
        return None
    columns = list(zip(*values, strict=True))
    kinds = [{type(item).__name__.replace("float", "int") for item in column} for column in columns]
    is_mixed = all(len(each) == 1 for each in kinds) and len(set(map(min, kinds))) > 1
    is_pair = width == 2 and len(values) >= 3 and (depth > 0 or _PAIR.search(text) is not None)
    if not (is_pair or (depth and is_mixed)):
        return None
    if kinds == [{"int"}] * 2 and re.search("interval|range", text) and all(one <= other for one, other in values):
        return Container(Span(2, 2), ("ascending",), kind=kind, item=describe(sum(columns, ()), text, depth + 1))
    return Row(kind=kind, parts=tuple(describe(column, text, depth + 1) for column in columns))


def _sequence(kind: str, values: list[Any], text: str, depth: int) -> Container:
    item = describe([each for value in values for each in value], text, depth + 1)
    node = Container(_length(values), like=_examples(list(map(len, values)))[:3], kind=kind, item=item)
    if kind != "set" and isinstance(item, Number | Text) and any(len(value) > 1 for value in values):
        node.flags = tuple(facts.sequence_properties([list(value) for value in values], text, from_data=True))
    if isinstance(item, Container) and all(len(set(map(len, value))) <= 1 for value in values):
        is_square = all(len(row) == len(value) for value in values for row in value)
        node.flags = ("square" if is_square else "rectangular",)
        item.span = Span(2) if is_square and item.span.is_exact and not item.flags else item.span
    return node
