"""What a suite is worth: how far it would spread the solutions' costs, and how much of the task it covers."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import SPREAD_FLOOR, spread
from coffe_core.model.values import Value
from stgen.search.generators import Candidate, Generator

EXPOSED = 3
"""A solution is exposed when the suite costs it this many times what it costs the best ground truth."""
_HEAVY, _LIGHT = 0.8, 0.1
OTHER = "other"
_WORDS = re.compile(r"[a-z]{1,12}|-1|0|")
_CLASSICS = {"sorted": "ordered", "reversed": "ordered", "odd_ones_last": "nearly uniform", "path": "deep"}
"""Shapes that a jury includes for the slow ideas that it has not seen. The pool's costs cannot argue for them."""


@dataclass(frozen=True, eq=False)
class Option:
    """A test that a candidate would give at its full size."""

    candidate: Candidate
    size: int
    costs: Mapping[Member, float]
    """Forecast, with no cap. A solution that is wrong on the candidate has none."""
    work: Mapping[Member, float]
    """The part of each cost that is not the solution's fixed cost."""
    answer: str
    limits: Mapping[str, float]
    """For each stated limit on size, how much of it a middling input of this candidate has."""
    is_smaller: bool = False
    """If so, `costs` are those of its own size, and `work` is still that of its shape at full size."""

    @property
    def is_demanding(self) -> bool:
        return not self.is_smaller and any(work > SPREAD_FLOOR for work in self.work.values())


class Objective:
    """Covering is measured against what the options offer between them, so 1 is the most."""

    def __init__(self, options: Sequence[Option], count: int) -> None:
        worst = _shares({option: option.work for option in options})
        self._weight = {option: fmean(shares.values() or [0]) for option, shares in worst.items()}
        self._demand = {option: max(shares.values(), default=0) for option, shares in worst.items()}
        self._count = count
        self._aspects: list[Mapping[Option, Mapping[Any, float]]] = [
            worst,
            _shares({option: option.limits for option in options}),
            {option: {option.answer: float(option.is_demanding)} for option in options},
            {option: _classics(option) for option in options},
            {option: _source(option.candidate) for option in options},
            {option: {(option.candidate.generator, option.candidate.setting): 1} for option in options},
        ]
        self._most = [
            min(_covered(aspect, options), count * max(sum(each.values()) for each in aspect.values()))
            for aspect in self._aspects
        ]

    def worth_a_place(self, options: Sequence[Option], chosen: Sequence[Option]) -> Sequence[Option]:
        """The first test is among the heaviest for all solutions, as a jury's is. No later one is light for all."""
        merit = self._demand if chosen else self._weight
        bar = max(merit[option] for option in options) * (_LIGHT if chosen else _HEAVY)
        return [option for option in options if merit[option] >= bar]

    def worth(self, suite: Sequence[Option]) -> float:
        covered = [
            _covered(aspect, suite) / most for aspect, most in zip(self._aspects, self._most, strict=True) if most
        ]
        # Without this, tests that cost next to nothing would fill the suite, since they dilute no spread.
        demand = sum(self._demand[option] for option in suite) / self._count
        right = [member for member in suite[0].costs if all(member in option.costs for option in suite)]
        scale = self._count / len(suite)
        totals = {member: scale * sum(option.costs[member] for option in suite) for member in right}
        return (1 + spread(list(totals.values()))) * (1 + _exposure(totals)) * fmean([*covered, demand])


def kind_of_answer(output: Value) -> str:
    """Answers such as NO, -1 or an empty list come from another path through a solution than all others do."""
    content = output.get()
    if isinstance(content, list | tuple | dict | set):
        return OTHER if content else ""
    first = "".join(str(content)[:200].lower().split()[:1])
    return first if _WORDS.fullmatch(first) else OTHER


def _source(candidate: Candidate) -> dict[Generator | None, float]:
    """A generator's author put the best guess in its defaults. The existing tests count as one generator."""
    return {None if candidate.generator.existing else candidate.generator: 0.5 if candidate.setting else 1}


def _classics(option: Option) -> dict[str, float]:
    """Only at stated limits. Under a budget they would take the places of tests that spread the pool."""
    generator = option.candidate.generator
    is_a_jurys = generator.is_specification and not option.is_smaller and (option.limits or generator.has_limits)
    choices = (choice for _, choice in option.candidate.setting if is_a_jurys)
    return {_CLASSICS[choice]: 1 for choice in choices if isinstance(choice, str) and choice in _CLASSICS}


def _exposure(totals: Mapping[Member, float]) -> float:
    """The share of the known slow solutions that are exposed. One that is on its way counts in part."""
    best = min((total for member, total in totals.items() if member.role is Role.TRUSTED), default=0)
    factors = [total / best for member, total in totals.items() if member.role is Role.SLOW and best]
    return fmean(math.log(min(max(factor, 1), EXPOSED), EXPOSED) for factor in factors) if factors else 0


def _shares(amounts: Mapping[Option, Mapping[Any, float]]) -> dict[Option, dict[Any, float]]:
    highest = _highest(amounts.values())
    return {
        option: {key: value / highest[key] for key, value in each.items() if value} for option, each in amounts.items()
    }


def _covered(aspect: Mapping[Option, Mapping[Any, float]], suite: Sequence[Option]) -> float:
    return sum(_highest(aspect[option] for option in suite).values())


def _highest(mappings: Iterable[Mapping[Any, float]]) -> dict[Any, float]:
    highest: dict[Any, float] = {}
    for mapping in mappings:
        for key, value in mapping.items():
            highest[key] = max(value, highest.get(key, 0))
    return highest
