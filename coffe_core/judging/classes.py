"""Running a solution of a class task on its unittest classes, with a verdict for each test and each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Conditions, Limits, Verdict
from coffe_core.judging.harnesses import harness_calls
from coffe_core.model.tasks import Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

DEFAULT_SECONDS = 20.0
"""CPU time for each test class, where the task states none."""
_GRACE_SECONDS = 2
_LOADING_SECONDS = 10

TestSelection = tuple[str, tuple[str, ...] | None]
"""A test class, and which of its tests to run, in order. None means all, in unittest's order."""


@dataclass(frozen=True)
class TestResult:
    __test__ = False

    name: str
    verdict: Verdict
    error: str = ""
    seconds: float = 0.0
    missing_package: str = ""

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS


@dataclass(frozen=True)
class ClassResult:
    """One entry of the task's list of test classes."""

    name: str
    """As listed. White space around it does not hinder us, though ClassEval's own scorer never passes such an entry."""
    verdict: Verdict
    """That of its first failing test. A class with no tests passes."""
    error: str = ""
    tests: tuple[TestResult, ...] = ()
    """Empty if the module did not load, or the process ended while this class ran."""
    missing_package: str = ""

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS


@dataclass(frozen=True)
class ClassReport:
    classes: tuple[ClassResult, ...]
    peak_memory: int = 0

    @property
    def passed(self) -> bool:
        return self.first_failure is None

    @property
    def first_failure(self) -> ClassResult | None:
        return next((result for result in self.classes if not result.passed), None)

    @property
    def verdict(self) -> Verdict:
        return self.first_failure.verdict if self.first_failure else Verdict.PASS

    @property
    def error(self) -> str:
        return self.first_failure.error if self.first_failure else ""

    @property
    def missing_package(self) -> str:
        """A top-level module that the environment lacks, and for want of which a test failed."""
        return next((result.missing_package for result in self.classes if result.missing_package), "")

    @property
    def slowest_seconds(self) -> float:
        return max((sum(test.seconds for test in result.tests) for result in self.classes), default=0.0)


def run_classes(
    runner: Runner,
    task: Task,
    solution: Solution,
    conditions: Conditions = Conditions(),
    steps: Sequence[TestSelection] | None = None,
) -> ClassReport:
    """By default every listed class, in order, in one process. If one ends that process, the rest get a new one."""
    assert task.unit_tests is not None
    steps = [(name, None) for name in task.unit_tests.classes] if steps is None else steps
    if not steps:
        raise TaskError("it lists no test classes")
    seconds = task.time_limit or DEFAULT_SECONDS
    limits = Limits(cpu_seconds=max(seconds + _GRACE_SECONDS, _LOADING_SECONDS))
    load = ["load", task.preamble, solution.code, task.unit_tests.code, conditions.random_seed]
    results: list[ClassResult] = []
    peak = 0
    while pending := steps[len(results) :]:
        calls = (["run", name.strip(), only and list(only), seconds] for name, only in pending)
        job = harness_calls("coffe_core.judging.harnesses.unit_tests", "step", (load, *calls), limits)
        outcome = runner.run(replace(job, conditions=conditions))
        peak = max(peak, outcome.peak_memory)
        ending = None if outcome.ok else (outcome.verdict, outcome.error)
        try:
            results += list(_read([name for name, _ in pending], outcome.outputs, ending))
        except (TypeError, ValueError):
            results += (ClassResult(name, Verdict.RUNTIME_ERROR, "it forged the report") for name, _ in pending)
    return ClassReport(tuple(results), peak)


def require_packages(runner: Runner, task: Task) -> None:
    """Raise TaskError if the ground truth fails for want of a package. No solution may be scored on such a task."""
    if task.solutions and (missing := run_classes(runner, task, task.solutions[0]).missing_package):
        raise TaskError(f"it needs the package {missing}, which the environment lacks")


def _read(names: list[str], outputs: Sequence[Value], ending: tuple[Verdict, str] | None) -> Iterator[ClassResult]:
    if unloaded := (outputs[0].get() if outputs else [*(ending or ()), ""]):
        verdict, error, missing = unloaded
        yield from (ClassResult(name, Verdict(verdict), str(error), (), str(missing)) for name in names)
        return
    for name, output in zip(names, outputs[1:], strict=False):
        if (rows := output.get()) is None:
            yield ClassResult(name, Verdict.RUNTIME_ERROR, f"the tests define no class {name.strip()}")
            continue
        tests = tuple(
            TestResult(str(test), Verdict(verdict), str(error), float(seconds), str(missing))
            for test, seconds, verdict, error, missing in rows
        )
        failed = next((test for test in tests if not test.passed), None)
        error = f"{name.strip()}.{failed.name}: {failed.error}" if failed else ""
        missing = next((test.missing_package for test in tests if test.missing_package), "")
        yield ClassResult(name, failed.verdict if failed else Verdict.PASS, error, tests, missing)
    # After other classes, the process as a whole may have run out of time. Then this class goes again, first.
    if ending and not (len(outputs) > 1 and ending[0] is Verdict.TIMEOUT):
        yield ClassResult(names[len(outputs) - 1], *ending)
