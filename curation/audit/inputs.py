"""Checks of a task's checker, of tests that break its contract, and of stress tests that prove little or nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.formats.findings import Drop, Part, mark
from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.consensus import Doubt
from coffe_core.judging.contracts import objections
from coffe_core.judging.costs import CostRow, count_row, trivial_cost
from coffe_core.judging.drawing import input_of
from coffe_core.judging.harnesses import harness_job
from coffe_core.judging.jury import CheckerFailed
from coffe_core.judging.stress import settle, voting_run
from coffe_core.judging.validity import unusable_validators
from coffe_core.judging.verdicts import accepts, with_outputs
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, StressCase, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from curation.audit.findings import Auditor, Finding, listed
from curation.validity import objection_to
from curation.wording import some

_SURELY_WORK_SECONDS = 0.05
"""Of CPU time: a thousand times what the floor takes."""


def check_contract(auditor: Auditor, task: Task) -> Iterator[Finding]:
    runner, inputs = auditor.runner, [case.input for case in task.tests]
    unusable = unusable_validators(runner, task)
    yield from (Finding(task.id, "invalid_validator", fault, "contract") for fault in unusable.values())
    usable = tuple(each for each in task.input_validators if each not in unusable)
    programs = {"contract": InputProgram(task.contract or ""), "input validator": InputProgram("", jury=usable)}
    for name, program in programs.items():
        reasons = objections(runner, task.kind, program, inputs) if program.text or program.jury else []
        if faults := {number: reason for number, reason in enumerate(reasons) if reason}:
            evidence = f"its {name} rejects {listed(named('test', task.tests, faults))}"
            yield Finding(task.id, "invalid_test", evidence, "contract", drops("test", task.tests, faults))


def check_checker(auditor: Auditor, task: Task) -> Iterator[Finding]:
    """It is asked only about outputs that differ, so a broken one would first show on a model's solution."""
    checker, case = task.comparison.checker, next((case for case in task.tests if case.output), None)
    if task.comparison.jury_checker and case:
        try:
            accepts(auditor.runner, task, case, Value.of(""))
        except CheckerFailed as error:
            yield Finding(task.id, "invalid_checker", str(error), "checker")
    if checker is None:
        return
    if case is not None:
        arguments = checker, case.input, case.output, case.output
        outcome = auditor.runner.run(harness_job("coffe_core.judging.harnesses.checkers", "check", *arguments))
        fault = "" if outcome.ok else f"{outcome.verdict}: {outcome.error}"
    else:
        fault = "" if parse_quietly(checker) else "it is not valid Python"
    if fault:
        yield Finding(task.id, "invalid_checker", f"its checker does not run ({fault})", "checker")


def check_stress(auditor: Auditor, task: Task) -> Iterator[Finding]:
    tests, runner = task.stress_tests, auditor.runner
    task = with_outputs(runner, task.replace(solutions=task.solutions[: auditor.ground_truths])) if tests else task
    invalid: dict[int, str] = {}
    repeats: dict[int, str] = {}
    disputed: dict[int, str] = {}
    valid: dict[Value, int] = {}
    for number, test in enumerate(tests):
        try:
            given = input_of(runner, task, test)
            if given in valid:
                repeats[number] = f"the input of stress test {valid[given]}"
            elif dispute := _dispute(runner, task, given, test.output):
                disputed[number] = dispute
            valid.setdefault(given, number)
        except TaskError as error:
            invalid[number] = str(error)
    if invalid:
        evidence = listed(named("stress test", tests, invalid))
        yield Finding(task.id, "invalid_stress_test", evidence, "stress", drops("stress_test", tests, invalid))
    if repeats:
        evidence = "repeated: " + listed(named("stress test", tests, repeats))
        yield Finding(task.id, "repeated_stress_test", evidence, "stress", drops("stress_test", tests, repeats))
    if disputed:
        yield Finding(task.id, "disputed_stress_test", listed(named("stress test", tests, disputed)), "stress")
    if valid and task.solutions:
        yield from _trivial(runner, task, {number: Case(input=given) for given, number in valid.items()})


def _dispute(runner: Runner, task: Task, given: Value, stored: Value | None) -> str:
    """How the ground truths differ on the input, if they do. Raises TaskError if it is invalid."""
    if objection := objection_to(runner, task, given):
        raise TaskError(objection)
    if not task.solutions:
        return ""
    consensus = settle(runner, task, given, stored)
    if consensus.doubt not in (None, Doubt.SPLIT, Doubt.SEVERAL_ANSWERS):
        raise TaskError(consensus.reason)
    names = some([f"{member.name} ({mark(member.solution)})" for member in consensus.dissenting])
    return f"{consensus.detail}; dissenting: {names}" if names else ""


def _trivial(runner: Runner, task: Task, cases: dict[int, Case]) -> Iterator[Finding]:
    """A cheap best solution does not make a test trivial while another ground truth has to work."""
    floor = trivial_cost(task.kind, task.language)
    task = task.replace(solutions=[each for each in task.solutions if each.language is task.language])

    def works(row: CostRow) -> bool:
        return any(cell.cost is None or cell.cost >= floor for cell in row.cells.values())

    # Starting the counter takes longer than this, since the answers' runs are in the cache.
    native = (voting_run(runner, task, task.solutions[0], case.input) for case in cases.values())
    if any(sum(outcome.seconds) > _SURELY_WORK_SECONDS for outcome in native):
        return
    highest = 0
    for solution in task.solutions:
        row = count_row(runner, task, solution, cases, Limits(instructions=100 * floor), works)
        if works(row):
            return
        highest = max(highest, *(cell.cost or 0 for cell in row.cells.values()))
    evidence = f"no stress test costs a ground truth more than {highest:,}; below {floor:,}, cost is overhead"
    yield Finding(task.id, "trivial_stress_tests", evidence, "stress")


def named(noun: str, parts: Sequence[Case | StressCase], faults: dict[int, str]) -> dict[str, str]:
    return {f"{noun} {at} ({getattr(parts[at], 'name', '') or mark(parts[at])})": why for at, why in faults.items()}


def drops(what: Part, parts: Sequence[Case | StressCase], faults: dict[int, str]) -> tuple[Drop, ...]:
    copies, faulty = Counter(map(mark, parts)), Counter(mark(parts[number]) for number in faults)
    return tuple(
        Drop(what=what, which=which, matches=copies[which], keep_first=count < copies[which])
        for which, count in faulty.items()
    )
