"""Puts a statement's constraints on a function's arguments, and tells which of them it wholly read."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coffe_core.inputs.harnesses.arguments import grows, in_making_order
from coffe_core.inputs.harnesses.checks import NUMBER_FLAGS
from coffe_core.inputs.harnesses.expressions import Invalid, variables
from coffe_core.inputs.harnesses.reader import validate
from coffe_core.inputs.harnesses.tree import (
    Block,
    Container,
    Field,
    Line,
    Number,
    Span,
    Specification,
    Text,
    Type,
    leaf,
)
from coffe_core.inputs.inference import bounds
from coffe_core.inputs.inference.wording import other_words

Calls = Sequence[list[Any]]

_OF_RESULTS = re.compile(r"\b(?:return|if|whether|check|find|count|output|that are|which are)", re.IGNORECASE)
_FORMULAS_ALONE = re.compile(r"[\w\s|≤<≥>=^*+\-/(),.:;]+")
_ASSUMPTION = re.compile(r"\b(?:(?:can|may) (?:safely )?)?assumed?\b|\bguaranteed?\b|\balways\b", re.IGNORECASE)
_CLASSES = {
    r"lower[- ]?case|small": string.ascii_lowercase,
    r"upper[- ]?case|capital": string.ascii_uppercase,
    r"\bdigits?\b": string.digits,
}
_PROPERTIES = {
    "distinct": r"\b(?:pairwise )?(?:distinct|unique|different)\b",
    "ascending": r"(?:sorted )?(?:in )?(?:non-?decreasing|ascending)(?: order)?",
    "descending": r"(?:sorted )?(?:in )?(?:non-?increasing|descending)(?: order)?",
    "distinct ascending": r"(?:sorted )?(?:in )?(?:strictly )?(?<!non-)(?<!non)increasing(?: order)?",
    "even": r"(?<=is )even\b",
    "odd": r"(?<=is )odd\b",
    "composite": r"(?<=is )not (?:a )?prime\b",
}
_BEYOND_A_FORM = re.compile(r"\b(?:no|not|least|most|length|size|than|equal|both|empty)\b|[≤<≥>≠=%\[]", re.IGNORECASE)


@dataclass
class Arguments:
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


def add_formulas(arguments: Arguments, sentences: Sequence[str], calls: Calls) -> set[str]:
    """Returns the sentences that are nothing but bounds, each of which now holds."""
    targets, spellings = _targets(arguments)
    found = {sentence: bounds.relations(sentence) for sentence in sentences if ">>>" not in sentence}
    aliases = _aliases(arguments, targets, [each for relations in found.values() for each in relations])
    read = set()
    for sentence, relations in found.items():
        added = [_add_relation(arguments, each.renamed(aliases), targets, spellings, calls) for each in relations]
        holds = all(is_added or each.implied for each, is_added in zip(relations, added, strict=True))
        if relations and holds and _is_only_formulas(sentence, relations):
            read.add(sentence)
    return read


def add_phrases(arguments: Arguments, sentence: str) -> bool:
    """A bound in words goes to the open ranges that the tests keep within it: of the arguments named, if any is.

    Returns whether the sentence is nothing but bounds that now hold.
    """
    named = _named(arguments, sentence)
    sentence = re.sub(r"\[(-?\d+), ?(-?\d+)\]", r"\1 to \2", sentence)
    if not re.search(r"\b(?:is|are|will be)\b", sentence) or _OF_RESULTS.search(sentence):
        return False
    kept = []
    for phrase in bounds.phrases(sentence):
        is_of_values = phrase.measure is bounds.Measure.VALUE
        nodes = [leaf(entry.type) if is_of_values else entry.type for entry in named or arguments.fields]
        nodes = [node for node in nodes if (isinstance(node, Number) if is_of_values else grows(node))]
        if not phrase.span.names and not phrase.span.is_exact:
            for node in (node for node in nodes if node.span.high is None):
                arguments.attempt(node, span=node.span.within(phrase.span.low, phrase.span.high))
        kept.append(any(node.span.within(phrase.span.low, phrase.span.high) == node.span for node in nodes))
    return bool(kept) and all(kept) and not _other_words(arguments, re.sub(r"\brange\b", "", sentence))


def add_form(arguments: Arguments, sentence: str) -> bool:
    """An alphabet, an order or a parity of the arguments that it names. False if it says anything else."""
    bound, _, remainder = sentence.partition(" and ")
    if remainder and bound in add_formulas(arguments, [bound], arguments.calls):  # As in "n > 1 and n is odd".
        return add_form(arguments, remainder)
    flags, rest = [], sentence
    for names, pattern in _PROPERTIES.items():
        rest, count = re.subn(pattern, "", rest, flags=re.IGNORECASE)
        flags += names.split() if count else []
    named = _named(arguments, sentence) or arguments.fields
    if _other_words(arguments, rest) or _BEYOND_A_FORM.search(re.sub(r"'.'", "", rest)):
        return False
    if flags:
        return len(named) == 1 and _add_flags(arguments, named[0].type, flags)
    leaves = [leaf(entry.type) for entry in named]
    if alphabet := _alphabet(sentence):
        texts = [node for node in leaves if isinstance(node, Text)]
        return bool(texts) and all(arguments.attempt(node, alphabet=alphabet) for node in texts)
    if digits := sorted({int(digit) for digit in re.findall(r"\b\d+\b", sentence)}):
        is_a_range = " or " in sentence and digits == list(range(digits[0], digits[-1] + 1))
        span = Span(digits[0], digits[-1])
        return is_a_range and all(isinstance(node, Number) and arguments.attempt(node, span=span) for node in leaves)
    least = 0 if re.search(r"non-?negative", sentence) else 1 if re.search(r"positive|natural", sentence) else None
    if least is not None and any(isinstance(node, Text) for node in leaves) and _named(arguments, sentence):
        return False  # A number that is given as text has rules of its own, as on leading zeros.
    numbers = [node for node in leaves if isinstance(node, Number) and least is not None]
    is_of_types = not re.search(r"(?<!non-)(?<!non)negative|binary|\bor\b", sentence)
    return is_of_types and all(arguments.attempt(node, span=node.span.within(low=least)) for node in numbers)


def _named(arguments: Arguments, sentence: str) -> list[Field]:
    def is_named(entry: Field) -> bool:
        return re.search(rf"\b{entry.name.removesuffix('_')}(?:_i)*\b(?! \w+ of [^o])", sentence) is not None

    return list(filter(is_named, arguments.fields))


def _other_words(arguments: Arguments, sentence: str) -> list[str]:
    return other_words(_ASSUMPTION.sub("", sentence), [entry.name for entry in arguments.fields])


def _add_flags(arguments: Arguments, node: Type, flags: list[str]) -> bool:
    is_apt = isinstance(node, Number) if set(NUMBER_FLAGS) & set(flags) else isinstance(node, Container | Text)
    is_flat = not (isinstance(node, Container) and isinstance(node.item, Container))
    return is_apt and is_flat and arguments.attempt(node, flags=tuple(dict.fromkeys((*node.flags, *flags))))


def _alphabet(sentence: str) -> str:
    quoted = "".join(re.findall(r"['\"](\S)['\"]", sentence))
    named = "".join(members for cue, members in _CLASSES.items() if re.search(cue, sentence, re.IGNORECASE))
    if re.search(r"\b(?:letters?|alphabets?)\b", sentence) and not re.search("[a-zA-Z]", named + quoted):
        named += string.ascii_letters
    if len(quoted) == 2 and re.search(r"['\"] ?(?:to|through|-) ?['\"]", sentence):
        return "".join(map(chr, range(ord(quoted[0]), ord(quoted[1]) + 1)))
    # In "the digits '0' and '1'", the class only says what the listed characters are.
    is_listed = bool(quoted) and set(quoted) <= set(named)
    return "".join(sorted(set(quoted if is_listed else named + quoted)))


def _targets(arguments: Arguments) -> tuple[dict[str, Type], dict[str, Any]]:
    """By a statement's name for it, what a bound can be put on; and how a bound on another may spell it."""
    targets: dict[str, Type] = {}
    spellings: dict[str, Any] = {}
    for entry in arguments.fields:
        name, node = entry.name.removesuffix("_"), entry.type
        spellings |= {f"|{name}": ("len", entry.name)} if grows(node) else {name: entry.name}
        while isinstance(node, Container):
            targets[f"|{name}"], name, node = node, f"{name}_i", node.item
        if isinstance(node, Number | Text):
            targets[f"|{name}" if isinstance(node, Text) else name] = node
    return targets, spellings


