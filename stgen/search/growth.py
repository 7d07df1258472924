"""How large a test should be, and getting there in steps that keep a wrong guess cheap."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from coffe_core.judging.consensus import Doubt, Member, Role
from coffe_core.judging.costs import SPREAD_FLOOR, spread
from coffe_core.judging.verdicts import PANEL
from stgen.search.bench import Bench
from stgen.search.series import Rejection, Series, Trial

_GRID = 1.2
_SAFE_SHARE = 0.75
USUAL_SIZE = 10_000
"""With no stated limit: about where a quadratic solution, which the pool may lack, reaches the budget."""
_PRICE_OF_A_DECADE = 0.05
"""The spread that a size must gain for each factor of ten that it lies from the usual one."""
_SMALLER = 20
_LONGEST_STEP, _MOST_STEPS = 40, 7
_CLOSE_ENOUGH = 1.5
_RETREAT = 3
_SLOWEST_SPEED, _MOST_SECONDS = 1e9, 10
"""Instructions a second in a native run, with room to spare."""


@dataclass(frozen=True)
class Growth:
    bench: Bench
    best: Member
    """The ground truth that is counted on every test."""
    count: int

    def full_size(self, series: Series, cap: int) -> int:
        """At the statement's limits, as far as the best can be counted. With none, what the budget can show best."""
        is_budgeted = self.bench.is_budgeted(series.generator)
        if not is_budgeted and series.cost(self.best, series.ceiling) <= cap:
            return series.ceiling
        cap = self.bench.effort.budget if is_budgeted else cap
        sizes = [size for size in _sizes(series.ceiling) if series.cost(self.best, size) <= _SAFE_SHARE * cap] or [1]
        # Where the whole pool costs next to nothing, only the largest input can show that another solution does not.
        if not is_budgeted or all(series.cost(member, sizes[0]) <= SPREAD_FLOOR for member in self.bench.pool):
            return sizes[0]

        def shown(size: int) -> float:
            costs = [min(cap, series.cost(member, size)) for member in self.bench.pool]
            too_cheap = max(0, math.log10(10 * SPREAD_FLOOR / max(*costs, 1)))
            price = _PRICE_OF_A_DECADE * (abs(math.log10(size / USUAL_SIZE)) + 4 * too_cheap)
            return spread([self.count * cost for cost in costs]) - price

        return max(sizes, key=shown)

    def smaller_size(self, series: Series, full: int) -> int | None:
        """Where the slowest solution still finishes within the budget, so that it is graded and not merely cut off."""

        def work(member: Member, size: int) -> float:
            return series.cost(member, size) - series.fixed_cost(member)

        bar = max(work(member, full) for member in self.bench.pool) / _SMALLER
        bar = min(bar, _SAFE_SHARE * self.bench.effort.budget)
        sizes = (size for size in _sizes(full) if all(work(member, size) <= bar for member in self.bench.pool))
        size = next(sizes, 1)
        return size if 1 < size < full and bar > SPREAD_FLOOR else None

    def grow(self, series: Series, wanted: Callable[[], int], cap: int) -> Trial | None:
        """A confirmed trial of about the wanted size, which may move as more is measured."""
        for step in range(_MOST_STEPS):
            goal = wanted()
            if trial := confirmed_near(series, goal):
                return trial
            size = goal if step == _MOST_STEPS - 1 else self._next_size(series, goal)
            if not self._try(series, size, cap, is_goal=size == goal):
                return None
        return max(
            (each for each in series.trials.values() if each.is_confirmed), key=lambda each: each.size, default=None
        )

    def _next_size(self, series: Series, goal: int) -> int:
        known = series.largest()
        start = known.size if known else 1
        bar = max(self.bench.effort.budget / 2, _LONGEST_STEP * series.cost(self.best, start))
        near = (size for size in _sizes(goal) if size <= start * _LONGEST_STEP and series.cost(self.best, size) <= bar)
        return min(goal, max(next(near, goal), start + 1))

    def _try(self, series: Series, size: int, cap: int, is_goal: bool) -> bool:
        """Whether the series is still worth growing."""
        bench, costs = self.bench, {member: series.cost(member, size) for member in self.bench.pool}
        caps = {member: 2 * bench.effort.probe_cap for member in costs if costs[member] <= bench.effort.probe_cap}
        caps[self.best] = min(cap, max(bench.effort.budget, round(10 * costs[self.best])))
        if series.generator.fixed:
            caps[self.best] = cap
        trial = bench.trial(series, size, caps, self._voters(costs, cap) if is_goal else None)
        if is_goal and trial.finished(self.best):
            bench.confirm(trial, self.best)
        cell = trial.cells.get(self.best)
        if trial.finished(self.best) or (cell and cell.capped and caps[self.best] < cap):
            return True
        is_too_large = trial.is_valid or trial.rejection in (Doubt.TOO_COSTLY, Rejection.TOO_DEEP)
        series.ceiling = int(size / _GRID) if cell and cell.capped else size // _RETREAT
        return is_too_large and series.ceiling > 0

    def _voters(self, costs: Mapping[Member, float], cap: int) -> dict[Member, int]:
        """They run natively: all that are quick to, and the cheapest few ground truths even if they are not."""
        truths = sorted((each for each in self.bench.truths if costs[each] <= 2 * cap), key=costs.__getitem__)
        quick = [each for each in costs if costs[each] <= self.bench.effort.budget and each.role is not Role.SLOW]
        voters = [self.best, *(truths if self.bench.several_answers else truths[:PANEL]), *quick]
        # A wrong prediction must not cost the whole time limit.
        return {each: min(_MOST_SECONDS, math.ceil(costs[each] / _SLOWEST_SPEED)) for each in voters}


def confirmed_near(series: Series, size: int) -> Trial | None:
    """Only the limit itself will do for the limit."""
    slack = 1 if series.generator.has_limits and size == series.generator.max_size else _CLOSE_ENOUGH
    near = [each for each in series.trials.values() if each.is_confirmed and size / slack <= each.size <= size * slack]
    return max(near, key=lambda each: each.size, default=None)


@cache
def _sizes(largest: int) -> list[int]:
    """From the largest down to 1."""
    steps = math.ceil(math.log(max(largest, 1), _GRID))
    return list(dict.fromkeys(max(1, round(largest / _GRID**step)) if step else largest for step in range(steps + 1)))
