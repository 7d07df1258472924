"""The two pages of a release: its dataset card and its list of changes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from coffe_core.messages import printable
from coffe_core.model.dataset import SELECTION
from coffe_core.model.tasks import DatasetInfo, PatchNote, Task

CARD = "README.md"
CHANGES = "CHANGES.md"
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


@dataclass
class Census:
    counts: Counter[str] = field(default_factory=Counter)
    unverified: int = 0
    fingerprint: dict[str, str] = field(default_factory=dict)

    def add(self, task: Task) -> None:
        self.counts.update(
            {
                f"Tasks of kind {task.kind}": 1,
                "Ground truths": len(task.solutions),
                "Correctness tests": len(task.tests),
                "Test classes": len(task.unit_tests.classes) if task.unit_tests else 0,
                "Stress tests": len(task.stress_tests),
                "Tasks with reference costs": int(task.reference is not None),
            }
        )
        self.unverified += not task.solutions
        self.fingerprint = task.reference.fingerprint if task.reference else self.fingerprint


def write_cards(folder: Path, info: DatasetInfo, census: Census, digest: str) -> None:
    for name, blocks in ((CARD, _card(info, census, digest)), (CHANGES, _changes(info))):
        (folder / name).write_text("\n\n".join(filter(None, blocks)) + "\n", encoding="utf-8")


def _card(info: DatasetInfo, census: Census, digest: str) -> list[str]:
    status = (
        f"**Unverified.** {census.unverified} of its tasks have no ground truth, so nothing was run on their tests."
        if census.unverified
        else "Verified: every ground truth in it passed its task's tests when the release was cut."
    )
    facts = [
        ("Licence", info.licence or "not stated by the source"),
        ("Credit", info.credit or "not stated by the source"),
        *(("Other tasks of the source", item.reason) for item in info.left_out if item.kind == SELECTION),
        ("From", info.start_date),
        ("Until, inclusive", info.end_date),
        *((name, f"{count:,}") for name, count in census.counts.items() if count),
        ("Patches applied", len(info.patches)),
        ("Content digest", digest),
    ]
    environment = info.environment
    return [
        f"# {_text(info.name)} {_text(info.version)}",
        status,
        _table(("Fact", "Value"), [fact for fact in facts if fact[1] is not None]),
        f"[{CHANGES}]({CHANGES}) lists how it differs from its sources. To check this folder, and to score on it:",
        "```\ncurate verify .\ncoffe-eval pipe . ../scores -p PREDICTIONS\n```",
        _section("Sources", ("Layout", "Origin", "Revision"), [(s.format, s.origin, s.revision) for s in info.sources]),
        _section("Fingerprint of the reference costs", ("Part", "Value"), census.fingerprint.items()),
        _section("Environment", ("Package",), [(pin,) for pin in environment.packages] if environment else []),
        _section("Known quirks", ("Task", "Kind", "Quirk"), [(q.task, q.kind, q.reason) for q in info.quirks]),
    ]


def _changes(info: DatasetInfo) -> list[str]:
    headings = ("Patch", "Task", "Defect", "Changes", "Reason", "Credit")
    by_version = groupby(sorted(info.patches, key=lambda note: note.version), lambda note: note.version)
    sections = [
        *(_section(f"Patches, version {version}", headings, map(_patch_row, notes)) for version, notes in by_version),
        _section(
            "Left out", ("Task", "What", "Why"), [(r.task, r.kind.replace("_", " "), r.reason) for r in info.left_out]
        ),
    ]
    return [
        f"# Changes in {_text(info.name)} {_text(info.version)}",
        f"Licence: {_text(info.licence or 'not stated')}. Credit: {_text(info.credit or 'not stated')}",
        *(sections if any(sections) else ["No patch was applied, and nothing was left out."]),
    ]


def scope(note: PatchNote) -> str:
    admissions = {"weakens a test": note.weakens_test, "changes the prompt": note.changes_prompt}
    return ", ".join([note.touches, *(text for text, holds in admissions.items() if holds)])


def _patch_row(note: PatchNote) -> Sequence[str]:
    return note.id, note.task, note.kind, scope(note), note.reason, note.credit


def _section(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    listed = list(rows)
    return f"## {title}\n\n{_table(headings, listed)}" if listed else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(content: object) -> str:
    """One line that Markdown shows as it is."""
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(" ".join(str(content).split())))
