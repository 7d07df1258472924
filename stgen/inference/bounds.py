"""The inequalities in a statement, as expressions (see `harnesses/rules.py`). The text is parsed, never evaluated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

from stgen.harnesses.rules import Invalid, evaluate, variables
from stgen.inference.statement import sentences

Expression = Any

_TOKEN = re.compile(r"\d{1,40}(?:\.\d+)?|[A-Za-z][A-Za-z0-9_]*'?|\S|\n")
_RELATIONS = ("≤", "<", "≥", ">", "=", "≠")
_TOTAL = re.compile(r"\b(?:sums?|total)\b(?: of| number of| length| size)", re.IGNORECASE)
_AT_MOST = re.compile(
    r"(?:(?:not|n't|n’t|never)(?: be)? (?:exceeds?|(?:greater|more|larger) than)|at most|no (?:more|greater) than|up to"
    r"|less than or equal to|≤|(?P<strict>less than|<))\s*",
)
_AMOUNT = r"(\d+(?:\^\S+| \* \S+)?)"
_UP_TO = r"(?:does not exceed|doesn't exceed|not exceeding|at most|no more than)"
_LETTERS = r"(?:\w+ ){0,2}(?:characters|letters|symbols|digits)"
_IN_WORDS = [
    (rf"(?:between|from|at least) {_AMOUNT} (?:and|to)(?: {_UP_TO})? {_AMOUNT} {_LETTERS}", r" \1 ≤ |word| ≤ \2 ;"),
    (rf"length[\w ]{{0,30}}? (?:between|from) {_AMOUNT} (?:and|to) {_AMOUNT}", r" \1 ≤ |word| ≤ \2 ;"),
    (rf"(?<!total )\blength(?! of all)[\w ]{{0,30}}? {_UP_TO} {_AMOUNT}", r" 1 ≤ |word| ≤ \1 ;"),
    (rf"\b(\w{{1,3}}) is an integer between {_AMOUNT} and {_AMOUNT}", r" \2 ≤ \1 ≤ \3 ;"),
]


@dataclass(frozen=True)
class Relation:
    """`left + gap ≤ right`, or `left ≠ right`. `|s|` is the variable `|s`."""

    left: Expression
    right: Expression
    gap: int = 0
    differs: bool = False
    is_equation: bool = False
    """Whether it is one half of an equation."""
    implied: bool = False
    """Whether it only follows from its neighbours in a chain."""

    @property
    def names(self) -> set[str]:
        return variables(self.left) | variables(self.right)

    def renamed(self, names: dict[str, Expression]) -> "Relation":
        return replace(self, left=substitute(self.left, names), right=substitute(self.right, names))

    def solved_for(self, name: str) -> tuple[str, Expression] | None:
        """`("low" | "high" | "differs", expression)`, if the variable can be brought to one side."""
        on_left, on_right = name in variables(self.left), name in variables(self.right)
        if on_left == on_right:
            return None
        own, other = (self.left, self.right) if on_left else (self.right, self.left)
        if self.differs:
            return ("differs", other) if own == name else None
        limit = folded(["-" if on_left else "+", other, self.gap]) if self.gap else other
        return _isolated(own, name, limit, on_left)


def relations(text: str) -> list[Relation]:
    """Every pair in each chain, so that `1 ≤ k ≤ n ≤ 100` also bounds k by 100."""
    found: list[Relation] = []
    for pattern, replacement in _IN_WORDS:
        text = re.sub(pattern, replacement, text)
    for groups, signs in _Parser(re.sub(r"sum of\s*\S+(?: \* \S+)?\s*[≤<]", " ", text)).chains():
        for first, last in combinations(range(len(groups)), 2):
            for left, right in product(groups[first], groups[last]):
                found += (replace(each, implied=last > first + 1) for each in _related(left, right, signs[first:last]))
    return [relation for relation in found if relation.names]


def totals(text: str) -> Iterator[tuple[str, list[Expression], int]]:
    """`(sentence, what may be summed, limit)` for limits on a sum over all test cases."""
    for sentence in sentences(text):
        starts = [match.start() for match in _TOTAL.finditer(sentence)]
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            # In "the sum of n and the sum of m do not exceed 100", the limit comes after the next sum.
            if (bound := _AT_MOST.search(sentence, start)) is None:
                continue
            limit = _Parser(sentence[bound.end() :]).leading()
            if isinstance(limit, int):
                subject = sentence[start : min(bound.start(), end or len(sentence))]
                yield sentence, _Parser(subject).expressions(), limit - bool(bound["strict"])


def substitute(expression: Expression, names: dict[str, Expression]) -> Expression:
    if isinstance(expression, list):
        return folded([expression[0], substitute(expression[1], names), substitute(expression[2], names)])
    return names.get(expression, expression) if isinstance(expression, str) else expression


def folded(expression: Expression) -> Expression:
    return expression if variables(expression) else evaluate(expression, {})


def _related(left: Expression, right: Expression, signs: list[str]) -> list[Relation]:
    kinds = set(signs) - {"="}
    if not kinds:
        return [Relation(left, right, is_equation=True), Relation(right, left, is_equation=True)]
    if kinds <= {"≤", "<"}:
        return [Relation(left, right, signs.count("<"))]
    if kinds <= {"≥", ">"}:
        return [Relation(right, left, signs.count(">"))]
    return [Relation(left, right, differs=True)] if signs == ["≠"] else []


def _isolated(own: Expression, name: str, limit: Expression, is_upper: bool) -> tuple[str, Expression] | None:
    if own == name:
        return "high" if is_upper else "low", limit
    operator, left, right = own
    is_first = name in variables(left)
    inner, other = (left, right) if is_first else (right, left)
    if name in variables(other):
        return None
    if operator == "+":
        return _isolated(inner, name, folded(["-", limit, other]), is_upper)
    if operator == "-":
        moved = ["+", limit, other] if is_first else ["-", other, limit]
        return _isolated(inner, name, folded(moved), is_upper == is_first)
    if operator == "*":  # Factors in such bounds are counts, so positive.
        rounded = limit if is_upper else ["+", limit, ["-", other, 1]]
        return _isolated(inner, name, folded(["/", rounded, other]), is_upper)
    if operator == ("max" if is_upper else "min"):
        return _isolated(inner, name, limit, is_upper)
    return None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens, self.at = [*_TOKEN.findall(re.sub(r"\b(\d+)([a-zA-Z])\b", r"\1*\2", text)), "", ""], 0

    def leading(self) -> Expression:
        return self._attempt()

    def expressions(self) -> list[Expression]:
        found = []
        while self.tokens[self.at]:
            if (expression := self._attempt()) is None:
                self.at += 1
            else:
                found.append(expression)
        return found

    def chains(self) -> Iterator[tuple[list[list[Expression]], list[str]]]:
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

    def _group(self, may_be_a_list: bool) -> list[Expression]:
        """In `1 ≤ u, v ≤ n, u ≠ v` the first comma makes a list and the second ends the chain."""
        group = [first] if (first := self._attempt()) is not None else []
        while may_be_a_list and isinstance(first, str) and self.tokens[self.at] in (",", "…"):
            before = self.at
            while self.tokens[self.at] in (",", "…"):
                self.at += 1
            if not isinstance(following := self._attempt(), str):
                self.at = before
                break
            group.append(following)
        return group

    def _attempt(self) -> Expression:
        start = self.at
        try:
            return self._operation(0)
        except (ValueError, ArithmeticError, TypeError, Invalid, RecursionError):
            self.at = start
            return None

    def _operation(self, level: int) -> Expression:
        if level == 3:
            return self._atom()
        left = self._operation(level + 1)
        while (operator := self.tokens[self.at]) in (("+", "-"), ("*", "/"), ("^",))[level] or (
            level == 1 and operator == "(" and isinstance(left, str) and self.tokens[self.at + 1] == left
        ):
            before = self.at
            self.at += operator != "("
            try:
                left = folded([operator.replace("(", "*"), left, self._operation(level + 1)])
            except ValueError:
                self.at = before  # A dash or a bullet in the prose that follows.
                break
        return left

    def _atom(self) -> Expression:
        token = self._take()
        if token == "-":
            return folded(["-", 0, self._operation(2)])
        if token == "(":
            return self._closed(self._operation(0), ")")
        if token == "|" and self.tokens[self.at][:1].isalpha():
            return self._closed("|" + self._take(), "|")
        if token in ("min", "max") and self._take() == "(":
            first = self._closed(self._operation(0), ",")
            return folded([token, first, self._closed(self._operation(0), ")")])
        if token[:1].isdecimal():
            return float(token) if "." in token else int(token)
        if token[:1].isascii() and token[:1].isalpha():
            return token
        raise ValueError(token)

    def _closed(self, expression: Expression, mark: str) -> Expression:
        if self._take() != mark:
            raise ValueError(mark)
        return expression

    def _take(self) -> str:
        token = self.tokens[self.at]
        self.at += bool(token)
        return token
