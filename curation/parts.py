"""The parts of a task as patches, audits and diffs see them: its texts, and marks for its tests and solutions."""

from collections.abc import Callable
from typing import Any

from coffe_core.model.tasks import StressCase, Task

TEXT_FIELDS = ("prompt", "preamble", "solutions", "test", "test_classes", "contract", "checker", "recipes", "metadata")
LISTS = {"test": "tests", "stress_test": "stress_tests", "ground_truth": "solutions"}
"""The field of a task that holds each kind of part."""
_PROMPT_METADATA = ("starter_code", "class_description", "class_constructor", "method_description")


def with_texts(task: Task, field: str, change: Callable[[str], str]) -> Task:
    """A copy with `change` applied to each string of one of `TEXT_FIELDS`."""
    tests, comparison = task.unit_tests, task.comparison
    if field in ("prompt", "preamble", "contract", "metadata"):
        return task.replace(**{field: _mapped(getattr(task, field), change)})
    if field == "solutions":
        return task.replace(
            solutions=tuple(solution.replace(code=change(solution.code)) for solution in task.solutions)
        )
    if field == "checker":
        return task.replace(comparison=comparison.replace(checker=_mapped(comparison.checker, change)))
    if field == "recipes":
        return task.replace(stress_tests=tuple(_with_recipe(test, change) for test in task.stress_tests))
    if tests is None:
        return task
    changed = {"code": change(tests.code)} if field == "test" else {"classes": tuple(map(change, tests.classes))}
    return task.replace(unit_tests=tests.replace(**changed))


def texts(task: Task, field: str) -> list[str]:
    found: list[str] = []

    def keep(text: str) -> str:
        found.append(text)
        return text

    with_texts(task, field, keep)
    return found


def prompt_of(task: Task) -> list[Any]:
    """All that a model may be shown."""
    return [task.prompt, task.entry_point, _shown(task.metadata)]


def judging_of(task: Task) -> list[Any]:
    """All that decides whether a solution is correct, but for the ground truth behind open outputs."""
    return [
        task.kind,
        task.entry_point,
        task.preamble,
        task.grader,
        task.calling,
        task.tests,
        task.unit_tests,
        task.comparison,
        task.time_limit,
    ]


def _with_recipe(test: StressCase, change: Callable[[str], str]) -> StressCase:
    if test.recipe is None or (source := change(test.recipe.source)) == test.recipe.source:
        return test
    return StressCase(recipe=test.recipe.replace(source=source))  # What the old recipe built no longer holds.


def _mapped(content: Any, change: Callable[[str], str]) -> Any:
    if isinstance(content, dict):
        return {key: _mapped(item, change) for key, item in content.items()}
    if isinstance(content, list):
        return [_mapped(item, change) for item in content]
    return change(content) if isinstance(content, str) else content


def _shown(content: Any) -> list[Any]:
    if isinstance(content, list):
        return [found for item in content for found in _shown(item)]
    members = sorted(content.items()) if isinstance(content, dict) else []
    return [found for key, item in members for found in ([item] if key in _PROMPT_METADATA else _shown(item))]
