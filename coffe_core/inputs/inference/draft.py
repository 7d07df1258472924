"""A specification in the making: a layout with names and types, which takes the rules that the tests keep."""

import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from coffe_core.inputs.harnesses.expressions import FUNCTIONS, INDEX, Scope, each, evaluate
from coffe_core.inputs.harnesses.reader import INTEGER, REAL, Reader
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Number,
    Promise,
    Repeat,
    Span,
    Text,
    Type,
    leaf,
    repeats,
    walk,
)
from coffe_core.inputs.inference.bounds import Measure, phrases, substitute
from coffe_core.inputs.inference.layouts import counts, layouts, reads
from coffe_core.inputs.inference.naming import Vocabulary, align, spelling, vocabulary
from coffe_core.inputs.inference.statement import Statement, sentences
from coffe_core.inputs.rendering import formula

Columns = list[tuple[list[Any], Scope]]


@dataclass
class Draft:
    body: Block
    trusted: Sequence[str]
    """Inputs taken to be valid. The first is the statement's own, as a rule."""
    examples: Sequence[str]
    """All that have this layout."""
    words: Vocabulary
    names: dict[str, str]
    """The field that each of the statement's variables stands for."""
    promises: dict[str, Any] = field(default_factory=dict)
    """The formula of each `assert`, so that it can be tested without running it."""

    @property
    def fields(self) -> dict[str, tuple[Field, tuple[Repeat, ...]]]:
        return {entry.name: (entry, around) for entry, around in walk(self.body)}

    def accepts(self, text: str) -> bool:
        return reads(self.body, text, lambda promise, scope: bool(evaluate(self.promises[promise.source], scope)))

    def attempt(self, target: Any, on: Sequence[str] | None = None, **changes: Any) -> bool:
        """Change a field, a type or a repeat, unless that shuts out an input. By default those are the trusted ones."""
        inputs = [self.trusted[0], *filter(self.accepts, self.trusted[1:])] if on is None else on
        before = {name: getattr(target, name) for name in changes}
        vars(target).update(changes)
        if all(map(self.accepts, inputs)):
            return True
        vars(target).update(before)
        return False

    def promise(self, condition: Any, last: str) -> bool:
        """Assert a formula in the innermost block of the field `last` where it makes sense."""
        source = formula(condition)
        self.promises[source] = condition
        owners: list[Repeat | Draft] = [*reversed(self.fields[last][1]), self]
        return any(self.attempt(owner, body=[*owner.body, Promise(source)]) for owner in owners)

    def columns(self, name: str, inputs: Sequence[str] | None = None) -> Columns:
        return observe(self.body, self.trusted if inputs is None else inputs).get(name, [])

    def values(self, name: str, inputs: Sequence[str] | None = None) -> list[Any]:
        return flat(self.columns(name, inputs))

    def named_in(self, sentence: str) -> list[str]:
        """The fields that it mentions, in reading order."""
        words = re.findall(r"\b[A-Za-z]\w*\b(?!'|-?th)", re.sub(r"\b[aA] (?!and|is|\W)", "", sentence))
        spelled = {self.names.get(self.words.canonical(word)) or self.names.get(f"{word}_i") for word in words}
        return [name for name in self.fields if name in spelled]


def observe(block: Block, inputs: Sequence[str]) -> dict[str, Columns]:
    seen: dict[str, Columns] = {}
    for text in inputs:
        if reads(block, text):
            reader = Reader(text)
            reader.seen = seen
            reader.read(block)
    return seen


def flat(columns: Columns) -> list[Any]:
    values = [value for column, _ in columns for value in column]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def first_draft(statement: Statement, examples: Sequence[str], trusted: Sequence[str], loops: set[str]) -> Draft | None:
    """The layout that best fits the statement, and the names that the ground truths loop over."""
    words, options = vocabulary(statement), []
    for inputs in (trusted, trusted[:1]):
        for complexity, block in layouts(examples, inputs, statement.about_input):
            seen = observe(block, inputs) | {
                name: each for name, each in observe(block, inputs[:1]).items() if flat(each)
            }
            tokens = {name: list(map(str, flat(columns))) for name, columns in seen.items()}
            score, names = align(block, tokens, words)
            looped = sum(names.get(str(item.times.low), "").lower() in loops for item in repeats(block))
            options.append((score + 0.2 * looped - 0.7 * complexity, block, names))
        if options and None not in counts(max(options, key=lambda option: option[0])[1]):
            break  # A list with no count may only be a way around a broken test.
    if not options:
        return None
    _, block, names = max(options, key=lambda option: option[0])
    kept = [[text for text in inputs if reads(block, text)] for inputs in (trusted, examples)]
    draft = Draft(block, kept[0], kept[1], words, _rename(block, names))
    _set_types(draft)
    return draft


