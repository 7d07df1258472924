"""Tests outside their task's specification, or else the bounds that its statement gives."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from coffe_core.errors import TaskError
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import specified
from coffe_core.judging.contracts import objections
from coffe_core.judging.drawing import input_of
from coffe_core.model.tasks import Case, Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from curation.audit.examples import examples_in
from curation.audit.findings import Auditor, Finding, listed
from curation.audit.inputs import drops, named

_FEW_TESTS = 6


def check_bounds(auditor: Auditor, task: Task) -> Iterator[Finding]:
    """Stress tests are held to a stored specification by the check `stress`."""
    runner, specification = auditor.runner, task.specification or _stated(task)
    if not (specification and task.tests):
        return
    is_our_reading = not task.own_specification
    source = "its statement's bounds" if is_our_reading else "its specification"
    if task.model_specification:
        source = "its model-written specification"

    def rejections(inputs: Mapping[int, Value]) -> dict[int, str]:
        found = _rejections(runner, task, specification, inputs)
        if found and is_our_reading and not task.model_specification and task.kind is Kind.FUNCTION:
            # Types that we would also guess without the statement are no bounds of its.
            guessed = _rejections(runner, task, infer(task.replace(prompt="")).stated, inputs)
            return {number: reason for number, reason in found.items() if number not in guessed}
        return found

    faults = rejections({number: case.input for number, case in enumerate(task.tests)})
    if is_our_reading and faults:
        examples = {number: example.input for number, example in enumerate(examples_in(task))}
        if rejections(examples) or (len(faults) == len(task.tests) and not examples):
            return  # It is more likely that we have misread the statement.
    if faults:
        evidence = f"outside {source}: {listed(named('test', task.tests, faults))}"
        yield Finding(task.id, "invalid_test", evidence, "bounds", drops("test", task.tests, faults))
    faults, tests = {}, () if task.own_specification or task.model_specification else task.stress_tests
    for number, test in enumerate(tests):
        with suppress(TaskError):
            faults |= rejections({number: input_of(runner, task, test)})
    if faults:
        evidence = f"outside {source}: {listed(named('stress test', tests, faults))}"
        yield Finding(task.id, "invalid_stress_test", evidence, "bounds", drops("stress_test", tests, faults))


def _stated(task: Task) -> str | None:
    """A test that breaks a bound can make inference give up. Then it is tried on the examples, or with a test fewer."""
    tests, whole = task.tests, infer(task)
    if whole.stated or len(tests) < 2:
        return whole.stated
    if examples := tuple(Case(input=example.input) for example in examples_in(task)):
        parts = [examples] if len(examples) < len(tests) else []
    else:
        # The first test stays, since sources put the statement's own sample there.
        parts = [*(tests[:at] + tests[at + 1 :] for at in range(1, len(tests)) if len(tests) <= _FEW_TESTS), tests[:1]]
    retries = (infer(task.model_copy(update={"tests": part})) for part in parts)
    return next((each.stated for each in retries if each.stated), None)


def _rejections(runner: Runner, task: Task, specification: str | None, inputs: Mapping[int, Value]) -> dict[int, str]:
    if specification is None:
        return {}
    reasons = objections(runner, task.kind, specified(specification), list(inputs.values()))
    return {number: reason for number, reason in zip(inputs, reasons, strict=True) if reason}
