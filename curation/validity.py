"""Whether an input is one that its task allows. Our own reading of a statement is a guess, and rejects nothing here."""

from coffe_core.errors import TaskError
from coffe_core.judging.drawing import input_of
from coffe_core.judging.validity import first_objections, validators_of
from coffe_core.messages import warn
from coffe_core.model.tasks import GENERATED, Task, Validity
from coffe_core.model.values import Value
from coffe_core.runner import Runner


def objection_to(runner: Runner, task: Task, given: Value) -> str | None:
    return first_objections(runner, task, validators_of(runner, task), [given])[0]


def invalid_stress_tests(runner: Runner, task: Task) -> dict[int, str]:
    """Those that a specification or an input validator rejects. Whoever builds the suite reports the unbuildable."""
    validators = validators_of(runner, task.replace(contract=None))
    invalid = {}
    for number, test in enumerate(task.stress_tests if validators else ()):
        try:
            given = input_of(runner, task, test)
        except TaskError:
            continue
        deciding = [each for each in validators if each.may_reject_a_persons_test or not test.is_a_persons]
        if objection := first_objections(runner, task, deciding, [given])[0]:
            invalid[number] = objection
        elif objection := first_objections(runner, task, validators[len(deciding) :], [given])[0]:
            warn(f"{task.id}: stress test {number} is a person's and stays, though {objection}.")
    return invalid


def with_validity(runner: Runner, task: Task) -> tuple[Task, dict[int, str]]:
    """Its generated tests are held against its validators. Those that one rejects are left out, and returned."""
    validators = validators_of(runner, task)
    numbers = [number for number, case in enumerate(task.tests) if case.group == GENERATED]
    objections = first_objections(runner, task, validators, [task.tests[number].input for number in numbers])
    rejected = {number: objection for number, objection in zip(numbers, objections, strict=True) if objection}
    is_vouched_for = any(each.is_whole for each in validators)
    tests = (
        case.replace(validity=Validity.VALIDATED) if case.group == GENERATED and is_vouched_for else case
        for number, case in enumerate(task.tests)
        if number not in rejected
    )
    return task.replace(tests=tuple(tests)), rejected
