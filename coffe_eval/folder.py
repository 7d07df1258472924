"""The folder of results: writing it, and reading it back."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median_low
from typing import Any, TypeVar

from pydantic import ValidationError

from coffe_core.errors import InputError
from coffe_core.model import explain
from coffe_core.reading import json_lines, read_json
from coffe_core.writing import atomic_path, write_json, write_text
from coffe_eval.results import Row, SampleResult, TaskFacts, TaskResult

Stored = TypeVar("Stored", bound=Row)

FORMAT, FORMAT_VERSION = "coffe-eval results", 1
SUMMARY, SAMPLES, TASKS, MEMORY, REPORT = "summary.json", "samples.jsonl", "tasks.jsonl", "memory.json", "report.html"
FILES = SUMMARY, SAMPLES, TASKS, MEMORY, REPORT


def write_results(out: Path, summary: dict[str, Any], results: Callable[[], Iterable[TaskResult]]) -> None:
    """The summary goes first and comes last, so a folder that has one is whole."""
    from coffe_eval.report import write_report

    (out / SUMMARY).unlink(missing_ok=True)
    peaks: dict[str, dict[str, list[int | None]]] = {model: defaultdict(list) for model in summary["models"]}
    with (
        atomic_path(out / SAMPLES) as samples_draft,
        atomic_path(out / TASKS) as tasks_draft,
        samples_draft.open("w", encoding="utf-8") as samples,
        tasks_draft.open("w", encoding="utf-8") as tasks,
    ):
        for result in results():
            tasks.write(_line(result.task))
            for sample, peak in zip(result.samples, result.peak_memory, strict=True):
                samples.write(_line(sample))
                peaks[sample.model][sample.task_id].append(peak)
    memory = {model: _memory(by_task) for model, by_task in peaks.items()}
    write_text(out / MEMORY, json.dumps({"format_version": FORMAT_VERSION, "models": memory}) + "\n")
    write_report(out / REPORT, summary, results)
    write_json(out / SUMMARY, summary)


def read_summary(out: Path | str) -> dict[str, Any]:
    path = Path(out) / SUMMARY
    if not path.is_file():
        raise InputError(f"{out} holds no finished results: {SUMMARY} is missing. Run `coffe-eval pipe` first.")
    summary = read_json(path)
    if not isinstance(summary, dict) or summary.get("format") != FORMAT:
        raise InputError(f"{path} was not written by coffe-eval.")
    if summary.get("format_version") != FORMAT_VERSION:
        version = summary.get("format_version")
        raise InputError(f"{path} has format version {version}; we read {FORMAT_VERSION}. Upgrade coffe-toolkit.")
    return summary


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
    for place, record in json_lines(path):
        try:
            yield kind.model_validate(record)
        except ValidationError as error:
            raise InputError(f"{place} is not a row that coffe-eval wrote: {explain(error)}.") from error


def _line(row: Row) -> str:
    """In ASCII, since `str.splitlines` would cut a row at some other characters."""
    return json.dumps(row.model_dump(mode="json")) + "\n"


def _memory(by_task: dict[str, list[int | None]]) -> dict[str, Any]:
    known = [peak for peaks in by_task.values() for peak in peaks if peak]
    return {"median": median_low(known) if known else None, "max": max(known, default=None), "samples": by_task}
