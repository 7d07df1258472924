"""What a suite is worth: the spread to expect on solutions that the search has not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from coffe_core.judging.costs import SPREAD_FLOOR, spread
from coffe_core.model.tasks import Kind
from stgen.search.bench import Trial
from stgen.search.selection import suite_costs, suite_spread

_WORTH_OF_A_DECADE = 0.08
# The pool is a sample. Solutions outside it may be a degree slower than its typical one, or much faster, and a suite
# should leave room for both. The slowdowns are for each item: of a loop in Python, and of a copy or a scan in C.
_SLOWDOWNS = (1 / 20, 1 / 400)
_SPEEDUP = 30
_COST_OF_AN_ITEM = 300
_IMAGINED_WEIGHTS = (0.35, 0.25, 0.5)
"""Of the two slower solutions and the faster one. A real solution weighs 1."""


@dataclass(frozen=True)
class Worth:
    kind: Kind
    suite_size: int

    def of_trial(self, trial: Trial) -> float:
        return self.of(list(trial.costs.values()), trial.candidate.size, trial.cap)

    def of(self, costs: Sequence[float], size: int, cap: int) -> float:
        """Of a suite whose tests all have this size and these costs. It decides how large an input should be."""
        real = [self.suite_size * cost for cost in costs]
        if self.kind is Kind.STDIN:
            # A contest's bounds were set to tell solutions apart, so only a real loss of spread stops short of them.
            return spread(real) + _WORTH_OF_A_DECADE * math.log10(size)
        return round(_hedged(real, [self.suite_size * cost for cost in _imagined(costs, size, cap)]), 3)

    def of_suite(self, suite: Sequence[Trial]) -> float:
        real = list(suite_costs(suite).values())
        if self.kind is Kind.STDIN or len(real) < 2:
            return suite_spread(suite)
        rows = (_imagined(list(trial.costs.values()), _items(trial), trial.cap) for trial in suite)
        return _hedged(real, [sum(column) for column in zip(*rows, strict=True)])


def _items(trial: Trial) -> int:
    """An imported input has no size, so its items are estimated from its length."""
    if trial.candidate.generator.fixed is None or trial.input is None:
        return trial.candidate.size
    return trial.input.size // 5


def _imagined(costs: Sequence[float], size: int, cap: int) -> list[float]:
    typical = median(costs)
    # An input can be large in a way that no solution feels, such as three long strings for one that only joins them.
    items = min(size, max(costs) / _COST_OF_AN_ITEM)
    return [*(min(cap, typical * max(1, items * each)) for each in _SLOWDOWNS), min(*costs, typical / _SPEEDUP)]


def _hedged(real: Sequence[float], imagined: Sequence[float]) -> float:
    weights = [*[1.0] * len(real), *_IMAGINED_WEIGHTS]
    values = [math.log10(cost + SPREAD_FLOOR) for cost in (*real, *imagined)]
    mean = fmean(values, weights)
    return math.sqrt(fmean([(value - mean) ** 2 for value in values], weights))
