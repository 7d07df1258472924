"""Making one task fit for a release: only sound ground truths, nothing left open, and the costs to beat."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits, Verdict, conditions_on
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Member, ground_truths
from coffe_core.judging.costs import CostTable, count_contenders
from coffe_core.judging.stress import Suite, build_suite
from coffe_core.judging.verdicts import Judgement, job_for, judge, with_outputs
from coffe_core.model.tasks import Quality, Reference, Remark, Review, Task
from coffe_core.runner import Runner
from curation.validity import invalid_stress_tests, with_validity

_USUAL_CAP = Limits().instructions


@dataclass
class Grounded:
    task: Task
    left_out: list[Remark] = field(default_factory=list)
    failure: str = ""
    """Why the task cannot be released, if so."""
    several_answers: str | None = None
    """A sentence, if it has several right answers and no checker."""

    def leave_out(self, kind: str, number: int, reason: str) -> None:
        self.left_out.append(Remark(task=self.task.id, kind=kind, reason=f"number {number} {repeatable(reason)}"))


def ground(runner: Runner, task: Task, quirk: str | None = None) -> Grounded:
    """`quirk` is the dataset's own word that the task has several right answers, which we may be unable to see."""
    result = Grounded(task)
    try:
        if evidence := several_answers(runner, task):
            result.several_answers = f"it has several right answers and no checker: {evidence}"
        elif task.comparison.checker is None:
            result.several_answers = quirk
        if task.solutions:
            _ground_truths(runner, result)
        elif any(case.output is None for case in task.tests):
            result.failure = "some tests have no expected output, and there is no ground truth to give one"
    except TaskError as error:
        result.failure = str(error)
    result.task = result.task.replace(review=_review_of(result.task, len(task.stress_tests)), spare_stress_tests=())
    return result


def limits_of(task: Task) -> Limits:
    return Limits(instructions=max(_USUAL_CAP, task.cap or 0))


def _review_of(task: Task, reviewed: int) -> Review | None:
    """A verdict on a suite does not hold for a part of it."""
    lost = reviewed - len(task.stress_tests)
    if task.review is None or not lost:
        return task.review and task.review.as_counted()
    return task.review.replace(
        quality=Quality.UNMEASURED if task.stress_tests else Quality.NO_TESTS,
        reason=f"the release left out {lost} of the {reviewed} stress tests that were reviewed",
        spread=None,
        reach=None,
        limits=(),
        slow_exposed=0,
    )


def repeatable(reason: str) -> str:
    """Without the message of an exception, which may hold an address or a time, and so change a release's bytes."""
    kept = re.sub(r"(Error|Exception): .*", r"\1", reason, flags=re.DOTALL)
    return kept + ")" * (kept.count("(") - kept.count(")"))


def describe_failure(judgement: Judgement) -> str:
    place = "" if judgement.failed_test is None else f" test {judgement.failed_test}"
    return f"fails{place} ({': '.join(filter(None, [judgement.verdict, judgement.error]))})"


def _ground_truths(runner: Runner, result: Grounded) -> None:
    """Members keep the numbers that they have in the source."""
    task, passing, differing, reason = with_validity(runner, with_outputs(runner, result.task)), [], [], ""
    today = conditions_on(datetime.now(UTC).date())
    judgements = runner.map_runs(lambda solution: judge(runner, task, solution, today), task.solutions)
    for member, judgement in zip(ground_truths(task), judgements, strict=True):
        if judgement.passed:
            passing.append(member)
        elif result.several_answers and judgement.verdict is Verdict.WRONG_ANSWER:
            differing.append(member)
        else:
            reason = describe_failure(judgement)
            result.leave_out("ground_truth", member.number, reason)
    if not (passing or differing):
        raise TaskError(
            f"{'its ground truth' if len(task.solutions) == 1 else 'no ground truth passes; the last'} {reason}"
        )
    # Those that pass come first, since other tools ask the first few.
    result.task = task.replace(solutions=tuple(member.solution for member in passing + differing), reference=None)
    if task.stress_tests:
        _ground_stress_tests(runner, result, task, passing, differing)


def _ground_stress_tests(
    runner: Runner, result: Grounded, task: Task, passing: list[Member], differing: list[Member]
) -> None:
    """One of `differing` has a vote on each answer. It cannot be the reference: nothing shows that it is right."""
    suite = _valid_suite(runner, task, passing + differing)
    for member, number in suite.blamed.items():
        result.leave_out("ground_truth", member.number, f"fails stress test {number}")
    passing, differing = ([each for each in group if each not in suite.blamed] for group in (passing, differing))
    if not (passing or differing):
        raise TaskError("each of its ground truths fails some stress test")
    for number, reason in sorted(suite.unusable.items()):
        result.leave_out("stress_test", number, f"is unusable: {reason}")
    contenders = sorted(passing, key=lambda member: _native_seconds(runner, task, member, suite))
    table, reference = count_contenders(runner, task, contenders, suite.cases, limits_of(task)), None
    for number, reason in _uncounted(table, suite.cases).items():
        result.leave_out("stress_test", number, f"has no reference cost: {reason}")
        del suite.cases[number]
    table = count_contenders(runner, task, contenders, suite.cases, limits_of(task))
    if best := table.best():
        costs = tuple(cell.cost or 0 for cell in table.rows[best].cells.values())
        reference = Reference(solution=passing.index(best), costs=costs, fingerprint=runner.fingerprint())
    kept = (
        task.stress_tests[at].replace(input=case.input, output=case.output, validity=case.validity)
        for at, case in suite.cases.items()
    )
    solutions = tuple(member.solution for member in passing + differing)
    result.task = task.replace(solutions=solutions, stress_tests=tuple(kept), reference=reference)


def _valid_suite(runner: Runner, task: Task, members: list[Member]) -> Suite:
    """No ground truth is run on an input that the specification rejects, or blamed for one."""
    invalid = invalid_stress_tests(runner, task)
    numbers = [number for number in range(len(task.stress_tests)) if number not in invalid]
    suite = build_suite(runner, task.replace(stress_tests=[task.stress_tests[at] for at in numbers]), members)
    return Suite(
        cases={numbers[at]: case for at, case in suite.cases.items()},
        unusable=invalid | {numbers[at]: reason for at, reason in suite.unusable.items()},
        blamed={member: numbers[at] for member, at in suite.blamed.items()},
    )


def _native_seconds(runner: Runner, task: Task, member: Member, suite: Suite) -> float:
    """Counting the likely best first lets the others be given up early. Building the suite has cached these runs."""
    jobs = (job_for(task, member.solution, (case.input,), limits=Limits()) for case in suite.cases.values())
    return sum(sum(outcome.seconds) if outcome.ok else math.inf for outcome in map(runner.run, jobs))


def _uncounted(table: CostTable, tests: Iterable[int]) -> dict[int, str]:
    best = table.best() or min(table.rows, key=lambda member: member.number, default=None)
    if best is None:
        return dict.fromkeys(tests, "no ground truth gives the stored answers")
    cells = table.rows[best].cells
    return {at: cell.error or cell.verdict for at, cell in cells.items() if cell.capped or not cell.is_sound}
