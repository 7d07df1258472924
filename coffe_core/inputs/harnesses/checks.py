"""Holds values to their types and rows to their rules, a column at a time."""

from __future__ import annotations

import operator
from itertools import accumulate, chain, repeat
from typing import Any, Callable, Sequence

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
)
from coffe_core.inputs.harnesses.tree import (
    Container,
    Either,
    Number,
    OneOf,
    Row,
    Rule,
    Span,
    Text,
    Type,
    names_used,
)

CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict}


def is_prime(value: int) -> bool:
    """Miller-Rabin. These bases make it exact below 3e23."""
    bases = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
    if value < 2 or any(value % base == 0 for base in bases):
        return value in bases
    twos = ((value - 1) & (1 - value)).bit_length() - 1
    odd = (value - 1) >> twos
    return all(
        pow(base, odd, value) == 1 or any(pow(base, odd << step, value) == value - 1 for step in range(twos))
        for base in bases
    )


NUMBER_FLAGS: dict[str, Callable[[int], bool]] = {
    "even": lambda value: value % 2 == 0,
    "odd": lambda value: value % 2 == 1,
    "prime": is_prime,
    "composite": lambda value: value > 1 and not is_prime(value),
    "nonzero": lambda value: value != 0,
}
ORDER_FLAGS: dict[str, Callable[[Sequence[Any]], bool]] = {
    "ascending": lambda values: list(values) == sorted(values),
    "descending": lambda values: list(values) == sorted(values, reverse=True),
    "distinct": lambda values: len(set(hashables(values))) == len(values),
}


def hashables(values: Sequence[Any]) -> Sequence[Any]:
    """The values, or stand-ins for them that can go into a set."""
    try:
        hash(tuple(values))
    except TypeError:
        return list(map(repr, values))
    return values


def is_balanced(text: str, pair: str) -> bool:
    depths = list(accumulate((character == pair[0]) - (character == pair[1]) for character in text)) or [0]
    return min(depths) >= 0 == depths[-1]


def check(node: Type, values: Sequence[Any], scope: Scope, name: str) -> None:
    """Raises Invalid unless each value has the type. The scope's columns have a row for each value."""
    if not values:
        return
    if isinstance(node, Number):
        _check_numbers(node, values, scope, name)
    elif isinstance(node, Text):
        _check_texts(node, values, scope, name)
    elif isinstance(node, Container):
        _check_containers(node, values, scope, name)
    elif isinstance(node, OneOf):
        allowed = set(map(repr, node.values))
        require(set(map(repr, values)) <= allowed, f"{name} is not one of {list(node.values)}")
    elif isinstance(node, Row):
        _check_kinds(values, (list, tuple), name)
        require(set(map(len, values)) == {len(node.parts)}, f"{name} does not have {len(node.parts)} parts")
        for part, column in zip(node.parts, zip(*values)):
            check(part, column, scope, f"a part of {name}")
    elif isinstance(node, Either):
        for at, value in enumerate(values):
            row = row_of(scope, at)
            require(any(fits(option, [value], row) for option in node.options), f"{name} has none of its types")
    if node.among:
        require(all(map(operator.contains, each(scope[node.among]), values)), f"{name} is not in {node.among}")


def fits(node: Type, values: Sequence[Any], scope: Scope) -> bool:
    try:
        check(node, values, scope, "")
    except Invalid:
        return False
    return True


def item_scope(item: Type, lengths: Sequence[int], scope: Scope) -> Scope:
    """The scope for all items of lists of these lengths, laid end to end."""
    inner: Scope = {}
    scope = {**scope, OUTER: scope.get(INDEX, 0)}
    for name in names_used(item):
        if name == INDEX:
            inner[name] = Column(chain.from_iterable(map(range, lengths)))
        elif not isinstance(scope[name], Column):
            inner[name] = scope[name]
        elif len(lengths) == 1:
            inner[name] = scope[name][0]
        else:
            inner[name] = Column(chain.from_iterable(map(repeat, scope[name], lengths)))
    return inner


def check_span(span: Span, values: Sequence[Any], scope: Scope, name: str) -> None:
    low, high = span.ends(scope)
    for bound, holds, side in ((low, operator.ge, "below"), (high, operator.le, "above")):
        if bound is not None and not all(map(holds, values, each(bound))):
            value, limit = next(pair for pair in zip(values, each(bound)) if not holds(*pair))
            raise Invalid(f"{name} is {value}, {side} {limit}")


