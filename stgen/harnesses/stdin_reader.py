"""Reads a program's input by its grammar, and holds it to the grammar's rules.

A block is a list of items. An item is a line, `{"fields": [...]}`, or `{"count": expression, "block": [...]}`.
A field has a `name` and a `type` (int, real or word), and with a `count` it is an array. Its `low` and `high`
bound a number's value and a word's length. In scope, `i` is the position in the innermost repeat or array.
"""

from __future__ import annotations

import re
from typing import Any, Iterator

from stgen.harnesses.rules import (
    Invalid,
    check_properties,
    check_range,
    evaluate,
    is_balanced,
    is_connected,
    require,
    variables,
)

INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,18})|10{19,}")
REAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def token_lines(text: str) -> list[list[str]]:
    return [tokens for tokens in map(str.split, text.splitlines()) if tokens]


def varies_by_element(field: dict[str, Any], scope: dict[str, Any]) -> bool:
    """Whether an array's bounds mention the position, or another array."""
    expressions = [*field.get("low", ()), *field.get("high", ()), *field.get("differs", ())]
    names = {name for expression in expressions for name in variables(expression)}
    return bool(field.get("differs")) or any(name == "i" or isinstance(scope.get(name), list) for name in names)


class Reader:
    """`seen` collects, for each field, every value with the scope that it was read in."""

    def __init__(self, text: str, remember: bool = False) -> None:
        self.lines: Iterator[list[str]] = iter(token_lines(text))
        self.seen: dict[str, list[tuple[Any, dict[str, Any]]]] | None = {} if remember else None

    def read(self, block: list[dict[str, Any]]) -> None:
        self.read_block(block, {})
        require(next(self.lines, None) is None, "there are lines beyond the end of the input")

    def read_block(self, block: list[dict[str, Any]], scope: dict[str, Any]) -> None:
        for item in block:
            if "block" in item:
                self._repeat(item, scope)
            else:
                self._line(item["fields"], scope)

    def _repeat(self, item: dict[str, Any], scope: dict[str, Any]) -> None:
        count = evaluate(item["count"], scope)
        require(0 <= count <= 10**7, "a count is out of range")
        rows = []
        for position in range(count):
            rows.append({**scope, "i": position + item.get("first", 1)})
            self.read_block(item["block"], rows[-1])
        for expression, limit in item.get("totals", ()):
            total = sum(evaluate(expression, row) for row in rows)
            require(total <= limit, f"a sum over all cases is {total}, above {limit}")
        for name, properties in item.get("columns", {}).items():
            check_properties(name, [row.get("$" + name, row[name]) for row in rows], properties)
        if "graph" in item:
            check_graph(item["graph"], rows, scope)
        if self.seen is not None:
            self.seen.setdefault(item["name"], []).append((rows, scope))

    def _line(self, fields: list[dict[str, Any]], scope: dict[str, Any]) -> None:
        if "count" in fields[0] and evaluate(fields[0]["count"], scope) == 0:
            tokens: list[str] | None = []  # An empty array leaves a blank line, and those were dropped.
        else:
            tokens = next(self.lines, None)
        if tokens is None:
            raise Invalid("the input ends early")
        position = 0
        for field in fields:
            count = evaluate(field["count"], scope) if "count" in field else 1
            require(0 <= count <= len(tokens) - position, f"a line has too few items for {field['name']}")
            self._field(field, tokens[position : position + count], scope)
            position += count
        require(position == len(tokens), f"a line has items after {fields[-1]['name']}")

    def _field(self, field: dict[str, Any], tokens: list[str], scope: dict[str, Any]) -> None:
        values = _converted(field, tokens)
        measures = list(map(len, values)) if field["type"] == "word" else values
        check_field(field, values, measures, scope)
        is_array = "count" in field
        if self.seen is not None:
            self.seen.setdefault(field["name"], []).append((values, dict(scope)))
        scope[field["name"]] = measures if is_array else measures[0]
        if field["type"] == "word" and not is_array:
            scope["$" + field["name"]] = values[0]


def check_field(field: dict[str, Any], values: list[Any], measures: list[Any], scope: dict[str, Any]) -> None:
    name = field["name"]
    if "count" in field and varies_by_element(field, scope):
        for index, measure in enumerate(measures):
            _check_measure(field, measure, {**scope, "#": index, "i": index + field.get("first", 1)})
    elif "count" in field and measures:
        check_range(name, min(measures), max(measures), field, scope)
    elif measures:
        _check_measure(field, measures[0], scope)
    if field.get("properties"):
        check_properties(name, values if "count" in field else values[0], field["properties"])
    if "choices" in field:
        require(set(values) <= set(field["choices"]), f"{name} is not one of {field['choices']}")
    if "alphabet" in field:
        require(set("".join(values)) <= set(field["alphabet"]), f"{name} has a character outside its alphabet")
    if "starts" in field:
        require(all(word[0] in field["starts"] for word in values), f"{name} starts with the wrong character")
    if "balanced" in field:
        require(all(is_balanced(word, field["balanced"]) for word in values), f"{name} is not balanced")


def check_graph(graph: dict[str, Any], rows: list[dict[str, Any]], scope: dict[str, Any]) -> None:
    pairs = [(row[graph["ends"][0]], row[graph["ends"][1]]) for row in rows]
    if graph["simple"]:
        require(len({frozenset(pair) for pair in pairs if pair[0] != pair[1]}) == len(pairs), "a loop or a double edge")
    if graph["connected"]:
        require(is_connected(scope[graph["nodes"]], pairs), "the graph is not connected")


def _check_measure(field: dict[str, Any], measure: Any, scope: dict[str, Any]) -> None:
    check_range(field["name"], measure, measure, field, scope)
    for other in field.get("differs", ()):
        require(measure != evaluate(other, scope), f"{field['name']} equals a value that it must differ from")


def _converted(field: dict[str, Any], tokens: list[str]) -> list[Any]:
    if field["type"] == "word":
        return tokens
    pattern = INTEGER if field["type"] == "int" else REAL
    require(all(map(pattern.fullmatch, tokens)), f"{field['name']} is not a number of the right kind")
    return list(map(int if field["type"] == "int" else float, tokens))
