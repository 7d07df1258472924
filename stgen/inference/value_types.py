"""The type of an argument, learnt from the values that it takes (see `harnesses/argument_checker.py`)."""

import math
import re
import string
from collections.abc import Sequence
from typing import Any

from stgen.inference import facts

Node = dict[str, Any]

_EXAMPLES_KEPT = 8
_LONGEST_EXAMPLE = 300
_MAX_RECORD_PARTS = 6
_PAIR = re.compile(r"\b(?:pair|point|interval|coordinate|range|two (?:integer|number|value))", re.IGNORECASE)
_SEPARATORS = (", ", " ", ",", "_")


def describe(values: Sequence[Any], text: str, nested: bool = False) -> Node:
    """A node with everything that the values have in common. `text` is the statement."""
    groups: dict[str, list[Any]] = {}
    for value in values:
        groups.setdefault(_kind(value), []).append(value)
    if "float" in groups and "int" in groups:
        groups["float"] += groups.pop("int")
    if "list" in groups and "tuple" in groups:
        rarer, commoner = sorted(("list", "tuple"), key=lambda kind: len(groups[kind]))
        groups[commoner] += groups.pop(rarer)
    nodes = [
        {**_describe_kind(kind, members, text, nested), "examples": _examples(members)}
        for kind, members in groups.items()
    ]
    if len(nodes) == 1:
        return nodes[0]
    return {"type": "union" if nodes else "any", "options": nodes, "examples": _examples(values)}


def without_observations(node: Node) -> Node:
    """Only the structure. A few tests cannot show that other values, or other types of item, are invalid."""
    kind = node["type"]
    if kind in ("list", "tuple", "set", "dict", "str", "int", "float"):
        return {"type": kind, "item": {"type": "any"}, "value": {"type": "any"}}
    return {"type": "list", "item": {"type": "any"}} if kind == "record" else {"type": "any"}


def _kind(value: Any) -> str:
    name = type(value).__name__
    return name if name in ("int", "float", "str", "list", "tuple", "set", "dict") else "choice"


def _examples(values: Sequence[Any]) -> list[Any]:
    distinct = {repr(value): value for value in values}
    short = [value for shown, value in distinct.items() if len(shown) <= _LONGEST_EXAMPLE]
    full_first = sorted(short, key=lambda value: value in ("", [], ()))
    return full_first[:_EXAMPLES_KEPT] or [distinct[min(distinct, key=len)] for _ in values[:1]]


def _describe_kind(kind: str, values: list[Any], text: str, nested: bool) -> Node:
    if kind == "choice":
        return {"type": kind, "choices": list({repr(value): value for value in values}.values())}
    if kind in ("int", "float"):
        return _number(kind, values, text, nested)
    if kind == "str":
        return _text(values, text)
    if kind == "dict":
        keys, items = [key for each in values for key in each], [item for each in values for item in each.values()]
        return {
            "type": kind,
            "length": _length(values),
            "item": describe(keys, text, True),
            "value": describe(items, text, True),
        }
    return _record(kind, values, text, nested) or _sequence(kind, values, text)


def _number(kind: str, values: list[Any], text: str, nested: bool) -> Node:
    finite = [value for value in values if isinstance(value, int) or math.isfinite(value)] or [0]
    least, most = min(finite), max(finite)
    node: Node = {"type": kind}
    if least >= 0:
        # A lone number may have a least valid value above 1. Staying at the least one seen costs nothing.
        node["low"] = [0 if kind == "float" else min(least, 1) if nested else least]
    if most <= 0 and len(values) > 2:
        node["high"] = [max(most, -1)]
    if kind == "int" and len(values) >= 12 and len(set(values)) <= len(values) / 5 and least >= -1 and most <= 2:
        node.update(low=[least], high=[most])
    if kind == "int" and len(set(values)) >= 3:
        node["properties"] = facts.number_properties(values, text)
    return node


def _length(values: list[Any]) -> Node:
    return {"low": [min(min(map(len, values)), 2)]}


def _text(values: list[str], text: str) -> Node:
    node: Node = {
        "type": "str",
        "length": _length(values),
        "alphabet": facts.alphabet_of(values) or string.ascii_lowercase,
    }
    if all(len(value) == 1 for value in values):
        return {**node, "length": {"low": [1], "high": [1]}}
    if pair := facts.bracket_pair(values):
        return {**node, "balanced": pair, "separator": " " if " " in node["alphabet"] else ""}
    filled = [value for value in values if value]
    separator = next(
        (each for each in _SEPARATORS if 2 * sum(each in value for value in filled) >= len(filled) > 0), ""
    )
    if separator:
        node["separator"] = separator
    skeletons = {re.sub(r"[^\W_]+", "w", value) for value in filled}
    has_one_format = len(skeletons) == 1 and len(filled) > 1 and re.search(r"[^w ]", min(skeletons))
    pieces = [piece for value in filled for piece in (value.split(separator) if separator else [value])]
    has_few_words = (
        len(pieces) >= 12
        and len(set(pieces)) <= len(pieces) / 2.5
        and all(piece in text for piece in pieces if len(piece) > 1)
    )
    if has_one_format or has_few_words:
        node["formatted"] = True
        if not (has_few_words and separator):
            node["length"]["high"] = [max(map(len, values))]
    return node


def _record(kind: str, values: list[Any], text: str, nested: bool) -> Node | None:
    """A row of fixed width, such as a pair or a (name, score)."""
    width = len(values[0])
    if kind == "set" or not 1 < width <= _MAX_RECORD_PARTS or any(len(value) != width for value in values):
        return None
    columns = list(zip(*values, strict=True))
    kinds = [{_kind(item).replace("float", "int") for item in column} for column in columns]
    is_mixed = all(len(each) == 1 for each in kinds) and len(set(map(min, kinds))) > 1
    is_pair = width == 2 and len(values) >= 3 and (nested or _PAIR.search(text) is not None)
    if not (is_pair or (nested and is_mixed)):
        return None
    return {"type": "record", "as": kind, "parts": [describe(column, text, True) for column in columns]}


def _sequence(kind: str, values: list[Any], text: str) -> Node:
    item = describe([each for value in values for each in value], text, True)
    node: Node = {"type": kind, "length": _length(values), "item": item}
    if kind != "set" and item["type"] in ("int", "float", "str") and any(len(value) > 1 for value in values):
        node["properties"] = facts.sequence_properties([list(value) for value in values], text, from_data=True)
    if item["type"] in ("list", "tuple") and all(len(set(map(len, value))) <= 1 for value in values):
        is_square = all(len(row) == len(value) for value in values for row in value)
        node["rows"] = "square" if is_square else "rectangular"
    return node
