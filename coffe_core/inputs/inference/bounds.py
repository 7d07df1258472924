"""The bounds in a statement, whether formulas or words. The text is parsed, never evaluated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import combinations, product
from typing import Any

from coffe_core.inputs.harnesses.expressions import Invalid, folded, variables
from coffe_core.inputs.harnesses.tree import Span

SHORT_WORDS = set(re.findall(r"\w+", "of in is on to or an as at by if it no be we so th do"))

_TOKEN = re.compile(r"\d{1,40}(?:\.\d+)?|[A-Za-z][A-Za-z0-9_]*|\S|\n")
_LONGEST_FORMULA, _LONGEST_LIST = 24, 12
_RELATIONS = ("≤", "<", "≥", ">", "=", "≠")
_SPELLINGS = {"(": "*", "/": "//", "^": "**"}
_NUMBERS = re.findall(r"\w+", "zero one two three four five six seven eight nine ten")
_CHAIN = re.compile(r"\b([A-Za-z]+)_\w+(?: ?[<≤>≥] ?(?:\1_\w+|…)){1,6}")
_SERIES = re.compile(r"\b([A-Za-z]+)_\w+(?: ?\+ ?\1_\w+)* ?\+ ?… ?\+ ?\1_\w+")
_TOTAL = re.compile(r"\b(?:sums?|total)\b(?: of| number of| length| size| area)", re.IGNORECASE)
_AT_MOST = (
    r"(?:not?|n't|n’t|never|cannot)(?: be| have| contain)? (?:exceed(?:s|ing)?|(?:greater|more|larger|longer"
    r"|bigger) than)|at most|up to"
    r"|less than or equal to|(?P<strict>less th[ae]n)"
)
_AT_LEAST = r"at least|not? (?:less|fewer|smaller|shorter) than|greater than or equal to"
_PHRASE = re.compile(
    rf"(?:(?:between|from|in the range(?: of| from)?|{_AT_LEAST}) (?P<low>[^a-z,]{{0,20}}?|\S+) ?(?:and"
    rf"|to|through|but) )?"
    rf"(?:(?(low)(?:{_AT_MOST.replace('?P<strict>', '')})?|(?:{_AT_MOST}"
    r"|(?P<exact>of length|(?<!length )\bof|\bwith|exactly))) ?)"
    r"(?P<high>(?:[-+*^/(). ]{0,3}(?:\d+|\b[A-Za-z]\b)\)?)+)(?=(?P<unit>(?: [\w-]+){0,4}))"
)
_LETTERS = re.compile(r" (?:[\w-]+ ){0,3}?(?:characters?|letters?|symbols?|digits?)\b(?! after)")
_SUBJECT = re.compile(r"\b([A-Za-z]\w?(?:_\w+)?)[ ,(]+(?:which |will |must |does |is |are |be |an? |integers? )*$")


class Measure(Enum):
    VALUE = auto()
    LENGTH = auto()
    COUNT = auto()


@dataclass(frozen=True)
class Phrase:
    """A bound in words, such as "each between 1 and 100"."""

    span: Span
    measure: Measure
    subject: str | None
    """The variable that stands just before it, if one does."""


@dataclass(frozen=True)
class Relation:
    """`left + gap ≤ right`, or `left ≠ right`. `|s|` is the variable `|s`."""

    left: Any
    right: Any
    gap: int = 0
    differs: bool = False
    is_equation: bool = False
    """Whether it is one half of an equation."""
    implied: bool = False
    """Whether it only follows from its neighbours in a chain."""

    @property
    def names(self) -> set[str]:
        return variables(self.left, self.right)

    def renamed(self, names: dict[str, Any]) -> "Relation":
        return replace(self, left=substitute(self.left, names), right=substitute(self.right, names))

    def solved_for(self, name: str) -> tuple[str, Any] | None:
        """`("low" | "high" | "differs", expression)`, if the variable can be brought to one side."""
        on_left, on_right = name in variables(self.left), name in variables(self.right)
        if on_left == on_right:
            return None
        own, other = (self.left, self.right) if on_left else (self.right, self.left)
        if self.differs:
            return ("differs", other) if own == name else None
        limit = folded(("-" if on_left else "+", other, self.gap)) if self.gap else other
        return _isolated(own, name, limit, on_left)


def relations(text: str) -> list[Relation]:
    """Every pair in each chain, so that `1 ≤ k ≤ n ≤ 100` also bounds k by 100."""
    found: list[Relation] = []
    text = re.sub(r"[Tt]here (?:is an? \w+ such that|exists).*", "", text)
    text = re.sub(r"sum of ?\S+(?: \* \S+)? ?[≤<]", " ", _CHAIN.sub(_collapsed, with_sums(text)))
    for groups, signs in _FormulaParser(text).chains():
        for first, last in combinations(range(min(len(groups), 8)), 2):
            between = signs[first:last]
            # In `1 ≤ a ≠ b ≤ n` both bounds hold for both names.
            if len(between) > 1 and "≠" not in (signs[0], signs[-1]):
                between = [sign for sign in between if sign != "≠"] or between
            for left, right in product(groups[first], groups[last]):
                found += (replace(each, implied=len(between) > 1) for each in _related(left, right, between))
    return [relation for relation in found if relation.names]


def _collapsed(chain: re.Match[str]) -> str:
    """`a_1 < … < a_n` is the order of one list, but `x_1 ≤ x_2` is about two fields."""
    return f"{chain[1]}_i" if re.search("…|_i|_next|_previous", chain[0]) else chain[0]


def with_sums(text: str) -> str:
    return _SERIES.sub(r"sum(\1_i)", text)


def phrases(sentence: str) -> Iterator[Phrase]:
    sentence = re.sub(rf"\b({'|'.join(_NUMBERS)})\b", lambda match: str(_NUMBERS.index(match[1])), sentence)
    for match in _PHRASE.finditer(_TOTAL.split(sentence)[0]):
        before, unit = sentence[max(0, match.start() - 60) : match.start()], match["unit"]
        low, high = _FormulaParser(match["low"] or "").leading(), _FormulaParser(match["high"]).leading()
        is_length = bool(_LETTERS.match(unit) or re.search(r"\blength\b[^,;]*$", before) or "length" in match[0][:9])
        is_count = re.match(r" (?:[\w-]+ )?(?:words|integers|numbers)\b", unit) is not None
        if high is None or (match["low"] and low is None) or (match["exact"] and not is_length) or "after" in unit:
            continue
        is_of_characters = re.search(r"(?:digits?|letters?|characters?) $", before) and not is_length
        if not is_of_characters and not (high == "a" and unit):
            measure = Measure.LENGTH if is_length else Measure.COUNT if is_count else Measure.VALUE
            subject = _SUBJECT.search(before)
            span = Span(high if match["exact"] else low, folded(("-", high, 1)) if match["strict"] else high)
            yield Phrase(span, measure, subject[1] if subject and subject[1] not in {*SHORT_WORDS, "a"} else None)


def totals(sentence: str) -> Iterator[tuple[list[Any], Any]]:
    """`(what may be summed, limit)` for limits on a sum."""
    starts = [match.start() for match in _TOTAL.finditer(sentence)]
    for start, end in zip(starts, [*starts[1:], len(sentence)], strict=False):
        # In "the sum of n and the sum of m do not exceed 100", the limit comes after the next sum.
        if bound := re.compile(f"{_AT_MOST}|≤|<").search(sentence, start):
            limit = _FormulaParser(sentence[bound.end() :]).leading()
            if isinstance(limit, int):
                is_strict = bound["strict"] or bound[0] == "<"
                yield formulas(sentence[start : min(bound.start(), end)]), limit - 1 if is_strict else limit


def formulas(text: str) -> list[Any]:
    return _FormulaParser(with_sums(text)).expressions()


def substitute(expression: Any, names: dict[str, Any]) -> Any:
    if isinstance(expression, tuple):
        return (expression[0], *(substitute(operand, names) for operand in expression[1:]))
    return names.get(expression, expression) if isinstance(expression, str) else expression


def _related(left: Any, right: Any, signs: list[str]) -> list[Relation]:
    kinds = set(signs) - {"="}
    if not kinds:
        return [Relation(left, right, is_equation=True), Relation(right, left, is_equation=True)]
    if kinds <= {"≤", "<"}:
        return [Relation(left, right, signs.count("<"))]
    if kinds <= {"≥", ">"}:
        return [Relation(right, left, signs.count(">"))]
    return [Relation(left, right, differs=True)] if signs == ["≠"] else []


def _isolated(own: Any, name: str, limit: Any, is_upper: bool) -> tuple[str, Any] | None:
    if own == name:
        return "high" if is_upper else "low", limit
    if len(own) != 3:
        return None
    operator, left, right = own
    is_first = name in variables(left)
    inner, other = (left, right) if is_first else (right, left)
    if name in variables(other):
        return None
    if operator == "+":
        return _isolated(inner, name, folded(("-", limit, other)), is_upper)
    if operator == "-":
        moved = ("+", limit, other) if is_first else ("-", other, limit)
        return _isolated(inner, name, folded(moved), is_upper == is_first)
    if operator == "*":  # Factors in such bounds are counts, so positive.
        rounded = limit if is_upper else ("+", limit, folded(("-", other, 1)))
        return _isolated(inner, name, folded(("//", rounded, other)), is_upper)
    if operator == ("max" if is_upper else "min"):
        return _isolated(inner, name, limit, is_upper)
    return None


class _FormulaParser:
    def __init__(self, text: str) -> None:
        self.tokens, self.at = [*_TOKEN.findall(re.sub(r"\b(\d+)([a-zA-Z])\b", r"\1*\2", text)), "", ""], 0
        self.end = 0

    def leading(self) -> Any:
        """None unless it is an amount: a number, or a formula of short names."""
        found = self._attempt()
        return None if any(len(name) > 2 or name in SHORT_WORDS for name in variables(found)) else found

    def expressions(self) -> list[Any]:
        found = []
        while self.tokens[self.at]:
            if (expression := self._attempt()) is None:
                self.at += 1
            else:
                found.append(expression)
        return found

    def chains(self) -> Iterator[tuple[list[list[Any]], list[str]]]:
        while self.tokens[self.at]:
            start = self.at
            groups, signs = [self._group(True)], []
            while groups[-1] and self.tokens[self.at] in _RELATIONS:
                signs.append(self.tokens[self.at])
                self.at += 1
                groups.append(self._group(len(signs) == 1 and signs[0] not in "=≠"))
            if len(groups := [group for group in groups if group]) > 1:
                yield groups, signs[: len(groups) - 1]
            else:
                self.at = start + 1

    def _group(self, may_be_a_list: bool) -> list[Any]:
        """In `1 ≤ u, v ≤ n, u ≠ v` the first comma makes a list and the second ends the chain."""
        group = [first] if (first := self._attempt()) is not None else []
        while (
            may_be_a_list
            and isinstance(first, str)
            and len(group) < _LONGEST_LIST
            and self.tokens[self.at] in (",", "…")
        ):
            before = self.at
            while self.tokens[self.at] in (",", "…"):
                self.at += 1
            if not isinstance(following := self._attempt(), str):
                self.at = before
                break
            group.append(following)
        return group

    def _attempt(self) -> Any:
        start, self.end = self.at, self.at + _LONGEST_FORMULA
        try:
            return self._operation(0)
        except (ValueError, Invalid):
            self.at = start
            return None

    def _operation(self, level: int) -> Any:
        if level == 3:
            return self._atom()
        left = self._operation(level + 1)
        while (operator := self.tokens[self.at]) in (("+", "-"), ("*", "/"), ("^",))[level] or (
            level == 1 and operator == "(" and isinstance(left, str) and self.tokens[self.at + 1] == left
        ):
            before = self.at
            if all(
                len(word) > size and word.isalpha()
                for word, size in zip(self.tokens[before + 1 : before + 3], (2, 0), strict=True)
            ):
                break  # A dash in prose.
            self.at += operator != "("
            try:
                left = folded((_SPELLINGS.get(operator, operator), left, self._operation(level + 1)))
            except ValueError:
                self.at = before  # A dash or a bullet in the prose that follows.
                break
        return left

    def _atom(self) -> Any:
        token = self._take()
        if self.at > self.end:
            raise Invalid("no formula is so long")
        if token == "-":
            return folded(("-", 0, self._operation(2)))
        if token == "(":
            return self._closed(self._operation(0), ")")
        if token == "|" and self.tokens[self.at][:1].isalpha():
            return self._closed("|" + self._take(), "|")
        if token == "sum" and self._take() == "(":
            return ("sum", self._closed(self._take(), ")"))
        if token in ("min", "max", "gcd") and self._take() == "(":
            first = self._closed(self._operation(0), ",")
            return folded((token, first, self._closed(self._operation(0), ")")))
        if token[:1].isdecimal():
            return float(token) if "." in token else int(token)
        if token[:1].isascii() and token[:1].isalpha():
            return token
        raise ValueError(token)

    def _closed(self, expression: Any, mark: str) -> Any:
        if self._take() != mark:
            raise ValueError(mark)
        return expression

    def _take(self) -> str:
        token = self.tokens[self.at]
        self.at += bool(token)
        return token
