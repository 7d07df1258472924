"""The correct solutions whose costs a suite should spread."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Verdict
from coffe_core.judging.batches import run_many
from coffe_core.judging.consensus import Member, Role, ground_truths
from coffe_core.judging.verdicts import Judgement, accepts, judge
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

# A program starts once for each test, so with hundreds of tests the check would cost more than the search.
_MAX_STDIN_TESTS = 10
_TRIED_FOR_EACH = 4
_OTHER_LANGUAGES = 2
"""How many ground truths in other languages vote on a test's answer."""
_FEWEST_COMPARED = 3
_SLOW_TO_COUNT = re.compile(r"\b(?:import|from) (?:numpy|scipy|numba)\b")
_PATIENCE_SECONDS = 1
"""For a slow solution on a correctness test."""


def judged(runner: Runner, task: Task, members: Iterable[Member]) -> Iterator[tuple[Member, Judgement]]:
    """Lazily, and without those whose code repeats an earlier one's."""
    step = max(1, len(task.tests) // _MAX_STDIN_TESTS) if task.kind is Kind.STDIN else 1
    sampled, seen = task.model_copy(update={"tests": task.tests[::step]}), set()
    for member in members:
        if (code := tuple(member.solution.all_code.split())) not in seen:
            seen.add(code)
            yield member, judge(runner, sampled, member.solution)


def sampled_truths(task: Task, count: int, language: Language | None = None) -> list[Member]:
    """The source's best, then an even sample, since sources often sort their solutions by speed."""
    members = ground_truths(task, language)
    step = max(1, len(members) // count)
    evenly = [member for offset in range(step) for member in members[offset::step]]
    evenly.sort(key=lambda member: bool(_SLOW_TO_COUNT.search(member.solution.code)))
    return evenly[: count * _TRIED_FOR_EACH]


def passing_truths(
    runner: Runner, task: Task, count: int, several_answers: bool, language: Language | None = None
) -> list[Member]:
    """With several right answers and no checker, those that give another answer show which inputs are in doubt."""
    passing: list[Member] = []
    failures: list[Verdict] = []
    for member, judgement in judged(runner, task, sampled_truths(task, count, language)):
        if judgement.passed or (several_answers and judgement.verdict is Verdict.WRONG_ANSWER):
            passing.append(member)
        else:
            failures.append(judgement.verdict)
        if len(passing) == count:
            break
    if not passing and (others := truths_in_other_languages(runner, task, language) if language else []):
        return [member for member in others if member.solution.language is others[0].solution.language]
    if not passing:
        verdicts = ", ".join(sorted(set(failures)))
        raise TaskError(
            f"none of the {len(failures)} ground truths tried passes its correctness tests ({verdicts})"
            ". `curate audit` shows where each fails. If they agree with one another, suspect the stored answer"
        )
    return passing


def truths_in_other_languages(runner: Runner, task: Task, language: Language) -> list[Member]:
    others = [member for member in ground_truths(task) if member.solution.language is not language]
    tried = judged(runner, task, others[: _OTHER_LANGUAGES * _TRIED_FOR_EACH])
    return list(islice((member for member, judgement in tried if judgement.passed), _OTHER_LANGUAGES))


def passing_predictions(runner: Runner, task: Task, solutions: Sequence[Solution], count: int) -> list[Member]:
    known = [solution.all_code.split() for solution in task.solutions]
    members = (Member(each.label, each, Role.CANDIDATE) for each in solutions if each.all_code.split() not in known)
    return list(islice((member for member, judgement in judged(runner, task, members) if judgement.passed), count))


def judged_patiently(runner: Runner, task: Task, solution: Solution) -> Judgement:
    """A slow solution must pass the correctness tests, from the smallest on, until one is too much for it."""
    tests = sorted(task.tests, key=lambda case: case.input.size)[: 2 * _MAX_STDIN_TESTS]
    judgement = judge(
        runner, task.model_copy(update={"tests": tuple(tests), "time_limit": _PATIENCE_SECONDS}), solution
    )
    return Judgement(Verdict.PASS) if judgement.failed_test and judgement.cause in OUT_OF_ROOM else judgement


def disagreements(
    runner: Runner, task: Task, truth: Solution, others: Sequence[Solution], inputs: Sequence[Value]
) -> dict[Solution, bool]:
    """Whether each crashes or answers otherwise on one of these small inputs, as a real run confirms.

    One that finished fewer than a few of them along with `truth` has been compared with nothing, and is left out.
    """
    answers = zip(inputs, run_many(runner, task, truth, inputs), strict=True)
    cases = [Case(input=given, output=run.output) for given, run in answers if run.output]
    found = {}
    for solution in others:
        runs = zip(cases, run_many(runner, task, solution, [case.input for case in cases]), strict=True)
        finished = [(case, run.output) for case, run in runs if run.cause is not Cause.CAP]
        suspect = tuple(case for case, output in finished if not (output and accepts(runner, task, case, output)))
        judgement = judge(runner, task.model_copy(update={"tests": suspect}), solution) if suspect else None
        if judgement and not judgement.passed and judgement.cause not in OUT_OF_ROOM:
            found[solution] = True
        elif len(finished) >= _FEWEST_COMPARED:
            found[solution] = False
    return found
