"""How large a test should be, and getting there in steps that keep a wrong guess cheap."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from coffe_core.judging.consensus import Member
from coffe_core.judging.costs import SPREAD_FLOOR, spread
from coffe_core.judging.verdicts import VOTERS
from stgen.search.bench import Bench
from stgen.search.forecast import Forecast
from stgen.search.generators import Candidate, Generator, Setting
from stgen.search.screening import USUAL_SIZE, largest_size
from stgen.search.trials import TOO_LARGE, Trial

_PRICE_OF_A_DECADE = 0.05
"""The spread that a size must gain for each factor of ten that it lies from the usual one."""
_GRID = 1.2
"""Between neighbouring sizes."""
_SAFE_SHARE = 0.75
"""Of a cap, to leave room for the forecast's error."""
_SMALLER = 20
"""How many times less work the smaller test is."""
_LONGEST_STEP, _MOST_STEPS = 40, 7
_NATIVE_SPEED_UP = 10
"""About how much faster a run is when it is not counted."""
_MOST_SECONDS, _OTHER_LANGUAGE_SECONDS = 10, 2


@dataclass
class Growth:
    bench: Bench
    forecast: Forecast
    best: Member
    """The ground truth that is counted on every test."""
    count: int
    """Of the tests in a suite."""
    _ceilings: dict[tuple[Generator, Setting], int] = field(default_factory=dict)

    def ceiling(self, candidate: Candidate) -> int:
        """The largest size that is still worth a try. Where a generator's defaults fail, its other settings would."""
        known = (self._ceilings.get((candidate.generator, setting)) for setting in ((), candidate.setting))
        return min([largest_size(self.bench, candidate.generator), *(each for each in known if each is not None)])

    def lower_ceiling(self, candidate: Candidate, size: int) -> None:
        self._ceilings[candidate.generator, candidate.setting] = min(size, self.ceiling(candidate))

    def full_size(self, candidate: Candidate, cap: int) -> int:
        """At the statement's limits, as far as the best can be counted. With none, what the budget can show best."""
        ceiling, is_budgeted = self.ceiling(candidate), self.bench.is_budgeted(candidate.generator)
        if not is_budgeted and self._cost(candidate, ceiling) <= cap:
            return ceiling
        cap = self.bench.effort.budget if is_budgeted else cap
        sizes = [size for size in _sizes(ceiling) if self._cost(candidate, size) <= _SAFE_SHARE * cap] or [1]
        # Where the whole pool costs next to nothing, only the largest input can show that another solution does not.
        if not is_budgeted or max(self._costs(candidate, sizes[0]).values()) <= SPREAD_FLOOR:
            return sizes[0]

        def merit(size: int) -> float:
            costs = [min(cap, cost) for cost in self._costs(candidate, size).values()]
            too_cheap = max(0, math.log10(10 * SPREAD_FLOOR / max(*costs, 1)))
            price = _PRICE_OF_A_DECADE * (abs(math.log10(size / USUAL_SIZE)) + 4 * too_cheap)
            return spread([self.count * cost for cost in costs]) - price

        return max(sizes, key=merit)

    def smaller_size(self, candidate: Candidate, full: int) -> int | None:
        """Where the whole pool finishes within the budget, so that slow solutions are graded and not merely cut off."""
        fixed = sum(self.forecast.fixed_cost(candidate.generator, member) for member in self.bench.pool)

        def work(size: int) -> float:
            return sum(self._costs(candidate, size).values()) - fixed

        bar = min(work(full) / _SMALLER, _SAFE_SHARE * self.bench.effort.budget)
        size = next((size for size in _sizes(full) if work(size) <= bar), 1)
        return size if 1 < size < full and bar > SPREAD_FLOOR else None

    def grow(self, candidate: Candidate, wanted: Callable[[], int], cap: int, counts_all: bool) -> Trial | None:
        """A confirmed trial of the wanted size, which may move as more is counted. None if there is none to be had."""
        for step in range(_MOST_STEPS):
            goal = wanted()
            size = goal if step == _MOST_STEPS - 1 else self._next_size(candidate, goal)
            if size == goal:
                trial = self._in_full(candidate, size, cap, counts_all)
                if trial.finished(self.best):
                    return trial
            else:
                trial = self.forecast.add(self.bench.trial(candidate, size, self._caps(candidate, size, cap)))
            if not self._may_go_on(trial):
                return None
        return None

    def _in_full(self, candidate: Candidate, size: int, cap: int, counts_all: bool) -> Trial:
        caps = self._caps(candidate, size, cap)
        if counts_all:
            caps = {**dict.fromkeys(self.bench.pool, 2 * self.bench.effort.budget), self.best: cap}
        trial = self.bench.trial(candidate, size, caps, self._voters(candidate, size, cap))
        return self.forecast.add(self.bench.confirmed(trial, self.best) if trial.finished(self.best) else trial)

    def _next_size(self, candidate: Candidate, goal: int) -> int:
        start = max((trial.size for trial in self.forecast.valid(candidate) if trial.finished(self.best)), default=1)
        bar = max(self.bench.effort.budget / 2, _LONGEST_STEP * self._cost(candidate, start))
        near = (size for size in _sizes(goal) if size <= start * _LONGEST_STEP and self._cost(candidate, size) <= bar)
        return min(goal, max(next(near, goal), start + 1))

    def _may_go_on(self, trial: Trial) -> bool:
        """Lowers the ceiling if the input was too large."""
        cell = trial.cells.get(self.best)
        was_cut_off = cell is not None and cell.capped
        if trial.finished(self.best):
            return True
        self.lower_ceiling(trial.candidate, int(trial.size / _GRID) if was_cut_off else trial.size // 3)
        return (trial.is_valid or trial.rejection in TOO_LARGE) and self.ceiling(trial.candidate) > 0

    def _caps(self, candidate: Candidate, size: int, cap: int) -> dict[Member, int]:
        """The best, and whoever else is cheap to count."""
        effort, costs = self.bench.effort, self._costs(candidate, size)
        caps = {member: 2 * effort.probe_cap for member, cost in costs.items() if cost <= effort.probe_cap}
        return caps | {self.best: cap}

    def _voters(self, candidate: Candidate, size: int, cap: int) -> dict[Member, int]:
        """They run natively: all that are quick to, and the cheapest few ground truths even if they are not."""
        bench, costs = self.bench, self._costs(candidate, size)
        affordable = max(2 * cap, _NATIVE_SPEED_UP * bench.effort.budget)
        truths = sorted((each for each in bench.truths if costs[each] <= affordable), key=costs.__getitem__)
        quick = [each for each in costs if costs[each] <= bench.effort.budget]
        voters = [*(truths if bench.several_answers else truths[:VOTERS]), *quick, self.best]
        # A wrong prediction must not cost the whole time limit.
        speed = bench.language.row.least_speed
        seconds = {each: min(_MOST_SECONDS, 1 + math.ceil(costs[each] / speed)) for each in voters}
        return seconds | dict.fromkeys(bench.voters, _OTHER_LANGUAGE_SECONDS)

    def _cost(self, candidate: Candidate, size: int) -> float:
        return self.forecast.cost(candidate, self.best, size)

    def _costs(self, candidate: Candidate, size: int) -> dict[Member, float]:
        return {member: self.forecast.cost(candidate, member, size) for member in self.bench.pool}


@cache
def _sizes(largest: int) -> list[int]:
    """From the largest down to 1."""
    steps = math.ceil(math.log(max(largest, 1), _GRID))
    return list(dict.fromkeys(max(1, round(largest / _GRID**step)) if step else largest for step in range(steps + 1)))
