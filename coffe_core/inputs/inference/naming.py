"""Which of the statement's variables is which field of the input. A statement introduces them in reading order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from coffe_core.inputs.harnesses.reader import REAL
from coffe_core.inputs.harnesses.tree import Block, Container, Field, Line, Number, Repeat, items_of, own_fields, walk
from coffe_core.inputs.inference.bounds import SHORT_WORDS, Relation, phrases, relations
from coffe_core.inputs.inference.statement import Statement, sentences

_NAME = r"[A-Za-z][A-Za-z]?\d?(?:_\w+)?"
_INTRODUCED = re.compile(rf"\b(?i:integers?|numbers?|strings?|cases|words?),?:? ((?:{_NAME}\b(?:, and |, | and | )?)+)")
_FORMAT_LINE = re.compile(rf"^(?: ?(?:{_NAME}\b|[…:.]))+ ?$", re.MULTILINE)
_ITEMS = "(?:integers|numbers|elements|values|words|strings|characters|digits|letters)"
_MAX_NAMES = 40


@dataclass(frozen=True)
class Vocabulary:
    names: tuple[str, ...]
    """In the order of their introduction. All elements of an array go by `a_i`."""
    relations: tuple[Relation, ...]
    arrays: frozenset[str]
    text: str
    lines: tuple[frozenset[str], ...]
    """The names on each line of the format, if the statement shows one."""

    def canonical(self, name: str) -> str:
        return _canonical(name, self.arrays)

    def is_text(self, name: str) -> bool:
        if any(name in each.names and not each.is_equation and not each.differs for each in self.relations):
            return False
        spelled = re.escape(name.partition("_")[0]) + r"(?:_\w+)?\b"
        pattern = (
            rf"\b(?:strings?|words?|length of) {spelled}(?! (?:[a-z-]+ )?(?:char|letter|digit|lower|upper))"
            rf"|(?<![≤<] )\b{spelled} (?:is an? (?:[\w-]+ )?string|are strings|consists of|of digits)"
        )
        return re.search(pattern, self.text) is not None or any(
            each.right == "|" + name and each.left
            for each in self.relations
            if isinstance(each.left, int) and each.left > 0
        )


def vocabulary(statement: Statement) -> Vocabulary:
    text = statement.about_input
    arrays = frozenset(re.findall(r"\b([A-Za-z]+)_(?:i\b|[012][ ,<≤]+(?:\w+_\d[ ,<≤]+)*…)", text))
    # A block that shows the format, as AtCoder's statements have, names every field.
    shown = "\n".join(_FORMAT_LINE.findall(statement.section("input")))
    arrays |= frozenset(re.findall(r"\b([A-Za-z]+)_1\b", shown) if re.search("[…:.]", shown) else ())
    found = [each.renamed({name: _canonical(name, arrays) for name in each.names}) for each in relations(text)]
    bounded = {name.removeprefix("|") for each in found if len(each.names) == 1 for name in each.names}
    bounded |= {name.removeprefix("|") for each in found for name in each.names if re.fullmatch(r"\|?" + _NAME, name)}
    bounded |= set(re.findall(rf"\b({_NAME}) ?[≤<]", text))
    bounded |= {phrase.subject for sentence in sentences(text) for phrase in phrases(sentence) if phrase.subject}
    listings = [*_INTRODUCED.findall(text), shown]
    introduced = {name for listing in listings for name in re.findall(rf"\b{_NAME}\b", listing)}
    wanted = {_canonical(name, arrays) for name in bounded | introduced} - SHORT_WORDS
    if not re.search(r"\b(?:integers?|and|,) [ij]\b(?![-\w]| ?[≤<])", text):
        wanted -= {"i", "j"}
    if re.search(r"Standard Input in the following format", text):
        wanted &= {_canonical(name, arrays) for name in re.findall(r"\w+", shown)}
    mentions = re.finditer(r"\b[A-Za-z]\w*\b(?!-?th|')", f"{shown}\n{text}")
    names = dict.fromkeys(_canonical(match[0], arrays) for match in mentions if not _is_article(match))
    lines = tuple(frozenset(_canonical(name, arrays) for name in line.split()) for line in shown.splitlines())
    return Vocabulary(tuple(name for name in names if name in wanted)[:_MAX_NAMES], tuple(found), arrays, text, lines)


def align(block: Block, tokens: dict[str, list[str]], words: Vocabulary) -> tuple[float, dict[str, str]]:
    """The best match that keeps both orders, as `{field: name}`, and how well the statement fits this layout."""
    fields = list(walk(block))

    @cache
    def best(field_at: int, name_at: int) -> tuple[float, tuple[tuple[str, str], ...]]:
        if field_at == len(fields) or name_at == len(words.names):
            return 0.0, ()
        (entry, around), name = fields[field_at], words.names[name_at]
        options = []
        if fit := _fit(entry, around, tokens.get(entry.name, []), name, words):
            score, pairs = best(field_at + 1, name_at + 1)
            options.append((score + fit, ((entry.name, name), *pairs)))
        return max([*options, best(field_at, name_at + 1), best(field_at + 1, name_at)], key=lambda option: option[0])

    score, pairs = best(0, 0)
    names = dict(pairs)
    found = list(confirmations(block, names, words.text))
    # The mere mention of a count speaks for one use of it.
    confirmed = len({count for count, grade in found if grade}) + sum(grade - 1 for _, grade in found)
    for line in (item for item in items_of(block) if isinstance(item, Line)):
        own = {names.get(entry.name) for entry in line.fields}
        score -= any(own & shown and own != shown & {*names.values()} for shown in words.lines)
    return score - 0.3 * (len(fields) - len(names)) + 0.3 * confirmed, names


def _canonical(name: str, arrays: frozenset[str]) -> str:
    base, subscripted, _ = name.removeprefix("|").partition("_")
    return "|" * name.startswith("|") + f"{base}_i" if subscripted and base in arrays else name


def _is_article(match: re.Match[str]) -> bool:
    following = match.string[match.end() : match.end() + 12]
    is_before_a_word = re.match(r" (?!and\b|is\b|denot|where\b)(?:[a-z]{2}|\d)|-z", following) is not None
    return match[0] in ("a", "A") and is_before_a_word


def _fit(entry: Field, around: Sequence[Repeat], tokens: list[str], name: str, words: Vocabulary) -> float:
    is_list = isinstance(entry.type, Container)
    is_many = is_list or any(not item.is_cases for item in around)
    is_number = all(map(REAL.fullmatch, tokens))
    if words.is_text(name):
        return 0.0 if isinstance(entry.type, Number) or (is_number and not tokens) else 0.9 if is_number else 1.1
    limits = [each.solved_for(name) for each in words.relations if each.names == {name} and not each.is_equation]
    if limits and not (is_number and all(_within(float(token), limit) for token in tokens for limit in limits)):
        return 0.0
    if name.endswith("_i"):
        return 1.0 if is_many else 0.8 if around else 0.0 if is_number else 0.5
    return 0.3 if is_list else 0.9 if is_many else 1.0


def _within(value: float, limit: tuple[str, Any] | None) -> bool:
    if limit is None or limit[0] == "differs" or isinstance(limit[1], tuple):
        return True
    bound = float(limit[1]) if abs(limit[1]) < 1e300 else float("inf")
    return value >= bound if limit[0] == "low" else value <= bound


def confirmations(block: Block, names: dict[str, str], text: str) -> Iterator[tuple[Any, int]]:
    """Each count, and how well the statement bears it out: "n - 1 lines", or better next to what it counts, "a_n"."""
    for entry, around in walk(block):
        base = re.escape(names.get(entry.name, "?").partition("_")[0])
        counted = [(entry.type.span, _ITEMS)] if isinstance(entry.type, Container) else []
        if around and own_fields(around[-1].body)[0] is entry:
            is_one_value = len(own_fields(around[-1].body)) == 1
            counted.append((around[-1].times, "[a-z]{3,}s" if is_one_value else "(?!integers|numbers)[a-z]{3,}s"))
        for span, noun in counted:
            count = spelling(span.low, names)
            spelled = rf"(?<![-+] )\b{count}\)? (?:(?!are |and |is )[a-z-]+ ){{0,3}}?{noun}\b"
            adjacent = rf"\b{base}_{count}\b|{spelled}[^.\n]{{0,60}}\b{base}(?:_\w+)?\b"
            match span.low:
                case ("+" | "-" as sign, name, 1):  # As in "a_0 … a_n", or "a_2 … a_n".
                    first = "0" if sign == "+" else "2"
                    adjacent += rf"|(?<!_1[ ,])(?<!_1, )\b{base}_{first}\b.{{0,30}}\b{base}_{spelling(name, names)}\b"
            yield span.low, 2 if re.search(adjacent, text) else int(bool(re.search(rf"{spelled}|_{count}\b", text)))


def spelling(count: Any, names: dict[str, str]) -> str:
    """A pattern for a count as a statement writes it."""
    if isinstance(count, tuple):
        sign = re.escape(count[0].replace("**", "^"))
        return rf"{spelling(count[1], names)} ?{sign}? ?{spelling(count[2], names)}"
    return re.escape(names.get(count, "?") if isinstance(count, str) else str(count))
