"""The parts of a task as patches, audits and diffs see them."""

from collections.abc import Callable
from typing import Any, Literal, get_args

from coffe_core.errors import InputError
from coffe_core.formats.problems import spelled_test
from coffe_core.model.tasks import Case, Kind, Recipe, StressCase, Task

TextField = Literal[
    "prompt",
    "preamble",
    "solutions",
    "slow_solutions",
    "wrong_solutions",
    "test",
    "test_classes",
    "contract",
    "specification",
    "checker",
    "generators",
    "recipes",
    "metadata",
]
TEXT_FIELDS: tuple[TextField, ...] = get_args(TextField)
SOLUTION_LISTS = {"ground_truth": "solutions", "slow_solution": "slow_solutions", "wrong_solution": "wrong_solutions"}
LISTS = {"test": "tests", "stress_test": "stress_tests", **SOLUTION_LISTS}
"""The field of a task that holds each kind of part."""
_PROMPT_METADATA = ("starter_code", "class_description", "class_constructor", "method_description")


def with_texts(task: Task, field: str, change: Callable[[str], str]) -> Task:
    """A copy with `change` applied to each string of one of `TEXT_FIELDS`."""
    tests, comparison = task.unit_tests, task.comparison
    if field in ("prompt", "preamble", "contract", "specification", "generators", "metadata"):
        return task.replace(**{field: _mapped(getattr(task, field), change)})
    if field in SOLUTION_LISTS.values():
        return task.replace(**{field: tuple(each.replace(code=change(each.code)) for each in getattr(task, field))})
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
        task.jury_limits,
        # A jury's time limit follows from the slowest ground truth.
        task.jury_limits and task.time_limit is None and {each.all_code for each in task.solutions},
    ]


def stress_of(task: Task) -> list[Any]:
    """Its stress tests, and all that builds or validates them."""
    return [task.stress_tests, task.generators, task.specification, task.input_validators]


def recipe_source(task: Task, recipe: Recipe) -> str | None:
    if recipe.generator:
        return task.generators.get(recipe.generator)
    return recipe.source or (task.specification if recipe.kind == "specification" else "")


def _with_recipe(test: StressCase, change: Callable[[str], str]) -> StressCase:
    if test.recipe is None or not test.recipe.source or (source := change(test.recipe.source)) == test.recipe.source:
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


def spelling(task: Task, test: Case | StressCase) -> dict[str, str] | None:
    """The test as a problem file has it, if that can hold its values."""
    values = {key: value for key, value in (("input", test.input), ("output", test.output)) if value}
    is_stdin = task.kind is Kind.STDIN
    spelled = {key: value.get() if is_stdin else repr(value.get()) for key, value in values.items()}
    if not is_stdin:
        spelled["input"] = spelled["input"][1:-1]
    try:
        "".join(spelled.values()).encode()
        is_exact = spelled_test(spelled, is_stdin) == values
    except (InputError, UnicodeError):
        return None
    group = {"group": test.group} if isinstance(test, Case) and test.group else {}
    return spelled | group if is_exact else None