def check_rule(rule: Rule, columns: Scope, scope: Scope) -> None:
    named = [columns[name] for name in rule.columns]
    rows = list(zip(*named)) if len(named) > 1 else named[0]
    if rule.name in ORDER_FLAGS:
        require(ORDER_FLAGS[rule.name](rows), f"the values of {', '.join(rule.columns)} are not {rule.name}")
        return
    nodes = evaluate(rule.nodes, scope)
    if rule.wants("simple"):
        pairs = {(one, other) if one < other else (other, one) for one, other in rows if one != other}
        require(len(pairs) == len(rows), "the graph has a loop or a double edge")
    if rule.wants("connected"):
        require(_joins(rows) >= nodes - 1, "the graph is not connected")
    if rule.name == "tree":
        require(len(rows) == nodes - 1, "the graph is not a tree")
    if rule.wants("acyclic"):
        require(_is_acyclic(rows), "the graph has a cycle")


def _check_kinds(values: Sequence[Any], kinds: tuple[type, ...], name: str) -> None:
    require(set(map(type, values)) <= set(kinds), f"{name} is not of type {kinds[0].__name__}")


def _check_numbers(node: Number, values: Sequence[Any], scope: Scope, name: str) -> None:
    _check_kinds(values, (float, int) if node.is_real else (int,), name)
    check_span(node.span, values, scope, name)
    for flag in NUMBER_FLAGS.keys() & set(node.flags):
        require(all(map(NUMBER_FLAGS[flag], set(values))), f"{name} is not {flag}")
    if node.step > 1:
        require(not any(value % node.step for value in values), f"{name} is not a multiple of {node.step}")
    for other in node.differs:
        require(all(map(operator.ne, values, each(evaluate(other, scope)))), f"{name} has a value that it must avoid")


def _check_texts(node: Text, values: Sequence[str], scope: Scope, name: str) -> None:
    _check_kinds(values, (str,), name)
    check_span(node.span, list(map(len, values)), scope, f"the length of {name}")
    joined = "".join(values)
    if node.alphabet:
        require(set(joined) <= set(node.alphabet + node.once), f"{name} has a character outside its alphabet")
    if node.starts:
        require(all(word[:1] in node.starts for word in values), f"{name} starts with the wrong character")
    if node.balanced:
        require(all(is_balanced(word, node.balanced) for word in values), f"{name} is not balanced")
    for character in node.once:
        require(joined.count(character) == 1, f"{name} does not have {character!r} exactly once")
    _check_order(node, values, name)


def _check_containers(node: Container, values: Sequence[Any], scope: Scope, name: str) -> None:
    # JSON made lists of many tuples, so tests cannot tell which of the two is meant.
    _check_kinds(values, (list, tuple) if node.kind in ("list", "tuple") else (CONTAINERS[node.kind],), name)
    lengths = list(map(len, values))
    check_span(node.span, lengths, scope, f"the length of {name}")
    check(node.item, list(chain.from_iterable(values)), item_scope(node.item, lengths, scope), f"an item of {name}")
    if node.value is not None:
        held = [item for value in values for item in value.values()]
        check(node.value, held, item_scope(node.value, lengths, scope), f"a value of {name}")
    if node.total is not None:
        check_span(Span(None, node.total), list(map(sum, values)), scope, f"the sum of {name}")
    _check_order(node, values, name)
    if "rectangular" in node.flags:
        require(all(len(set(map(len, rows))) <= 1 for rows in values), f"{name} is not rectangular")
    if "square" in node.flags:
        require(all(len(row) == len(rows) for rows in values for row in rows), f"{name} is not square")


def _check_order(node: Type, values: Sequence[Any], name: str) -> None:
    for flag in node.flags:
        if flag in ORDER_FLAGS:
            require(all(map(ORDER_FLAGS[flag], values)), f"{name} is not {flag}")


def _joins(pairs: Sequence[tuple[int, int]]) -> int:
    """How many of the edges join two components."""
    leaders: dict[int, int] = {}

    def leader(node: int) -> int:
        while node in leaders:
            parent = leaders[node]
            leaders[node] = node = leaders.get(parent, parent)
        return node

    for one, other in pairs:
        one, other = leader(one), leader(other)
        if one != other:
            leaders[other] = one
    return len(leaders)


def _is_acyclic(pairs: Sequence[tuple[int, int]]) -> bool:
    onward: dict[int, list[int]] = {}
    waiting: dict[int, int] = {}
    for one, other in pairs:
        onward.setdefault(one, []).append(other)
        waiting[other] = waiting.get(other, 0) + 1
    ready = [node for node in onward if node not in waiting]
    while ready:
        for other in onward.get(ready.pop(), ()):
            waiting[other] -= 1
            if not waiting[other]:
                ready.append(other)
    return not any(waiting.values())
