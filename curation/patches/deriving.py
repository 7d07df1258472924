"""Working out the changes that turn a task into its edited copy, quoting as little of it as will do."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from coffe_core.errors import InputError
from coffe_core.formats.findings import Drop, mark
from coffe_core.model.tasks import Task
from curation.parts import LISTS, TEXT_FIELDS, texts, with_texts
from curation.patches.series import Edit, Setting

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_SHORTEST_ANCHOR = 12
"""Enough that a reviewer sees where it is, and that a drifted source is unlikely to match by chance."""


def changes_between(task: Task, edited: Task) -> dict[str, Any]:
    """The keys of a patch. Copies of an edited text in the metadata change with it."""
    original, drops, edits = task, list(_drops(task, edited)), []
    dropped = {drop.what for drop in drops}
    skipped = {"solutions": "ground_truth", "recipes": "stress_test", "test_classes": "test_class"}
    for field in TEXT_FIELDS:
        if field in ("metadata", "checker") or skipped.get(field) in dropped:
            continue
        wanted = texts(edited, field)
        if len(wanted) != len(texts(task, field)):
            raise InputError(f"the edited {task.id} adds to its {field}, which a patch cannot do.")
        for number, goal in enumerate(wanted):
            for old, new in _replacements(texts(task, field), number, goal, f"{task.id}.{field}"):
                edits.append(_edit(task, field, old, new))
                for each in edits[-1].matches:
                    task = with_texts(task, each, lambda text: text.replace(old, new))  # noqa: B023 (called at once)
    checker = edited.comparison.checker if edited.comparison.checker != task.comparison.checker else None
    settings = list(_settings("", _settable(original), _settable(edited), _settable(task)))
    return {"edit": edits, "set": settings, "drop": drops, "checker": checker}


def _drops(task: Task, edited: Task) -> Iterator[Drop]:
    lists: dict[Any, list[list[str]]] = {
        what: [list(map(mark, getattr(each, field))) for each in (task, edited)] for what, field in LISTS.items()
    }
    lists["test_class"] = [texts(each, "test_classes") for each in (task, edited)]
    for what, (before, after) in lists.items():
        if len(after) < len(before) or (what == "test" and before != after):
            if Counter(after) - Counter(before):
                noun = what.replace("_", " ")
                raise InputError(
                    f"the edited {task.id} has a new {noun}, or edits one and drops another. Split that up."
                )
            for which in Counter(before) - Counter(after):
                yield Drop(what=what, which=which, matches=before.count(which), keep_first=which in after)


def _replacements(field_texts: list[str], number: int, goal: str, place: str) -> Iterator[tuple[str, str]]:
    """Each `old` occurs just once in the whole field, once the replacements before it have been made."""
    others = field_texts[:number] + field_texts[number + 1 :]
    lines, wanted = field_texts[number].splitlines(keepends=True), goal.splitlines(keepends=True)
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
            raise InputError(f"no text anchors the change to {place}: it is empty, or the same text is there twice.")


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
    return fields | {"comparison": task.comparison.model_dump(exclude={"checker"})}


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
