"""The layout of a program's input, learnt from examples: which numbers count what follows."""

import copy
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from coffe_core.inputs.harnesses.expressions import Invalid, evaluate, variables
from coffe_core.inputs.harnesses.reader import INTEGER, Holds, Reader, token_lines
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Item,
    Line,
    Number,
    Repeat,
    Span,
    Text,
    repeats,
    walk,
)

Lines = list[list[str]]

_MAX_ITEMS = 8
_MAX_FIXED_FIELDS = 10
_BEAM = 30
_MAX_COUNTERS = 6
_MAX_SURVIVORS = 48
_SEVERAL_CASES = re.compile(
    r"number of (?:test|case|set|input|game|data ?set|scenario)|test ?cases|multiple test|\A[^.]{0,150}number of quer",
    re.I,
)
_UNENDING = re.compile(r"end[ -]of[ -](?:file|input)|EOF|terminat|ends? with")


@dataclass(frozen=True)
class _Rest:
    """What is left of one example, and the integers read so far."""

    lines: Lines
    scope: dict[str, int]


def layouts(examples: Sequence[str], trusted: Sequence[str], description: str) -> list[tuple[float, Block]]:
    """Those that read the trusted examples, with their complexity. Their fields have no rules yet.

    The other examples only rank them, since some sources have tests that break their own format.
    """
    expects_cases = _SEVERAL_CASES.search(description) is not None
    whole = [_Rest(token_lines(text), {}) for text in trusted]

    def simplest(guesses: Iterable[Block]) -> list[Block]:
        ordered = map(_with_integer_counts, sorted(guesses, key=lambda block: _complexity(block, expects_cases)))
        fitting = (block for block in ordered if all(reads(block, text) for text in trusted))
        return list(itertools.islice(fitting, _MAX_SURVIVORS))

    survivors = simplest(_nested(whole, expects_cases))
    if not (expects_cases and len(whole[0].lines[0]) == 1 and any(None not in counts(block) for block in survivors)):
        plain = (block for block, rests in _blocks(whole) if not any(rest.lines for rest in rests))
        survivors = simplest([*survivors, *plain, *(_unending(whole) if _UNENDING.search(description) else ())])
    scores = [sum(text in trusted or reads(block, text) for text in examples) for block in survivors]
    # A list with no count reads anything, so it sets no standard.
    most = max((score for block, score in zip(survivors, scores, strict=True) if None not in counts(block)), default=0)
    return [
        (
            _complexity(block, expects_cases)
            + 2 * max(0, most - score) / len(examples)
            + (score < most == len(examples)),
            block,
        )
        for block, score in zip(survivors, scores, strict=True)
        if 2 * score >= most
    ]


def reads(block: Block, text: str, holds: Holds = None) -> bool:
    try:
        Reader(text, holds).read(block)
    except (Invalid, KeyError, TypeError):  # A rule may name a field that is out of scope, or no number.
        return False
    return True


def counts(block: Block) -> list[Any]:
    """None for one that the input does not give."""
    lists = [entry.type.span for entry, _ in walk(block) if isinstance(entry.type, Container)]
    return [span.low if span.is_exact else None for span in (*(item.times for item in repeats(block)), *lists)]


def _complexity(block: Block, expects_cases: bool = False) -> float:
    """A count that explains a length is cheaper than a run of fields that happen to be there."""
    used = counts(block)
    arithmetic = sum(0.4 if count[0] == "-" else 0.9 for count in used if isinstance(count, tuple))
    unexplained = sum(3.5 if count is None else 2.5 for count in used if not variables(count))
    has_cases = any(item.is_cases for item in repeats(block))
    nesting = sum(not item.is_cases and len(item.body) > 1 for item in repeats(block))
    return (
        len(list(walk(block))) + nesting + 0.1 * len(used) + arithmetic + unexplained + 2 * (has_cases != expects_cases)
    )


def _with_integer_counts(guess: Block) -> Block:
    block, counting = copy.deepcopy(guess), variables(*counts(guess))
    for entry, _ in walk(block):
        if entry.name in counting:
            entry.type = Number()
    return block


def _nested(whole: list[_Rest], expects_cases: bool) -> Iterator[Block]:
    """A first line, one of whose numbers counts blocks of several lines."""
    head = Line([Field(f"head{at}", Text()) for at in range(len(whole[0].lines[0]))])
    rests = [after for rest in whole if (after := _after(head, rest)) and after.lines]
    if not rests or len(head.fields) > 3:
        return
    is_cases = len(head.fields) == 1 and expects_cases
    for block, (left, *_) in _blocks([_Rest(rest.lines, {}) for rest in rests] if is_cases else rests):
        for name, count in rests[0].scope.items():
            fewest = (count - 1) * sum(isinstance(item, Line) for item in block)
            is_new = is_cases or len(block) > 1
            if is_new and (len(left.lines) >= fewest if repeats(block) else len(left.lines) == fewest):
                yield [head, Repeat(Span(name, name), block, is_cases)]


