"""Counting a correct sample on the stress tests, and where it then stands against the reference."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from coffe_core.execution.counters.base import is_cheaper
from coffe_core.execution.jobs import OUT_OF_ROOM, Limits, Outcome, Verdict
from coffe_core.judging.costs import CostRow, Measurement, count_row, measure
from coffe_core.judging.verdicts import accepts, job_for
from coffe_core.model.tasks import Case, Solution, Task, Validity
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import STRESS, Failure, Run, SampleResult, Scored, Standing
from coffe_eval.scoring.failures import describe_failure
from coffe_eval.scoring.metrics import differential_scores
from coffe_eval.scoring.reference import ReferenceCosts, runs_of

_LEAST_LIMIT = 10**7
"""A run takes longer to start than to execute this many instructions, so a lower limit would save nothing."""


@dataclass(frozen=True)
class StressJudge:
    """Sets one task's samples against its reference."""

    runner: Runner
    task: Task
    costs: ReferenceCosts
    options: EvaluateOptions

    @property
    def reference(self) -> CostRow:
        best = self.costs.table.best()
        return self.costs.table.rows[best] if best else CostRow({})

    def judged(self, solution: Solution, sample: SampleResult) -> Scored:
        """`sample` has passed the correctness tests. With no reference, only its answers are checked."""
        row = self._count(solution) if self.reference.cells else CostRow({})
        counted = self._with_costs(sample, row) if row.cells else sample
        is_measured = counted.cost_ratio is not None and row.total < self._budget
        peak_memory = self._peak_memory(solution, row) if is_measured and self.options.peak_memory else None
        for test, case, outcome in self._native_runs(solution, row):
            if outcome.cause in OUT_OF_ROOM:  # That is inefficient, and not wrong.
                counted = counted if row.cells else counted.replace(runs=[*counted.runs, _unfinished(test)])
                continue
            actual = outcome.outputs[0] if outcome.ok else None
            if actual and accepts(self.runner, self.task, case, actual):
                continue
            failure = describe_failure(self.task, test, case, actual, outcome.error)
            if counted.stress is None or counted.stress.has_a_cost:
                counted = _without_a_standing(counted, Standing.WRONG_OUTPUT if actual else Standing.CRASHED, failure)
            if case.validity is Validity.VALIDATED:
                verdict, lenient = Verdict.WRONG_ANSWER if actual else outcome.verdict, counted.replace(code="")
                failed = sample.replace(verdict=verdict, failure=failure.replace(group=STRESS))
                return Scored(failed.replace(without_generated=lenient.replace(entry_point=None)))
        return Scored(counted, peak_memory)

    def _native_runs(self, solution: Solution, row: CostRow) -> Iterator[tuple[int, Case, Outcome]]:
        """On the tests whose answer counting has not confirmed, so that no cap hides a mistake.

        On a validated test such a run decides whether the sample passes.
        """
        is_known_wrong = any(not cell.is_sound for cell in row.cells.values())
        for test, case in self.costs.with_an_answer.items():
            cell = row.cells.get(test)
            has_had_its_chance = cell and cell.capped and (cell.cost or 0) >= self.runner.counter.cap(Limits())
            is_open = self.options.measures_losers and not is_known_wrong and not has_had_its_chance
            if (is_open or case.validity is Validity.VALIDATED) and not (cell and cell.verdict is Verdict.PASS):
                limits = Limits(cpu_seconds=self.options.patience)
                yield test, case, self.runner.run(job_for(self.task, solution, (case.input,), limits=limits))

    def _with_costs(self, sample: SampleResult, row: CostRow) -> SampleResult:
        result, cost = standing(row, self.reference), row.total
        is_over_budget = result.has_a_cost and cost >= self._budget
        if is_over_budget:
            result, cost = Standing.CAPPED, int(self._budget)
        efficient = result is Standing.CHEAPER
        sample = sample.replace(
            stress=result,
            efficient=efficient,
            clearly_efficient=efficient and cost <= self.reference.total * (1 - self._margin),
            runs=runs_of(row),
            failure=self._failure(row),
        )
        if is_over_budget or (len(row.cells) == len(self.reference.cells) and not _lacks_a_cost(row)):
            setups = [cell.setup_cost for cell in row.cells.values() if cell.setup_cost is not None]
            sample = sample.replace(cost=cost, setup_cost=sum(setups) if setups else None)
        if result is Standing.UNCOUNTED or not self.options.measures_losers:
            return sample
        ranked_at = cost - row.noise if result.has_a_cost and not is_over_budget else math.inf
        scores = differential_scores(ranked_at, list(self.costs.pool))
        return sample.replace(dps=scores[0], dps_norm=scores[1]) if scores else sample

    @property
    def _margin(self) -> Fraction:
        return Fraction(str(self.options.margin))

    @property
    def _budget(self) -> float:
        """The cost at which a sample is cut off. It lies above every tie."""
        if self.options.cap_multiple is None:
            return math.inf
        multiple = max(Fraction(str(self.options.cap_multiple)), 1 + self._margin)
        return math.floor(multiple * self.reference.total + Fraction(self.reference.noise)) + 1

    def _count(self, solution: Solution) -> CostRow:
        cases, limits = self.costs.suite.cases, self.costs.limits
        if self.options.cap_multiple is None:
            return count_row(self.runner, self.task, solution, cases, limits, is_lost=_lacks_a_cost)
        # One after another, so that which runs start, and under what limit, never depends on timing.
        cells: dict[int, Measurement] = {}
        instructions_per_unit = limits.instructions / self.runner.counter.cap(limits)
        for test, case in cases.items():
            left = math.ceil((self._budget - CostRow(cells).total) * instructions_per_unit)
            limit = min(limits.instructions, max(left, _LEAST_LIMIT))
            # The seconds bound only how long it may sleep.
            lowered = replace(limits, instructions=limit, cpu_seconds=self.options.patience)
            cells[test] = measure(self.runner, self.task, solution, case, lowered)
            if not cells[test].is_sound or CostRow(cells).total >= self._budget:
                break
        return CostRow(cells)

    def _failure(self, row: CostRow) -> Failure | None:
        faults = [test for test, cell in row.cells.items() if cell.capped or not cell.is_sound]
        if not faults:
            return None
        test = min(faults, key=lambda test: row.cells[test].capped)
        cell = row.cells[test]
        return describe_failure(self.task, test, self.costs.suite.cases[test], cell.actual, cell.error)

    def _peak_memory(self, solution: Solution, row: CostRow) -> int | None:
        """From a run of its own, since a counted one includes the counter's memory."""
        finished = [test for test, cell in row.cells.items() if not cell.capped]
        if not finished:
            return None
        given = self.costs.suite.cases[max(finished, key=lambda test: row.cells[test].peak_memory)].input
        return self.runner.run(job_for(self.task, solution, (given,), limits=Limits(), keep_output=False)).peak_memory


