"""From one task and the replies to it to a result for each sample."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.classes import require_packages, run_classes
from coffe_core.judging.costs import CostRow, count_row
from coffe_core.judging.verdicts import job_for, judge, with_outputs
from coffe_core.model.dataset import task_date
from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.replies.extraction import extract
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import Failure, SampleResult, Standing, TaskFacts, TaskResult
from coffe_eval.scoring.failures import describe_failure
from coffe_eval.scoring.metrics import differential_scores
from coffe_eval.scoring.reference import Yardstick, find_yardstick, runs_of, standing

Result = TypeVar("Result")

_PROMPT_CHARACTERS = 6000


@dataclass(frozen=True)
class _Findings:
    """What is known of a solution, whichever samples gave it."""

    fields: dict[str, Any]
    peak_memory: int | None = None


def score_task(
    runner: Runner, task: Task, replies: Mapping[str, Sequence[str]], options: EvaluateOptions
) -> TaskResult:
    """`replies` is by model. Raises TaskError if the task cannot judge anything."""
    task = ready_to_judge(runner, task)
    solutions = {reply: extract(reply, task) for each in replies.values() for reply in set(each) if reply.strip()}
    findings = _for_each(runner, lambda solution: _judge(runner, task, solution), solutions.values())
    correct = [solution for solution, found in findings.items() if found.fields["verdict"] is Verdict.PASS]
    yardstick = find_yardstick(runner, task, options) if correct and task.stress_tests else None
    reference_cost = None
    if yardstick and (best := yardstick.table.best()):
        reference = yardstick.table.rows[best]
        reference_cost = reference.total
        count = partial(_count, runner, task, yardstick, reference)
        findings |= _for_each(runner, lambda solution: count(solution, findings[solution]), correct)
    samples, memory = [], []
    for model, texts in replies.items():
        for number, reply in enumerate(texts or [""]):
            found = findings[solutions[reply]] if reply in solutions else _missing(task)
            samples.append(
                SampleResult(model=model, task_id=task.id, sample=number, reference_cost=reference_cost, **found.fields)
            )
            memory.append(found.peak_memory)
    return TaskResult(task=_facts(task, yardstick), samples=tuple(samples), peak_memory=tuple(memory))


def ready_to_judge(runner: Runner, task: Task) -> Task:
    if task.kind is Kind.CLASS:
        require_packages(runner, task)
    elif not task.tests:
        raise TaskError("it has no correctness tests")
    return with_outputs(runner, task, paced=True, hashed=True)


def _for_each(runner: Runner, work: Callable[[Solution], Result], items: Iterable[Solution]) -> dict[Solution, Result]:
    """In parallel, so that a few tasks with many samples keep all workers busy too."""
    distinct = list(dict.fromkeys(items))
    return dict(zip(distinct, runner.map_runs(work, distinct), strict=True))


def _missing(task: Task) -> _Findings:
    classes = task.unit_tests.classes if task.unit_tests else ()
    return _Findings({"verdict": Verdict.MISSING, "test_classes": dict.fromkeys(classes, Verdict.MISSING)})


def _judge(runner: Runner, task: Task, solution: Solution) -> _Findings:
    judgement = judge(runner, task, solution)
    fields: dict[str, Any] = {"verdict": judgement.verdict, "failed_test": judgement.failed_test}
    fields |= {"code": solution.code, "entry_point": solution.entry_point or task.entry_point}
    if task.kind is Kind.CLASS:
        # The cache has this run from `judge`.
        fields["test_classes"] = {each.name: each.verdict for each in run_classes(runner, task, solution).classes}
    if (index := judgement.failed_test) is None:
        return _Findings(fields, judgement.peak_memory)
    if task.kind is Kind.CLASS:
        failure = Failure(test=index, error=judgement.error)
    else:
        failure = describe_failure(task, index, task.tests[index], judgement.actual, judgement.error)
    return _Findings(fields | {"failure": failure.replace(missing_package=judgement.missing_package)})


def _count(
    runner: Runner, task: Task, yardstick: Yardstick, reference: CostRow, solution: Solution, judged: _Findings
) -> _Findings:
    def lacks_a_cost(row: CostRow) -> bool:
        return any(cell.cost is None for cell in row.cells.values())

    cases = yardstick.suite.cases
    row = count_row(runner, task, solution, cases, yardstick.limits, is_lost=lacks_a_cost)
    result = standing(row, reference)
    fields: dict[str, Any] = {"stress": result, "efficient": result is Standing.CHEAPER, "runs": runs_of(row)}
    if not lacks_a_cost(row):
        setups = [cell.setup_cost for cell in row.cells.values() if cell.setup_cost is not None]
        fields |= {"cost": row.total, "setup_cost": sum(setups) if setups else None}
    ranked = row.total - row.noise if result.has_a_cost else float("inf")
    pool = list(yardstick.table.totals().values())
    if result is not Standing.UNCOUNTED and (scores := differential_scores(ranked, pool)):
        fields |= {"dps": scores[0], "dps_norm": scores[1]}
    faults = [test for test, cell in row.cells.items() if cell.capped or not cell.is_sound]
    fields["failure"] = None
    if faults:
        test = min(faults, key=lambda test: row.cells[test].capped)
        fields["failure"] = describe_failure(task, test, cases[test], row.cells[test].actual, row.cells[test].error)
    memory = None
    if result.has_a_cost and (finished := [test for test in row.cells if test not in faults]):
        # From a run of its own, since a counted one includes the counter's memory.
        given = cases[max(finished, key=lambda test: row.cells[test].peak_memory)].input
        memory = runner.run(job_for(task, solution, (given,), limits=Limits(), keep_output=False)).peak_memory
    return _Findings(judged.fields | fields, memory)


def _facts(task: Task, yardstick: Yardstick | None) -> TaskFacts:
    day, difficulty = task_date(task), task.metadata.get("difficulty")
    return TaskFacts(
        task_id=task.id,
        prompt=task.prompt[:_PROMPT_CHARACTERS],
        difficulty=None if difficulty in (None, "") else str(difficulty),
        month=f"{day:%Y-%m}" if day else None,
        test_groups=tuple(dict.fromkeys(case.group for case in task.tests)),
        stress_tests=len(task.stress_tests),
        unusable_stress_tests=dict(sorted(yardstick.suite.unusable.items())) if yardstick else {},
        reference=yardstick.baseline() if yardstick else None,
    )
