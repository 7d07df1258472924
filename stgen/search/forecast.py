"""What solutions would cost on inputs that were not counted. These are guesses: they steer the search, and no more."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from coffe_core.judging.consensus import Member
from coffe_core.judging.costs import Measurement
from stgen.search.bench import Bench
from stgen.search.generators import Candidate, Generator, Setting
from stgen.search.trials import Trial

_LEAST_WORK = 1000
"""About the cost of one item. Growth is fitted to the work beyond a solution's fixed cost, which may be none."""
_BEYOND_A_CUT = 2
"""For a run that was cut off sooner than its growth foretold. Taking just the cap would flatten the growth."""
_LEAST_SPAN = 1.5
"""Between closer sizes, the luck of one input outweighs its size."""
_STEEPEST, _COSTLIEST = 8, 1e15
"""So that a wild guess stays a float."""

Point = tuple[int, float]
"""A size, and the work at that size in instructions."""


@dataclass
class _Fit:
    """What has been worked out for one setting of one generator. A search asks for each very often."""

    fixed_costs: dict[Member, float] = field(default_factory=dict)
    curves: dict[Member, list[Point]] = field(default_factory=dict)
    costs: dict[tuple[Member, int], float] = field(default_factory=dict)


class Forecast:
    """It holds every trial so far. Cost is a fixed part, plus a power of the size through the nearest counts."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.trials: list[Trial] = []
        self._by_setting: dict[tuple[Generator, Setting], list[Trial]] = defaultdict(list)
        self._fits: dict[tuple[Generator, Setting], _Fit] = defaultdict(_Fit)

    def add(self, trial: Trial) -> Trial:
        generator, setting = trial.candidate.generator, trial.candidate.setting
        self.trials.append(trial)
        self._by_setting[generator, setting].append(trial)
        # Other settings lean on the defaults, and existing tests on all generators.
        for other, its_setting in list(self._fits):
            if other.existing or (other is generator and setting in ((), its_setting)):
                del self._fits[other, its_setting]
        return trial

    def valid(self, candidate: Candidate) -> list[Trial]:
        """Those of its setting, under any seed, from the smallest up."""
        trials = self._by_setting[candidate.generator, candidate.setting]
        return sorted((trial for trial in trials if trial.is_valid), key=lambda trial: trial.size)

    def wrong_on(self, candidate: Candidate) -> set[Member]:
        return {member for trial in self.valid(candidate) for member in trial.consensus.dissenting}

    def fixed_cost(self, generator: Generator, member: Member) -> float:
        """What the solution spends on the least input, as on a sieve or an import."""
        known = self._fits[generator, ()].fixed_costs
        if member not in known:
            cell = None if generator.existing else self._on_the_least_input(generator, member)
            known[member] = self._bench.instructions(cell.cost or 0) if cell else 0
        return known[member]

    def cost(self, candidate: Candidate, member: Member, size: int) -> float:
        """In instructions, with no cap."""
        known = self._fits[candidate.generator, candidate.setting].costs
        if (member, size) not in known:
            known[member, size] = self._cost(candidate, member, size)
        return known[member, size]

    def work(self, candidate: Candidate, member: Member, size: int) -> float:
        """Beyond its fixed cost."""
        return self.cost(candidate, member, size) - self.fixed_cost(candidate.generator, member)

    def is_known(self, generator: Generator, member: Member) -> bool:
        """Whether the solution was counted on more than the least input."""
        return generator.max_size == 1 or bool(self._curve(Candidate(generator), member))

    def _cost(self, candidate: Candidate, member: Member, size: int) -> float:
        if candidate.generator.existing:
            return self._on_an_existing_test(candidate.generator, member)
        fixed = self.fixed_cost(candidate.generator, member)
        if curve := self._curve(candidate, member):
            return fixed + self._work(candidate, member, curve, size)
        return fixed + (self._borrowed_work(candidate, member, size) if candidate.setting else 0)

    def _on_the_least_input(self, generator: Generator, member: Member) -> Measurement | None:
        trials = (trial for trial in reversed(self._by_setting[generator, ()]) if trial.size == 1)
        return next((trial.cells[member] for trial in trials if member in trial.cells), None)

    def _on_an_existing_test(self, test: Generator, member: Member) -> float:
        """One that was too heavy to count in screening is taken to be as heavy as a generator's largest input."""
        cell, effort = self._on_the_least_input(test, member), self._bench.effort
        counted = self._bench.instructions(cell.cost or 0) if cell else effort.probe_cap
        if cell and not cell.capped:
            return counted
        generators = [each for each, setting in self._by_setting if not (setting or each.existing)]
        largest = (self.cost(Candidate(each), member, min(each.max_size, effort.max_size)) for each in generators)
        return max(_BEYOND_A_CUT * counted, max(largest, default=_BEYOND_A_CUT * effort.budget))

    def _borrowed_work(self, candidate: Candidate, member: Member, size: int) -> float:
        """A solution that was not counted on a setting changes as the one does that is most like it by default."""
        default = Candidate(candidate.generator)
        usual = self.work(default, member, size)
        counted = (each for each in self._bench.pool if self._curve(candidate, each))
        others = {each: work for each in counted if (work := self.work(default, each, size)) > 0}
        if usual <= 0 or not others:
            return usual
        twin = min(others, key=lambda each: abs(math.log(others[each] / usual)))
        return min(_COSTLIEST, usual * self.work(candidate, twin, size) / others[twin])

    def _curve(self, candidate: Candidate, member: Member) -> list[Point]:
        known = self._fits[candidate.generator, candidate.setting].curves
        if member not in known:
            trials = self._by_setting[candidate.generator, candidate.setting]
            cells = {trial.size: trial.cells[member] for trial in trials if member in trial.cells}
            fixed, curve = self.fixed_cost(candidate.generator, member), list[Point]()
            for size, cell in sorted(cells.items()):
                if size > 1 and cell.cost is not None:
                    work = max(self._bench.instructions(cell.cost) - fixed, _LEAST_WORK)
                    if cell.capped:
                        grown = self._work(candidate, member, curve, size) if curve else 0
                        work = grown if grown > work else _BEYOND_A_CUT * work
                    curve.append((size, work))
            known[member] = curve
        return known[member]

    def _work(self, candidate: Candidate, member: Member, curve: Sequence[Point], size: int) -> float:
        known_size, known = next((point for point in curve if point[0] >= size), curve[-1])
        slope = _slope(curve, known_size)
        if slope is None:
            slope = self._slope_from_one_count(candidate, member, known_size, known)
        return min(_COSTLIEST, known * math.pow(size / known_size, min(slope, _STEEPEST)))

    def _slope_from_one_count(self, candidate: Candidate, member: Member, size: int, work: float) -> float:
        """All settings of a generator are taken to cost the same on the least input, and to part from there."""
        default = Candidate(candidate.generator)
        curve = self._curve(default, member) if candidate.setting else []
        usual, slope = float(_LEAST_WORK), 0.0
        if curve and (fitted := _slope(curve, curve[-1][0])) is not None:
            usual, slope = max(self._work(default, member, curve, size), _LEAST_WORK), fitted
        return max(0, slope + math.log(work / usual, size))


def _slope(curve: Sequence[Point], size: int) -> float | None:
    """Up to the point of this size, from the nearest that is far enough below it."""
    before = [point for point in curve if point[0] * _LEAST_SPAN <= size]
    if not before:
        return None
    return max(0, math.log(dict(curve)[size] / before[-1][1], size / before[-1][0]))
