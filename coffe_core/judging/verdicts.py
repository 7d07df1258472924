"""Running a solution on a task's correctness tests."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate, islice
from typing import Any, cast

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Conditions, Job, Limits, Outcome, Verdict
from coffe_core.judging.classes import run_classes
from coffe_core.judging.consensus import Vote, best_answer, decide, ground_truths
from coffe_core.judging.harnesses import harness_job
from coffe_core.judging.jury import CheckerFailed, UncheckableAnswer, jury_accepts
from coffe_core.model.compare import matches, most_decimals
from coffe_core.model.conventions import program_for
from coffe_core.model.tasks import GENERATED, Case, Comparison, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

# Most wrong solutions fail early, so the first batch is small. The sizes are fixed, so results repeat.
_FIRST_BATCH, _LATER_BATCHES = 16, 1000
_MOST_RUNS, _BATCH_CHARACTERS = 64, 200_000
# EvalPlus allows four times the ground truth's time, and at least 1 s.
_PACE_FACTOR, _LEAST_PACED_SECONDS = 4, 2
_MOST_TRIED = 20
_TESTS_OF_A_READING = 20
_GRADERS_TOLERANCE = 1e-5
"""That of APPS and of CodeContests."""
VOTERS = 3
"""How many ground truths are asked for an answer: the fewest that can outvote one."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    failed_test: int | None = None
    """An index into the task's tests, or into its test classes."""
    actual: Value | None = None
    error: str = ""
    slowest_seconds: float = 0.0
    peak_memory: int = 0
    missing_package: str = ""
    """A top-level module that the environment lacks, if that is why it failed."""
    cause: Cause | None = None
    """Why the run gave no answer."""
    test_classes: tuple[tuple[str, Verdict], ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS


class _HashedOutput(Value):
    """An expected output of which we have only the hash, until its content is asked for."""

    __slots__ = ("hash",)

    def __init__(self, output_hash: Value, whole: Callable[[], Task], index: int) -> None:
        super().__init__(lambda: cast(Value, whole().tests[index].output).encoded)
        self.hash = output_hash


def judge(runner: Runner, task: Task, solution: Solution, conditions: Conditions = Conditions()) -> Judgement:
    """Stops at the first failing test. The task must have been through `with_outputs`."""
    if solution.language.row.is_compiled and task.kind is not Kind.STDIN:
        reason = f"{solution.language.row.title} is judged only on tasks that read standard input"
        return Judgement(Verdict.SYNTAX_ERROR, 0, error=reason, cause=Cause.SYNTAX)
    if task.kind is Kind.CLASS:
        return _judge_class(runner, task, solution, conditions)
    if not task.tests:
        raise TaskError("it has no correctness tests")
    hashed = any(isinstance(case.output, _HashedOutput) for case in task.tests)
    return _judge_tests(runner, task, solution, conditions, hashed)


def _judge_tests(runner: Runner, task: Task, solution: Solution, conditions: Conditions, hashed: bool) -> Judgement:
    slowest, peak = 0.0, 0
    results = run_on(runner, task, solution, [case.input for case in task.tests], conditions, hashed)
    for index, (case, (actual, outcome)) in enumerate(zip(task.tests, results, strict=True)):
        if outcome is not None:
            slowest, peak = max([slowest, *outcome.seconds]), max(peak, outcome.peak_memory)
        if actual is None:
            assert outcome is not None
            measures = slowest, peak, outcome.missing_module, outcome.cause
            return Judgement(outcome.verdict, index, None, outcome.error, *measures)
        if hashed and actual.is_hash:
            if not (isinstance(case.output, _HashedOutput) and case.output.hash == actual):
                return _judge_tests(runner, task, solution, conditions, hashed=False)
        elif not accepts(runner, task, case, actual):
            return Judgement(Verdict.WRONG_ANSWER, index, actual, "", slowest, peak)
    return Judgement(Verdict.PASS, slowest_seconds=slowest, peak_memory=peak)


def _judge_class(runner: Runner, task: Task, solution: Solution, conditions: Conditions) -> Judgement:
    report = run_classes(runner, task, solution, conditions)
    index = report.classes.index(report.first_failure) if report.first_failure else None
    measures = report.slowest_seconds, report.peak_memory
    verdicts = tuple((each.name, each.verdict) for each in report.classes)
    return Judgement(report.verdict, index, None, report.error, *measures, report.missing_package, None, verdicts)


def run_on(
    runner: Runner,
    task: Task,
    solution: Solution,
    inputs: Sequence[Value],
    conditions: Conditions = Conditions(),
    hashed: bool = False,
) -> Iterator[tuple[Value | None, Outcome | None]]:
    """For each input, lazily: its output or None, and the outcome of the run if this is the run's last input.

    A function gets many inputs in one process, as under the tools that we replace. A failure starts a new one.
    """
    start = 0
    while start < len(inputs):
        batch = _batch(task, inputs, start)
        outcome = runner.run(job_for(task, solution, batch, conditions=conditions, hashed=hashed))
        if task.kind is not Kind.STDIN and _deserves_a_fresh_process(outcome):
            results: list[Value | None] = list(outcome.outputs)
        else:
            results = [*outcome.outputs, *([] if outcome.ok else [None])]
        for position, result in enumerate(results, start=1):
            yield result, outcome if position == len(results) else None
        start += len(results)


def _batch(task: Task, inputs: Sequence[Value], start: int) -> tuple[Value, ...]:
    if task.kind is not Kind.STDIN:
        return tuple(inputs[start : start + (_LATER_BATCHES if start else _FIRST_BATCH)])
    # Each of a program's runs costs a process, so little more is run than has passed already.
    batch = inputs[start : start + min(2 + 2 * start, _MOST_RUNS)]
    small = sum(total <= _BATCH_CHARACTERS for total in accumulate(given.size for given in batch))
    return tuple(batch[: max(small, 1)])


def _deserves_a_fresh_process(outcome: Outcome) -> bool:
    """Whether the calls before the failing one may have used up what the process as a whole is allowed."""
    shared = Cause.PROCESS_TIME, Cause.WALL_TIME, Cause.OUTPUT, Cause.MEMORY
    return bool(outcome.outputs) and outcome.cause in shared


def job_for(task: Task, solution: Solution, inputs: tuple[Value, ...], **settings: Any) -> Job:
    preamble, code, entry_point = program_for(task, solution)
    files = tuple((each.name, Value.of(each.text)) for each in solution.files)
    job = Job(code, entry_point, inputs, preamble, limits_for(task, solution), language=solution.language, files=files)
    return replace(job, **settings)


def limits_for(task: Task, solution: Solution) -> Limits:
    """On a correctness test."""
    jury, usual = task.jury_limits, Limits()
    if jury is None:
        return Limits(cpu_seconds=task.time_limit or usual.cpu_seconds)
    if not solution.language.row.is_compiled:  # A jury's limits are not meant for CPython.
        return Limits(cpu_seconds=task.time_limit or max(usual.cpu_seconds, jury.seconds or 0))
    memory = jury.memory << 20 if jury.memory else usual.memory_bytes
    return Limits(cpu_seconds=task.time_limit or jury.seconds or usual.cpu_seconds, memory_bytes=memory)


def accepts(runner: Runner, task: Task, case: Case, actual: Value) -> bool:
    """Whether `actual` is a right answer. A checker rejects by returning False, and by failing on it.

    It is the checker that is at fault if it runs out of time or memory, or does not accept the expected output either.
    """
    expected, checker = case.output, task.comparison.checker
    assert expected is not None
    if task.comparison.jury_checker:
        return jury_accepts(runner, task.comparison.jury_checker, case.input, expected, actual)
    if matches(task.kind, task.comparison, expected, actual):
        return True
    if checker is None:
        return False

    def check(answer: Value) -> Outcome:
        arguments = checker, case.input, expected.with_objects_named(), answer.with_objects_named()
        return runner.run(harness_job("coffe_core.judging.harnesses.checkers", "check", *arguments))

    if (outcome := check(actual)).ok:
        return outcome.outputs[0].get() is True
    ending, control = f"{outcome.verdict}: {outcome.error}", check(expected)
    if not (control.ok and control.outputs[0].get() is True):
        raise TaskError(f"its checker failed ({ending}), and does not accept the expected output")
    if outcome.cause in OUT_OF_ROOM:
        raise UncheckableAnswer(f"its checker did not finish ({ending})")
    return False


def why_unpassable(runner: Runner, task: Task) -> str | None:
    """The evidence, if the task's own ground truths fail its tests. It must have been through `with_outputs`.

    One that is not Python 3 says nothing about the tests, and so is not asked.
    """
    judgements = (judge(runner, task, solution) for solution in task.solutions)
    failures = []
    for judgement in islice((each for each in judgements if each.verdict is not Verdict.SYNTAX_ERROR), _MOST_TRIED):
        if judgement.passed:
            return None
        failures.append(judgement)
    if not failures:
        return None
    first = failures[0]
    who = (
        "its ground truth fails its tests"
        if len(failures) == 1
        else f"{len(failures)} ground truths all fail its tests"
    )
    return f"{who} ({first.verdict} on test {first.failed_test}{f': {first.error}' if first.error else ''})"


def with_outputs(runner: Runner, task: Task, paced: bool = False, hashed: bool = False) -> Task:
    """The task as it can be judged: with its comparison settled, and the outputs that it leaves to its ground truths.

    With `paced`, a lone one that gives all outputs sets the time limit, which depends on the machine and is not stored.
    With `hashed`, large outputs stay behind. `judge` needs them only for an answer that is not the very same, and
    whoever looks inside one has the ground truth run again.
    """
    if task.comparison.interactive:
        raise TaskError("it is interactive, which stored inputs and outputs cannot judge")
    if task.kind is Kind.STDIN:
        task = task.model_copy(update={"comparison": _settled_comparison(runner, task)})
    open_cases = [case for case in task.tests if _is_open(case)]
    if not open_cases:
        return task
    if not task.solutions and any(case.output is None for case in open_cases):
        raise TaskError("some tests have no expected output, and there is no ground truth to give one")
    if len(task.solutions) > 1 or any(case.guess for case in open_cases):
        return _with_agreed_outputs(runner, task)
    results = run_on(runner, task, task.solutions[0], [case.input for case in open_cases], hashed=hashed)
    first_tests = cache(lambda count: with_outputs(runner, task.model_copy(update={"tests": task.tests[:count]})))
    tests, slowest = [], 0.0
    for index, case in enumerate(task.tests):
        output, outcome = next(results) if case.output is None else (case.output, None)
        if output is None:
            assert outcome is not None
            raise TaskError(f"its ground truth gives no output for test {index} ({outcome.verdict}: {outcome.error})")
        if hashed and case.output is None and output.is_hash:
            # Most wrong answers show in the first batch, so that can be had alone.
            count = _FIRST_BATCH if index < _FIRST_BATCH else len(task.tests)
            output = _HashedOutput(output, partial(first_tests, count), index)
        tests.append(case.replace(output=output))
        slowest = max([slowest, *outcome.seconds]) if outcome else slowest
    gives_all_outputs = all(_is_open(case) or case.group == GENERATED for case in task.tests)
    if paced and task.time_limit is None and gives_all_outputs:
        task = task.model_copy(update={"time_limit": max(_LEAST_PACED_SECONDS, math.ceil(_PACE_FACTOR * slowest))})
    return task.model_copy(update={"tests": tuple(tests)})


def comparer(runner: Runner, task: Task, given: Value) -> Callable[[Value, Value], bool]:
    """`same(expected, actual)` for `consensus.decide`. A jury's checker may fail on an input that it never expected."""

    def same(expected: Value, actual: Value) -> bool:
        try:
            return accepts(runner, task, Case(input=given, output=expected), actual)
        except CheckerFailed:
            return False

    return same


def _settled_comparison(runner: Runner, task: Task) -> Comparison:
    """Accepted programs that fail by our reading of the statement, and pass by their grader's rule, refute it."""
    comparison = task.comparison
    if comparison.reals is None and not comparison.as_kattis and most_decimals(task.tests):
        comparison = comparison.replace(reals=True)
    if not (comparison.provisional and task.solutions):
        return comparison
    comparison = comparison.replace(provisional=False)
    stored = [case for case in task.tests if not _is_open(case)]
    sampled = tuple(stored[:: len(stored) // _TESTS_OF_A_READING + 1])
    loose = max(_GRADERS_TOLERANCE, *comparison.allowed_errors)

    def passes(reading: Comparison) -> int:
        trial = task.model_copy(update={"tests": sampled, "comparison": reading})
        return sum(judge(runner, trial, solution).passed for solution in task.solutions[:VOTERS]) if sampled else 0

    without_spaces = comparison.replace(keep_spaces=False)
    readings = comparison, without_spaces, comparison.with_tolerance(loose), without_spaces.with_tolerance(loose)
    return max(readings, key=passes)


def _is_open(case: Case) -> bool:
    return case.output is None or case.guess is not None


def _with_agreed_outputs(runner: Runner, task: Task) -> Task:
    """The first ground truths that pass the stored tests vote. A tie goes to the source's output, else to its best."""
    stored = task.model_copy(update={"tests": tuple(case for case in task.tests if not _is_open(case))})
    cases = [case for case in task.tests if _is_open(case)]
    voters: list[list[Vote]] = []
    for member in ground_truths(task):
        if len(voters) < VOTERS and (not stored.tests or judge(runner, stored, member.solution).passed):
            outputs = [output for output, _ in run_on(runner, task, member.solution, [case.input for case in cases])]
            if any(outputs) and all(map(partial(_accounts_for, runner, task, member.solution), cases, outputs)):
                voters.append([Vote(member, output) for output in outputs])
    tests, columns = list(task.tests), zip(*voters, strict=True)
    for index, case in enumerate(task.tests):
        if _is_open(case):
            output = _agreed_output(runner, task, next(columns, ()), case)
            if output is None:
                raise TaskError(f"no ground truth that passes the other tests gives an output for test {index}")
            tests[index] = case.replace(output=output, guess=None)
    return task.model_copy(update={"tests": tuple(tests)})


def _accounts_for(runner: Runner, task: Task, solution: Solution, case: Case, output: Value | None) -> bool:
    """Whether it gives the source's output, on our input or on the source's own."""
    if (guess := case.guess) is None:
        return True

    def is_meant(given: Value, answer: Value | None) -> bool:
        return answer is not None and any(comparer(runner, task, given)(each, answer) for each in guess.outputs)

    if is_meant(case.input, output):
        return True
    return guess.input is not None and is_meant(guess.input, next(run_on(runner, task, solution, [guess.input]))[0])


def _agreed_output(runner: Runner, task: Task, votes: Sequence[Vote], case: Case) -> Value | None:
    same = comparer(runner, task, case.input)
    meant = case.guess.outputs if case.guess else ()
    majority = decide(votes, same, known_valid=True, has_checker=task.comparison.has_checker).output
    answers = [majority] if majority else [each.output for each in votes if each.output]
    if answers and task.comparison.has_checker:
        answers.insert(0, best_answer(answers, same))
    confirmed = [each for each in meant if any(same(each, answer) for answer in answers)]
    return next(iter([*confirmed, *answers, *meant]), None)
