"""The specification of a function's arguments."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any

from coffe_core.inputs.harnesses.arguments import grows
from coffe_core.inputs.harnesses.checks import fits
from coffe_core.inputs.harnesses.expressions import FUNCTIONS, INDEX, OUTER, variables
from coffe_core.inputs.harnesses.tree import (
    Container,
    Either,
    Field,
    Number,
    Span,
    Text,
    Type,
    types_in,
)
from coffe_core.inputs.inference.constraints import Arguments, Calls, add_form, add_formulas, add_phrases
from coffe_core.inputs.inference.result import Inference
from coffe_core.inputs.inference.statement import Statement, sentences
from coffe_core.inputs.inference.value_types import describe, structure
from coffe_core.inputs.inference.wording import claims_about_arguments, promises_in
from coffe_core.inputs.rendering import render
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Solution, Task

_MAX_EXAMPLES = 100
_MAX_EXAMPLE_CHARACTERS = 20_000
_MAX_STATEMENT = 8000


def infer_arguments(task: Task) -> Inference:
    calls = [case.input.get() for case in task.tests[:_MAX_EXAMPLES] if case.input.size <= _MAX_EXAMPLE_CHARACTERS]
    if not any(calls):
        return Inference(obstacles=("the correctness tests show no arguments to learn from",))
    statement, names = Statement(task.prompt), _names(task, max(map(len, calls)))
    text = f"{statement.story[:_MAX_STATEMENT]}\n{statement.section('constraint')[:_MAX_STATEMENT]}"
    safe = _described(calls, names, text)
    depth = 3 if statement.section("constraint") else 1  # Constraints come with typed signatures.
    stated = Arguments([Field(entry.name, structure(entry.type, depth)) for entry in safe.fields], calls)
    for plain, entry in zip(stated.fields, safe.fields, strict=True):
        plain.type.flags = tuple(flag for flag in entry.type.flags if flag == "optional")
    for case in task.tests[_MAX_EXAMPLES:] if depth == 1 else ():
        for entry, value in zip(stated.fields, case.input.get() if case.input.size < 500 else (), strict=False):
            entry.type = entry.type if fits(entry.type, [value], {}) else Type(flags=entry.type.flags)
    # Under a heading, a bound is a bound even if a later test breaks it.
    constraints = sentences(statement.section("constraint")[:_MAX_STATEMENT])
    add_formulas(stated, constraints, calls[:1])
    # That one test passes numbers and another words does not mean that one list may hold both.
    filled = Counter(_signature(call) for call in calls if all(value not in ([], (), {}, "") for value in call))
    if filled and any(isinstance(node, Either) for entry in safe.fields for node in types_in(entry.type)):
        safe = _described([call for call in calls if _signature(call) == filled.most_common(1)[0][0]], names, text)
    if any("guessed" in node.flags for entry in safe.fields for node in types_in(entry.type)):
        return Inference(render(stated.body), obstacles=("an argument holds objects that we cannot make",))
    # A docstring often has its bounds after its examples.
    whole = statement.text[:_MAX_STATEMENT]
    everything = list(dict.fromkeys([*sentences(whole), *constraints]))
    read = add_formulas(safe, everything, safe.calls)
    read |= {sentence for sentence in everything if add_phrases(safe, sentence)}
    promised = dict.fromkeys([*constraints, *promises_in(whole), *claims_about_arguments(whole, names)])
    unread = tuple(each[:200] for each in promised if each not in read and not add_form(safe, each))
    _add_relations(safe)
    nearest = render(safe.body)
    return Inference(render(stated.body), None if unread else nearest, unread=unread, nearest=nearest)


def _described(calls: Calls, names: Sequence[str], text: str) -> Arguments:
    fields = []
    for at, name in enumerate(names[: max(map(len, calls))]):
        values = [call[at] for call in calls if at < len(call)]
        fields.append(Field(name, describe(values, text)))
        if len(values) < len(calls):
            fields[-1].type.flags += ("optional",)
    return Arguments(fields, calls)


def _signature(value: Any, depth: int = 0) -> Any:
    if not isinstance(value, list | tuple):
        return type(value).__name__
    parts = [_signature(item, depth + 1) for item in value] if depth < 3 else []
    return frozenset(parts) if depth else tuple(parts)


def _names(task: Task, count: int) -> list[str]:
    """The names that the starter code or the ground truth gives its parameters, which are the statement's as a rule."""
    names: list[str] = []
    starter = Solution(code=f"{str(task.metadata.get('starter_code', '')).rstrip()} ...")
    for solution in (starter, *task.solutions[:1]):
        wanted, tree = (solution.entry_point or task.entry_point or "").rpartition(".")[2], parse_quietly(solution.code)
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.FunctionDef) and node.name == wanted and not names:
                names = [each.arg for each in node.args.args if each.arg != "self"][:count]
    names += [f"argument{at + 1}" for at in range(len(names), count)]
    taken = {"shape", "values", "split", "overlap", "text", "number", "rng", "size", INDEX, OUTER, *FUNCTIONS}
    return [f"{name}_" if name in taken else name for name in names]


