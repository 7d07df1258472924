"""Whether an input is one that its task allows. Our own reading of a statement is a guess, and rejects nothing here."""

from coffe_core.errors import TaskError
from coffe_core.judging.drawing import input_of
from coffe_core.judging.validity import first_objections, validators_of
from coffe_core.model.tasks import GENERATED, Task, Validity
from coffe_core.model.values import Value
from coffe_core.runner import Runner


def objection_to(runner: Runner, task: Task, given: Value) -> str | None:
    return first_objections(runner, task, validators_of(task), [given])[0]


def invalid_stress_tests(runner: Runner, task: Task) -> dict[int, str]:
    """Those that the stored specification rejects. Whoever builds the suite reports the ones that cannot be built."""
    specified = task.replace(contract=None)
    invalid = {}
    for number, test in enumerate(task.stress_tests if validators_of(specified) else ()):
        try:
            given = input_of(runner, task, test)
        except TaskError:
            continue
        if objection := objection_to(runner, specified, given):
            invalid[number] = objection
    return invalid


def with_validity(runner: Runner, task: Task) -> Task:
    """Generated tests that had no level become `validated` if a validator vouches for them."""
    validators = validators_of(task)
    unchecked = [case.input for case in task.tests if case.group == GENERATED and case.validity is Validity.UNCHECKED]
    if not (unchecked and any(each.is_whole for each in validators)):
        return task
    objections = zip(unchecked, first_objections(runner, task, validators, unchecked), strict=True)
    valid = {given for given, objection in objections if objection is None}
    tests = (
        case.replace(validity=Validity.VALIDATED) if case.group == GENERATED and case.input in valid else case
        for case in task.tests
    )
    return task.replace(tests=tuple(tests))
