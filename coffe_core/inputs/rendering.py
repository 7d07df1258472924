"""Writes a specification's tree as text."""

import json
import re
from collections.abc import Iterator

from coffe_core.inputs.harnesses.expressions import FUNCTIONS, Expression
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Either,
    Line,
    Number,
    OneOf,
    Promise,
    Repeat,
    Row,
    Samples,
    Span,
    Text,
    Type,
    Variants,
)
from coffe_core.inputs.specification import VERSION

_BINDING = {"<=": 0, "==": 0, "!=": 0, "+": 1, "-": 1, "*": 2, "//": 2, "%": 2, "**": 4}


def render(body: Block) -> str:
    return "".join(f"{line}\n" for line in [f"version {VERSION}", *_block(body)])


def formula(expression: Expression, binding: int = 0) -> str:
    """As Python, in brackets if it binds less tightly than `binding`."""
    if isinstance(expression, str):
        return expression
    if not isinstance(expression, tuple):
        round_number = re.fullmatch(r"(-?)([1-9][0-9]?)(0{5,})", str(expression))
        if not round_number:
            return f"({expression})" if expression < 0 and binding > 2 else str(expression)
        sign, factor, zeros = round_number.groups()
        factor, zeros = (factor[0], zeros + "0") if factor.endswith("0") else (factor, zeros)
        text = f"{sign}{'' if factor == '1' else factor + '*'}10**{len(zeros)}"
        return f"({text})" if binding > 2 else text
    name, *parts = expression
    if name in FUNCTIONS:
        return f"{name}({', '.join(map(formula, parts))})"
    if name == "count":
        return f"{parts[0]}.count({_value(chr(parts[1]))})"
    if name == "[]":
        return f"{formula(parts[0], 5)}[{formula(parts[1])}]"
    own = _BINDING[name]
    text = f"{formula(parts[0], own + (name == '**'))} {name} {formula(parts[1], own + 1)}"
    return f"({text})" if own < binding else text


def _block(block: Block) -> Iterator[str]:
    for item in block:
        if isinstance(item, Line):
            yield _line(item)
        elif isinstance(item, Variants):
            yield from (f"| {_line(line)}" for line in item.lines)
        elif isinstance(item, Promise):
            yield f"assert {item.source}"
        elif isinstance(item, Samples):
            yield f"samples({', '.join(map(_value, item.texts))})"
        else:
            yield from _repeat(item)


def _repeat(item: Repeat) -> Iterator[str]:
    until = "" if item.until is None else f" until {_value(item.until) if item.until else 'end'}"
    yield f"{'cases' if item.is_cases else 'repeat'} {_span(item.times)}{until}:"
    yield from (f"    {line}" for line in _block(item.body))
    for rule in item.rules:
        nodes = [_bound(rule.nodes)] if rule.nodes else []
        yield f"    {rule.name}({', '.join([*nodes, *rule.columns, *rule.flags])})"
    yield from (f"    total({_bound(total.term)}) <= {_bound(total.limit)}" for total in item.totals)


def _line(line: Line) -> str:
    parts = [
        _value(entry.type.values[0])
        if isinstance(entry.type, OneOf) and not entry.name
        else f"{entry.name}: {_type(entry.type)}"
        for entry in line.fields
    ]
    return "; ".join(parts) or "blank"


def _type(node: Type) -> str:
    name, given = "any", []
    options: dict[str, object] = {"among": node.among, "sought": node.sought}
    if isinstance(node, Row):
        inner = ", ".join(map(_type, node.parts))
        row = f"({inner})" if node.kind == "tuple" else f"[{inner}]"
        return f"either({row}, optional)" if "optional" in node.flags else row
    if isinstance(node, Number):
        name, given = "real" if node.is_real else "int", [_span(node.span)] if node.span != Span() else []
        differs = ", ".join(map(_bound, node.differs))
        options |= {"decimals": node.decimals, "step": node.step if node.step > 1 else None}
        options["differs"] = f"[{differs}]" if len(node.differs) > 1 else differs
    elif isinstance(node, Text):
        name, given = "str", [_span(node.span), *([_alphabet(node.alphabet)] if node.alphabet else [])]
        options |= {key: _alphabet(text) for key in ("starts", "once") if (text := getattr(node, key))}
        options |= {key: _value(text) for key in ("balanced", "separator") if (text := getattr(node, key))}
    elif isinstance(node, Container):
        name, given = node.kind, [_span(node.span), *(_type(part) for part in (node.item, node.value) if part)]
        options["total"] = None if node.total is None else _bound(node.total)
    elif isinstance(node, OneOf):
        name, given = "choice", list(map(_value, node.values))
    elif isinstance(node, Either):
        name, given = "either", list(map(_type, node.options))
    options["like"] = f"[{', '.join(map(_value, node.like))}]" if node.like else None
    given += [*node.flags, *(f"{key}={value}" for key, value in options.items() if value not in (None, ""))]
    return f"{name}({', '.join(given)})" if given not in ([], [".."]) else name


def _bound(expression: Expression | None) -> str:
    return "" if expression is None else formula(expression).replace(" ** ", "^").replace("**", "^")


def _span(span: Span) -> str:
    return _bound(span.low) if span.is_exact else f"{_bound(span.low)}..{_bound(span.high)}"


def _value(value: object) -> str:
    return json.dumps(value) if isinstance(value, str) and value.isascii() else ascii(value)


def _alphabet(alphabet: str) -> str:
    runs: list[str] = []
    for letter in sorted(set(alphabet) - {"-"}):
        if runs and letter.isascii() and (runs[-1][-1] + letter).isalnum() and ord(letter) == ord(runs[-1][-1]) + 1:
            runs[-1] += letter
        else:
            runs.append(letter)
    text = "".join(f"{run[0]}-{run[-1]}" if len(run) > 3 else run for run in runs)
    return _value(text + "-" if "-" in alphabet else text)
