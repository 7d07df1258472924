"""Making one task fit for a release: only sound ground truths, nothing left open, and the costs to beat."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import conditions_on
from coffe_core.judging.consensus import Member, ground_truths
from coffe_core.judging.costs import count_contenders
from coffe_core.judging.stress import build_suite
from coffe_core.judging.verdicts import Judgement, judge, with_outputs
from coffe_core.model.tasks import Reference, Remark, Task
from coffe_core.runner import Runner


@dataclass
class Grounded:
    task: Task
    left_out: list[Remark] = field(default_factory=list)
    failure: str = ""
    """Why the task cannot be released, if so."""

    def leave_out(self, kind: str, number: int, reason: str) -> None:
        self.left_out.append(Remark(task=self.task.id, kind=kind, reason=f"number {number} {repeatable(reason)}"))


def ground(runner: Runner, task: Task) -> Grounded:
    result = Grounded(task)
    if not task.solutions:
        if any(case.output is None for case in task.tests):
            result.failure = "some tests have no expected output, and there is no ground truth to give one"
        return result
    try:
        truths = _sound_truths(runner, result)
        if result.task.stress_tests:
            _ground_stress_tests(runner, result, truths)
    except TaskError as error:
        result.failure = str(error)
    return result


def repeatable(reason: str) -> str:
    """Without the message of an exception, which may hold an address or a time, and so change a release's bytes."""
    kept = re.sub(r"(Error|Exception): .*", r"\1", reason, flags=re.DOTALL)
    return kept + ")" * (kept.count("(") - kept.count(")"))


def describe_failure(judgement: Judgement) -> str:
    place = "" if judgement.failed_test is None else f" test {judgement.failed_test}"
    return f"fails{place} ({': '.join(filter(None, [judgement.verdict, judgement.error]))})"


def _sound_truths(runner: Runner, result: Grounded) -> list[Member]:
    """They keep the numbers that they have in the source."""
    task, truths, reason = with_outputs(runner, result.task), [], ""
    today = conditions_on(datetime.now(UTC).date())
    judgements = runner.map_runs(lambda solution: judge(runner, task, solution, today), task.solutions)
    for member, judgement in zip(ground_truths(task), judgements, strict=True):
        if judgement.passed:
            truths.append(member)
        else:
            reason = describe_failure(judgement)
            result.leave_out("ground_truth", member.number, reason)
    if not truths:
        raise TaskError(
            f"{'its ground truth' if len(task.solutions) == 1 else 'no ground truth passes; the last'} {reason}"
        )
    result.task = task.replace(solutions=tuple(member.solution for member in truths), reference=None)
    return truths


def _ground_stress_tests(runner: Runner, result: Grounded, truths: list[Member]) -> None:
    task = result.task
    suite = build_suite(runner, task, truths)
    for number, reason in suite.unusable.items():
        result.leave_out("stress_test", number, f"is unusable: {reason}")
    for member, number in suite.blamed.items():
        result.leave_out("ground_truth", member.number, f"fails stress test {number}")
    truths = [member for member in truths if member not in suite.blamed]
    if not truths:
        raise TaskError("each of its ground truths fails some stress test")
    table = count_contenders(runner, task, truths, suite.cases)
    for number, cell in table.rows[table.best() or truths[0]].cells.items():
        if cell.capped or not cell.is_sound:
            result.leave_out("stress_test", number, f"has no reference cost: {cell.error or cell.verdict}")
            del suite.cases[number]
    table, reference = count_contenders(runner, task, truths, suite.cases), None
    if best := table.best():
        costs = tuple(cell.cost or 0 for cell in table.rows[best].cells.values())
        reference = Reference(solution=truths.index(best), costs=costs, fingerprint=runner.fingerprint())
    kept = (task.stress_tests[at].replace(input=case.input, output=case.output) for at, case in suite.cases.items())
    solutions = tuple(member.solution for member in truths)
    result.task = task.replace(solutions=solutions, stress_tests=tuple(kept), reference=reference)