def _add_relations(arguments: Arguments) -> None:
    """Lengths, indices and members that tie one argument to another."""
    sized = [entry for entry in arguments.fields if grows(entry.type) and isinstance(entry.type, Container | Text)]
    for at, entry in enumerate(sized):
        for other in sized[:at]:
            ties: list[Any] = [("len", other.name), ("+", ("len", other.name), 1)][: 1 + (len(arguments.calls) > 2)]
            if any(arguments.attempt(entry.type, span=Span(tie, tie)) for tie in ties):
                break
        _add_index_range(arguments, entry)
    for entry in arguments.fields:
        if entry not in sized and not variables(entry.type.span.high):
            _relate_scalar(arguments, entry, sized)


def _add_index_range(arguments: Arguments, entry: Field) -> None:
    """Permutations, and other lists whose items are positions in themselves."""
    node, values = entry.type, arguments.column(entry)
    if not (isinstance(node, Container) and isinstance(node.item, Number)) or node.item.is_real:
        return
    for spare, top in ((1, ("-", ("len", entry.name), 1)), (0, ("len", entry.name))):
        is_shuffled = sum(sorted(value) != list(value) for value in values) >= 2
        is_tight = 2 * sum(max(value) == len(value) - spare for value in values if value) > len(values)
        if is_shuffled and is_tight and arguments.attempt(node.item, span=node.item.span.within(0, top)):
            arguments.attempt(node, flags=tuple(dict.fromkeys((*node.flags, "distinct"))))
            return


def _relate_scalar(arguments: Arguments, entry: Field, sized: list[Field]) -> None:
    node, own = entry.type, arguments.column(entry)
    if isinstance(node, Number) and not node.is_real:
        for length in (("len", other.name) for other in sized):
            if any(arguments.attempt(node, span=Span(end, end)) for end in (length, ("-", length, 1))):
                return
            any(arguments.attempt(node, span=node.span.within(high=end)) for end in (("-", length, 1), length))
        earlier = arguments.fields[: arguments.fields.index(entry)] if len(own) >= 3 else []
        for other in (each.name for each in earlier if isinstance(each.type, Number) and not each.type.is_real):
            for side, sign in (("high", "-"), ("low", "+")):
                any(arguments.attempt(node, span=node.span.within(**{side: end})) for end in ((sign, other, 1), other))
    for holder in sized if isinstance(node, Number | Text) and not variables(node.span.high) else ():
        item = holder.type.item if isinstance(holder.type, Container) else holder.type
        hits = [value in list(items) for value, items in zip(own, arguments.column(holder), strict=True)]
        if type(item) is type(node) and any(hits):
            if isinstance(node, Text) and isinstance(item, Text):
                node.alphabet = "".join(sorted({*node.alphabet, *item.alphabet}))
            elif isinstance(node, Number) and isinstance(item, Number) and node.is_real == item.is_real:
                node.span = Span(item.span.low if min(own) >= 0 else None, node.span.high)
            else:
                continue
            arguments.attempt(
                node, None, **{"among" if all(hits) and isinstance(node, Number) else "sought": holder.name}
            )
            return
