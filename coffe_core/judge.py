"""Running a solution on a task's correctness tests."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

from coffe_core.classes import run_classes
from coffe_core.compare import matches
from coffe_core.errors import TaskError
from coffe_core.harnesses import harness_job
from coffe_core.jobs import Conditions, Job, Limits, Outcome, Verdict
from coffe_core.model import Case, Kind, Solution, Task
from coffe_core.outcomes import CALL_TOO_SLOW
from coffe_core.runner import Runner
from coffe_core.values import Value
from coffe_core.worker import seals

# Most wrong solutions fail early, so the first batch is small. The sizes are fixed, so results repeat.
_FIRST_BATCH, _LATER_BATCHES = 16, 1000
# EvalPlus allows four times the ground truth's time, and at least 1 s.
_PACE_FACTOR, _LEAST_PACED_SECONDS = 4, 2
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
_OBJECT = re.compile(r'\{"object":"((?:[^"\\]|\\.)*)"\}')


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

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS


class _SealedOutput(Value):
    """An expected output of which we have only the seal, until its text is asked for."""

    __slots__ = ("seal",)

    def __init__(self, seal: str, unsealed: Callable[[], Task], index: int) -> None:
        super().__init__(lambda: cast(Value, unsealed().tests[index].output).text)
        self.seal = seal


def judge(runner: Runner, task: Task, solution: Solution, conditions: Conditions = Conditions()) -> Judgement:
    """Stops at the first failing test. The task must have been through `with_outputs`."""
    if task.kind is Kind.CLASS:
        return _judge_class(runner, task, solution, conditions)
    if not task.tests:
        raise TaskError("it has no correctness tests")
    sealed = any(isinstance(case.output, _SealedOutput) for case in task.tests)
    return _judge_tests(runner, task, solution, conditions, sealed)


def _judge_tests(runner: Runner, task: Task, solution: Solution, conditions: Conditions, sealed: bool) -> Judgement:
    slowest, peak = 0.0, 0
    results = run_on(runner, task, solution, [case.input for case in task.tests], conditions, sealed)
    for index, (case, (actual, outcome)) in enumerate(zip(task.tests, results, strict=True)):
        if outcome is not None:
            slowest, peak = max([slowest, *outcome.seconds]), max(peak, outcome.peak_memory)
        if actual is None:
            assert outcome is not None
            missing = _NO_MODULE.match(outcome.error)
            return Judgement(outcome.verdict, index, None, outcome.error, slowest, peak, missing[1] if missing else "")
        if sealed and actual.text.startswith(seals.PREFIX):
            if not (isinstance(case.output, _SealedOutput) and case.output.seal == actual.text):
                return _judge_tests(runner, task, solution, conditions, sealed=False)
        elif not accepts(runner, task, case, actual):
            return Judgement(Verdict.WRONG_ANSWER, index, actual, "", slowest, peak)
    return Judgement(Verdict.PASS, slowest_seconds=slowest, peak_memory=peak)


def _judge_class(runner: Runner, task: Task, solution: Solution, conditions: Conditions) -> Judgement:
    report = run_classes(runner, task, solution, conditions)
    index = report.classes.index(report.first_failure) if report.first_failure else None
    measures = report.slowest_seconds, report.peak_memory
    return Judgement(report.verdict, index, None, report.error, *measures, report.missing_package)


def run_on(
    runner: Runner,
    task: Task,
    solution: Solution,
    inputs: Sequence[Value],
    conditions: Conditions = Conditions(),
    sealed: bool = False,
) -> Iterator[tuple[Value | None, Outcome | None]]:
    """For each input, lazily: its output or None, and the outcome of the run if this is the run's last input.

    A function gets many inputs in one process, as under the tools that we replace. A failure starts a new one.
    """
    start = 0
    while start < len(inputs):
        size = 1 if task.kind is Kind.STDIN else _LATER_BATCHES if start else _FIRST_BATCH
        batch = tuple(inputs[start : start + size])
        outcome = runner.run(job_for(task, solution, batch, conditions=conditions, sealed=sealed))
        if _deserves_a_fresh_process(outcome):
            results: list[Value | None] = list(outcome.outputs)
        else:
            results = [*outcome.outputs, *([] if outcome.ok else [None])]
        for position, result in enumerate(results, start=1):
            yield result, outcome if position == len(results) else None
        start += len(results)


def _deserves_a_fresh_process(outcome: Outcome) -> bool:
    """Whether the calls before the failing one may have used up what the process as a whole is allowed."""
    is_a_limit = outcome.verdict in (Verdict.TIMEOUT, Verdict.OUTPUT_LIMIT, Verdict.MEMORY_LIMIT)
    return is_a_limit and bool(outcome.outputs) and outcome.error != CALL_TOO_SLOW


def job_for(task: Task, solution: Solution, inputs: tuple[Value, ...], **settings: Any) -> Job:
    entry_point = None if task.kind is Kind.STDIN else solution.entry_point or task.entry_point
    limits = Limits() if task.time_limit is None else Limits(cpu_seconds=task.time_limit)
    return replace(Job(solution.code, entry_point, inputs, task.preamble, limits), **settings)


def accepts(runner: Runner, task: Task, case: Case, actual: Value) -> bool:
    """Whether `actual` is a right answer. A checker rejects by returning False or by a failed assertion."""
    assert case.output is not None
    if matches(task.kind, task.comparison, case.output, actual):
        return True
    if task.comparison.checker is None:
        return False
    arguments = task.comparison.checker, case.input, _plain(case.output), _plain(actual)
    outcome = runner.run(harness_job("coffe_core.harnesses.checkers", "check", *arguments))
    if not outcome.ok:
        raise TaskError(f"its checker failed ({outcome.verdict}: {outcome.error})")
    return outcome.outputs[0].get() is True


def _plain(value: Value) -> Value:
    """A checker sees an object that is not plain data as a string, such as `<re.Match object>`."""
    return Value(_OBJECT.sub(r'"<\1 object>"', value.text))


def with_outputs(runner: Runner, task: Task, paced: bool = False, sealed: bool = False) -> Task:
    """Fill in the outputs that the source leaves to the first ground truth.

    With `paced`, one that gives all outputs sets the time limit too. That depends on the machine, so it is not stored.
    With `sealed`, large outputs stay behind. `judge` needs them only for an answer that is not the very same, and
    whoever looks inside one has the ground truth run again.
    """
    open_cases = [case for case in task.tests if case.output is None]
    if not open_cases:
        return task
    if not task.solutions:
        raise TaskError("some tests have no expected output, and there is no ground truth to give one")
    results = run_on(runner, task, task.solutions[0], [case.input for case in open_cases], sealed=sealed)
    first_tests = cache(lambda count: with_outputs(runner, task.model_copy(update={"tests": task.tests[:count]})))
    tests, slowest = [], 0.0
    for index, case in enumerate(task.tests):
        output, outcome = next(results) if case.output is None else (case.output, None)
        if output is None:
            assert outcome is not None
            raise TaskError(f"its ground truth gives no output for test {index} ({outcome.verdict}: {outcome.error})")
        if sealed and case.output is None and output.text.startswith(seals.PREFIX):
            # Most wrong answers show in the first batch, so that can be had alone.
            count = _FIRST_BATCH if index < _FIRST_BATCH else len(task.tests)
            output = _SealedOutput(output.text, partial(first_tests, count), index)
        tests.append(case.but(output=output))
        slowest = max([slowest, *outcome.seconds]) if outcome else slowest
    if paced and task.time_limit is None and len(open_cases) == len(tests):
        task = task.model_copy(update={"time_limit": max(_LEAST_PACED_SECONDS, math.ceil(_PACE_FACTOR * slowest))})
    return task.model_copy(update={"tests": tuple(tests)})
