"""The verdict on a task's stress tests. Spread alone misleads: inputs that return at once can spread costs."""

from collections.abc import Iterator

from coffe_core.judging.costs import SPREAD_FLOOR
from coffe_core.model.tasks import Quality
from stgen.reporting.evidence import Evidence, Status

_LEAST_REACH = 0.5
_LEAST_SHARE_OF_LINES = 0.7
_LEAST_FACTOR = 2


def verdict(evidence: Evidence) -> tuple[Quality, str]:
    if evidence.status is not Status.TESTS:
        return Quality.FLAT if evidence.status is Status.FLAT else Quality.NO_TESTS, evidence.reason
    if weaknesses := list(_weaknesses(evidence)):
        return Quality.WEAK, "; ".join(weaknesses)
    return (
        Quality.SEPARATES,
        f"the costliest right solution costs about {float(f'{_widest_gap(evidence):.2g}'):,.10g} times the cheapest",
    )


def reach(evidence: Evidence) -> float | None:
    return max((test.size / test.limit for test in evidence.tests if test.limit), default=None)


def _weaknesses(evidence: Evidence) -> Iterator[str]:
    if (share := reach(evidence)) is not None and share < _LEAST_REACH:
        yield f"the largest test reaches {share:.1%} of the limits"
    if evidence.lines and (evidence.lines_reached or 0) < _LEAST_SHARE_OF_LINES * evidence.lines:
        yield f"the tests run only {evidence.lines_reached} of {evidence.lines} lines of the best ground truth"
    if missed := [each.name for each in evidence.solutions if each.exposed is False]:
        yield f"not exposed: {', '.join(missed)}"
    if len(_costs(evidence)) < 2:
        yield "there is no second solution to compare with: add some with --solutions or --model"
    elif _widest_gap(evidence) < _LEAST_FACTOR:
        yield f"no known solution costs {_LEAST_FACTOR} times the cheapest"


def _costs(evidence: Evidence) -> list[int]:
    return [(each.estimate or each.cost) + SPREAD_FLOOR for each in evidence.solutions if each.cost is not None]


def _widest_gap(evidence: Evidence) -> float:
    return max(_costs(evidence)) / min(_costs(evidence))
