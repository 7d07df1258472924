"""The folder of results: writing it, and reading it back."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median_low
from typing import Any, TypeVar

from coffe_core.errors import InputError
from coffe_core.model.dataset import Dataset
from coffe_core.storage.reading import json_lines, read_json
from coffe_core.storage.records import require_version
from coffe_core.storage.writing import json_text
from coffe_eval.results.rows import OpenRecord, SampleResult, TaskFacts, TaskResult
from coffe_eval.results.summary import FORMAT, FORMAT_VERSION, Summary

Stored = TypeVar("Stored", bound=OpenRecord)

SUMMARY, SAMPLES, TASKS, MEMORY, REPORT = "summary.json", "samples.jsonl", "tasks.jsonl", "memory.json", "report.html"
SOURCES = ".predictions.json"
"""Where each model's file was, from this folder. It is apart, since the results themselves name no place."""
DATASET = ".dataset.json"
"""Where the dataset was, in the same way."""
FILES = SAMPLES, TASKS, MEMORY, REPORT, SOURCES, DATASET, SUMMARY


def write_results(draft: Path, summary: Summary, results: Iterable[TaskResult]) -> None:
    """All files but the report."""
    peaks: dict[str, dict[str, list[int | None]]] = {model: defaultdict(list) for model in summary.models}
    with (draft / SAMPLES).open("w") as samples, (draft / TASKS).open("w") as tasks:
        for result in results:
            tasks.write(_line(result.task))
            for sample, peak in zip(result.samples, result.peak_memory, strict=True):
                samples.write(_line(sample))
                peaks[sample.model][sample.task_id].append(peak)
    memory = {model: _memory(by_task) for model, by_task in peaks.items()}
    (draft / MEMORY).write_text(json.dumps({"format_version": FORMAT_VERSION, "models": memory}) + "\n")
    (draft / SUMMARY).write_text(json_text(summary.document()))


def read_summary(out: Path | str) -> dict[str, Any]:
    path = Path(out) / SUMMARY
    if not path.is_file():
        raise InputError(f"{out} holds no finished results: {SUMMARY} is missing. Run `coffe-eval pipe` first.")
    summary = read_json(path)
    if not isinstance(summary, dict) or summary.get("format") != FORMAT:
        raise InputError(f"{path} was not written by coffe-eval.")
    require_version(summary, FORMAT_VERSION, path)
    return summary


def checked_summary(out: Path) -> Summary:
    return Summary.checked(read_summary(out), f"{out / SUMMARY} is damaged")


def write_dataset_place(draft: Path, out: Path, dataset: Dataset) -> None:
    place = {"name": dataset.catalogue_name}
    if dataset.path and not dataset.catalogue_name:
        place = {"path": os.path.relpath(dataset.path.resolve(), out.resolve())}
    (draft / DATASET).write_text(json_text(place))


def read_dataset_place(out: Path) -> str | Path | None:
    match read_json(out / DATASET) if (out / DATASET).is_file() else None:
        case {"path": str(path)}:
            return Path(os.path.normpath(out.resolve() / path))
        case {"name": str(name)}:
            return name
    return None


def read_samples(out: Path | str) -> Iterator[SampleResult]:
    read_summary(out)
    return _rows(Path(out) / SAMPLES, SampleResult)


def read_tasks(out: Path) -> Iterator[TaskFacts]:
    return _rows(out / TASKS, TaskFacts)


def read_memory(out: Path) -> dict[str, Any]:
    """By model. Empty if the file is gone, as it may be where only the repeatable files were kept."""
    document = read_json(out / MEMORY) if (out / MEMORY).exists() else {}
    return dict(document.get("models", {})) if isinstance(document, dict) else {}


def _rows(path: Path, kind: type[Stored]) -> Iterator[Stored]:
    return (kind.checked(row, f"{place} is not a row that coffe-eval wrote") for place, row in json_lines(path))


def _line(row: OpenRecord) -> str:
    """In ASCII, since `str.splitlines` would cut a row at some other characters."""
    return json.dumps(row.model_dump(mode="json")) + "\n"


def _memory(by_task: dict[str, list[int | None]]) -> dict[str, Any]:
    known = [peak for peaks in by_task.values() for peak in peaks if peak]
    return {"median": median_low(known) if known else None, "max": max(known, default=None), "samples": by_task}
