"""The files that stgen leaves beside a dataset's tasks. They go along with each task that they still describe."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from coffe_core.errors import InputError
from coffe_core.formats.findings import (
    FINDINGS,
    OF_A_SUITE,
    SEVERAL_ANSWERS,
    FindingRow,
    findings_text,
    mark,
    read_findings,
)
from coffe_core.formats.folder import MANIFEST
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Task
from coffe_core.storage.reading import json_lines
from curation.parts import LISTS

EVIDENCE = "evidence.jsonl"


@dataclass
class Companions:
    evidence: dict[str, Any] = field(default_factory=dict)
    findings: dict[str, list[FindingRow]] = field(default_factory=dict)
    """Both by task."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        evidence = {}
        for path in [path for path in companion_files(dataset) if path.name == EVIDENCE]:
            for place, record in json_lines(path):
                if not (isinstance(record, dict) and isinstance(record.get("task_id"), str)):
                    raise InputError(f"{place} names no task, so it is not stgen's evidence. Remove {path}.")
                evidence[record["task_id"]] = record
        return cls(evidence, stgen_findings(dataset))

    def take(self, source: Self, described: Task, task: Task) -> None:
        """What `source` says of `described`, as far as it holds for `task`, a version of it. The last word counts."""
        is_measured_alike = (described.solutions, described.stress_tests) == (task.solutions, task.stress_tests)
        if is_measured_alike and task.id in source.evidence:
            self.evidence[task.id] = source.evidence[task.id]
        theirs = (row for row in source.findings.get(task.id, ()) if is_measured_alike or row.kind not in OF_A_SUITE)
        rows = [*self.findings.get(task.id, ()), *theirs]
        latest = {(row.kind, row.drop): row for row in rows if _is_open(row, task)}
        self.findings[task.id] = list(latest.values())

    def write(self, folder: Path, names: list[str]) -> None:
        texts = {
            EVIDENCE: "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in self.evidence.values()),
            FINDINGS: findings_text(row for rows in self.findings.values() for row in rows),
        }
        for name in names:
            (folder / name).write_text(texts[name], encoding="utf-8")


def companion_files(dataset: Dataset) -> list[Path]:
    folder = dataset.path
    if folder is None or not (folder / MANIFEST).is_file():
        return []
    return [folder / name for name in (EVIDENCE, FINDINGS) if (folder / name).is_file()]


def stgen_findings(dataset: Dataset) -> dict[str, list[FindingRow]]:
    findings: dict[str, list[FindingRow]] = {}
    for path in companion_files(dataset):
        for row in read_findings(path) if path.name == FINDINGS else ():
            findings.setdefault(row.task_id, []).append(row)
    return findings


def _is_open(row: FindingRow, task: Task) -> bool:
    if row.kind == SEVERAL_ANSWERS:
        return not task.comparison.has_checker
    if row.comparison:
        return any(getattr(task.comparison, name, None) != value for name, value in row.comparison.items())
    return all(drop.which in map(mark, getattr(task, LISTS[drop.what])) for drop in row.drop if drop.what in LISTS)