def _unending(whole: list[_Rest]) -> Iterator[Block]:
    """Cases up to the end of the input, or up to a line of zeros or the like."""
    last = " ".join(whole[0].lines[-1])
    until = last if re.fullmatch(r"(?:(?:0|-1) ?)+|[^\w\s]+|(?i:end)", last) else ""
    for block, _ in _blocks(whole):
        yield [Repeat(Span(1, None), block, True, until)]


def _blocks(start: list[_Rest]) -> Iterator[tuple[Block, list[_Rest]]]:
    """Ways to read the first lines of all examples at once, with what each leaves. Shorter ways come first."""
    level: list[tuple[float, Block, list[_Rest]]] = [(0, [], start)]
    for position in range(_MAX_ITEMS):
        longer = []
        for cost, block, rests in level:
            for item in _items(max(rests, key=lambda rest: len(rest.lines)), f"line{position + 1}"):
                after = list(itertools.takewhile(bool, (_after(item, rest) for rest in rests)))
                if len(after) == len(rests):
                    longer.append((cost + _complexity([item]), [*block, item], [rest for rest in after if rest]))
        longer.sort(key=lambda way: way[0])
        unfinished = [way for way in longer if any(rest.lines for rest in way[2])][:_BEAM]
        finished = [way for way in longer if not any(rest.lines for rest in way[2])][:_BEAM]
        yield from ((block, rests) for _, block, rests in (*finished, *unfinished))
        level = unfinished


def _items(rest: _Rest, name: str) -> Iterator[Item]:
    readings = list(_lines(rest.lines[0], rest.scope, name))
    yield from readings
    for count in [*_counts(rest.scope), *([len(rest.lines)] if len(rest.lines) > 1 else [])]:
        if 0 < evaluate(count, rest.scope) <= len(rest.lines):
            yield from (Repeat(Span(count, count), [line]) for line in readings)


def _lines(tokens: list[str], scope: dict[str, int], name: str) -> Iterator[Line]:
    """Ways to read one line: a fixed row of values, or up to three values and then a list."""
    fixed = [Field(f"{name}_{at}", Text()) for at in range(min(len(tokens), _MAX_FIXED_FIELDS))]
    if len(tokens) <= _MAX_FIXED_FIELDS:
        yield Line(fixed)
    lengths = [(0, count) for count in _counts(scope) if evaluate(count, scope) == len(tokens)]
    lengths += [(at, entry.name) for at, entry in enumerate(fixed[:3], 1) if tokens[at - 1] == str(len(tokens) - at)]
    lengths += [(0, len(tokens)), (0, None)] if len(tokens) > 1 else []
    for start, count in lengths:
        yield Line([*fixed[:start], Field(name, Container(Span(count, count), item=Text()))])


def _counts(scope: dict[str, int]) -> Iterator[Any]:
    names = list(scope)
    for name, value in scope.items():
        if name not in names[: _MAX_COUNTERS - 1] and name != names[-1]:
            continue  # Counts come first, or just before what they count.
        yield from (name, ("-", name, 1), ("-", name, 2), ("+", name, 1), ("*", 2, name))
        if 0 < value < 20:
            yield ("**", 2, name)
    yield from (("*", one, other) for one, other in itertools.combinations(names[:3], 2))


def _after(item: Item, rest: _Rest) -> _Rest | None:
    """None if the example's next lines have the wrong widths."""
    line = item.body[0] if isinstance(item, Repeat) else item
    assert isinstance(line, Line)
    last, scope = line.fields[-1].type, dict(rest.scope)
    scalars = line.fields[:-1] if isinstance(last, Container) else line.fields
    try:
        times = evaluate(item.times.low, scope) if isinstance(item, Repeat) else 1
        if not scalars and evaluate(last.span.low, scope) == 0:
            return rest
        for tokens in rest.lines[:times]:
            pairs = zip(scalars, tokens, strict=False)
            scope |= {entry.name: int(token) for entry, token in pairs if len(token) < 9 and INTEGER.fullmatch(token)}
            listed = evaluate(last.span.low, scope) if isinstance(last, Container) else 0
            if listed is not None and len(tokens) != len(scalars) + listed:
                return None
    except (KeyError, Invalid, TypeError):  # A count is unknown here, or is no integer.
        return None
    is_there = 0 <= times <= len(rest.lines)
    return _Rest(rest.lines[times:], rest.scope if isinstance(item, Repeat) else scope) if is_there else None
