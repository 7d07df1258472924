"""A task's reference on its stress tests."""

from dataclasses import dataclass

from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.consensus import ground_truths
from coffe_core.judging.costs import CostRow, CostTable, count_table
from coffe_core.judging.stress import Suite, build_suite
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import Baseline, Run
from coffe_eval.scoring.metrics import MIN_GROUND_TRUTHS_FOR_DPS

_MAX_POOL_UNASKED = 8
"""Where the best ground truth is known, the others serve only DPS, and a larger pool would dwarf the samples."""


@dataclass(frozen=True)
class Yardstick:
    """What the samples of one task are measured against."""

    suite: Suite
    table: CostTable
    """The ground truths that were counted, on the usable tests."""
    limits: Limits

    def baseline(self) -> Baseline | None:
        if (best := self.table.best()) is None:
            return None
        pool = tuple(self.table.totals().values())
        return Baseline(solution=best.number, code=best.solution.code, runs=runs_of(self.table.rows[best]), pool=pool)


def find_yardstick(runner: Runner, task: Task, options: EvaluateOptions) -> Yardstick:
    suite, limits = build_suite(runner, task), options.limits(task)
    members = [member for member in ground_truths(task) if member not in suite.blamed and suite.cases]
    named = [member for member in members if member.number == _named_best(task)]
    if not named or options.all_ground_truths or _small_pool(task):
        members = [member for member in members if member in named or judge(runner, task, member.solution).passed]
    else:
        members = named
    table = count_table(runner, task, members, suite.cases, limits)
    # A test that no ground truth gets through says nothing about a sample.
    for test in list(suite.cases):
        cells = [row.cells[test] for row in table.rows.values()]
        if not any(cell.is_sound for cell in cells):
            causes = {"not countable" if cell.verdict is Verdict.PASS else cell.verdict.value for cell in cells}
            cause = ", ".join(sorted(causes)) or "none passes the tests"
            suite.unusable[test] = f"no ground truth gives a cost and the expected output ({cause})"
            del suite.cases[test]
    table = table.on(suite.cases)
    if table.best() is None:
        suite.unusable |= dict.fromkeys(suite.cases, "no one ground truth gets through all stress tests")
    return Yardstick(suite, table, limits)


def best_ground_truth(runner: Runner, task: Task, options: EvaluateOptions) -> Solution | None:
    """Counts nothing where the dataset names it."""
    if (named := _named_best(task)) is not None:
        return task.solutions[named]
    best = find_yardstick(runner, task, options).table.best()
    return best.solution if best else None


def runs_of(row: CostRow) -> tuple[Run, ...]:
    return tuple(
        Run(test=test, verdict=cell.verdict, cost=cell.cost, setup_cost=cell.setup_cost, repetitions=cell.repetitions)
        for test, cell in row.cells.items()
    )


def _named_best(task: Task) -> int | None:
    """A release names the best. So does a source that brings its own stress tests, by putting it first."""
    if task.reference:
        return task.reference.solution
    return 0 if task.solutions and all(test.input is None for test in task.stress_tests) else None


def _small_pool(task: Task) -> bool:
    return task.reference is not None and MIN_GROUND_TRUTHS_FOR_DPS <= len(task.solutions) <= _MAX_POOL_UNASKED
