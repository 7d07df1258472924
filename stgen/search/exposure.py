"""What a finished suite costs each solution, and whether it exposes those that are known to be slow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import CostRow, CostTable, Measurement, measure
from stgen.search.bench import Bench
from stgen.search.objective import EXPOSED
from stgen.search.suite import Search, Test

_CONTENDER, _CONTENDERS = 1.2, 2
_MARGIN = 3
_PROOF = 3
"""How many budgets may go into counting a slow solution whose growth says that it is exposed."""


@dataclass(frozen=True)
class Costs:
    table: CostTable
    """In instructions, and with no cap: where a solution was not counted to its end, its growth says the rest."""
    counted: Mapping[Member, int]
    """The part of each total that was counted, which is a lower bound."""
    best: Member

    def factor(self, member: Member) -> float:
        return self.table.rows[member].total / self.table.rows[self.best].total

    def counted_factor(self, member: Member) -> float:
        return self.counted[member] / self.table.rows[self.best].total

    def is_exposed(self, member: Member) -> bool:
        return self.table.rows[member].is_sound and self.factor(member) >= EXPOSED

    def unexposed(self) -> list[Member]:
        slow = (member for member, row in self.table.rows.items() if member.role is Role.SLOW and row.is_sound)
        return [member for member in slow if not self.is_exposed(member)]


def costs_of(search: Search) -> Costs | None:
    """Counts only what a statement rests on: who is best, and who is exposed."""
    if not (search.suite and search.growth):
        return None
    bench, suite, presumed_best = search.bench, search.suite, search.growth.best
    totals = _table(bench, suite).totals()
    # A near tie between costly solutions is left to the release, which counts them all.
    bar = min(_CONTENDER * totals[presumed_best], _PROOF * bench.effort.budget)
    rivals = [each for each in totals if each.role is Role.TRUSTED and totals[each] < bar]
    for member in sorted(rivals, key=totals.__getitem__)[:_CONTENDERS]:
        _count_until(bench, suite, member, totals[presumed_best] + 1)
    table = _table(bench, suite)
    whole = {member: row for member, row in table.rows.items() if all(test.trial.finished(member) for test in suite)}
    best = CostTable(whole).best() or presumed_best
    bar = EXPOSED * table.rows[best].total + 1
    for member in (each for each in bench.pool if each.role is Role.SLOW):
        _count_until(bench, suite, member, min(bar, _PROOF * bench.effort.budget))
        # Small inputs can hide the term that rules large ones, so growth decides only by a wide margin.
        row = _table(bench, suite).rows[member]
        if row.is_sound and row.total < _MARGIN * bar:
            _count_until(bench, suite, member, bar)
    return Costs(_table(bench, suite), {member: _counted(suite, member) for member in bench.pool}, best)


def _count_until(bench: Bench, suite: Sequence[Test], member: Member, bar: int) -> None:
    for test in sorted(suite, key=lambda test: -test.series.cost(member, test.trial.size)):
        missing = bar - _counted([other for other in suite if other is not test], member)
        if not test.trial.finished(member) and _counted(suite, member) < bar:
            cell = measure(
                bench.runner, bench.task, member.solution, test.case, Limits(instructions=max(missing, 10**4))
            )
            test.trial.cells[member] = bench.in_instructions(cell)
            test.series.add(test.trial)


def _counted(suite: Sequence[Test], member: Member) -> int:
    return sum(test.trial.cells[member].cost or 0 for test in suite if member in test.trial.cells)


def _table(bench: Bench, suite: Sequence[Test]) -> CostTable:
    def cell(test: Test, member: Member) -> Measurement:
        measured = test.trial.cells.get(member)
        if member in test.trial.consensus.dissenting or (measured and measured.verdict is Verdict.WRONG_ANSWER):
            return Measurement(Verdict.WRONG_ANSWER, None)
        return Measurement(Verdict.PASS, max(1, round(test.series.cost(member, test.trial.size))))

    return CostTable({each: CostRow({at: cell(test, each) for at, test in enumerate(suite)}) for each in bench.pool})
