"""Running one ground truth under chosen conditions, and seeing which tests fail."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Conditions, Verdict
from coffe_core.formats.findings import ground_truth_drop, mark
from coffe_core.judging.classes import ClassReport, TestSelection, run_classes
from coffe_core.judging.verdicts import VOTERS, judge, with_outputs
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.runner import Runner
from curation.audit.findings import Auditor, Finding

VARIED_TESTS = 12
WHOLE = ""
"""Stands for all tests of a function or stdin task, since its judge stops at the first that fails."""


@dataclass(frozen=True)
class Failures:
    faults: dict[str, str]
    """The error of each failing test."""
    missing_package: str = ""
    seconds: float = 0.0
    """Of the slowest test, or test class."""
    steps: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    """The unit tests that ran."""
    timed_out: bool = False
    failed_test: int | None = None
    is_wrong_answer: bool = False


class Subject:
    """One ground truth, with its result under the conditions of scoring."""

    def __init__(self, auditor: Auditor, task: Task, number: int) -> None:
        self.auditor, self.task, self.number = auditor, task, number
        self.solution: Solution = task.solutions[number]
        self.source = self.solution.code + (task.unit_tests.code if task.unit_tests else "")
        self.usual = self.run()
        self.unexplained = dict(self.usual.faults)
        """Failures for which no check has found a cause yet."""
        self.unsteady: set[str] = set()
        """Tests that fail by chance, and so tell nothing about other variations."""

    def run(
        self, steps: Sequence[TestSelection] | None = None, runner: Runner | None = None, **varied: Any
    ) -> Failures:
        conditions, runner = replace(self.auditor.conditions(), **varied), runner or self.auditor.runner
        if self.task.kind is Kind.CLASS:
            return _class_result(run_classes(runner, self.task, self.solution, conditions, steps))
        numbers = self._varied_tests(varied) if varied or runner is not self.auditor.runner else None
        return _case_result(runner, self.task, self.solution, conditions, numbers)

    def _varied_tests(self, varied: dict[str, Any]) -> list[int] | None:
        """A program takes a process for each test, so a variation gets a sample of them. Each seed gets another."""
        failed = self.usual.failed_test
        count = len(self.task.tests) if failed is None else failed
        if self.task.kind is not Kind.STDIN or count <= VARIED_TESTS:
            return None
        step = math.ceil(count / VARIED_TESTS)
        first = varied.get("hash_seed", varied.get("random_seed", 0)) % step
        return [*range(first, count, step), *([] if failed is None else [failed])]

    def on(self, tests: Sequence[Case]) -> Failures:
        return _case_result(
            self.auditor.runner, self.task.replace(tests=tests), self.solution, self.auditor.conditions()
        )

    def broken_by(self, result: Failures) -> dict[str, str]:
        """What fails there, but not as a rule."""
        usual = {*self.usual.faults, *self.unsteady}
        return {name: error for name, error in result.faults.items() if not _among(name, usual)}

    def mended_by(self, result: Failures) -> dict[str, str]:
        """What fails as a rule, for no known cause, but not there."""
        return {name: error for name, error in self.unexplained.items() if not _among(name, result.faults)}

    def explain(self, names: dict[str, str]) -> None:
        for name in names:
            self.unexplained.pop(name, None)

    def finding(self, kind: str, check: str, evidence: str) -> Finding:
        return blaming(self.task, self.number, kind, check, evidence)


def prelude(function: str, *arguments: object) -> str:
    """Source that calls a function of `harnesses/surroundings.py`."""
    return f"from curation.harnesses.surroundings import {function}\n{function}(*{arguments!r})\n"


def _among(name: str, faults: Collection[str]) -> bool:
    """A class that could not run at all stands for each of its tests."""
    return name in faults or name.partition(".")[0] in faults


def _case_result(
    runner: Runner, task: Task, solution: Solution, conditions: Conditions, numbers: Sequence[int] | None = None
) -> Failures:
    """On the tests with these numbers, or on all."""
    numbers = numbers or range(len(task.tests))
    chosen = task.model_copy(update={"tests": tuple(task.tests[number] for number in numbers)})
    judged = judge(runner, chosen, solution, conditions)
    detail, number = judged.error, None if judged.failed_test is None else numbers[judged.failed_test]
    if judged.actual is not None and number is not None and (expected := task.tests[number].output):
        detail = f"expected {expected.preview(60)}, got {judged.actual.preview(60)}"
    faults = {}
    if number is not None:
        case = task.tests[number]
        faults[WHOLE] = f"test {number} ({case.name or mark(case)}): {judged.verdict}: {detail}"
    timed_out, is_wrong = judged.verdict is Verdict.TIMEOUT, judged.verdict is Verdict.WRONG_ANSWER
    return Failures(faults, judged.missing_package, judged.slowest_seconds, [], timed_out, number, is_wrong)


def _class_result(report: ClassReport) -> Failures:
    faults: dict[str, str] = {}
    for result in report.classes:
        name = result.name.strip()
        faults |= {f"{name}.{test.name}": test.error for test in result.tests if not test.passed}
        faults |= {} if result.passed or result.tests else {name: result.error}
    steps = [(result.name, tuple(test.name for test in result.tests)) for result in report.classes if result.tests]
    timed_out = any(result.verdict is Verdict.TIMEOUT for result in report.classes)
    return Failures(faults, report.missing_package, report.slowest_seconds, steps, timed_out)


def with_sound_truths(auditor: Auditor, task: Task) -> Task:
    """With only the first few ground truths that pass. Another check reports those that fail."""
    if len(task.solutions) == 1 and task.tests and not any(case.output or case.guess for case in task.tests):
        return task  # It gives the outputs, so it passes.
    if not (task.solutions and (task.tests or task.unit_tests)):
        return task.replace(solutions=())
    try:
        task = with_outputs(auditor.runner, task)
    except TaskError:
        return task.replace(solutions=())
    asked = task.solutions[: auditor.ground_truths]
    sound = (each for each in asked if judge(auditor.runner, task, each, auditor.conditions()).passed)
    return task.model_copy(update={"solutions": tuple(islice(sound, VOTERS))})


def blaming(task: Task, number: int, kind: str, check: str, evidence: str) -> Finding:
    """A finding about one ground truth. A patch can drop it if there are others."""
    if len(task.solutions) == 1:
        return Finding(task.id, kind, evidence, check)
    drop = ground_truth_drop(task, task.solutions[number])
    file = f", {task.solutions[number].label}" if task.jury_limits else ""
    return Finding(task.id, kind, f"ground truth {number} ({drop.which}{file}): {evidence}", check, (drop,))
