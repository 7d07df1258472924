"""Choosing the suite from the valid trials."""

from collections.abc import Callable, Sequence

from coffe_core.judging.costs import spread
from stgen.search.bench import Trial

Merit = Callable[[Sequence[Trial]], float]

_KEPT_SHARE_OF_SPREAD = 0.97
"""Losing more than this for the sake of the costliest case counts as wrecking the spread."""


def suite_costs(suite: Sequence[Trial]) -> dict[str, int]:
    """Each solution's cost over the suite. A solution that crashed on one of its tests has none."""
    names = [name for name in suite[0].costs if all(name in trial.costs for trial in suite)] if suite else []
    return {name: sum(trial.costs[name] for trial in suite) for name in names}


def suite_spread(suite: Sequence[Trial]) -> float:
    return spread(list(suite_costs(suite).values()))


def select(trials: Sequence[Trial], count: int, best: str, merit: Merit = suite_spread) -> list[Trial]:
    """Up to `count` distinct inputs with the widest spread; with a single solution, with the highest cost."""
    distinct = list({trial.input: trial for trial in reversed(trials)}.values())[::-1]
    by_cost = sorted(distinct, key=lambda trial: -trial.costs[best])
    if all(len(trial.costs) == 1 for trial in distinct):
        return by_cost[:count]
    suite = _improved([], by_cost, count, merit)
    if by_cost[0] not in suite:
        with_costliest = _improved(by_cost[:1], by_cost, count, merit)
        if merit(with_costliest) >= _KEPT_SHARE_OF_SPREAD * merit(suite):
            return with_costliest
    return suite


def _improved(fixed: list[Trial], trials: Sequence[Trial], count: int, merit: Merit) -> list[Trial]:
    """Greedy from each possible start, then swaps for as long as one helps."""
    suites = []
    for start in trials:
        suite = list(dict.fromkeys([*fixed, start]))[:count]
        while len(suite) < min(count, len(trials)):
            suite.append(max((each for each in trials if each not in suite), key=lambda each: merit([*suite, each])))
        suites.append(suite)
    suite = max(suites, key=merit)
    while True:
        swaps = (
            [*suite[:at], each, *suite[at + 1 :]]
            for at in range(len(fixed), len(suite))
            for each in trials
            if each not in suite
        )
        better = max(swaps, key=merit, default=suite)
        if merit(better) <= merit(suite):
            return suite
        suite = better
