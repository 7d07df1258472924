"""Checks of a task's checker, of tests that break its contract, and of stress tests that prove little or nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence

from coffe_core.errors import TaskError
from coffe_core.harnesses import harness_job
from coffe_core.jobs import Limits, Verdict
from coffe_core.judge import accepts, job_for
from coffe_core.model import Case, Kind, StressCase, Task
from coffe_core.stress import SPREAD_FLOOR, build_input, measure
from coffe_core.syntax import parse_quietly
from coffe_core.values import Value
from curation.audit.findings import VARIED_TRUTHS, Bench, Finding, listed
from curation.parts import mark
from curation.patches.series import Drop, Part

_PLAINLY_COSTLY_SECONDS = 0.05
"""A run this long is far above the floor, and need not be counted to show that."""


def check_contract(bench: Bench, task: Task) -> Iterator[Finding]:
    reasons = _objections(bench, task, [case.input for case in task.tests])
    if faults := {number: reason for number, reason in enumerate(reasons) if reason}:
        evidence = f"its contract rejects {listed(_named('test', task.tests, faults))}"
        yield Finding(task.id, "invalid_test", evidence, "contract", _drops("test", task.tests, faults))


def check_checker(bench: Bench, task: Task) -> Iterator[Finding]:
    """It is asked only about outputs that differ, so a broken one would first show on a model's solution."""
    checker, case = task.comparison.checker, next((case for case in task.tests if case.output), None)
    if checker is None:
        return
    if case is not None:
        arguments = checker, case.input, case.output, case.output
        outcome = bench.runner.run(harness_job("coffe_core.harnesses.checkers", "check", *arguments))
        fault = "" if outcome.ok else f"{outcome.verdict}: {outcome.error}"
    else:
        fault = "" if parse_quietly(checker) else "it is not valid Python"
    if fault:
        yield Finding(task.id, "invalid_checker", f"its checker does not run ({fault})", "checker")


def check_stress(bench: Bench, task: Task) -> Iterator[Finding]:
    tests = task.stress_tests
    invalid: dict[int, str] = {}
    repeats: dict[int, str] = {}
    valid: dict[Value, tuple[int, float]] = {}
    for number, test in enumerate(tests):
        try:
            given = test.input or _built(bench, task, test)
            if given in valid:
                repeats[number] = f"the input of stress test {valid[given][0]}"
            else:
                valid[given] = number, _seconds_if_valid(bench, task, test, given)
        except TaskError as error:
            invalid[number] = str(error)
    if invalid:
        evidence = listed(_named("stress test", tests, invalid))
        yield Finding(task.id, "invalid_stress_test", evidence, "stress", _drops("stress_test", tests, invalid))
    if repeats:
        evidence = "repeated: " + listed(_named("stress test", tests, repeats))
        yield Finding(task.id, "repeated_stress_test", evidence, "stress", _drops("stress_test", tests, repeats))
    disputes = {number: _dispute(bench, task, tests[number], given) for given, (number, _) in valid.items()}
    if disputed := {number: reason for number, reason in disputes.items() if reason}:
        yield Finding(task.id, "disputed_stress_test", listed(_named("stress test", tests, disputed)), "stress")
    if valid and task.solutions and max(seconds for _, seconds in valid.values()) < _PLAINLY_COSTLY_SECONDS:
        yield from _trivial(bench, task, list(valid))


def _built(bench: Bench, task: Task, test: StressCase) -> Value:
    assert test.recipe is not None
    try:
        return build_input(bench.runner, task.kind, test.recipe)
    except TaskError as error:
        raise TaskError(f"it cannot be built: {error}") from error


def _seconds_if_valid(bench: Bench, task: Task, test: StressCase, given: Value) -> float:
    """A test that one ground truth answers is valid, even if it is too much for the others."""
    if objection := _objections(bench, task, [given])[0]:
        raise TaskError(f"the contract rejects it: {objection}")
    first_fault = ""
    for solution in task.solutions[: bench.ground_truths]:
        job = job_for(task, solution, (given,), limits=Limits(), keep_output=test.output is not None)
        outcome = bench.runner.run(job)
        if not outcome.ok:
            first_fault = first_fault or f"{outcome.verdict}: {outcome.error}"
        elif test.output is None or accepts(
            bench.runner, task, Case(input=given, output=test.output), outcome.outputs[0]
        ):
            return outcome.seconds[0]
        else:
            first_fault = first_fault or f"expected {test.output.preview(40)}, got {outcome.outputs[0].preview(40)}"
    if first_fault:
        raise TaskError(f"no ground truth passes it: {first_fault}")
    return 0.0


def _dispute(bench: Bench, task: Task, test: StressCase, given: Value) -> str:
    """Right answers may differ where the input is invalid or several answers are valid, so nobody is blamed."""
    solutions, expected, source = task.solutions[: bench.ground_truths][:VARIED_TRUTHS], test.output, "the test"
    for number, solution in enumerate(solutions if len(solutions) > 1 else ()):
        outcome = bench.runner.run(job_for(task, solution, (given,), limits=Limits()))
        if not outcome.ok:
            continue
        actual, name = outcome.outputs[0], f"ground truth {number} ({mark(solution)})"
        if expected is None:
            expected, source = actual, name
        elif actual != expected and not accepts(bench.runner, task, Case(input=given, output=expected), actual):
            return f"{name} gives {actual.preview(40)}, but {source} has {expected.preview(40)}"
    return ""


def _trivial(bench: Bench, task: Task, inputs: list[Value]) -> Iterator[Finding]:
    """A cheap best solution does not make a test trivial while another ground truth has to work."""
    highest = 0
    for solution in task.solutions[: bench.ground_truths]:
        for given in inputs:
            reading = measure(bench.runner, task, solution, Case(input=given), Limits(instructions=100 * SPREAD_FLOOR))
            if reading.verdict is not Verdict.PASS or reading.cost is None or reading.cost >= SPREAD_FLOOR:
                return
            highest = max(highest, reading.cost)
    evidence = f"no stress test costs a ground truth more than {highest:,}; below {SPREAD_FLOOR:,}, cost is overhead"
    yield Finding(task.id, "trivial_stress_tests", evidence, "stress")


def _objections(bench: Bench, task: Task, inputs: Sequence[Value]) -> list[str]:
    if task.contract is None or not inputs:
        return [""] * len(inputs)
    arguments = task.contract, task.kind is Kind.STDIN, *inputs
    job = harness_job("curation.harnesses.inspection", "objections", *arguments, limits=Limits(cpu_seconds=60))
    outcome = bench.runner.run(job)
    if not outcome.ok:
        raise TaskError(f"its contract does not run ({outcome.verdict}: {outcome.error})")
    return list(map(str, outcome.outputs[0].get()))


def _named(noun: str, parts: Sequence[Case | StressCase], faults: dict[int, str]) -> dict[str, str]:
    return {f"{noun} {number} ({mark(parts[number])})": reason for number, reason in faults.items()}


def _drops(what: Part, parts: Sequence[Case | StressCase], faults: dict[int, str]) -> tuple[Drop, ...]:
    copies, faulty = Counter(map(mark, parts)), Counter(mark(parts[number]) for number in faults)
    return tuple(
        Drop(what=what, which=which, matches=copies[which], keep_first=count < copies[which])
        for which, count in faulty.items()
    )
