"""One patch on one task."""

import ast
import copy
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from coffe_core.errors import InputError
from coffe_core.formats.findings import WRONG_GROUND_TRUTH, Drop, mark
from coffe_core.formats.problems import spelled_test
from coffe_core.inputs.specification import parse
from coffe_core.model.languages import language_of_code
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, Comparison, Kind, Solution, StressCase, Task
from coffe_core.storage.records import explain
from curation.parts import (
    LISTS,
    SOLUTION_LISTS,
    TEXT_FIELDS,
    judging_of,
    prompt_of,
    recipe_source,
    stress_of,
    texts,
    with_texts,
)
from curation.patches.series import Addition, Edit, Patch, Setting

_DRIFT = "The source differs from the one that the patch was written for, or has this fix already."
_REACH = ("metadata", "reference", "tests")


class _Refusal(InputError):
    def __init__(self, problem: str, advice: str = _DRIFT) -> None:
        super().__init__(f"{problem}.\n{advice}")


def apply_patch(path: Path, patch: Patch, task: Task) -> Task | None:
    """The patched task, or None if it is dropped. Raises InputError if the patch does not fit or misstates itself."""
    try:
        patched = changed(patch, task)
        _hold_to_its_word(patch, task, patched)
    except ValidationError as error:
        raise InputError(f"{path} makes {task.id} invalid: {explain(error)}. Nothing was written.") from error
    except _Refusal as refusal:
        raise InputError(f"{path} {refusal} Nothing was written.") from refusal
    return patched and _without_stale_measures(patch, task, patched)


def _without_stale_measures(patch: Patch, before: Task, after: Task) -> Task:
    is_restressed = stress_of(before) != stress_of(after)
    if is_restressed or (before.solutions, before.comparison) != (after.solutions, after.comparison):
        after = after.replace(reference=None)
    if before.solutions != after.solutions:
        after = after.replace(unchecked_solutions=0)
    # stgen's review never counted a ground truth that is wrong.
    drops_wrong_ones = patch.kind in ("fails", WRONG_GROUND_TRUTH) and {*after.solutions} <= {*before.solutions}
    is_repooled = before.solutions != after.solutions and not drops_wrong_ones
    if is_restressed or is_repooled or before.slow_solutions != after.slow_solutions:
        after = after.replace(review=None)
    return after


def reach(before: Task, after: Task | None) -> str:
    """What `touches` must say at least."""
    if after is None or judging_of(before) != judging_of(after) or stress_of(before) != stress_of(after):
        return "tests"
    if before.solutions[:1] != after.solutions[:1] and any(case.output is None or case.guess for case in before.tests):
        return "tests"  # The first ground truth gives their outputs.
    is_same = all(getattr(before, field) == getattr(after, field) for field in SOLUTION_LISTS.values())
    return "metadata" if is_same else "reference"


def drops_a_test(before: Task, after: Task | None) -> bool:
    if after is None:
        return False
    lost = {case.input for case in before.tests} - {case.input for case in after.tests}
    return bool(lost) or (
        parse_quietly("".join(texts(after, "test"))) is not None and _methods(after) < _methods(before)
    )


def _methods(task: Task) -> int:
    """How many unit tests its listed classes hold, their own and inherited."""
    nodes = _statements("".join(texts(task, "test")))
    classes: dict[str, set[str]] = {}
    for node in (node for node in nodes if isinstance(node, ast.ClassDef)):
        own = {name for member in node.body if (name := getattr(member, "name", "")).startswith("test")}
        classes[node.name] = own.union(*(classes.get(ast.unparse(base), ()) for base in node.bases))
    return sum(len(classes.get(name, ())) for name in {name.strip() for name in texts(task, "test_classes")})


