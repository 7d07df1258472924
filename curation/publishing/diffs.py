"""What changed between two datasets, and whether scores on them can be compared."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from coffe_core.formats.findings import mark
from coffe_core.formats.streams import Shelf
from coffe_core.messages import counted
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Case, Task, Validity
from curation.parts import LISTS, SOLUTION_LISTS, prompt_of

_CORRECTNESS = {
    *("kind", "prompt", "preamble", "grader", "calling", "comparison", "time_limit", "jury_limits"),
    *("tests", "unit_tests", "validated_stress_tests"),
}
"""A change to any of these can move pass@k, and with it every other score."""
_EFFICIENCY = {"solutions", "stress_tests", "reference", "cap"}


@dataclass(frozen=True)
class TaskChange:
    task_id: str
    fields: dict[str, list[str]]
    """For each field that changed, lines that say how."""
    moves_correctness: bool
    moves_efficiency: bool

    @property
    def effect(self) -> str:
        return "correctness" if self.moves_correctness else "efficiency" if self.moves_efficiency else "no score"


@dataclass
class Diff:
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    changed: list[TaskChange] = field(default_factory=list)
    unchanged: int = 0
    patches_added: list[str] = field(default_factory=list)
    patches_removed: list[str] = field(default_factory=list)
    environment_changed: bool = False

    def obstacles(self, efficiency: bool) -> list[str]:
        """Why pass@k, or the scores of efficiency, cannot be compared. Empty if they can."""
        moved = sum(item.moves_correctness or (efficiency and item.moves_efficiency) for item in self.changed)
        counts = {"added": len(self.added), "removed": len(self.removed), "scored differently": moved}
        reasons = [f"{counted(count, 'task')} {what}" for what, count in counts.items() if count]
        return [*reasons, "another environment"] if self.environment_changed else reasons

    def summary(self) -> list[str]:
        counts = f"{len(self.changed)} changed, {len(self.added)} added, {len(self.removed)} removed"
        lines = [f"{counts}, {self.unchanged} the same."]
        for scores, efficiency in (("pass@k", False), ("efficient@k and speedup", True)):
            obstacles = self.obstacles(efficiency)
            lines.append(f"{scores}: " + (f"not comparable ({', '.join(obstacles)})" if obstacles else "comparable"))
        return lines


def diff(old: Dataset, new: Dataset) -> Diff:
    had, has = ([note.id for note in dataset.info.patches] for dataset in (old, new))
    result = Diff(
        patches_added=[name for name in has if name not in had],
        patches_removed=[name for name in had if name not in has],
        environment_changed=old.info.environment != new.info.environment,
    )
    with closing(Shelf()) as shelf:
        unmatched: dict[str, None] = {}
        for task in old.tasks():
            shelf.put(task.id, _outline(task))
            unmatched[task.id] = None
        for task in new.tasks():
            if task.id not in unmatched:
                result.added.append(task.id)
            elif change := _change(task.id, shelf.get(task.id, {}), json.loads(json.dumps(_outline(task)))):
                result.changed.append(change)
            else:
                result.unchanged += 1
            unmatched.pop(task.id, None)
    result.removed = list(unmatched)
    return result


def _outline(task: Task) -> dict[str, Any]:
    """Texts whole, and values by their digests."""
    apart = {"id", "entry_point", "spare_stress_tests", "package", *LISTS.values()}
    plain = task.model_dump(mode="json", exclude=apart)
    plain["package"] = {file.path: file.content.digest for file in task.package}
    for name in SOLUTION_LISTS.values():
        plain[name] = [
            [each.all_code, each.entry_point, each.label, each.origin or None] for each in getattr(task, name)
        ]
    return plain | {
        "prompt": prompt_of(task),
        "tests": [[case.input.digest, _settled_digest(case), case.group] for case in task.tests],
        "validated_stress_tests": [mark(test) for test in task.stress_tests if test.validity is Validity.VALIDATED],
        "stress_tests": [
            [mark(test), *(value and value.digest for value in (test.input, test.output))] for test in task.stress_tests
        ],
    }


def _settled_digest(case: Case) -> str | None:
    return case.output.digest if case.output and not case.guess else None


def _change(task_id: str, old: dict[str, Any], new: dict[str, Any]) -> TaskChange | None:
    names = [name for name in new if json.dumps(old[name], sort_keys=True) != json.dumps(new[name], sort_keys=True)]
    if not names:
        return None
    fields = {name: list(_described(name, old[name], new[name])) for name in names}
    moving = set(names)
    # A release fills in what its source left open, which an evaluator would have done in the same way.
    same_truth = old["solutions"][:1] == new["solutions"][:1]
    for name in ("tests", "stress_tests"):
        if same_truth and _same_but_for_blanks(old[name], new[name]):
            moving.discard(name)
    if same_truth and _as_settled(old["comparison"]) == _as_settled(new["comparison"]):
        moving.discard("comparison")
    if moving & {"generators", "specification"} and any(
        r[1] is None for r in old["stress_tests"] + new["stress_tests"]
    ):
        moving.add("stress_tests")  # They are yet to be built, from another source.
    if not (old["reference"] and new["reference"]):
        moving.discard("reference")
    if not same_truth and any(row[1] is None for row in old["tests"] + new["tests"]):
        moving.add("tests")
    if new["jury_limits"] and not new["time_limit"] and _codes(old) != _codes(new):
        moving.add("time_limit")  # It follows from the slowest ground truth.
    is_measured = bool(old["stress_tests"] or new["stress_tests"])
    return TaskChange(task_id, fields, bool(moving & _CORRECTNESS), is_measured and bool(moving & _EFFICIENCY))


def _codes(outline: dict[str, Any]) -> set[str]:
    return {code for code, *_ in outline["solutions"]}


def _as_settled(comparison: dict[str, Any]) -> dict[str, Any]:
    return comparison | {"provisional": False, "reals": comparison["reals"] is not False}


def _same_but_for_blanks(old: list[list[Any]], new: list[list[Any]]) -> bool:
    pairs = (pair for one, other in zip(old, new, strict=True) for pair in zip(one, other, strict=True))
    return len(old) == len(new) and all(None in pair or pair[0] == pair[1] for pair in pairs)


def _described(name: str, old: Any, new: Any) -> Iterator[str]:
    if name in ("tests", "stress_tests"):
        before, after = (Counter(row[0] for row in rows) for rows in (old, new))
        redone = {tuple(row) for row in new if row[0] in before} - {tuple(row) for row in old}
        what = "filled in" if _same_but_for_blanks(old, new) else "changed"
        counts = {"added": (after - before).total(), "removed": (before - after).total(), what: len(redone)}
        yield ", ".join(f"{count} {verb}" for verb, count in counts.items() if count) or "reordered"
    elif name in (*SOLUTION_LISTS.values(), "validated_stress_tests") and len(old) != len(new):
        yield f"{len(old)} before, {len(new)} now"
    else:
        lines = difflib.unified_diff(list(_lines("", old)), list(_lines("", new)), n=0, lineterm="")
        yield from [line for line in list(lines)[2:] if not line.startswith("@@")] or ["only line ends differ"]


def _lines(label: str, content: Any) -> Iterator[str]:
    if isinstance(content, dict):
        for key, item in sorted(content.items()):
            yield from _lines(f"{label}{key}.", item)
    elif isinstance(content, list):
        for item in content:
            yield from _lines(label, item)
    elif content is not None:
        yield from (f"{label[:-1]}: {line}" if label else line for line in str(content).splitlines())
