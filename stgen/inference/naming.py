"""Which of the statement's variables is which field of the input. A statement introduces them in reading order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from stgen.harnesses.rules import evaluate, variables
from stgen.harnesses.stdin_reader import REAL
from stgen.inference.bounds import Relation, relations
from stgen.inference.grammar import Block, Item, counts, walk
from stgen.inference.statement import Statement

_NAME = r"[A-Za-z][A-Za-z]?\d?(?:_\w+)?"
_SHORT_WORDS = set(re.findall(r"\w+", "of in is on to or an as at by if it no be we so th do"))
_INTRODUCED = re.compile(rf"\b(?i:integers?|numbers?|strings?|cases|words?),?:? ((?:{_NAME}\b(?:, and |, | and | )?)+)")


@dataclass(frozen=True)
class Vocabulary:
    names: tuple[str, ...]
    """In the order of their introduction. All elements of an array go by `a_i`."""
    relations: tuple[Relation, ...]
    arrays: frozenset[str]
    text: str

    def canonical(self, name: str) -> str:
        return _canonical(name, self.arrays)

    def is_text(self, name: str) -> bool:
        spelled = re.escape(name.partition("_")[0])
        return re.search(rf"\b(?:strings?|words?) {spelled}(?:_\w+)?\b", self.text) is not None or any(
            isinstance(side, str) and side == "|" + name for each in self.relations for side in [each.right]
        )


def vocabulary(statement: Statement) -> Vocabulary:
    text = statement.about_input
    arrays = frozenset(re.findall(r"\b([A-Za-z]+)_(?:i\b|[012][ ,<≤]+(?:\w+_\d[ ,<≤]+)*…)", text))
    found = []
    for relation in relations(text):
        renamed = relation.renamed({name: _canonical(name, arrays) for name in relation.names})
        if not variables(renamed.left) & variables(renamed.right):
            found.append(renamed)
    bounded = {name.removeprefix("|") for each in found if len(each.names) == 1 for name in each.names}
    bounded |= {name.removeprefix("|") for each in found for name in each.names if re.fullmatch(r"\|?" + _NAME, name)}
    bounded |= set(re.findall(rf"\b({_NAME}) ?[≤<]", text))
    introduced = {name for listing in _INTRODUCED.findall(text) for name in re.findall(rf"\b{_NAME}\b", listing)}
    wanted = {_canonical(name, arrays) for name in bounded | introduced} - _SHORT_WORDS - {"word"}
    if not re.search(r"\b(?:integers?|and|,) [ij]\b(?![-\w]| ?[≤<])", text):
        wanted -= {"i", "j"}
    mentions = re.finditer(r"\b[A-Za-z]\w*\b(?!-th|')", statement.section("input") + "\n" + text)
    names = [_canonical(match[0], arrays) for match in mentions if not _is_article(match)]
    return Vocabulary(tuple(name for name in dict.fromkeys(names) if name in wanted), tuple(found), arrays, text)


def align(block: Block, tokens: dict[str, list[str]], words: Vocabulary) -> tuple[float, dict[str, str]]:
    """The best match that keeps both orders, as `{field: name}`, and how well the statement fits this layout."""
    fields = list(walk(block))

    @cache
    def best(field_at: int, name_at: int) -> tuple[float, tuple[tuple[str, str], ...]]:
        if field_at == len(fields) or name_at == len(words.names):
            return 0.0, ()
        (field, around), name = fields[field_at], words.names[name_at]
        options = []
        if fit := _fit(field, around, tokens.get(field["name"], []), name, words):
            score, pairs = best(field_at + 1, name_at + 1)
            options.append((score + fit, ((field["name"], name), *pairs)))
        return max([*options, best(field_at, name_at + 1), best(field_at + 1, name_at)], key=lambda option: option[0])

    score, pairs = best(0, 0)
    names = dict(pairs)
    confirmed = sum(_is_spelled_out(count, names, words.text) for count in counts(block))
    return score - 0.3 * (len(fields) - len(names)) + 0.4 * confirmed, names


def _canonical(name: str, arrays: frozenset[str]) -> str:
    base, subscripted, _ = name.removeprefix("|").partition("_")
    return "|" * name.startswith("|") + f"{base}_i" if subscripted and base in arrays else name


def _is_article(match: re.Match[str]) -> bool:
    following = match.string[match.end() : match.end() + 12]
    is_before_a_word = re.match(r" (?!and\b|is\b|denot|where\b)(?:[a-z]{2}|\d)", following) is not None
    return match[0] in ("a", "A") and is_before_a_word


def _fit(field: Item, around: Sequence[Item], tokens: list[str], name: str, words: Vocabulary) -> float:
    is_many = "count" in field or any(not repeat.get("cases") for repeat in around)
    is_number = all(map(REAL.fullmatch, tokens))
    if words.is_text(name):
        return 0.0 if field["type"] == "int" or (is_number and not tokens) else 0.9 if is_number else 1.1
    limits = [each.solved_for(name) for each in words.relations if each.names == {name} and not each.is_equation]
    if limits and not (is_number and all(_within(float(token), limit) for token in tokens for limit in limits)):
        return 0.0
    if name.endswith("_i"):
        return 1.0 if is_many else 0.8 if around else 0.0
    return 0.3 if "count" in field else 0.9 if is_many else 1.0


def _within(value: float, limit: tuple[str, Any] | None) -> bool:
    if limit is None or limit[0] == "differs":
        return True
    bound = float(evaluate(limit[1], {})) if abs(limit[1]) < 1e300 else float("inf")
    return value >= bound if limit[0] == "low" else value <= bound


def _is_spelled_out(count: Any, names: dict[str, str], text: str) -> bool:
    """Whether the statement says "n - 1 lines", "m integers" or "a_n"."""

    def pattern(part: Any) -> str:
        if isinstance(part, list):
            return rf"{pattern(part[1])} ?{re.escape(part[0])}? ?{pattern(part[2])}"
        return re.escape(names.get(part, "?") if isinstance(part, str) else str(part))

    return (
        re.search(rf"(?<![-+] )(?:\b{pattern(count)}\)? (?:[a-z-]+ ){{0,3}}?[a-z]{{3,}}s\b|_{pattern(count)}\b)", text)
        is not None
    )