def changed(patch: Patch, task: Task) -> Task | None:
    """The changes alone, whatever the patch says of itself."""
    original = task
    for edit in patch.edit:
        task = _edited(task, edit)
    if patch.checker is not None:  # Before the settings, which take effect only without it.
        task = task.replace(comparison=task.comparison.replace(jury_checker=None))
    for setting in patch.set:
        task = _set(task, setting)
    if patch.checker is not None:
        if not any(getattr(node, "name", "") == "check" for node in _statements(patch.checker)):
            raise _Refusal("has a checker that is not valid", "It must define check(input, expected, actual).")
        task = task.replace(comparison=task.comparison.replace(checker=patch.checker))
    if patch.specification is not None:
        task = task.replace(specification=patch.specification)
    if task.specification and task.specification != original.specification:
        try:
            parse(task.specification, task.kind)
        except InputError as error:
            raise _Refusal(f"gives {task.id} a specification that is not valid", str(error)) from error
        task = task.replace(specification_origin="user")
    for addition in patch.add:
        task = _added(task, addition, f"patch {patch.id}")
    for drop in patch.drop:
        if drop.what == "task":
            return None
        task = _dropped(task, drop)
    return task.replace(stress_tests=tuple(_unbuilt_if_stale(original, task, test) for test in task.stress_tests))


def _unbuilt_if_stale(before: Task, after: Task, test: StressCase) -> StressCase:
    if test.recipe and recipe_source(before, test.recipe) != recipe_source(after, test.recipe):
        return StressCase(recipe=test.recipe)
    return test


def _added(task: Task, addition: Addition, origin: str) -> Task:
    if addition.what == "generator":
        if addition.label in task.generators:
            raise _Refusal(f"adds the generator {addition.label}, which {task.id} has")
        return task.replace(generators={**task.generators, addition.label: addition.code})
    field, part = LISTS[addition.what], _new_part(task, addition, origin)
    if mark(part) in map(mark, getattr(task, field)):
        raise _Refusal(f"adds a {addition.what.replace('_', ' ')} that {task.id} has")
    return task.replace(**{field: (*getattr(task, field), part)})


def _new_part(task: Task, addition: Addition, origin: str) -> Case | StressCase | Solution:
    if addition.code is not None:
        language = addition.language or language_of_code(addition.code)
        solution = Solution(code=addition.code, entry_point=addition.entry_point, language=language)
        return solution.replace(label=addition.label, origin=origin)
    if task.kind is Kind.CLASS:
        raise _Refusal(f"adds an input to {task.id}, which has unit tests", "Edit the field `test` instead.")
    if addition.recipe and not recipe_source(task, addition.recipe):
        advice = f"Its generators are: {', '.join(task.generators) or 'none'}."
        raise _Refusal(f"adds a recipe for which {task.id} has no source", advice)
    try:
        values = spelled_test(
            addition.model_dump(include={"input", "output"}, exclude_none=True), task.kind is Kind.STDIN
        )
    except InputError as error:
        raise _Refusal(f"adds a test to {task.id}, but {error}", "Write the arguments as in a call.") from error
    if addition.what == "test":
        return Case(**values, group=addition.group)
    return StressCase(**values, recipe=addition.recipe)


def _edited(task: Task, edit: Edit) -> Task:
    stated: dict[Any, int] = edit.matches
    counts = {field: sum(text.count(edit.old) for text in texts(task, field)) for field in TEXT_FIELDS}
    for field, wanted in stated.items():
        if counts[field] != wanted:
            raise _Refusal(
                f"expects {wanted} match{'' if wanted == 1 else 'es'} in {task.id}.{field}, found {counts[field]}"
            )
    for field, count in counts.items():
        if count and field not in stated and field not in edit.leave:
            advice = f"Add `{field} = {count}` to its matches, or name that field in `leave`."
            raise _Refusal(f"edits a text that {task.id}.{field} repeats", advice)
    for field in stated:
        task = with_texts(task, field, lambda text: text.replace(edit.old, edit.new))
    return task


