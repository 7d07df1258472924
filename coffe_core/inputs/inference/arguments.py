"""The specification of a function's arguments."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coffe_core.inputs.harnesses.arguments import grows, in_making_order
from coffe_core.inputs.harnesses.checks import fits
from coffe_core.inputs.harnesses.expressions import FUNCTIONS, INDEX, OUTER, Invalid, variables
from coffe_core.inputs.harnesses.reader import validate
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Either,
    Field,
    Line,
    Number,
    Span,
    Specification,
    Text,
    Type,
    leaf,
    types_in,
)
from coffe_core.inputs.inference import bounds
from coffe_core.inputs.inference.result import Inference
from coffe_core.inputs.inference.statement import Statement, sentences
from coffe_core.inputs.inference.value_types import describe, structure
from coffe_core.inputs.rendering import render
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Task

Calls = Sequence[list[Any]]

_MAX_EXAMPLES = 100
_MAX_EXAMPLE_CHARACTERS = 20_000
_MAX_STATEMENT = 8000
_OF_RESULTS = re.compile(r"\b(?:return|if|whether|check|find|count|output|that are|which are)", re.IGNORECASE)


@dataclass
class _Arguments:
    fields: list[Field]
    calls: Calls

    @property
    def body(self) -> Block:
        return [Line([entry]) for entry in self.fields]

    def column(self, entry: Field) -> list[Any]:
        return [call[self.fields.index(entry)] for call in self.calls if len(call) == len(self.fields)]

    def attempt(self, node: Type, calls: Calls | None = None, **changes: Any) -> bool:
        """Change a type, unless a correctness input breaks the change or the arguments then wait for each other."""
        before = {name: getattr(node, name) for name in changes}
        vars(node).update(changes)
        try:
            for call in self.calls if calls is None else calls:
                validate(Specification(self.body, False), call)
            if len(in_making_order(self.fields)) == len(self.fields):
                return True
        except Invalid:
            pass
        vars(node).update(before)
        return False


def infer_arguments(task: Task) -> Inference:
    calls = [case.input.get() for case in task.tests[:_MAX_EXAMPLES] if case.input.size <= _MAX_EXAMPLE_CHARACTERS]
    if not any(calls):
        return Inference(obstacles=("the correctness tests show no arguments to learn from",))
    statement, names = Statement(task.prompt), _names(task, max(map(len, calls)))
    text = f"{statement.story[:_MAX_STATEMENT]}\n{statement.section('constraint')[:_MAX_STATEMENT]}"
    safe = _described(calls, names, text)
    depth = 3 if statement.section("constraint") else 1  # Constraints come with typed signatures.
    stated = _Arguments([Field(entry.name, structure(entry.type, depth)) for entry in safe.fields], calls)
    for plain, entry in zip(stated.fields, safe.fields, strict=True):
        plain.type.flags = tuple(flag for flag in entry.type.flags if flag == "optional")
    for case in task.tests[_MAX_EXAMPLES:] if depth == 1 else ():
        for entry, value in zip(stated.fields, case.input.get() if case.input.size < 500 else (), strict=False):
            entry.type = entry.type if fits(entry.type, [value], {}) else Type(flags=entry.type.flags)
    # Under a heading, a bound is a bound even if a later test breaks it.
    _add_stated_bounds(stated, statement.section("constraint")[:_MAX_STATEMENT], calls[:1])
    # That one test passes numbers and another words does not mean that one list may hold both.
    filled = Counter(_signature(call) for call in calls if all(value not in ([], (), {}, "") for value in call))
    if filled and any(isinstance(node, Either) for entry in safe.fields for node in types_in(entry.type)):
        safe = _described([call for call in calls if _signature(call) == filled.most_common(1)[0][0]], names, text)
    if any("guessed" in node.flags for entry in safe.fields for node in types_in(entry.type)):
        return Inference(render(stated.body), obstacles=("an argument holds objects that we cannot make",))
    # A docstring often has its bounds after its examples.
    _add_stated_bounds(safe, f"{statement.text[:_MAX_STATEMENT]}\n{text}", safe.calls)
    for sentence in sentences(statement.text[:_MAX_STATEMENT]):
        _add_phrases(safe, sentence)
    _add_relations(safe)
    return Inference(render(stated.body), render(safe.body))


def _described(calls: Calls, names: Sequence[str], text: str) -> _Arguments:
    fields = []
    for at, name in enumerate(names[: max(map(len, calls))]):
        values = [call[at] for call in calls if at < len(call)]
        fields.append(Field(name, describe(values, text)))
        if len(values) < len(calls):
            fields[-1].type.flags += ("optional",)
    return _Arguments(fields, calls)


def _signature(value: Any, depth: int = 0) -> Any:
    if not isinstance(value, list | tuple):
        return type(value).__name__
    parts = [_signature(item, depth + 1) for item in value] if depth < 3 else []
    return frozenset(parts) if depth else tuple(parts)


def _names(task: Task, count: int) -> list[str]:
    """The ground truth's own names for its parameters, which are the statement's as a rule."""
    names: list[str] = []
    for solution in task.solutions[:1]:
        wanted, tree = (solution.entry_point or task.entry_point or "").rpartition(".")[2], parse_quietly(solution.code)
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.FunctionDef) and node.name == wanted and not names:
                names = [each.arg for each in node.args.args if each.arg != "self"][:count]
    names += [f"argument{at + 1}" for at in range(len(names), count)]
    taken = {"shape", "values", "split", "overlap", "text", "number", "rng", "size", INDEX, OUTER, *FUNCTIONS}
    return [f"{name}_" if name in taken else name for name in names]


def _add_stated_bounds(arguments: _Arguments, text: str, calls: Calls) -> None:
    targets: dict[str, Type] = {}
    spellings: dict[str, Any] = {}
    for entry in arguments.fields:
        name, node = entry.name.removesuffix("_"), entry.type
        spellings |= {f"|{name}": ("len", entry.name)} if grows(node) else {name: entry.name}
        while isinstance(node, Container):
            targets[f"|{name}"], name, node = node, f"{name}_i", node.item
        if isinstance(node, Number | Text):
            targets[f"|{name}" if isinstance(node, Text) else name] = node
    found = [each for part in sentences(text) if ">>>" not in part for each in bounds.relations(part)]
    # In "n = |nums|", n is only another name.
    aliases = {
        each.left: each.right
        for each in found
        if each.is_equation and each.right in targets and each.left not in targets
    }
    if len(arguments.fields) == 1 and isinstance(arguments.fields[0].type, Number):
        # A statement may call a lone number something else.
        aliases |= {name: next(iter(targets)) for each in found if len(each.names) == 1 for name in each.names}
    order = [*(name for name in spellings if name in targets), *(name for name in targets if name not in spellings)]
    for relation in (each.renamed(aliases) for each in found):
        known = [name for name in order if name in relation.names]
        is_of_sizes = all(name.startswith("|") for name in known)
        if (
            len(known) < len(relation.names)
            or not set(known[:-1]) <= spellings.keys()
            or (relation.is_equation and not is_of_sizes)
        ):
            continue
        solved, node = relation.solved_for(known[-1]), targets[known[-1]]
        if solved and solved[0] == "low" and not variables(solved[1], node.span.low):
            arguments.attempt(node, calls, span=Span(solved[1], node.span.high))  # It outranks the least value seen.
        elif solved and solved[0] != "differs":
            arguments.attempt(
                node, calls, span=node.span.within(**{solved[0]: bounds.substitute(solved[1], spellings)})
            )


def _add_phrases(arguments: _Arguments, sentence: str) -> None:
    """A bound in words goes to the open ranges that the tests keep within it: of the arguments named, if any is."""
    named = [
        entry for entry in arguments.fields if re.search(rf"\b{entry.name.removesuffix('_')}\b(?! \w+ of)", sentence)
    ]
    sentence = re.sub(r"\[(-?\d+), ?(-?\d+)\]", r"\1 to \2", sentence)
    for phrase in (
        bounds.phrases(sentence)
        if re.search(r"\b(?:is|are|will be)\b", sentence) and not _OF_RESULTS.search(sentence)
        else ()
    ):
        for entry in named or arguments.fields:
            node = entry.type if phrase.measure is not bounds.Measure.VALUE else leaf(entry.type)
            is_apt = isinstance(node, Number) if phrase.measure is bounds.Measure.VALUE else grows(node)
            if is_apt and node.span.high is None and not phrase.span.names and not phrase.span.is_exact:
                arguments.attempt(node, span=node.span.within(phrase.span.low, phrase.span.high))


def _add_relations(arguments: _Arguments) -> None:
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


def _add_index_range(arguments: _Arguments, entry: Field) -> None:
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


def _relate_scalar(arguments: _Arguments, entry: Field, sized: list[Field]) -> None:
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
