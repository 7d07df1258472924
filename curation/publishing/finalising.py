"""Making one task fit for a release: only sound ground truths, nothing left open, and the costs to beat."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from coffe_core.errors import TaskError, one_task
from coffe_core.execution.jobs import OUT_OF_ROOM, Limits, Verdict, conditions_on
from coffe_core.formats.findings import FindingRow
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Member, ground_truths
from coffe_core.judging.costs import CostTable, count_contenders, count_table
from coffe_core.judging.racing import EXAMINED, FROM_THE_SOURCE, finalists, race_winners
from coffe_core.judging.stress import Suite, build_suite, voting_run
from coffe_core.judging.validity import validators_of
from coffe_core.judging.verdicts import Judgement, accepts, judge, with_outputs
from coffe_core.messages import warn
from coffe_core.model.info import Remark
from coffe_core.model.reviews import Quality, Review
from coffe_core.model.tasks import Reference, Task
from coffe_core.runner import Runner
from curation.blame import shown_wrong, suspects_of
from curation.validity import invalid_stress_tests, with_validity
from curation.wording import some

_USUAL_CAP = Limits().instructions
_MOST_TRIED = 5 * EXAMINED


@dataclass
class FinalTask:
    task: Task
    left_out: list[Remark] = field(default_factory=list)
    failure: str = ""
    """Why the task cannot be released, if so."""
    several_answers: str | None = None
    """A sentence, if it has several right answers and no checker."""

    def leave_out(self, kind: str, number: int, reason: str) -> None:
        self.left_out.append(Remark(task=self.task.id, kind=kind, reason=f"number {number} {repeatable(reason)}"))


def finalise(
    runner: Runner,
    task: Task,
    quirk: str | None = None,
    all_ground_truths: bool = False,
    blames: Sequence[FindingRow] = (),
) -> FinalTask:
    """`quirk` is the dataset's own word that the task has several right answers, which we may be unable to see.

    `blames` are stgen's findings against its ground truths.
    """
    result = FinalTask(task)
    try:
        with one_task():
            if evidence := several_answers(runner, task):
                result.several_answers = f"it has several right answers and no checker: {evidence}"
            elif not task.comparison.has_checker:
                result.several_answers = quirk
            if task.solutions:
                result.task = _Finalising(runner, result, all_ground_truths).finalised(blames)
            elif task.comparison.interactive or any(case.output is None for case in task.tests):
                with_outputs(runner, task)  # It raises, with the reason.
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


class _Finalising:
    """Members keep the numbers that they have in the source."""

    def __init__(self, runner: Runner, result: FinalTask, all_ground_truths: bool) -> None:
        self.runner, self.result, self.counts_all = runner, result, all_ground_truths
        self.task, rejected = with_validity(runner, with_outputs(runner, result.task))
        for number, objection in rejected.items():
            result.leave_out("generated_test", number, f"is invalid: {objection}")
        self.is_raced = not all_ground_truths and len(self.task.solutions) > EXAMINED
        self.language = self.task.language
        self.unchecked = sorted(ground_truths(self.task), key=lambda each: each.solution.language is not self.language)
        self.passing: list[Member] = []
        self.differing: list[Member] = []
        """They answer otherwise, in a task with several right answers. Each votes, but cannot be the reference."""
        self.last_failure = ""

    def finalised(self, blames: Sequence[FindingRow]) -> Task:
        self._settle_blames(blames)
        first = FROM_THE_SOURCE if self.task.stress_tests else EXAMINED
        for member in self.unchecked[: _MOST_TRIED if self.is_raced else None]:
            is_enough = self.passing and len(self.passing) + len(self.differing) >= first
            if not (self.is_raced and is_enough):
                self._passes(member)
        if not (self.passing or self.differing):
            who = "its ground truth" if len(self.task.solutions) == 1 else "no ground truth tried passes; the last"
            raise TaskError(f"{who} {self.last_failure}")
        task = self._with_stress_tests() if self.task.stress_tests else self.task.replace(reference=None)
        # Those that pass come first, since other tools ask the first few.
        members = self.passing + self.differing + self.unchecked
        review = task.review and task.review.replace(reason=_renumbered(task.review.reason, members))
        solutions = [member.solution for member in members]
        return task.replace(solutions=solutions, unchecked_solutions=len(self.unchecked), review=review)

    def _settle_blames(self, blames: Sequence[FindingRow]) -> None:
        """With no validator, it may be the input that is at fault, and only a person can tell."""
        if any(each.is_whole for each in validators_of(self.runner, self.task)):
            for member, evidence in shown_wrong(self.runner, self.task, blames):
                self.unchecked.remove(member)
                self.result.leave_out("ground_truth", member.number, f"is wrong: {evidence}")
        elif names := [member.name for member in suspects_of(self.task, blames)]:
            warn(f"{self.task.id}: stgen doubts {some(names)}, on an input that nothing validates. See its report.")

    def _passes(self, member: Member) -> bool:
        if member not in self.unchecked:
            return member in self.passing
        self.unchecked.remove(member)
        judgement = judge(self.runner, self.task, member.solution, conditions_on(datetime.now(UTC).date()))
        if judgement.passed:
            self.passing.append(member)
        elif self.result.several_answers and judgement.verdict is Verdict.WRONG_ANSWER:
            self.differing.append(member)
        else:
            self.last_failure = describe_failure(judgement)
            self.result.leave_out("ground_truth", member.number, self.last_failure)
        return judgement.passed

    def _with_stress_tests(self) -> Task:
        runner, task, limits = self.runner, self.task, limits_of(self.task)
        suite = _valid_suite(runner, task, self.passing + self.differing)
        self._leave_out(suite.blamed)
        for number, reason in sorted(suite.unusable.items()):
            self.result.leave_out("stress_test", number, f"is unusable: {reason}")
        if self.is_raced:
            entrants = self._rivals(self.passing[:1] + self.unchecked)
            winners = race_winners(runner, task, entrants, suite.cases, self._passes, limits)
            self._leave_out({each: at for each in winners if (at := self._first_mistake(each, suite)) is not None})
        if not (self.passing or self.differing):
            raise TaskError("each of its ground truths fails some stress test")
        contenders = sorted(self._rivals(self.passing), key=lambda member: _native_seconds(runner, task, member, suite))
        if self.is_raced:
            contenders = finalists(runner, task, contenders, suite.cases, limits)
        count = count_table if self.counts_all else count_contenders
        for number, reason in _uncounted(count(runner, task, contenders, suite.cases, limits), suite.cases).items():
            self.result.leave_out("stress_test", number, f"has no reference cost: {reason}")
            del suite.cases[number]
        kept = (
            task.stress_tests[at].replace(input=case.input, output=case.output, validity=case.validity)
            for at, case in suite.cases.items()
        )
        reference = self._reference(count(runner, task, contenders, suite.cases, limits))
        return task.replace(stress_tests=tuple(kept), reference=reference)

    def _rivals(self, members: Sequence[Member]) -> list[Member]:
        """Those in the language of the stress tests. Scoring finds the reference in another when it needs one."""
        language = self.language
        if self.passing and all(each.solution.language is not language for each in self.passing):
            language = self.passing[0].solution.language
        return [member for member in members if member.solution.language is language]

    def _first_mistake(self, member: Member, suite: Suite) -> int | None:
        """The suite's answers were settled without this one."""
        for number, case in suite.cases.items():
            outcome = voting_run(self.runner, self.task, member.solution, case.input)
            is_right = outcome.ok and accepts(self.runner, self.task, case, outcome.outputs[0])
            if not (is_right or outcome.cause in OUT_OF_ROOM):
                return number
        return None

    def _leave_out(self, blamed: Mapping[Member, int]) -> None:
        for member, number in blamed.items():
            self.result.leave_out("ground_truth", member.number, f"fails stress test {number}")
            (self.passing if member in self.passing else self.differing).remove(member)

    def _reference(self, table: CostTable) -> Reference | None:
        if (best := table.best()) is None:
            return None
        return Reference(
            solution=self.passing.index(best),
            costs=tuple(cell.cost or 0 for cell in table.rows[best].cells.values()),
            fingerprint=self.runner.fingerprint(language=best.solution.language),
            pool=tuple(sorted(table.totals().values())) if self.counts_all else (),
        )


def _renumbered(reason: str, members: list[Member]) -> str:
    """stgen's review names ground truths by their places, which a release changes."""
    names = {member.name: f"ground truth {place}" for place, member in enumerate(members)}
    return re.sub(r"ground truth \d+", lambda name: names.get(name[0], "a ground truth that was left out"), reason)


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
    outcomes = (voting_run(runner, task, member.solution, case.input) for case in suite.cases.values())
    return sum(sum(outcome.seconds) if outcome.ok else math.inf for outcome in outcomes)


def _uncounted(table: CostTable, tests: Iterable[int]) -> dict[int, str]:
    best = table.best() or min(table.rows, key=lambda member: member.number, default=None)
    if best is None:
        return dict.fromkeys(tests, "no ground truth gives the stored answers")
    cells = table.rows[best].cells
    return {at: cell.error or cell.verdict for at, cell in cells.items() if cell.capped or not cell.is_sound}
