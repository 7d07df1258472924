"""Bringing a patched task's stress tests into line with its generators and its specification."""

from dataclasses import dataclass, field

from coffe_core.errors import TaskError
from coffe_core.judging.drawing import input_of
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import StressCase, Task
from coffe_core.runner import Runner
from curation.parts import recipe_source
from curation.validity import invalid_stress_tests, objection_to


@dataclass
class Rebuilt:
    task: Task
    built: int = 0
    rejected: dict[int, str] = field(default_factory=dict)
    """What a new specification has against each of these older stress tests."""


def needs_rebuilding(before: Task, after: Task) -> bool:
    is_respecified = before.specification != after.specification
    return any(is_respecified or _is_new(before, after, test) for test in after.stress_tests)


def rebuild(runner: Runner, before: Task, after: Task) -> Rebuilt:
    """Raises TaskError if a new stress test cannot be built, is invalid, or has no right answer."""
    result, kept = Rebuilt(after), []
    judged = with_outputs(runner, after) if after.solutions else after
    invalid = invalid_stress_tests(runner, after) if before.specification != after.specification else {}
    for number, test in enumerate(after.stress_tests):
        if _is_new(before, after, test):
            try:
                kept.append(_built(runner, judged, test))
                result.built += 1
            except TaskError as error:
                raise TaskError(f"stress test {number}: {error}") from error
        elif number in invalid:
            result.rejected[number] = invalid[number]
        else:
            kept.append(test)
    result.task = after.replace(stress_tests=tuple(kept))
    return result


def _is_new(before: Task, after: Task, test: StressCase) -> bool:
    """COFFE's expressions and scripts are built when they are needed, before a patch and after it."""
    recipe = test.recipe
    if recipe is None:
        return test not in before.stress_tests
    is_same = test in before.stress_tests and recipe_source(before, recipe) == recipe_source(after, recipe)
    return recipe.kind in ("generator", "specification") and not is_same


def _built(runner: Runner, task: Task, test: StressCase) -> StressCase:
    given = input_of(runner, task, test)
    if objection := objection_to(runner, task, given):
        raise TaskError(objection)
    if not task.solutions:
        return test.replace(input=given)
    consensus = settle(runner, task, given, test.output)
    if consensus.doubt:
        raise TaskError(consensus.reason)
    return test.replace(input=given, output=consensus.output)
