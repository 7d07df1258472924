"""The verdict on a task's stress tests. Spread alone misleads: inputs that return at once can spread costs."""

import math
from collections.abc import Iterable, Iterator, Sequence

from coffe_core.judging.costs import SPREAD_FLOOR
from coffe_core.model.reviews import Quality, Reach
from stgen.reporting.evidence import Evidence, SolutionReport, Status
from stgen.search.counting import SEPARATED

_LEAST_REACH = 0.5


def verdict(evidence: Evidence) -> tuple[Quality, str]:
    if evidence.status is not Status.TESTS:
        return Quality.FLAT if evidence.status is Status.FLAT else Quality.NO_TESTS, evidence.reason
    right = [each for each in evidence.solutions if each.cost is not None]
    if len(right) < 2:
        ways = "add one to the task's files, give predictions with --solutions, or pass --model"
        return Quality.UNMEASURED, f"there is no second solution to compare with: {ways}"
    if weaknesses := list(_weaknesses(evidence, right)):
        return Quality.WEAK, "; ".join(weaknesses)
    return Quality.SEPARATES, _gap_in_words(right)


def suite_reach(tests: Iterable[Sequence[Reach]]) -> tuple[Reach, ...]:
    """For each limit, the test that comes nearest to it. Nothing, if the specification cannot measure some test."""
    measures = list(tests)
    if not all(measures):
        return ()
    nearest: dict[str, Reach] = {}
    for reach in (reach for test in measures for reach in test):
        if reach.name not in nearest or reach.value > nearest[reach.name].value:
            nearest[reach.name] = reach
    return tuple(nearest.values())


def least_reach(limits: Iterable[Reach]) -> float | None:
    return min((each.share for each in limits if each.bounds == "size"), default=None)


def short_of(limits: Iterable[Reach]) -> list[Reach]:
    """The limits on size that no test comes half-way to."""
    return [each for each in limits if each.bounds == "size" and each.share < _LEAST_REACH]


def factor_in_words(factor: float, is_a_bound: bool) -> str:
    """Rounded down, so that a lower bound stays one."""
    return f"{'at least ' if is_a_bound else ''}{math.floor(factor * 100) / 100:,.2f}"


def _weaknesses(evidence: Evidence, right: Sequence[SolutionReport]) -> Iterator[str]:
    if short := short_of(suite_reach(test.reach for test in evidence.tests)):
        yield f"the tests stay short of the limits ({'; '.join(map(str, short))})"
    if missed := [each.name for each in right if each.exposed is False]:
        yield f"not exposed: {', '.join(missed)}"
    elif _widest_gap(right) < SEPARATED:
        yield f"no solution was shown to cost {SEPARATED} times the cheapest: {_gap_in_words(right)}"


def _ends(right: Sequence[SolutionReport]) -> tuple[SolutionReport, SolutionReport]:
    """The cheapest of those whose cost is known, and the costliest of the others."""
    cheapest = min([each for each in right if not each.capped] or right, key=lambda each: each.cost or 0)
    return cheapest, max((each for each in right if each is not cheapest), key=lambda each: each.cost or 0)


def _widest_gap(right: Sequence[SolutionReport]) -> float:
    cheapest, costliest = _ends(right)
    return ((costliest.cost or 0) + SPREAD_FLOOR) / ((cheapest.cost or 0) + SPREAD_FLOOR)


def _gap_in_words(right: Sequence[SolutionReport]) -> str:
    cheapest, costliest = _ends(right)
    factor = factor_in_words((costliest.cost or 0) / max(cheapest.cost or 0, 1), costliest.capped)
    return f"{costliest.name} costs {factor} times what {cheapest.name} does"
