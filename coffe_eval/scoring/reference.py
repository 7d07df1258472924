"""A task's reference on its stress tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.consensus import Member, ground_truths
from coffe_core.judging.costs import CostRow, CostTable, Measurement, count_table
from coffe_core.judging.racing import EXAMINED, FROM_THE_SOURCE, finalists, race_winners
from coffe_core.judging.stress import Suite, build_suite
from coffe_core.judging.verdicts import judge
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Solution, Task, Validity
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import Baseline, Run


@dataclass(frozen=True)
class ReferenceCosts:
    """What the samples of one task, in one language, are measured against."""

    suite: Suite
    table: CostTable
    """The ground truths that were counted, on the usable tests."""
    limits: Limits
    pool: tuple[int, ...] = ()
    """The costs of the right ground truths, if all of them were counted."""
    without_a_cost: Mapping[int, Case] = field(default_factory=dict)
    """Validated tests that no ground truth could be counted on. A wrong answer still fails a sample there."""

    @property
    def with_an_answer(self) -> dict[int, Case]:
        return dict(sorted({**self.suite.cases, **self.without_a_cost}.items()))

    def baseline(self) -> Baseline | None:
        if (best := self.table.best()) is None:
            return None
        runs = runs_of(self.table.rows[best])
        code, language = best.solution.code, best.solution.language
        return Baseline(solution=best.number, code=code, runs=runs, pool=self.pool, language=language)


def count_reference(runner: Runner, task: Task, options: EvaluateOptions, language: Language) -> ReferenceCosts:
    """With no ground truth in the language, there are tests and answers, and nothing to compare a cost with."""
    suite, limits, truths = build_suite(runner, task), options.limits(task), ground_truths(task, language)
    if task.solutions and not truths:
        return ReferenceCosts(suite, CostTable({}), limits)
    may_be_recorded = language is task.language and not options.all_ground_truths
    if may_be_recorded and (recorded := _recorded(runner, task, suite, limits)):
        return recorded
    table = count_table(runner, task, _to_count(runner, task, truths, suite, options), suite.cases, limits)
    validated = {test: case for test, case in suite.cases.items() if case.validity is Validity.VALIDATED}
    # A test that no ground truth gets through says nothing about a sample's cost.
    for test in list(suite.cases):
        cells = [row.cells[test] for row in table.rows.values()]
        if not any(cell.is_sound for cell in cells):
            causes = {"not countable" if cell.verdict is Verdict.PASS else cell.verdict.value for cell in cells}
            cause = ", ".join(sorted(causes)) or "none passes the tests"
            suite.unusable[test] = f"no ground truth gives a cost and the expected output ({cause})"
            del suite.cases[test]
            if cells and not any(cell.verdict is Verdict.PASS for cell in cells):  # Its answer does not repeat here.
                validated.pop(test, None)
    table = table.on(suite.cases)
    if table.best() is None:
        suite.unusable |= dict.fromkeys(suite.cases, "no one ground truth gets through all stress tests")
        suite.cases.clear()
    # The finalists of a race are no sample of the ground truths, and a rank among them would mislead.
    is_whole = options.all_ground_truths or len(truths) <= EXAMINED
    pool = tuple(table.totals().values()) if is_whole else ()
    without_a_cost = {test: case for test, case in validated.items() if test not in suite.cases}
    return ReferenceCosts(suite, table, limits, pool, without_a_cost)


def _recorded(runner: Runner, task: Task, suite: Suite, limits: Limits) -> ReferenceCosts | None:
    """A release's costs hold where its fingerprint does, if the counter is exact."""
    reference = task.reference
    if not reference or runner.counter.repetitions > 1:
        return None
    if reference.fingerprint != runner.fingerprint(language=task.language) or len(reference.costs) != len(suite.cases):
        return None
    cap = limits.instructions
    cells = (Measurement(Verdict.PASS if cost <= cap else Verdict.TIMEOUT, min(cost, cap)) for cost in reference.costs)
    table = CostTable({ground_truths(task)[reference.solution]: CostRow(dict(zip(suite.cases, cells, strict=True)))})
    return ReferenceCosts(
        suite, table, limits, reference.pool if cap == max(Limits().instructions, task.cap or 0) else ()
    )


def _to_count(runner: Runner, task: Task, truths: list[Member], suite: Suite, options: EvaluateOptions) -> list[Member]:
    def is_sound(member: Member) -> bool:
        return member in named or judge(runner, task, member.solution).passed

    members = [member for member in truths if member not in suite.blamed and suite.cases]
    named = [member for member in members if member.number == _named_best(task)]
    if named and not options.all_ground_truths:
        return named
    if options.all_ground_truths or len(members) <= EXAMINED:
        return list(filter(is_sound, members))
    first, limits = list(islice(filter(is_sound, members), FROM_THE_SOURCE)), options.limits(task)
    entrants = [*first[:1], *(each for each in members if first and each.number > first[-1].number)]
    winners = race_winners(runner, task, entrants, suite.cases, is_sound, limits)
    return finalists(runner, task, list(dict.fromkeys([*winners, *first])), suite.cases, limits)


def best_ground_truth(runner: Runner, task: Task, options: EvaluateOptions) -> Solution | None:
    """In Python. Counts nothing where the dataset names it."""
    if (named := _named_best(task)) is not None and task.solutions[named].language is Language.PYTHON:
        return task.solutions[named]
    best = count_reference(runner, task, options, Language.PYTHON).table.best()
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
