"""The layout of a program's input, learnt from examples: which numbers count what follows."""

import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from stgen.harnesses.rules import Invalid, evaluate, variables
from stgen.harnesses.stdin_reader import INTEGER, REAL, Reader, token_lines
from stgen.inference.bounds import Expression

Item = dict[str, Any]
Block = list[Item]

_MAX_ITEMS = 7
_MAX_FIXED_FIELDS = 10
_BEAM = 60
_MAX_COUNTERS = 6
_MAX_SURVIVORS = 16
_SEVERAL_CASES = re.compile(
    r"number of (?:test|case|quer|set|input|game|data ?set)|test ?cases|multiple test", re.IGNORECASE
)


def layouts(examples: Sequence[str], description: str) -> list[tuple[float, Block]]:
    """Grammars that read the first example, with their complexity. Their fields have no rules yet.

    Later examples only rank them, since some sources have tests that break their own format.
    """
    lines = token_lines(examples[0])
    guesses = [*_as_cases(lines), *(block for block, rest in _blocks(lines) if not rest)]
    expects_cases = _SEVERAL_CASES.search(description) is not None
    simplest_first = map(_with_integer_counts, sorted(guesses, key=lambda block: _complexity(block, expects_cases)))
    survivors = list(itertools.islice((block for block in simplest_first if reads(block, examples[0])), _MAX_SURVIVORS))
    if expects_cases:
        survivors = [block for block in survivors if block[-1].get("cases")] or survivors
    scored = [(sum(reads(block, text) for text in examples), block) for block in survivors]
    most = max((score for score, _ in scored), default=0)
    enough = most if most == len(examples) else most / 2
    return [(_complexity(block, expects_cases), block) for score, block in scored if score >= enough]


def reads(block: Block, text: str) -> bool:
    try:
        Reader(text).read(block)
    except Invalid:
        return False
    return True


def walk(block: Block, around: tuple[Item, ...] = ()) -> Iterator[tuple[Item, tuple[Item, ...]]]:
    """Each field in reading order, with the repeats around it."""
    for item in block:
        if "block" in item:
            yield from walk(item["block"], (*around, item))
        else:
            yield from ((field, around) for field in item["fields"])


def repeats(block: Block) -> Iterator[Item]:
    for item in block:
        if "block" in item:
            yield item
            yield from repeats(item["block"])


def counts(block: Block) -> list[Expression]:
    return [each["count"] for each in (*repeats(block), *(field for field, _ in walk(block))) if "count" in each]


def token_type(tokens: Sequence[str]) -> str:
    if all(map(INTEGER.fullmatch, tokens)):
        return "int"
    return "real" if all(map(REAL.fullmatch, tokens)) and any("." in token for token in tokens) else "word"


def _with_integer_counts(guess: Block) -> Block:
    block = copy.deepcopy(guess)
    counting = {name for count in counts(block) for name in variables(count)}
    for field, _ in walk(block):
        field["type"] = "int" if field["name"] in counting else "word"
    return block


def _as_cases(lines: list[list[str]]) -> Iterator[Block]:
    if len(lines) > 1 and len(lines[0]) == 1 and INTEGER.fullmatch(lines[0][0]) and int(lines[0][0]) > 0:
        others = int(lines[0][0]) - 1
        for block, rest in _blocks(lines[1:]):
            has_fixed_height = not any("block" in item for item in block)
            if len(rest) != others * len(block) if has_fixed_height else len(rest) < others * (len(block) - 1):
                continue
            head = {"fields": [{"name": "line0", "type": "int"}]}
            yield [head, {"name": "cases", "count": "line0", "block": block, "cases": True}]


def _blocks(lines: list[list[str]]) -> Iterator[tuple[Block, list[list[str]]]]:
    """Every way to read some of the lines, with the lines that are left. Shorter ways come first."""
    level: list[tuple[Block, list[list[str]], dict[str, int]]] = [([], lines, {})]
    for position in range(_MAX_ITEMS):
        level = [
            ([*block, item], rest[used:], {**known, **learnt})
            for block, rest, known in level
            for item, used, learnt in _items(rest, known, f"line{position + 1}")
        ]
        level.sort(key=lambda way: _complexity(way[0], False))
        yield from ((block, rest) for at, (block, rest, _) in enumerate(level) if at < _BEAM or not rest)
        level = [way for way in level if way[1]][:_BEAM]


def _items(lines: list[list[str]], scope: dict[str, int], name: str) -> Iterator[tuple[Item, int, dict[str, int]]]:
    readings = list(_lines(lines[0], scope, name))
    for fields, learnt in readings:
        yield {"fields": fields}, 1, learnt
    for count in _counts(scope):
        times = evaluate(count, scope)
        if 0 < times <= len(lines):
            for fields, _ in readings:
                block = [{"fields": fields}]
                if _all_rows_fit(block, lines[:times], scope):
                    yield {"name": f"{name}rows", "count": count, "block": block}, times, {}


def _lines(tokens: list[str], scope: dict[str, int], name: str) -> Iterator[tuple[list[Item], dict[str, int]]]:
    """Ways to read one line: an array, a fixed row of values, or a few values of which one counts the rest."""
    for count in _counts(scope):
        if evaluate(count, scope) == len(tokens):
            yield [{"name": name, "type": "word", "count": count}], {}
    numbers = {
        f"{name}_{at}": int(token) for at, token in enumerate(tokens[:_MAX_FIXED_FIELDS]) if INTEGER.fullmatch(token)
    }
    fixed = [{"name": f"{name}_{at}", "type": "word"} for at in range(min(len(tokens), _MAX_FIXED_FIELDS))]
    if len(tokens) <= _MAX_FIXED_FIELDS:
        yield fixed, numbers
    else:
        yield [{"name": name, "type": "word", "count": len(tokens)}], {}
    if len(tokens) > 1 and numbers.get(f"{name}_0") == len(tokens) - 1:
        yield [fixed[0], {"name": name, "type": "word", "count": f"{name}_0"}], {}


def _counts(scope: dict[str, int]) -> Iterator[Expression]:
    names = list(scope)
    for name, value in scope.items():
        if name not in names[: _MAX_COUNTERS - 1] and name != names[-1]:
            continue  # Counts come first, or just before what they count.
        yield from (name, ["-", name, 1], ["+", name, 1], ["*", 2, name])
        if 0 < value < 20:
            yield ["^", 2, name]
    yield from (["*", one, other] for one, other in itertools.combinations(names[:3], 2))


def _all_rows_fit(block: Block, rows: list[list[str]], scope: dict[str, int]) -> bool:
    fields = block[0]["fields"]
    if isinstance(fields[-1].get("count"), str) and fields[-1]["count"] not in scope:
        return all(row[0] == str(len(row) - 1) for row in rows)
    return all(len(row) == len(rows[0]) for row in rows)


def _complexity(block: Block, expects_cases: bool) -> float:
    """A count that explains a length is cheaper than a run of fields that happen to be there."""
    used = counts(block)
    arithmetic = sum(0.4 if count[0] == "-" else 0.9 for count in used if isinstance(count, list))
    constant = 3 * sum(isinstance(count, int) for count in used)
    has_cases = any(item.get("cases") for item in block)
    return len(list(walk(block))) + 0.1 * len(used) + arithmetic + constant + 2 * (has_cases != expects_cases)
