"""The results that a folder holds already. Those of other models stay beside the new ones."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

from coffe_core.errors import InputError
from coffe_eval.results.folder import SUMMARY, read_memory, read_samples, read_summary, read_tasks
from coffe_eval.results.rows import TaskFacts, TaskResult
from coffe_eval.results.summary import Summary

_SETTINGS = {
    "digest": "dataset or selection of tasks",
    "cap": "--cap",
    "cap_multiple": "--cap",
    "margin": "--margin",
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
        """None if nothing there would be lost."""
        try:
            summary = Summary.checked(read_summary(folder), f"{folder / SUMMARY} is damaged")
        except InputError:
            return None  # The rule for all outputs decides on a file that is not ours.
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
            everyone = [*samples, *result.samples]
            cost = next(filter(None, (sample.reference_cost for sample in everyone)), None)
            yield TaskResult(
                task=_merged(facts, result.task),
                samples=tuple(sample.replace(reference_cost=cost) for sample in everyone),
                peak_memory=(*peaks, *result.peak_memory),
            )


def _merged(earlier: TaskFacts, new: TaskFacts) -> TaskFacts:
    facts = earlier if earlier.reference and not new.reference else new
    several_answers = new.several_answers or earlier.several_answers
    return facts.replace(several_answers=several_answers, unpassable=earlier.unpassable and new.unpassable)
