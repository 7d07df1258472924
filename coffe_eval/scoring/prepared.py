"""The two steps of scoring: prepare a task, and score a solution on it. `pipe` and the `Scorer` both take them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Verdict
from coffe_core.judging.classes import require_packages
from coffe_core.judging.jury import UncheckableAnswer
from coffe_core.judging.time_limits import under_jury_limit
from coffe_core.judging.verdicts import judge, why_unpassable, with_outputs
from coffe_core.model.info import DatasetInfo
from coffe_core.model.languages import Language
from coffe_core.model.tasks import GENERATED, Kind, Solution, Task
from coffe_core.replies.extraction import extract
from coffe_core.runner import Runner
from coffe_eval.options import EvaluateOptions
from coffe_eval.results.rows import Baseline, Failure, SampleResult, Scored
from coffe_eval.scoring.failures import describe_failure
from coffe_eval.scoring.reference import ReferenceCosts, count_reference
from coffe_eval.scoring.stress import StressJudge

Result = TypeVar("Result")

_PYTHON_BENCHMARKS = {"apps", "code_contests", "coffe", "livecodebench"}
"""Their published scores count a reply in another language as a failure."""


@contextmanager
def _on_ground_truths() -> Iterator[None]:
    """A checker that cannot finish on a ground truth's answer is the task's fault, and no sample's."""
    try:
        yield
    except UncheckableAnswer as error:
        raise TaskError(str(error)) from error


class _PerLanguage(Generic[Result]):
    """Work that is done when a sample in that language first needs it, and once however many threads ask."""

    def __init__(self, work: Callable[[Language], Result]) -> None:
        self._work, self._lock = work, threading.Lock()
        self.known: dict[Language, Result] = {}

    def __call__(self, language: Language) -> Result:
        with self._lock, _on_ground_truths():
            if language not in self.known:
                self.known[language] = self._work(language)
            return self.known[language]


class PreparedTask:
    def __init__(self, runner: Runner, task: Task, dataset: DatasetInfo, options: EvaluateOptions) -> None:
        """Raises TaskError if the task cannot judge anything."""
        with _on_ground_truths():
            self.task = ready = ready_to_judge(runner, task, keeps_unpassable(dataset))
        self._options = options
        is_for_python = any(source.format in _PYTHON_BENCHMARKS for source in dataset.sources)
        self._goes_by_fences = not is_for_python or any(each.language.row.is_compiled for each in task.solutions)
        self._timed = _PerLanguage(lambda language: under_jury_limit(runner, ready, language))
        self.costs = _PerLanguage[ReferenceCosts](lambda language: count_reference(runner, ready, options, language))

    def solution_in(self, reply: str, language: Language | None) -> Solution | None:
        """None for a reply with no code, such as reasoning that never ends."""
        is_open = language is not None or self._goes_by_fences or self.task.kind is not Kind.STDIN
        solution = extract(reply, self.task, language if is_open else Language.PYTHON) if reply.strip() else None
        return solution if solution and solution.code.strip() else None

    def references(self) -> dict[Language, Baseline]:
        """Those that have been needed so far."""
        found = ((language, costs.baseline()) for language, costs in list(self.costs.known.items()))
        return {language: reference for language, reference in found if reference}

    def score(self, runner: Runner, solution: Solution | None) -> Scored:
        """The row still lacks its model, its number and the reference's cost."""
        task = self.task
        row = SampleResult(model="", task_id=task.id, sample=0, verdict=Verdict.MISSING)
        if solution is None:
            classes = task.unit_tests.classes if task.unit_tests else ()
            return Scored(row.replace(test_classes=dict.fromkeys(classes, Verdict.MISSING)))
        row = row.replace(verdict=Verdict.PASS, language=solution.language)
        timed = self._timed(solution.language)
        judged, peak_memory = _on_correctness_tests(runner, timed, solution, row)
        if judged.passed:
            return self._on_stress_tests(runner, solution, judged) or Scored(judged, peak_memory)
        if not _fails_only_generated_tests(runner, timed, solution, judged):
            return Scored(judged)
        stressed = self._on_stress_tests(runner, solution, row)
        return Scored(judged.replace(without_generated=_leniently(stressed.sample) if stressed else row))

    def _on_stress_tests(self, runner: Runner, solution: Solution, row: SampleResult) -> Scored | None:
        if not (self.task.stress_tests and (costs := self.costs(solution.language)).with_an_answer):
            return None
        return StressJudge(runner, self.task, costs, self._options).judged(solution, row)


def ready_to_judge(runner: Runner, task: Task, keep_unpassable: bool = False) -> Task:
    if task.kind is Kind.CLASS:
        require_packages(runner, task)
    elif not task.tests:
        raise TaskError("it has no correctness tests")
    ready = with_outputs(runner, task, paced=not task.jury_limits, hashed=True)
    # Tests that store no output take the ground truth's, which it cannot fail.
    can_fail = task.kind is Kind.CLASS or any(case.output or case.guess for case in task.tests)
    # A release with a reference has shown that one passes.
    if can_fail and not keep_unpassable and not task.reference and (evidence := why_unpassable(runner, ready)):
        raise TaskError(evidence)
    return ready


def keeps_unpassable(dataset: DatasetInfo) -> bool:
    """Whether its published scores include the tasks that their own ground truths fail, so that ours must too."""
    return any(source.format in ("coffe", "classeval") for source in dataset.sources)


def _on_correctness_tests(runner: Runner, task: Task, solution: Solution, row: SampleResult) -> Scored:
    judgement = judge(runner, task, solution)
    row = row.replace(
        verdict=judgement.verdict,
        failed_test=judgement.failed_test,
        code=solution.code,
        entry_point=solution.entry_point or task.entry_point,
        test_classes=dict(judgement.test_classes),
    )
    if (index := judgement.failed_test) is None:
        return Scored(row, judgement.peak_memory)
    if task.kind is Kind.CLASS:
        failure = Failure(test=index, error=judgement.error)
    else:
        failure = describe_failure(task, index, task.tests[index], judgement.actual, judgement.error)
    return Scored(row.replace(failure=failure.replace(missing_package=judgement.missing_package)))


def _fails_only_generated_tests(runner: Runner, task: Task, solution: Solution, row: SampleResult) -> bool:
    """Generated tests come last, unless a patch has added a test since."""
    if row.failure is None or row.failure.group != GENERATED:
        return False
    rest = tuple(case for case in task.tests[row.failed_test :] if case.group != GENERATED)
    return not rest or judge(runner, task.model_copy(update={"tests": rest}), solution).passed


def _leniently(row: SampleResult) -> SampleResult:
    return row.without_generated or row