def _set(task: Task, setting: Setting) -> Task:
    fields = {
        "metadata": copy.deepcopy(task.metadata),
        "comparison": task.comparison.model_dump(),
        "time_limit": task.time_limit,
        "entry_point": task.entry_point,
    }
    *route, last = setting.field.split(".")
    value = _class_source(task, setting.copy_of_class) if setting.copy_of_class else to_jsonable_python(setting.value)
    try:
        owner: Any = fields
        for step in route:
            owner = owner[int(step)] if isinstance(owner, list) else owner[step]
        key: Any = int(last) if isinstance(owner, list) else last
        present = owner[key] if isinstance(owner, list) else owner.get(key)
        owner[key] = value
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise _Refusal(f"sets {task.id}.{setting.field}, but there is no such place") from error
    if setting.was is not None and present != to_jsonable_python(setting.was):
        raise _Refusal(f"expects {task.id}.{setting.field} to be {setting.was!r}, found {present!r:.80}")
    if route == ["comparison"] and not task.comparison.heeds(last):
        advice = "The package's checker ignores that field. A `checker` in the patch can take its place."
        raise _Refusal(f"sets {task.id}.{setting.field}, which would have no effect", advice)
    changed = task.replace(**fields)
    return changed.replace(comparison=_as_set(changed.comparison, last)) if route == ["comparison"] else changed


def _as_set(comparison: Comparison, name: str) -> Comparison:
    """What a patch sets must take effect, whatever we had read into the statement."""
    if name == "tolerance":
        comparison = comparison.with_tolerance(comparison.tolerance)
    elif name.endswith("_tolerance"):
        comparison = comparison.replace(only_rounding=False)
    elif name == "any_case" and not comparison.any_case:
        comparison = comparison.replace(ignore_case=False)
    return comparison.replace(provisional=False)


def _class_source(task: Task, name: str) -> str:
    code = task.unit_tests.code if task.unit_tests else ""
    for node in _statements(code):
        if isinstance(node, ast.ClassDef) and node.name == name:
            return ast.get_source_segment(code, node) or ""
    raise _Refusal(f"copies the class {name}, which the tests of {task.id} do not define")


def _statements(source: str) -> list[ast.stmt]:
    return tree.body if (tree := parse_quietly(source)) else []


def _dropped(task: Task, drop: Drop) -> Task:
    tests = task.unit_tests
    if drop.what == "test_class":
        parts: tuple[Any, ...] = tests.classes if tests else ()
        names = list(parts)
    else:
        parts = getattr(task, LISTS[drop.what])
        names = list(map(mark, parts))
    places = [place for place, name in enumerate(names) if name == drop.which]
    if len(places) != drop.matches:
        what = drop.what.replace("_", " ")
        raise _Refusal(f"expects {drop.matches} of the {what} {drop.which} in {task.id}, found {len(places)}")
    kept = tuple(part for place, part in enumerate(parts) if place not in places[drop.keep_first :])
    if not kept and drop.what in ("test", "test_class", "ground_truth"):
        raise _Refusal(f"drops the last {drop.what.replace('_', ' ')} of {task.id}", "Drop the task instead.")
    if tests and drop.what == "test_class":
        return task.replace(unit_tests=tests.replace(classes=kept))
    return task.replace(**{LISTS[drop.what]: kept})


def _hold_to_its_word(patch: Patch, before: Task, after: Task | None) -> None:
    if after == before:
        raise _Refusal(f"changes nothing in {before.id}")
    if after and prompt_of(after) != prompt_of(before) and not patch.changes_prompt:
        advice = (
            "Earlier predictions would then answer another question. If you mean that, add `changes_prompt = true`."
        )
        raise _Refusal(f"changes the prompt of {before.id}", advice)
    if _REACH.index(needed := reach(before, after)) > _REACH.index(patch.touches):
        problem = f"says that it touches the {patch.touches}, but it changes the {needed} of {before.id}"
        raise _Refusal(problem, f'Set `touches = "{needed}"`.')
    if drops_a_test(before, after) and not patch.weakens_test:
        raise _Refusal(f"drops a test of {before.id}", "Add `weakens_test = true`.")
