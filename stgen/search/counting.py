"""What a finished suite costs each solution. All here was counted: a forecast only chooses what is worth counting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Limits
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import SPREAD_FLOOR, CostRow, CostTable, Measurement, measure
from stgen.search.objective import EXPOSED
from stgen.search.suite import Search
from stgen.search.trials import Trial

SEPARATED = 2
"""A suite separates solutions if it costs one this many times what it costs another, with the floor added to both."""
_LEAST_CAP = 10**4
_MOST_TRIED = 2


@dataclass(frozen=True)
class Costs:
    suite: Sequence[Trial]
    pool: Sequence[Member]

    @property
    def best(self) -> Member:
        """The cheapest of the ground truths that were counted to the end of every test."""
        whole = (member for member in self.pool if member.role is Role.TRUSTED and self.is_exact(member))
        return min(whole, key=lambda member: (self.at_least(member), member.number))

    def is_exact(self, member: Member) -> bool:
        return all(trial.finished(member) for trial in self.suite)

    def is_wrong(self, member: Member) -> bool:
        """Whether it crashes or gives another answer on some test."""
        cells = [trial.cells[member] for trial in self.suite if member in trial.cells]
        has_failed = any(not each.is_sound and each.cause not in (*OUT_OF_ROOM, Cause.UNCOUNTABLE) for each in cells)
        return has_failed or any(member in trial.consensus.dissenting for trial in self.suite)

    def at_least(self, member: Member) -> int:
        return sum(at_least(trial.cells.get(member)) for trial in self.suite)

    def factor(self, member: Member) -> float:
        """Its cost over the best one's. A lower bound, unless `is_exact`."""
        return self.at_least(member) / self.at_least(self.best)

    def is_exposed(self, member: Member) -> bool:
        return not self.is_wrong(member) and self.factor(member) >= EXPOSED

    def unexposed(self) -> list[Member]:
        slow = (member for member in self.pool if member.role is Role.SLOW and not self.is_wrong(member))
        return [member for member in slow if not self.is_exposed(member)]

    def widest_gap(self) -> float:
        """A lower bound on the costliest right solution's cost over the cheapest one's."""
        right = [member for member in self.pool if not self.is_wrong(member)]
        cheapest = min((self.at_least(member) for member in right if self.is_exact(member)), default=0)
        return (max(map(self.at_least, right), default=0) + SPREAD_FLOOR) / (cheapest + SPREAD_FLOOR)

    def fully_counted(self) -> tuple[list[int], CostTable]:
        """The tests that every right solution was counted to the end of, and the costs on those."""
        right = [member for member in self.pool if not self.is_wrong(member)]
        numbers = [at for at, trial in enumerate(self.suite) if all(map(trial.finished, right))]
        return numbers, CostTable({each: CostRow({at: self.suite[at].cells[each] for at in numbers}) for each in right})

    def with_cell(self, number: int, member: Member, cell: Measurement) -> "Costs":
        suite, trial = list(self.suite), self.suite[number]
        suite[number] = replace(trial, cells={**trial.cells, member: cell})
        return Costs(suite, self.pool)


def at_least(cell: Measurement | None) -> int:
    """A run that the clock ended, or that ran out of memory, has shown nothing about its cost."""
    if cell is None or not cell.is_sound or (cell.capped and cell.cause is not Cause.CAP):
        return 0
    return cell.cost or 0


def count(search: Search) -> Costs | None:
    """Each known slow solution until it is exposed. If none is, the likeliest to be costly until it separates."""
    if not search.suite:
        return None
    pool = search.bench.pool
    costs = Costs(search.suite, pool)
    forecasts = {
        member: {at: search.forecast.cost(each.candidate, member, each.size) for at, each in enumerate(search.suite)}
        for member in pool
    }
    for member in (each for each in pool if each.role is Role.SLOW):
        costs = _count_until(search, costs, member, forecasts[member], EXPOSED * costs.at_least(costs.best))
    others = [member for member in pool if not (costs.is_exact(member) or costs.is_wrong(member))]
    for member in sorted(others, key=lambda member: -sum(forecasts[member].values()))[:_MOST_TRIED]:
        if costs.widest_gap() < SEPARATED:
            bar = SEPARATED * (costs.at_least(costs.best) + SPREAD_FLOOR)
            costs = _count_until(search, costs, member, forecasts[member], bar)
    return costs


def _count_until(search: Search, costs: Costs, member: Member, forecast: Mapping[int, float], bar: int) -> Costs:
    bench = search.bench
    for number in sorted(forecast, key=lambda at: -forecast[at]):
        trial = costs.suite[number]
        if costs.at_least(member) >= bar or costs.is_wrong(member):
            break
        if not trial.finished(member):
            missing = bar - costs.at_least(member) + at_least(trial.cells.get(member))
            limits = Limits(instructions=max(round(bench.instructions(missing)) + 1, _LEAST_CAP))
            costs = costs.with_cell(
                number, member, measure(bench.runner, bench.task, member.solution, trial.case, limits)
            )
    return costs