def _unfinished(test: int) -> Run:
    return Run(test=test, verdict=Verdict.TIMEOUT, cost=None)


def _without_a_standing(sample: SampleResult, stress: Standing, failure: Failure) -> SampleResult:
    return sample.replace(stress=stress, failure=failure, efficient=False, clearly_efficient=False)


def standing(sample: CostRow, reference: CostRow) -> Standing:
    """A test on which both reach the cap adds the same to both sums, so the other tests decide."""
    if any(cell.verdict is Verdict.WRONG_ANSWER for cell in sample.cells.values()):
        return Standing.WRONG_OUTPUT
    for cell in sample.cells.values():
        if cell.cost is None:
            return Standing.UNCOUNTED if cell.verdict is Verdict.PASS else Standing.CRASHED
    if any(cell.capped and not reference.cells[test].capped for test, cell in sample.cells.items()):
        return Standing.CAPPED
    if is_cheaper(sample.total, reference.total, sample.noise, reference.noise):
        return Standing.CHEAPER
    is_costlier = is_cheaper(reference.total, sample.total, reference.noise, sample.noise)
    return Standing.COSTLIER if is_costlier else Standing.TIE


def _lacks_a_cost(row: CostRow) -> bool:
    return any(cell.cost is None for cell in row.cells.values())
