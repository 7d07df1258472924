"""Contracts and generators for a stdin task."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from coffe_core.model.tasks import Task
from stgen.harnesses import bundle
from stgen.harnesses.rules import evaluate, variables
from stgen.harnesses.shapes import NUMBER_SHAPES, SEQUENCE_SHAPES, TREE_SHAPES
from stgen.harnesses.stdin_reader import Reader, token_lines
from stgen.inference.bounds import Expression, Relation
from stgen.inference.grammar import Block, Item, counts, repeats, walk
from stgen.inference.result import Inference
from stgen.inference.statement import Statement
from stgen.inference.stdin_rules import Grammar, Seen, observe, stated_grammar
from stgen.inference.stdin_traits import add_traits, unkept_promises
from stgen.search.generators import Choices, Generator

_MAX_EXAMPLES = 20
_MAX_EXAMPLE_CHARACTERS = 4000
_MAX_SIZE = 10**6
_SIZE_WITHOUT_COUNTS = 10_000
_ACROSS_CASES = re.compile(r"(?:over|across|among|in|for) all (?:the )?(?:test|case|quer)|(?:sum|total) ")
_BLANK_LINE = re.compile(r"(?:blank|empty) line")
_BIT = re.compile(r"\b0\W* (?:or|and) \W*1\b|\b1\W* (?:or|and) \W*0\b|zero(?:e?s)? (?:or|and) ones?")
_READER = ("rules", "stdin_reader")
_WRITER = (*_READER, "shapes", "stdin_writer")
_CONTRACT = "def contract(text):\n    Reader(text).read(SPEC)\n"
_GENERATE = "def generate(rng, size, **parameters):\n    return Writer(SPEC, rng, size, parameters).text()\n"
_REPLAY = "def generate(rng, size, **parameters):\n    return replay(SPEC, rng, size, **parameters)\n"


def infer_stdin(task: Task) -> Inference:
    texts = (case.input.get() for case in task.tests)
    examples = [text for text in texts if text.strip() and len(text) <= _MAX_EXAMPLE_CHARACTERS][:_MAX_EXAMPLES]
    statement = Statement(task.prompt)
    grammar = stated_grammar(statement, examples) if examples else None
    # Sources with many tests often made them by mutation, which breaks the layout of most.
    if grammar is None or 2 * len(grammar.examples) < len(examples) == len(task.tests):
        return Inference(obstacles=("no layout that we can learn reads the correctness inputs",))
    stated = copy.deepcopy(grammar)
    add_traits(stated, statement, from_data=False)
    add_traits(grammar, statement, from_data=True)
    unbounded = _close_open_ranges(grammar)
    unchecked = [*dict.fromkeys(grammar.unchecked), *unkept_promises(grammar, statement)]
    if "" in (lines := [line.strip() for line in examples[0].strip().splitlines()]):
        if grammar.block[-1].get("cases") and not lines[1] and str(lines.count("")) == lines[0]:
            grammar.block[-1]["blank_line_before"] = True
        elif _BLANK_LINE.search(statement.about_input):
            unchecked.append("the blank lines in all the places that the statement gives")
    if unchecked:
        # Fresh inputs could break a promise that nothing here checks, and nobody would know.
        spans_cases = any(_ACROSS_CASES.search(each) and each not in grammar.understood for each in unchecked)
        generators = () if spans_cases else tuple(_replayer(grammar))
    else:
        generators = (_generator(copy.deepcopy(grammar.block), reaches_bounds=not unbounded),)
    return Inference(
        stated=bundle(_READER, stated.block, _CONTRACT),
        observed=bundle(_READER, grammar.block, _CONTRACT),
        generators=generators,
        obstacles=(
            *(f"cannot enforce: {promise[:200]}" for promise in unchecked),
            *(f"the statement gives no bound that we can read for {name}" for name in unbounded),
        ),
    )


def _close_open_ranges(grammar: Grammar) -> list[str]:
    """A field that the statement leaves open stays within what the tests show. Returns those that limit growth."""
    seen, unbounded = observe(grammar.block, grammar.examples), []
    counting, first = _counting(grammar.block), observe(grammar.block, grammar.examples[:1])
    for name, (field, around) in grammar.fields.items():
        rows = seen.get(name, [])
        is_open = field["type"] == "int" and not field.get("high") and name not in counting
        values_at_first = {value for values, _ in first.get(name, []) for value in values}
        if is_open and values_at_first <= {0, 1} and _BIT.search(grammar.words.text):
            field.update(low=field.get("low") or [0], high=[1])  # Whatever mutated tests hold.
        measures = [len(value) if field["type"] == "word" else value for values, _ in rows for value in values] or [1]
        if not field.get("low"):
            field["low"] = [min(measures)]
        if not field.get("high"):
            index_bound = _index_bound(field, rows, counting) if name not in counting else None
            summed = [limit for repeat in around for total, limit in repeat.get("totals", ()) if total == name]
            index_bound = index_bound or min(summed, default=None)
            field["high"] = [index_bound or max(measures)]
            if index_bound is None and "choices" not in field and (name in counting or len(set(measures)) > 1):
                unbounded.append(name)
    return unbounded


def _index_bound(field: Item, rows: list[tuple[Any, dict[str, Any]]], counting: set[str]) -> Expression:
    """A count that the values reach and never pass."""
    if field["type"] == "word":
        return None
    for name in sorted(counting):
        gaps = [scope[name] - max(values) for values, scope in rows if values and name in scope]
        if gaps and min(gaps) in (0, 1) and len({max(values) for values, _ in rows if values}) > (len(rows) > 1):
            return name if min(gaps) == 0 else ["-", name, 1]
    return None


def _counting(block: Block) -> set[str]:
    lengths = [bound for field, _ in walk(block) if field["type"] == "word" for bound in field.get("low", ())]
    nodes = [repeat["graph"]["nodes"] for repeat in repeats(block) if "graph" in repeat]
    return {name for expression in (*counts(block), *lengths, *nodes) for name in variables(expression)}


def _generator(block: Block, reaches_bounds: bool) -> Generator:
    fields = {field["name"]: field for field, _ in walk(block)}
    _assign_roles(block, fields)
    for repeat in repeats(block):
        _share_totals(repeat, fields)
        if "graph" in repeat and isinstance(repeat["count"], str) and repeat["count"] != repeat["graph"]["nodes"]:
            nodes, edges = repeat["graph"]["nodes"], fields[repeat["count"]]
            edges["shares"] = [*edges.get("shares", ()), ["/", ["*", nodes, ["-", nodes, 1]], 2]]
            edges["low"] += [["-", nodes, 1]] * repeat["graph"]["connected"]
    case_size = _case_size(block, fields)
    cases = next((_ceiling(field, fields) for field in fields.values() if field.get("role") == "cases"), 1)
    limits = [limit for repeat in repeats(block) if repeat.get("cases") for _, limit in repeat.get("totals", ())]
    largest = min(case_size * cases, _MAX_SIZE, *limits)
    max_size = largest if largest > 1 else _SIZE_WITHOUT_COUNTS
    spec = {"block": block, "case_size": case_size, "max_size": max_size}
    source = bundle(_WRITER, spec, _GENERATE)
    return Generator("inferred", "inferred", source, _parameters(block, case_size), max_size, reaches_bounds)


def _assign_roles(block: Block, fields: dict[str, Item]) -> None:
    summed = {name for repeat in repeats(block) for total, _ in repeat.get("totals", ()) for name in variables(total)}
    for name in (_counting(block) | summed) & fields.keys():
        if fields[name]["type"] == "int" and "count" not in fields[name]:
            fields[name]["role"] = "length"
    for count in counts(block):
        if isinstance(count, list) and count[0] == "^":
            fields[count[2]]["role"] = "exponent"
        if isinstance(count, list) and count[0] == "*" and isinstance(count[1], str):
            fields[count[1]]["role"], fields[count[2]]["role"] = "rows", "columns"
    for field, around in walk(block):
        width = field.get("count") or (field["low"][0] if field["type"] == "word" else 0)
        outer = [
            name
            for name in variables(width)
            if not any(name == each["name"] for each, _ in walk(around[-1]["block"] if around else []))
        ]
        if around and not around[-1].get("cases") and outer:
            fields[outer[0]]["role"] = "columns"
            for name in variables(around[-1]["count"]):
                fields[name]["role"] = "rows"
    for repeat in repeats(block):
        if repeat.get("cases"):
            fields[repeat["count"]]["role"] = "cases"


def _share_totals(repeat: Item, fields: dict[str, Item]) -> None:
    for total, limit in repeat.get("totals", ()):
        names = [name for name in fields if name in variables(total)]
        share = ["/", limit, repeat["count"]]
        solved = Relation(total, share).solved_for(names[-1])
        is_sum = isinstance(total, list) and total[0] == "+"
        for name in names:
            part = solved[1] if solved and name == names[-1] else ["/", share, len(names) if is_sum else 1]
            fields[name]["shares"] = [*fields[name].get("shares", ()), part]


def _ceiling(field: Item, fields: dict[str, Item]) -> int:
    """The largest value that a field can take, roughly."""
    ceilings = [_MAX_SIZE]
    for bound in field["high"]:
        names = variables(bound)
        if names <= fields.keys():
            scope = {
                name: min(_ceiling(fields[name], fields), 60 if "^" in str(bound) else _MAX_SIZE) for name in names
            }
            ceilings.append(evaluate(bound, scope) if "'/'" not in str(bound) or not names else _MAX_SIZE)
    return max(1, int(min(ceilings)))


def _case_size(block: Block, fields: dict[str, Item]) -> int:
    def ceilings(*roles: str) -> list[int]:
        return [_ceiling(field, fields) for field in fields.values() if field.get("role") in roles]

    rows, columns = ceilings("rows"), ceilings("columns")
    sizes = [1, *ceilings("length"), *(2 ** min(each, 20) for each in ceilings("exponent"))]
    sizes += [max(rows) * max(columns or rows)] if rows else []
    for field, around in walk(block):
        if field["type"] == "word":
            times = (
                max([1, *ceilings("length")])
                if "count" in field or any(not each.get("cases") for each in around)
                else 1
            )
            sizes.append(_ceiling(field, fields) * (1 if rows else times))
    return min(max(sizes), _MAX_SIZE)


def _parameters(block: Block, case_size: int) -> Choices:
    fields = [field for field, _ in walk(block)]
    roles = {field.get("role") for field in fields}
    columns = [field for field, around in walk(block) if around and not around[-1].get("cases")]
    has_sequences = any("count" in field or field["type"] == "word" for field in fields) or columns
    numbers = [each for each in fields if each["type"] == "int" and "count" not in each and "role" not in each]
    choices: Choices = {}
    if has_sequences:
        choices.update(shape=SEQUENCE_SHAPES, values=("wide", "length", "few"))
    if any("graph" in repeat for repeat in repeats(block)):
        choices["tree"] = TREE_SHAPES
    if "cases" in roles and case_size > 1:
        choices["cases"] = ("few", "some", "many")
    if "columns" in roles:
        choices["grid"] = ("square", "tall", "wide")
    for field in numbers:
        if field not in columns:
            choices[field["name"]] = ("growing", "high", "low", "random", "middle")
        elif any(variables(bound) for bound in field["low"]) or "differs" in field:
            choices[field["name"]] = ("random", "high", "low")
    if any(field not in columns for field in numbers):
        choices["number"] = ("exact", *(shape for shape in NUMBER_SHAPES if shape != "exact"))
    return choices


def _replayer(grammar: Grammar) -> Iterator[Generator]:
    head, repeat = grammar.block[0], grammar.block[-1]
    if not repeat.get("cases"):
        return
    totals = repeat.get("totals", [])
    cases = dict(_cases(grammar, observe(grammar.block, grammar.examples[:1]), totals))
    spec = {
        "cases": [{"text": text, "parts": parts} for text, parts in cases.items()],
        "limits": [each[1] for each in totals],
    }
    most = _ceiling(head["fields"][0], {})
    source = bundle(_WRITER, spec, _REPLAY)
    yield Generator("sample cases repeated", "inferred", source, {"favour": ("longest", "long", "any")}, most, False)


def _cases(grammar: Grammar, seen: Seen, totals: list[Any]) -> Iterator[tuple[str, list[int]]]:
    """The first example, cut into its cases."""
    lines = token_lines(grammar.examples[0])[1:]
    ((rows, _),) = seen["cases"]
    for row in rows:
        reader = Reader("")
        reader.lines = iter(lines)
        reader.read_block(grammar.block[-1]["block"], dict(row))
        used = len(lines) - sum(1 for _ in reader.lines)
        text = "".join(" ".join(line) + "\n" for line in lines[:used])
        yield (
            "\n" * grammar.block[-1].get("blank_line_before", False) + text,
            [evaluate(total, row) for total, _ in totals],
        )
        lines = lines[used:]
