"""Whether an input is one that its task allows."""

from collections.abc import Sequence

from coffe_core.errors import InputError, TaskError
from coffe_core.inputs.programs import validator_source
from coffe_core.judging.contracts import objections
from coffe_core.judging.stress import input_of
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner


def objection_to(runner: Runner, task: Task, given: Value) -> str | None:
    """Why the task's stored specification or its contract rejects the input, if one does."""
    if task.specification and (
        objection := specification_objections(runner, task.kind, task.specification, [given])[0]
    ):
        return f"the specification rejects it: {objection}"
    if task.contract and (objection := objections(runner, task.kind, task.contract, [given])[0]):
        return f"the contract rejects it: {objection}"
    return None


def invalid_stress_tests(runner: Runner, task: Task) -> dict[int, str]:
    """Those that the stored specification rejects. Whoever builds the suite reports the ones that cannot be built."""
    invalid = {}
    for number, test in enumerate(task.stress_tests if task.specification else ()):
        try:
            given = input_of(runner, task, test)
        except TaskError:
            continue
        if objection := objection_to(runner, task.replace(contract=None), given):
            invalid[number] = objection
    return invalid


def specification_objections(runner: Runner, kind: Kind, text: str, inputs: Sequence[Value]) -> list[str | None]:
    try:
        validator = validator_source(text, kind)
    except InputError as error:
        raise TaskError(str(error)) from error
    return [reason and reason.removeprefix("Invalid: ") for reason in objections(runner, kind, validator, inputs)]