def _rename(block: Block, stated: dict[str, str]) -> dict[str, str]:
    new: dict[str, str] = {}
    for at, (entry, _) in enumerate(walk(block), start=1):
        name = stated.get(entry.name, f"field{at}").removesuffix("_i")
        is_taken = name in {*new.values(), *FUNCTIONS, INDEX} or keyword.iskeyword(name)
        new[entry.name] = entry.name = f"{name}_{at}" if is_taken else name
    for entry, _ in walk(block):
        entry.type.span = Span(substitute(entry.type.span.low, new), substitute(entry.type.span.high, new))
    for item in repeats(block):
        item.times = Span(substitute(item.times.low, new), substitute(item.times.high, new))
    return {name: new[old] for old, name in stated.items()}


def _set_types(draft: Draft) -> None:
    stated, integers = {field: name for name, field in draft.names.items()}, list[str]()
    has_count = any(each.measure is Measure.COUNT for part in sentences(draft.words.text) for each in phrases(part))
    for name, (entry, _) in draft.fields.items():
        tokens, later = draft.values(name), draft.values(name, draft.examples)
        is_bounded = any(stated.get(name) in relation.names for relation in draft.words.relations)
        tied = None if is_bounded or isinstance(entry.type, Container) else _tied_length(draft, name, integers)
        is_text = draft.words.is_text(stated.get(name, "?")) or (tied and len(set(map(len, later))) > 1)
        node: Type = leaf(entry.type)
        if isinstance(node, Text) and not is_text:
            # A field with numeric bounds is a number, whatever a mutated test has in its place.
            node = _type_of(later) if getattr(_type_of(later), "is_real", not is_bounded) else _type_of(tokens)
        if isinstance(node, Text) and tied:
            node.span = Span(tied, tied)
        if not isinstance(entry.type, Container):
            entry.type = node
        elif isinstance(node, Text) and entry.type.span.low is None and not has_count:
            entry.type = Text(flags=("spaces",))
        else:
            entry.type.item = node
        if isinstance(entry.type, Number) and not entry.type.is_real:
            integers.append(name)


def _type_of(tokens: Sequence[str]) -> Type:
    if all(INTEGER.fullmatch(token) for token in tokens):
        return Number()
    return Number(is_real=True) if all(map(REAL.fullmatch, tokens)) and any("." in each for each in tokens) else Text()


def _tied_length(draft: Draft, name: str, integers: Sequence[str]) -> Any:
    """The earlier integer that every word's length equals, if there is one."""
    for inputs in (draft.examples, draft.trusted):
        columns = draft.columns(name, inputs)
        lengths = [len(str(word)) for column, _ in columns for word in column]
        if sum(lengths) < 4 or set(lengths) == {1}:
            continue
        # A grid's rows are counted by one integer, so its width is most likely another.
        counted = [item.times.low for item in draft.fields[name][1]]
        nearest: list[Any] = sorted(integers, key=lambda other: (other in counted, -integers.index(other)))
        nearest += [*(("*", 2, other) for other in nearest), *(("-", other, 1) for other in nearest)]
        for tie in nearest:
            count = spelling(tie, {field: stated for stated, field in draft.names.items()})
            spelled = (
                rf"(?:length|size) (?:of |is )?(?:exactly )?{count}\b|\b{count} (?:\S+ ){{0,3}}(?:char|lett|dig|symb)"
            )
            if len(set(lengths)) == 1 and not re.search(spelled, draft.words.text):
                continue  # One length that agrees with one number is chance.
            known = [(column, scope) for column, scope in columns if Span(tie).names <= scope.keys()]
            if lengths == [
                size for column, scope in known for _, size in zip(column, each(evaluate(tie, scope)), strict=False)
            ]:
                return tie
    return None
