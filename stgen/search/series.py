"""One setting of a generator at rising sizes: what was measured on it, and the costs that follow for other sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from coffe_core.judging.consensus import Consensus, Doubt, Member
from coffe_core.judging.costs import Measurement
from coffe_core.model.values import Value
from stgen.search.generators import Generator, Setting

_LEAST_WORK = 1000
"""About the cost of one item. Growth is fitted to the work beyond a solution's fixed cost, which may be none."""
_BEYOND_A_CUT = 2
"""For a run that was cut off sooner than its growth foretold. Taking just the cap would flatten the growth."""
_LEAST_SPAN = 1.5
"""Between closer sizes, the luck of one input outweighs its size."""
_STEEPEST, _COSTLIEST = 8, 1e15

Point = tuple[int, float]


class Rejection(StrEnum):
    """Why an input was not kept, where the consensus has no doubt about it."""

    GENERATOR_FAILED = "the generator failed"
    REPEATED = "it repeats an earlier input"
    CONTRACT = "it breaks the contract"
    UNREPEATABLE = "its output changes from run to run"
    TOO_DEEP = "most solutions recurse too deeply on it"


@dataclass(eq=False)
class Trial:
    """One input of a series."""

    size: int
    input: Value | None = None
    consensus: Consensus = field(default_factory=lambda: Consensus(None))
    cells: dict[Member, Measurement] = field(default_factory=dict)
    """In instructions, of the solutions that were counted."""
    rejection: Rejection | Doubt | None = None
    detail: str = ""
    is_confirmed: bool = False
    """Whether it had every check that a kept test needs."""

    @property
    def is_valid(self) -> bool:
        return self.rejection is None

    @property
    def is_disputed(self) -> bool:
        """A ground truth, or half of all solutions, dissent. It is likelier that we misread the statement."""
        return bool(self.consensus.blamed) or len(self.consensus.dissenting) >= max(2, len(self.consensus.agreeing))

    def finished(self, member: Member) -> bool:
        cell = self.cells.get(member)
        return self.is_valid and cell is not None and cell.is_sound and not cell.capped

    def rejected(self, rejection: Rejection | Doubt, detail: str = "") -> Self:
        self.rejection, self.detail = rejection, detail
        return self


@dataclass(eq=False)
class Series:
    generator: Generator
    setting: Setting
    seed: int
    ceiling: int
    """The largest size that is still worth a try."""
    relative: "Series | None" = None
    """A series that was measured more, and speaks for this one where it has no measurements."""
    trials: dict[int, Trial] = field(default_factory=dict)
    lines: dict[tuple[Member, int], int] = field(default_factory=dict)
    """How often a small input of it runs each line of the ground truths."""
    _curves: dict[Member, list[Point]] = field(default_factory=dict)
    _costs: dict[tuple[Member, int], float] = field(default_factory=dict)
    _followers: list["Series"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.relative:
            self.relative._followers.append(self)

    def add(self, trial: Trial) -> None:
        self.trials[trial.size] = trial
        self._forget_estimates()

    def reseeded(self) -> "Series":
        first = self.relative if self.relative and self.relative.setting == self.setting else self
        return Series(self.generator, self.setting, self.seed + 1, self.ceiling, first, lines=self.lines)

    def largest(self) -> Trial | None:
        """Its largest valid trial, or else its relative's."""
        own = max((each for each in self.trials.values() if each.is_valid), key=lambda each: each.size, default=None)
        return own or (self.relative.largest() if self.relative else None)

    def screened(self) -> Trial | None:
        """Its first valid trial beyond the least input."""
        valid = [each for each in self.trials.values() if each.is_valid]
        if self.relative and self.relative.setting == self.setting:
            return self.relative.screened()
        return next((each for each in valid if each.size > 1), None) or next(iter(valid), None)

    def fixed_cost(self, member: Member) -> float:
        """What the solution spends on the least input, as on a sieve or an import."""
        if self.relative:
            return self.relative.fixed_cost(member)
        cell = self.trials[1].cells.get(member) if 1 in self.trials else None
        return (cell.cost or 0) if cell else 0

    def cost(self, member: Member, size: int) -> float:
        """What the solution would cost with no cap: measured, or else from its growth."""
        if (member, size) not in self._costs:
            self._costs[member, size] = self._cost(member, size)
        return self._costs[member, size]

    def exponent(self, member: Member) -> float | None:
        """k in cost = c * size^k at the largest sizes, if there are two that are far enough apart."""
        curve = self._curve(member)
        return _slope(curve, curve[-1][0]) if curve else None

    def _forget_estimates(self) -> None:
        self._curves.clear()
        self._costs.clear()
        for series in self._followers:
            series._forget_estimates()

    def _cost(self, member: Member, size: int) -> float:
        cell = self.trials[size].cells.get(member) if size in self.trials else None
        if cell and cell.cost is not None and not cell.capped:
            return cell.cost
        if curve := self._curve(member):
            return self.fixed_cost(member) + self._work(member, curve, size)
        return self._by_analogy(self.relative, member, size) if self.relative else self.fixed_cost(member)

    def _by_analogy(self, relative: "Series", member: Member, size: int) -> float:
        """A solution that was not counted is taken to gain or lose by this setting as the one most like it does."""
        counted = [each for trial in self.trials.values() for each in trial.cells if self._curve(each)]
        if not counted:
            return relative.cost(member, size)

        def work(series: Series, one: Member) -> float:
            return max(series.cost(one, size) - series.fixed_cost(one), _LEAST_WORK)

        usual = work(relative, member)
        nearest = min(counted, key=lambda each: abs(math.log(work(relative, each) / usual)))
        return self.fixed_cost(member) + min(_COSTLIEST, usual * work(self, nearest) / work(relative, nearest))

    def _curve(self, member: Member) -> list[Point]:
        """The work at each size. A run that was cut off is a lower bound, and the growth before it says the rest."""
        if member not in self._curves:
            curve: list[Point] = []
            for size, trial in sorted(self.trials.items()):
                if size > 1 and (cell := trial.cells.get(member)) and cell.cost is not None:
                    work = max(cell.cost - self.fixed_cost(member), _LEAST_WORK)
                    if cell.capped:
                        grown = self._work(member, curve, size) if curve else 0
                        work = grown if grown > work else _BEYOND_A_CUT * work
                    curve.append((size, work))
            self._curves[member] = curve
        return self._curves[member]

    def _work(self, member: Member, curve: Sequence[Point], size: int) -> float:
        known_size, known = next((point for point in curve if point[0] >= size), curve[-1])
        slope = _slope(curve, known_size)
        if slope is None:
            # Seen once. All settings of a generator are taken to cost the same on the least input.
            usual, exponent = float(_LEAST_WORK), 0.0
            if self.relative and (fitted := self.relative.exponent(member)) is not None:
                usual, exponent = self.relative.cost(member, known_size) - self.fixed_cost(member), fitted
            slope = max(0, exponent + math.log(known / max(usual, _LEAST_WORK), known_size))
        return min(_COSTLIEST, known * math.pow(size / known_size, min(slope, _STEEPEST)))


def _slope(curve: Sequence[Point], size: int) -> float | None:
    """Up to the point of this size, from the nearest that is far enough below it."""
    before = [point for point in curve if point[0] * _LEAST_SPAN <= size]
    if not before:
        return None
    return max(0, math.log(dict(curve)[size] / before[-1][1], size / before[-1][0]))
