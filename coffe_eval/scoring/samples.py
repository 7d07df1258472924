"""From one task and the replies to it to a result for each sample."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Verdict
from coffe_core.judging.answers import several_answers
from coffe_core.judging.classes import require_packages, run_classes
from coffe_core.judging.verdicts import judge, why_unpassable, with_outputs
from coffe_core.model.dataset import task_date
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import GENERATED, Kind, Solution, Task, Validity
from coffe_core.replies.extraction import extract
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import Failure, SampleResult, Standing, TaskFacts, TaskResult
from coffe_eval.scoring.failures import describe_failure
from coffe_eval.scoring.reference import Yardstick, find_yardstick
from coffe_eval.scoring.stress import Contest, Entry

Result = TypeVar("Result")

_PROMPT_CHARACTERS = 6000


@dataclass(frozen=True)
class _Findings:
    """What is known of a solution, whichever samples gave it."""

    fields: dict[str, Any]
    passes_original_tests: bool = False
    """All but the generated ones."""
    peak_memory: int | None = None
    stress_fields: dict[str, Any] = field(default_factory=dict)

    def with_entry(self, entry: Entry) -> "_Findings":
        fields = self.fields | entry.refutation if self.fields["verdict"] is Verdict.PASS else self.fields
        return replace(self, fields=fields, stress_fields=entry.fields, peak_memory=entry.peak_memory)

    def row(self, **place: Any) -> SampleResult:
        if self.fields["verdict"] is Verdict.PASS:
            return SampleResult(**place, **self.fields, **self.stress_fields)
        without = None
        if self.passes_original_tests:
            without = SampleResult(**place, verdict=Verdict.PASS, **self.stress_fields)
        return SampleResult(**place, **self.fields, without_generated=without)


def score_task(
    runner: Runner,
    task: Task,
    replies: Mapping[str, Sequence[str]],
    options: EvaluateOptions,
    keep_unpassable: bool = False,
) -> TaskResult:
    """`replies` is by model. Raises TaskError if the task cannot judge anything."""
    task = ready_to_judge(runner, task, keep_unpassable)
    solutions = {reply: extract(reply, task) for each in replies.values() for reply in set(each) if reply.strip()}
    findings = _for_each(runner, lambda solution: _judge(runner, task, solution), solutions.values())
    contenders = [solution for solution, found in findings.items() if found.passes_original_tests]
    yardstick = find_yardstick(runner, task, options) if contenders and task.stress_tests else None
    reference_cost = None
    if yardstick and (best := yardstick.table.best()):
        contest = Contest(runner, task, yardstick, yardstick.table.rows[best], options)
        reference_cost = contest.reference.total
        for solution, entry in _for_each(runner, contest.enter, contenders).items():
            findings[solution] = findings[solution].with_entry(entry)
    samples, memory = [], []
    for model, texts in replies.items():
        for number, reply in enumerate(texts or [""]):
            found = findings[solutions[reply]] if reply in solutions else _missing(task)
            samples.append(found.row(model=model, task_id=task.id, sample=number, reference_cost=reference_cost))
            memory.append(found.peak_memory if samples[-1].passed else None)
    may_be_unpassable = keep_unpassable and not (contenders or task.reference)
    facts = _facts(task, yardstick, options).replace(
        several_answers=_several_answers(runner, task, samples),
        unpassable=why_unpassable(runner, task) if may_be_unpassable else None,
    )
    return TaskResult(task=facts, samples=tuple(samples), peak_memory=tuple(memory))


def ready_to_judge(runner: Runner, task: Task, keep_unpassable: bool = False) -> Task:
    if task.kind is Kind.CLASS:
        require_packages(runner, task)
    elif not task.tests:
        raise TaskError("it has no correctness tests")
    ready = with_outputs(runner, task, paced=True, hashed=True)
    # Tests that store no output take the ground truth's, which it cannot fail.
    can_fail = task.kind is Kind.CLASS or any(case.output or case.guess for case in task.tests)
    # A release with a reference has shown that one passes.
    if can_fail and not keep_unpassable and not task.reference and (evidence := why_unpassable(runner, ready)):
        raise TaskError(evidence)
    return ready


def keeps_unpassable(dataset: DatasetInfo) -> bool:
    """Whether its published scores include the tasks that their own ground truths fail, so that ours must too."""
    return any(source.format in ("coffe", "classeval") for source in dataset.sources)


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
        return _Findings(fields, passes_original_tests=True, peak_memory=judgement.peak_memory)
    if task.kind is Kind.CLASS:
        failure = Failure(test=index, error=judgement.error)
    else:
        failure = describe_failure(task, index, task.tests[index], judgement.actual, judgement.error)
    fields["failure"] = failure.replace(missing_package=judgement.missing_package)
    return _Findings(fields, failure.group == GENERATED and _passes_the_rest(runner, task, solution, index))


def _passes_the_rest(runner: Runner, task: Task, solution: Solution, failed: int) -> bool:
    """Generated tests come last, unless a patch has added a test since."""
    rest = tuple(case for case in task.tests[failed:] if case.group != GENERATED)
    return not rest or judge(runner, task.model_copy(update={"tests": rest}), solution).passed


def _several_answers(runner: Runner, task: Task, samples: Sequence[SampleResult]) -> str | None:
    """The ground truths are run only where another right answer may have cost a sample its score."""
    if any(each.verdict is Verdict.WRONG_ANSWER or each.stress is Standing.WRONG_OUTPUT for each in samples):
        return several_answers(runner, task)
    return several_answers(runner, task.model_copy(update={"solutions": ()}))


def _facts(task: Task, yardstick: Yardstick | None, options: EvaluateOptions) -> TaskFacts:
    day, difficulty = task_date(task), task.metadata.get("difficulty")
    stress_tests = yardstick.suite.cases.values() if yardstick else task.stress_tests
    return TaskFacts(
        task_id=task.id,
        prompt=task.prompt[:_PROMPT_CHARACTERS],
        difficulty=None if difficulty in (None, "") else str(difficulty),
        month=f"{day:%Y-%m}" if day else None,
        test_groups=tuple(dict.fromkeys(case.group for case in task.tests)),
        stress_tests=len(task.stress_tests),
        validated_stress_tests=sum(each.validity is Validity.VALIDATED for each in stress_tests),
        unchecked_tests=sum(case.group == GENERATED and case.validity is Validity.UNCHECKED for case in task.tests),
        cap=task.cap if (task.cap or 0) > options.cap else None,
        unusable_stress_tests=dict(sorted(yardstick.suite.unusable.items())) if yardstick else {},
        reference=yardstick.baseline() if yardstick else None,
    )
