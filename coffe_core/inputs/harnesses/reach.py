"""How near an input comes to each limit that its specification states as a number."""

from __future__ import annotations

from itertools import chain
from typing import Any, Iterator, List

from coffe_core.inputs.harnesses.expressions import Expression, operands
from coffe_core.inputs.harnesses.reader import Reader, validate, without_collection
from coffe_core.inputs.harnesses.sizes import size_names
from coffe_core.inputs.harnesses.tree import (
    Container,
    Number,
    Specification,
    Text,
    Type,
    levels,
    own_fields,
    repeats,
    walk,
)

Measure = List[Any]
"""What is limited, the most that the input has, the limit, and what `model.tasks.Reach` calls `bounds`.

What is limited is a name, or else the expression that a total sums.
"""


def reach(spec: Specification, given: Any) -> list[Measure]:
    """Raises Invalid if the specification cannot read the input."""
    with without_collection():
        columns, totals = _read(spec, given)
    fields = [entry for entry, _ in walk(spec.body)]
    counts = size_names(spec.body) if spec.is_stdin else set()
    cases = {name for item in repeats(spec.body) if item.is_cases for name in item.times.names}
    # Where no input is longer than another, the work lies in the size of a number.
    has_sizes = bool(counts) or any(not level.span.is_exact for entry in fields for level in levels(entry.type))
    limits: dict[Any, int] = {}
    for total in totals:
        if isinstance(total.limit, int):
            limits[total.term] = total.limit
    measures = [[[total.term], used, total.limit, "size"] for total, used in totals.items() if total.term in limits]
    for entry in fields:
        for name, node, values in _parts(entry.name, entry.type, columns.get(entry.name, [])):
            limit = _limit(node, limits, limits.get(name if isinstance(node, Number) else ("len", entry.name)))
            if limit is None:
                continue
            limits[name if isinstance(node, Number) else ("len", entry.name)] = limit
            is_size = name in counts or not isinstance(node, Number) or (not has_sizes and node is entry.type)
            bounds = "cases" if name in cases else "size" if is_size else "value"
            if values and limit > 1:
                measures.append([name, int(max(values)), limit, bounds])
    return measures


def _read(spec: Specification, given: Any) -> tuple[dict[str, list[Any]], dict[Any, int]]:
    """All values of each field, and the most that each total comes to."""
    if not spec.is_stdin:
        validate(spec, given)
        return {entry.name: [value] for entry, value in zip(own_fields(spec.body), given)}, {}
    reader = Reader(given)
    reader.seen = {}
    reader.read(spec.body)
    columns = {name: [value for column, _ in seen for value in column] for name, seen in reader.seen.items()}
    return columns, reader.totals


def _parts(name: str, node: Type, values: list[Any]) -> Iterator[tuple[str, Type, list[Any]]]:
    """Each length and number within a field, with its values."""
    if isinstance(node, Number):
        yield name, node, values
    elif isinstance(node, (Container, Text)):
        yield f"len({name})", node, list(map(len, values))
        if isinstance(node, Container) and node.kind != "dict":
            yield from _parts(f"{name}[i]", node.item, list(chain.from_iterable(values)))


def _limit(node: Type, known: dict[Any, int], total: int | None) -> int | None:
    """In `k ≤ n ≤ 100`, k has the limit of n."""
    if node.span.is_exact or "guessed" in node.flags or node.span.high is None:
        return None
    highs: list[Expression] = list(operands("min", node.span.high))
    numbers = [high if isinstance(high, int) else known.get(high) for high in highs]
    return min((number for number in (*numbers, total) if number is not None), default=None)
