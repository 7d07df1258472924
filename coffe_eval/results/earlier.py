"""The results that a folder holds already. Those of other models stay beside the new ones."""

import filecmp
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

from coffe_core.errors import InputError
from coffe_core.storage.reading import json_lines, read_json
from coffe_core.storage.writing import json_text
from coffe_eval.results.folder import SAMPLES, SOURCES, checked_summary, read_memory, read_samples, read_tasks
from coffe_eval.results.rows import TaskFacts, TaskResult
from coffe_eval.results.summary import Summary

_SETTINGS = {
    "digest": "dataset or selection of tasks",
    "cap": "--cap",
    "cap_multiple": "--cap",
    "margin": "--margin",
    "patience": "patience",
    "memory_limit": "--memory-limit",
    "all_ground_truths": "--all-ground-truths",
}


@dataclass(frozen=True)
class Earlier:
    folder: Path
    summary: Summary
    models: tuple[str, ...]
    """Those that are not being scored again."""

    @classmethod
    def of(cls, folder: Path, new_models: Collection[str]) -> Self | None:
        """None if there are no results of other models that can be read."""
        if (summary := _summary_in(folder)) is None:
            return None
        models = tuple(model for model in summary.models if model not in new_models)
        return cls(folder, summary, models) if models else None

    def difference(self, settings: dict[str, object], fingerprint: dict[str, str]) -> str | None:
        """Why the new results could not stand beside these. `settings` are fields of a summary."""
        other = (words for name, words in _SETTINGS.items() if getattr(self.summary, name) != settings[name])
        is_alike = all(fingerprint.get(part) == value for part, value in self.summary.fingerprint.items())
        return next(other, None if is_alike else "fingerprint: another machine, runtime or version of coffe-toolkit")

    def refusal(self, difference: str) -> InputError:
        return InputError(
            f"{self.folder} holds results of {', '.join(self.models)} with another {difference}. Choose another "
            "folder, score them all again together, or pass --force to replace them. Nothing was written."
        )

    def task_ids(self) -> list[str]:
        return [task.task_id for task in read_tasks(self.folder)]

    def beside(self, results: Iterable[TaskResult]) -> Iterator[TaskResult]:
        """`results` must be of the same tasks."""
        memory = read_memory(self.folder)
        by_task = groupby(read_samples(self.folder), lambda sample: sample.task_id)
        for result, facts, (_, rows) in zip(results, read_tasks(self.folder), by_task, strict=True):
            samples = [sample for sample in rows if sample.model in self.models]
            peaks = [
                memory[each.model]["samples"][facts.task_id][each.sample] if each.model in memory else None
                for each in samples
            ]
            # A task's reference is counted only once some sample needs it.
            merged, everyone = _merged(facts, result.task), [*samples, *result.samples]
            yield TaskResult(
                task=merged,
                samples=tuple(each.beside(merged.references.get(each.language)) for each in everyone),
                peak_memory=(*peaks, *result.peak_memory),
            )


def refuse_to_lose(folder: Path, files: Mapping[str, Path], task_ids: Callable[[], Collection[str]]) -> None:
    """A model may be scored again. Raises InputError if that would delete what the new results do not make up for."""
    if not (folder / SAMPLES).is_file():
        return
    summary, sources, loss = _summary_in(folder), _sources_in(folder), ""
    if summary is None:
        rows = (row for _, row in json_lines(folder / SAMPLES) if isinstance(row, dict))
        if any(row.get("model") not in files for row in rows):
            loss = "results of other models, whose summary is missing or cannot be read by this version"
    elif namesakes := [name for name in summary.models if _are_two(sources.get(name), files.get(name))]:
        loss = f"results of another file that is also called {namesakes[0]} (a model is named after its file)"
    elif others := {task.task_id for task in read_tasks(folder)} - set(task_ids()):
        loss = f"results for tasks that are not selected now, such as {min(others)}"
    if loss:
        raise InputError(
            f"{folder} holds {loss}. Choose another folder, or pass --force to replace them. Nothing was written."
        )


def write_sources(draft: Path, folder: Path, files: Mapping[str, Path]) -> None:
    places = {**_sources_in(folder), **files}
    sources = {name: os.path.relpath(file.resolve(), folder.resolve()) for name, file in places.items()}
    (draft / SOURCES).write_text(json_text(sources))


def _sources_in(folder: Path) -> dict[str, Path]:
    try:
        return {name: folder / file for name, file in read_json(folder / SOURCES).items()}
    except (InputError, AttributeError, TypeError):
        return {}


def _are_two(earlier: Path | None, new: Path | None) -> bool:
    """A file that was edited, moved or copied is still the same model's."""
    return bool(earlier and new and earlier.is_file() and not filecmp.cmp(earlier, new, shallow=False))


def _summary_in(folder: Path) -> Summary | None:
    try:
        return checked_summary(folder)
    except InputError:
        return None


def _merged(earlier: TaskFacts, new: TaskFacts) -> TaskFacts:
    facts = earlier if earlier.reference and not new.reference else new
    facts = facts.with_references((earlier.references | new.references).values())
    several_answers = new.several_answers or earlier.several_answers
    return facts.replace(several_answers=several_answers, unpassable=earlier.unpassable and new.unpassable)
