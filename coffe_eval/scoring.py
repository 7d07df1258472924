"""From one task and the replies to it to a result for each sample."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from coffe_core.classes import require_packages, run_classes
from coffe_core.dataset import task_date
from coffe_core.errors import TaskError
from coffe_core.extraction import extract
from coffe_core.jobs import Verdict
from coffe_core.judge import judge, with_outputs
from coffe_core.model import Kind, Solution, Task
from coffe_core.runner import Runner
from coffe_eval.costs import StressBench, standing, total_cost, total_noise, total_setup_cost
from coffe_eval.failures import describe_failure
from coffe_eval.metrics import differential_scores
from coffe_eval.options import EvaluateOptions
from coffe_eval.results import Failure, SampleResult, Standing, TaskFacts, TaskResult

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
    bench = StressBench(runner, task, options) if correct and task.stress_tests else None
    if bench and bench.reference:
        findings |= _for_each(runner, lambda solution: _count(bench, solution, findings[solution]), correct)
    reference_cost = total_cost(bench.reference.runs) if bench and bench.reference else None
    samples, memory = [], []
    for model, texts in replies.items():
        for number, reply in enumerate(texts or [""]):
            found = findings[solutions[reply]] if reply in solutions else _missing(task)
            samples.append(
                SampleResult(model=model, task_id=task.id, sample=number, reference_cost=reference_cost, **found.fields)
            )
            memory.append(found.peak_memory)
    return TaskResult(task=_facts(task, bench), samples=tuple(samples), peak_memory=tuple(memory))


def ready_to_judge(runner: Runner, task: Task) -> Task:
    if task.kind is Kind.CLASS:
        require_packages(runner, task)
    elif not task.tests:
        raise TaskError("it has no correctness tests")
    return with_outputs(runner, task, paced=True, sealed=True)


def _for_each(runner: Runner, work: Callable[[Solution], Result], items: Iterable[Solution]) -> dict[Solution, Result]:
    """In parallel, so that a few tasks with many samples keep all workers busy too."""
    distinct = list(dict.fromkeys(items))
    return dict(zip(distinct, (runner.map if len(distinct) > 1 else map)(work, distinct), strict=True))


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
    return _Findings(fields | {"failure": failure.but(missing_package=judgement.missing_package)})


def _count(bench: StressBench, solution: Solution, judged: _Findings) -> _Findings:
    assert bench.reference
    counted = bench.count(solution)
    result = standing(counted.runs, bench.reference.runs)
    fields: dict[str, Any] = {"stress": result, "efficient": result is Standing.CHEAPER, "runs": counted.runs}
    cost = total_cost(counted.runs)
    if counted.runs[-1].cost is not None:
        is_function = any(run.setup_cost is not None for run in counted.runs)
        fields |= {"cost": cost, "setup_cost": total_setup_cost(counted.runs) if is_function else None}
    ranked = cost - total_noise(counted.runs) if result.has_a_cost else float("inf")
    if result is not Standing.UNCOUNTED and (scores := differential_scores(ranked, bench.reference.pool)):
        fields |= {"dps": scores[0], "dps_norm": scores[1]}
    memory = bench.peak_memory(solution, counted.hungriest) if result.has_a_cost and counted.hungriest else None
    return _Findings(judged.fields | fields | {"failure": counted.failure}, memory)


def _facts(task: Task, bench: StressBench | None) -> TaskFacts:
    day, difficulty = task_date(task), task.metadata.get("difficulty")
    return TaskFacts(
        task_id=task.id,
        prompt=task.prompt[:_PROMPT_CHARACTERS].encode(errors="backslashreplace").decode(),
        difficulty=None if difficulty in (None, "") else str(difficulty),
        month=f"{day:%Y-%m}" if day else None,
        test_groups=tuple(dict.fromkeys(case.group for case in task.tests)),
        stress_tests=len(task.stress_tests),
        unusable_stress_tests=dict(sorted(bench.unusable.items())) if bench else {},
        reference=bench.reference if bench else None,
    )
