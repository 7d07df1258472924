"""From one task and all models' replies to it to a result for each sample."""

from collections.abc import Mapping, Sequence

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.answers import several_answers
from coffe_core.judging.verdicts import why_unpassable
from coffe_core.model.dataset import task_date, task_digest
from coffe_core.model.info import DatasetInfo
from coffe_core.model.languages import Language
from coffe_core.model.tasks import GENERATED, Task, Validity
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import SampleResult, Standing, TaskFacts, TaskResult
from coffe_eval.scoring.prepared import PreparedTask, keeps_unpassable

Prediction = tuple[str, Language | None]
"""A reply, and its language if its record or `--language` names one."""

_PROMPT_CHARACTERS = 6000


def score_task(
    runner: Runner,
    task: Task,
    predictions: Mapping[str, Sequence[Prediction]],
    dataset: DatasetInfo,
    options: EvaluateOptions,
) -> TaskResult:
    """`predictions` is by model. Raises TaskError if the task cannot judge anything."""
    prepared = PreparedTask(runner, task, dataset, options)
    given = {model: list(each) or [("", None)] for model, each in predictions.items()}
    solutions = {one: prepared.solution_in(*one) for each in given.values() for one in dict.fromkeys(each)}
    distinct = list(dict.fromkeys(solutions.values()))
    # In parallel, so that a few tasks with many samples keep all workers busy too.
    scored = dict(zip(distinct, runner.map_runs(lambda each: prepared.score(runner, each), distinct), strict=True))
    samples, memory, references = [], [], prepared.references()
    for model, each in given.items():
        for number, prediction in enumerate(each):
            row, peak = scored[solutions[prediction]]
            row = with_stated_language(row, prediction[1])
            samples.append(placed(row, model, number).beside(references.get(row.language)))
            memory.append(peak if row.passed else None)
    is_passable = task.reference or any(each.passed or each.without_generated for each in samples)
    facts = facts_of(task, prepared, options).replace(
        several_answers=_several_answers(runner, prepared.task, samples),
        unpassable=why_unpassable(runner, prepared.task) if keeps_unpassable(dataset) and not is_passable else None,
    )
    return TaskResult(task=facts, samples=tuple(samples), peak_memory=tuple(memory))


def with_stated_language(row: SampleResult, language: Language | None) -> SampleResult:
    return row.replace(language=language, language_is_stated=True) if language else row


def placed(row: SampleResult, model: str, number: int) -> SampleResult:
    lenient = row.without_generated and row.without_generated.replace(model=model, sample=number)
    return row.replace(model=model, sample=number, without_generated=lenient)


def facts_of(task: Task, prepared: PreparedTask, options: EvaluateOptions) -> TaskFacts:
    day, difficulty = task_date(task), task.metadata.get("difficulty")
    costs = next((prepared.costs.known[each] for each in Language if each in prepared.costs.known), None)
    stress_tests = costs.with_an_answer.values() if costs else task.stress_tests
    facts = TaskFacts(
        task_id=task.id,
        prompt=task.prompt[:_PROMPT_CHARACTERS],
        title=task.title,
        digest=task_digest(task) if task.stress_tests else "",
        difficulty=None if difficulty in (None, "") else str(difficulty),
        month=f"{day:%Y-%m}" if day else None,
        test_groups=tuple(dict.fromkeys(case.group for case in task.tests)),
        stress_tests=len(task.stress_tests),
        stress_test_notes=tuple(test.description for test in task.stress_tests),
        validated_stress_tests=sum(each.validity is Validity.VALIDATED for each in stress_tests),
        unchecked_tests=sum(case.group == GENERATED and case.validity is Validity.UNCHECKED for case in task.tests),
        cap=task.cap if (task.cap or 0) > options.cap else None,
        unusable_stress_tests=dict(sorted(costs.suite.unusable.items())) if costs else {},
    )
    return facts.with_references(prepared.references().values())


def _several_answers(runner: Runner, task: Task, samples: Sequence[SampleResult]) -> str | None:
    """The ground truths are run only where another right answer may have cost a sample its score."""
    if any(each.verdict is Verdict.WRONG_ANSWER or each.stress is Standing.WRONG_OUTPUT for each in samples):
        return several_answers(runner, task)
    return several_answers(runner, task.model_copy(update={"solutions": ()}))
