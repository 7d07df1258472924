"""Working out the changes that turn a task into its edited copy, quoting as little of it as will do."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from coffe_core.errors import InputError
from coffe_core.formats.findings import Drop, mark
from coffe_core.model.tasks import Case, Recipe, Solution, SourceFile, StressCase, Task
from curation.parts import LISTS, SOLUTION_LISTS, TEXT_FIELDS, spelling, texts, with_texts
from curation.patches.series import SETTABLE, Addition, Edit, Setting

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_SHORTEST_ANCHOR = 12
"""Enough that a reviewer sees where it is, and that a drifted source is unlikely to match by chance."""


def changes_between(task: Task, edited: Task) -> dict[str, Any]:
    """The keys of a patch. Copies of an edited text in the metadata change with it."""
    _refuse_what_no_patch_holds(task, edited)
    original, edits = task, []
    for field in TEXT_FIELDS:
        for text, goal in _rewritten(task, edited, field).items():
            others = [other for other in texts(task, field) if other != text]
            if text in texts(edited, field):
                raise InputError(f"the edited {task.id} changes only one of the equal texts in its {field}.")
            for old, new in _replacements(text, others, goal, f"{task.id}.{field}"):
                edits.append(_edit(task, field, old, new))
                for each in edits[-1].matches:
                    task = with_texts(task, each, lambda text: text.replace(old, new))  # noqa: B023 (called at once)
    return {
        "edit": edits,
        "set": list(_settings("", _settable(original), _settable(edited), _settable(task))),
        "checker": edited.comparison.checker if edited.comparison.checker != task.comparison.checker else None,
        "specification": edited.specification if edited.specification != task.specification else None,
        "add": list(_additions(task, edited)),
        "drop": list(_drops(task, edited)),
    }


def _refuse_what_no_patch_holds(task: Task, edited: Task) -> None:
    def further_files(version: Task) -> set[tuple[SourceFile, ...]]:
        return {each.files for field in SOLUTION_LISTS.values() for each in getattr(version, field) if each.files}

    before, after = task.comparison, edited.comparison
    differences = {
        "output validator": before.jury_checker != after.jury_checker,
        "rules for white space": (before.as_kattis, before.exact_spaces) != (after.as_kattis, after.exact_spaces),
        "input validators": task.input_validators != edited.input_validators,
        "limits": task.jury_limits != edited.jury_limits,
        "solutions' further files": not further_files(edited) <= further_files(task),
    }
    if changed := [part for part, differs in differences.items() if differs]:
        raise InputError(
            f"the edited {task.id} changes its {' and its '.join(changed)}, which a patch cannot do. "
            "Use the edited package itself, or `curate merge` it into the dataset."
        )


def _rewritten(task: Task, edited: Task, field: str) -> dict[str, str]:
    """The new text for each old one that has been edited in all its copies. Other changes are drops and additions."""
    before, after = texts(task, field), texts(edited, field)
    if field in ("contract", "specification", "checker") and len(after) < len(before):
        raise InputError(f"the edited {task.id} has lost its {field}, which a patch cannot remove.")
    if field in ("contract", "test_classes") and len(after) > len(before):
        raise InputError(f"the edited {task.id} adds to its {field}, which a patch cannot do.")
    if field in ("metadata", "checker") or (field == "test_classes" and len(after) < len(before)):
        return {}
    pairs = list(zip(before, after, strict=False))
    if field == "generators":
        pairs = [(source, edited.generators.get(name, source)) for name, source in task.generators.items()]
    elif field in SOLUTION_LISTS.values():
        solutions = zip(getattr(task, field), getattr(edited, field), strict=False)
        pairs = [(old.code, new.code) for old, new in solutions if old.origin == new.origin]
    elif field == "recipes" and len(before) != len(after):
        # Some stress tests are gone, so the others are recognised by their sizes and seeds.
        goals = {repr(recipe.replace(source="")): recipe.source for recipe in _generated(edited)}
        pairs = [(each.source, goals.get(repr(each.replace(source="")), each.source)) for each in _generated(task)]
    if field in ("generators", "test_classes"):  # These cannot be dropped and added again.
        return {old: new for old, new in pairs if old != new}
    return {old: new for old, new in pairs if old not in after and new not in before}


def _generated(task: Task) -> list[Recipe]:
    return [test.recipe for test in task.stress_tests if test.recipe and test.recipe.kind == "generator"]


def _additions(task: Task, edited: Task) -> Iterator[Addition]:
    for name, source in edited.generators.items():
        if name not in task.generators:
            yield Addition(what="generator", label=name, code=source)
    for what, field in LISTS.items():
        known = set(map(mark, getattr(task, field)))
        for which, part in {mark(part): part for part in getattr(edited, field)}.items():
            if which not in known:
                yield Addition.model_validate({"what": what, **_spelled_part(task, part)})


def _spelled_part(task: Task, part: Case | StressCase | Solution) -> dict[str, Any]:
    if isinstance(part, Solution):
        return part.model_dump(exclude={"origin", "files"}, exclude_defaults=True)
    if isinstance(part, StressCase) and part.recipe:
        return {"recipe": part.recipe}
    if (spelled := spelling(task, part)) is None:
        raise InputError(
            f"the edited {task.id} has a new test that no Python literal spells, so a patch cannot add it."
        )
    return spelled


def _drops(task: Task, edited: Task) -> Iterator[Drop]:
    lists: dict[Any, list[list[str]]] = {
        what: [list(map(mark, getattr(each, field))) for each in (task, edited)] for what, field in LISTS.items()
    }
    lists["test_class"] = [texts(each, "test_classes") for each in (task, edited)]
    if Counter(lists["test_class"][1]) - Counter(lists["test_class"][0]):
        raise InputError(f"the edited {task.id} renames one test class and drops another. Split that up.")
    for what, (before, after) in lists.items():
        for which in Counter(before) - Counter(after):
            yield Drop(what=what, which=which, matches=before.count(which), keep_first=which in after)


def _replacements(text: str, others: list[str], goal: str, place: str) -> Iterator[tuple[str, str]]:
    """Each `old` occurs once in `text` and not in the others, once the replacements before it have been made."""
    lines, wanted = text.splitlines(keepends=True), goal.splitlines(keepends=True)
    for tag, start, end, new_start, new_end in SequenceMatcher(None, lines, wanted, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        pieces = wanted[:new_start], lines[start:end], wanted[new_start:new_end], lines[end:]
        before, old, new, after = (_TOKEN.findall("".join(piece)) for piece in pieces)
        while old and new and old[0] == new[0]:
            before.append(old.pop(0))
            new.pop(0)
        while old and new and old[-1] == new[-1]:
            after.insert(0, old.pop())
            new.pop()
        whole = ["".join(before + old + after), *others]
        for width in range(max(len(before), len(after)) + 1):
            left, right = "".join(before[max(0, len(before) - width) :]), "".join(after[:width])
            anchor = left + "".join(old) + right
            is_long = len(anchor.strip()) >= _SHORTEST_ANCHOR or anchor == whole[0]
            if anchor and is_long and _is_unique(anchor, whole):
                yield anchor, left + "".join(new) + right
                break
        else:
            raise InputError(f"no text anchors the change to {place}: it is empty, or a part of another text there.")


def _is_unique(anchor: str, field_texts: list[str]) -> bool:
    own, *others = field_texts
    return own.find(anchor) == own.rfind(anchor) and not any(anchor in text for text in others)


def _edit(task: Task, field: str, old: str, new: str) -> Edit:
    counts: dict[Any, int] = {name: sum(text.count(old) for text in texts(task, name)) for name in TEXT_FIELDS}
    changing = {name: count for name, count in counts.items() if count and name in (field, "metadata")}
    staying = [name for name, count in counts.items() if count and name not in changing]
    return Edit(old=old, new=new, matches=changing, leave=tuple(staying))


def _settable(task: Task) -> dict[str, Any]:
    fields = task.model_dump(mode="json", include={"metadata", "time_limit", "entry_point"})
    return fields | {"comparison": task.comparison.model_dump(include=set(SETTABLE))}


def _settings(place: str, original: Any, wanted: Any, present: Any) -> Iterator[Setting]:
    """For what the editor changed, and the edits have not changed already."""
    if wanted in (original, present):
        return
    if isinstance(original, dict) and isinstance(wanted, dict) and original.keys() <= wanted.keys():
        parts = [(key, original.get(key), item, present.get(key)) for key, item in wanted.items()]
    elif isinstance(original, list) and isinstance(wanted, list) and len(original) == len(wanted):
        parts = list(zip(map(str, range(len(wanted))), original, wanted, present, strict=True))
    elif wanted is None or place == "metadata":
        raise InputError(f"the edit removes something from {place}, which a patch cannot do. Give it another value.")
    else:
        yield Setting(field=place, value=wanted, was=present if len(repr(present)) <= 80 else None)
        return
    for key, *values in parts:
        yield from _settings(f"{place}.{key}".lstrip("."), *values)