def _aliases(arguments: Arguments, targets: dict[str, Type], found: Sequence[bounds.Relation]) -> dict[str, Any]:
    """In "n = |nums|", n is only another name."""
    aliases: dict[str, Any] = {}
    for each in found:
        if each.is_equation and each.right in targets and isinstance(each.left, str) and each.left not in targets:
            aliases.setdefault(each.left, each.right)
    if len(arguments.fields) == 1 and isinstance(arguments.fields[0].type, Number):
        # A statement may call a lone number something else.
        aliases |= {name: next(iter(targets)) for each in found if len(each.names) == 1 for name in each.names}
    return aliases


def _add_relation(
    arguments: Arguments, relation: bounds.Relation, targets: dict[str, Type], spellings: dict[str, Any], calls: Calls
) -> bool:
    """As a bound on the last argument that it names."""
    if relation.left == relation.right:
        return True
    order = [*(name for name in spellings if name in targets), *(name for name in targets if name not in spellings)]
    known = [name for name in order if name in relation.names]
    if len(known) < len(relation.names) or not set(known[:-1]) <= spellings.keys():
        return False
    solved, node = relation.solved_for(known[-1]), targets[known[-1]]
    is_of_sizes = all(name.startswith("|") for name in known)
    if solved is None or solved[0] == "differs" or (relation.is_equation and not is_of_sizes):
        return False
    side, bound = solved
    if side == "low" and not variables(bound, node.span.low):
        return arguments.attempt(node, calls, span=Span(bound, node.span.high))  # It outranks the least value seen.
    return arguments.attempt(node, calls, span=node.span.within(**{side: bounds.substitute(bound, spellings)}))


def _is_only_formulas(sentence: str, relations: Sequence[bounds.Relation]) -> bool:
    names = {name.removeprefix("|") for each in relations for name in each.names}
    spelled = set(re.findall(r"[A-Za-z]\w*", _ASSUMPTION.sub("", sentence))) - names
    is_plain = not other_words(" ".join(spelled), ()) and not any("_" in word for word in spelled)
    return is_plain and "or" not in spelled and _FORMULAS_ALONE.fullmatch(sentence) is not None
