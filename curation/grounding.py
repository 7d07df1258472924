"""Making one task fit for a release: only sound ground truths, nothing left open, and the costs to beat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from coffe_core.errors import TaskError
from coffe_core.jobs import Limits, Verdict
from coffe_core.judge import Judgement, accepts, job_for, judge, with_outputs
from coffe_core.model import Case, Reference, Remark, Solution, StressCase, Task
from coffe_core.runner import Runner
from coffe_core.stress import build_suite, measure
from curation.audit.findings import conditions_on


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


def _sound_truths(runner: Runner, result: Grounded) -> dict[int, Solution]:
    """By their numbers in the source. The first one that passes the stated tests supplies the open outputs."""
    task, truths, reason = result.task, {}, ""
    for number, solution in enumerate(task.solutions):
        try:
            filled = with_outputs(runner, task.but(solutions=(solution,)))
        except TaskError as error:
            reason = f"cannot give the expected outputs: {error}"
        else:
            judgement = judge(runner, filled, solution, conditions_on(datetime.now(UTC).date()))
            if judgement.passed:
                task, truths[number] = filled, solution
                continue
            reason = describe_failure(judgement)
        result.leave_out("ground_truth", number, reason)
    if not truths:
        raise TaskError(
            f"{'its ground truth' if len(task.solutions) == 1 else 'no ground truth passes; the last'} {reason}"
        )
    result.task = task.but(solutions=tuple(truths.values()), reference=None)
    return truths


def _ground_stress_tests(runner: Runner, result: Grounded, truths: dict[int, Solution]) -> None:
    task, cases, wrong = result.task, dict[int, Case](), dict[int, int]()
    for number, case in enumerate(build_suite(runner, task)):
        if isinstance(case, str):
            result.leave_out("stress_test", number, f"cannot be built: {case}")
            continue
        if task.stress_tests[number].output is None:
            case = _by_majority(runner, task, case)
        answers = {place: _agrees(runner, task, solution, case) for place, solution in truths.items()}
        against = [place for place, agrees in answers.items() if agrees is False]
        if all(agrees is None for agrees in answers.values()):
            result.leave_out("stress_test", number, "is too much for every ground truth")
        elif len(against) >= sum(agrees is True for agrees in answers.values()):
            result.leave_out("stress_test", number, "has an expected output that no majority of ground truths gives")
        else:
            cases[number] = case
            wrong = dict.fromkeys(against, number) | wrong
    if len(wrong) == len(truths):
        raise TaskError("each of its ground truths gives a wrong answer on some stress test")
    for place, number in sorted(wrong.items()):
        result.leave_out("ground_truth", place, f"gives a wrong answer on stress test {number}")
    task = task.but(solutions=tuple(solution for place, solution in truths.items() if place not in wrong))
    reference = _cheapest(runner, task, list(cases.values()))
    if reference is None:
        for number, case in list(cases.items()):
            reading = measure(runner, task, task.solutions[0], case)
            if reading.verdict is not Verdict.PASS or reading.cost is None:
                result.leave_out("stress_test", number, f"has no reference cost: {reading.error or reading.verdict}")
                del cases[number]
        reference = _cheapest(runner, task, list(cases.values()))
    kept = (
        StressCase(input=case.input, output=case.output, recipe=task.stress_tests[number].recipe)
        for number, case in cases.items()
    )
    result.task = task.but(stress_tests=tuple(kept), reference=reference)


def _by_majority(runner: Runner, task: Task, case: Case) -> Case:
    """The first ground truth gave this output, but it may be the wrong one. Most of all ground truths overrule it."""
    against = [solution for solution in task.solutions if _agrees(runner, task, solution, case) is False]
    for solution in against[: max(0, len(against) - len(task.solutions) // 2)]:
        (output,) = runner.run(job_for(task, solution, (case.input,), limits=Limits())).outputs
        other = case.but(output=output)
        if sum(_agrees(runner, task, each, other) is True for each in against) > len(task.solutions) / 2:
            return other
    return case


def _agrees(runner: Runner, task: Task, solution: Solution, case: Case) -> bool | None:
    """None if it gives no answer. A ground truth that is too slow for a stress test is still a right one."""
    outcome = runner.run(job_for(task, solution, (case.input,), limits=Limits()))
    return accepts(runner, task, case, outcome.outputs[0]) if outcome.ok else None


def _cheapest(runner: Runner, task: Task, cases: Sequence[Case]) -> Reference | None:
    """Among those that finish every test. A candidate is counted only until it has cost more than the best so far."""
    best: Reference | None = None
    for number, solution in enumerate(task.solutions if cases else ()):
        costs: list[int] = []
        for case in cases:
            reading = measure(runner, task, solution, case)
            if reading.verdict is not Verdict.PASS or reading.cost is None:
                break
            costs.append(reading.cost)
            if best and sum(costs) >= sum(best.costs):
                break
        else:
            best = Reference(solution=number, costs=tuple(costs), fingerprint=runner.fingerprint())
    return best
