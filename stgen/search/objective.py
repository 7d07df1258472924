"""What a suite is worth: the spread that the solutions would have with no cap, and how much of the task it covers."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import SPREAD_FLOOR, spread
from coffe_core.model.values import Value
from stgen.search.series import Series

EXPOSED = 3
"""A solution is exposed when the suite costs it this many times what it costs the best ground truth."""
_WORDS = re.compile(r"[a-z]{1,12}|-1|0|")


@dataclass(frozen=True, eq=False)
class Option:
    """A test that a series could give."""

    series: Series
    size: int
    costs: Mapping[Member, float]
    """With no cap. A solution that is wrong on the series has none."""
    full_costs: Mapping[Member, float]
    """Those at the series' full size. A smaller test is judged by them as a shape."""
    answer: str
    is_smaller: bool = False

    @property
    def is_demanding(self) -> bool:
        """Whether it has its full size, and some solution does real work beyond its fixed cost."""
        work = (cost - self.series.fixed_cost(member) for member, cost in self.costs.items())
        return not self.is_smaller and any(each > SPREAD_FLOOR for each in work)


class Objective:
    """Covering is measured against what the options offer between them, so 1 is the most."""

    def __init__(self, options: Sequence[Option], count: int) -> None:
        worst = _shares({option: option.full_costs for option in options})
        self._demand = {option: max(shares.values(), default=0) for option, shares in worst.items()}
        self._count = count
        self._aspects: list[Mapping[Option, Mapping[Any, float]]] = [
            worst,
            _shares({option: option.series.lines for option in options}),
            {option: {option.answer: 1} for option in options},
            # A generator's author put the best guess in its defaults.
            {option: {option.series.generator: 0.5 if option.series.setting else 1} for option in options},
            {option: {(option.series.generator, option.series.setting): 1} for option in options},
        ]
        self._most = [
            min(_covered(aspect, options), count * max(sum(each.values()) for each in aspect.values()))
            for aspect in self._aspects
        ]

    def worth(self, suite: Sequence[Option]) -> float:
        """Its aspects: each solution's worst case, each line's, and the answers, generators and settings."""
        covered = [
            _covered(aspect, suite) / most for aspect, most in zip(self._aspects, self._most, strict=True) if most
        ]
        # Without this, tests that cost next to nothing would fill the suite, since they dilute no spread.
        demand = sum(self._demand[option] for option in suite) / self._count
        right = [member for member in suite[0].costs if all(member in option.costs for option in suite)]
        scale = self._count / len(suite)
        totals = {member: scale * sum(option.costs[member] for option in suite) for member in right}
        return (1 + spread(list(totals.values()))) * (1 + _exposure(totals)) * fmean([*covered, demand])


def _exposure(totals: Mapping[Member, float]) -> float:
    """The share of the known slow solutions that are exposed. One that is on its way counts in part."""
    best = min((total for member, total in totals.items() if member.role is Role.TRUSTED), default=0)
    factors = [total / best for member, total in totals.items() if member.role is Role.SLOW and best]
    return fmean(math.log(min(max(factor, 1), EXPOSED), EXPOSED) for factor in factors) if factors else 0


def kind_of_answer(output: Value) -> str:
    """Answers such as NO, -1 or an empty list come from another path through a solution than all others do."""
    content = output.get()
    if isinstance(content, list | tuple | dict | set):
        return "other" if content else ""
    first = "".join(str(content)[:200].lower().split()[:1])
    return first if _WORDS.fullmatch(first) else "other"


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
