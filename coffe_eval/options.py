"""Which tasks are scored, and how."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.execution.jobs import Limits
from coffe_core.formats.livecodebench import in_release
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.languages import Language, chosen_language
from coffe_core.model.tasks import Kind, Task

_LAST_KNOWN_PART = 6
"""Of LiveCodeBench's files. `release_latest` includes any later one that a copy has."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The fields are the commands' flags of the same names. `limit` applies last."""

    tasks: tuple[str, ...] = ()
    limit: int | None = None
    start_date: date | None = None
    end_date: date | None = None
    release: str | None = None
    """One of LiveCodeBench's names, such as `release_v2` or `v5`."""
    language: str | None = None
    """That of the predictions whose records name none. A compiled one leaves out all but stdin tasks."""

    def __post_init__(self) -> None:
        if isinstance(self.tasks, str):
            raise InputError(f"tasks takes a sequence of ids, such as ({self.tasks!r},).")
        if self.limit is not None and not (isinstance(self.limit, int) and self.limit >= 1):
            raise InputError(f"--limit must be a whole number from 1 up, not {self.limit!r}.")
        for day in (self.start_date, self.end_date):
            if day is not None and (not isinstance(day, date) or isinstance(day, datetime)):
                raise InputError(f"start_date and end_date take a datetime.date, not {day!r}.")
        object.__setattr__(self, "tasks", tuple(self.tasks))
        object.__setattr__(self, "language", chosen_language(self.language))

    def open(self, dataset: Dataset | str | Path) -> Dataset:
        opened = dataset if isinstance(dataset, Dataset) else load_dataset(dataset, self.language)
        language = chosen_language(self.language)
        opened = _only_programs(opened, language) if language and language.row.is_compiled else opened
        opened = _in_release(opened, self.release) if self.release else opened
        return opened.between(self.start_date, self.end_date).select(self.tasks, self.limit)

    def described(self) -> dict[str, str]:
        given = {**vars(self), "tasks": ",".join(self.tasks)}
        return {name: str(value) for name, value in given.items() if value}


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    k: tuple[int, ...] = ()
    """By default, those of 1, 5, 10 and 100 for which a model has enough samples."""
    cap: int = Limits().instructions
    """The instructions after which one run on one stress test is cut off."""
    all_ground_truths: bool = False
    """Count every ground truth, even where the dataset names its best."""
    margin: float = 0.05
    """The share of the reference's cost that a clearly efficient sample saves."""
    cap_multiple: float | None = None
    """A sample is also cut off once its cost over all tests passes this many times the reference's."""
    peak_memory: bool = False
    """Run each correct sample once more, natively, for its peak memory on a stress test."""
    patience: float = 5
    """CPU seconds for the native run that checks a sample's answer on a stress test where counting was cut short."""

    def __post_init__(self) -> None:
        if not isinstance(self.k, tuple | list) or not all(isinstance(k, int) and k >= 1 for k in self.k):
            raise InputError("-k takes whole numbers from 1 up, such as 1,10.")
        if not 10**4 <= self.cap <= 10**15:
            raise InputError(f"--cap must lie between 1e4 and 1e15 instructions, not {self.cap}.")
        object.__setattr__(self, "cap", int(self.cap))  # It is natural to write 2e9.
        if not 0 < self.patience <= 3600:
            raise InputError(f"patience is in seconds, from above 0 to 3600, not {self.patience}.")
        if not 0 <= self.margin < 1:
            raise InputError(f"--margin is a share from 0 to below 1, such as 0.05 for 5%, not {self.margin}.")
        if self.cap_multiple is not None and not 1 <= self.cap_multiple <= 10**9:
            raise InputError(f"--cap as a multiple must lie between 1x and 1e9x, not {self.cap_multiple}x.")

    @property
    def measures_losers(self) -> bool:
        """Whether a sample that has lost is counted further, as the speedups and DPS need."""
        return self.cap_multiple != 1

    def limits(self, task: Task) -> Limits:
        """For one run on a stress test."""
        return Limits(instructions=max(self.cap, task.cap or 0))


ALL_TASKS, DEFAULT_OPTIONS = Selection(), EvaluateOptions()


def _only_programs(dataset: Dataset, language: Language) -> Dataset:
    def read() -> Iterator[Task | Skipped]:
        reason = f"{language.row.title} is judged only on tasks that read standard input"
        for item in dataset.read():
            yield item if isinstance(item, Skipped) or item.kind is Kind.STDIN else Skipped(item.id, reason)

    return replace(dataset, read=read, parts={}, selected_from=dataset.whole, stated_size=None)


def _in_release(dataset: Dataset, name: str) -> Dataset:
    """A copy that lacks part of the release says so, or its scores would go under the whole release's name."""
    probe = Task(id="", kind=Kind.STDIN, prompt="")
    numbers = range(1, _LAST_KNOWN_PART + 1 if name == "release_latest" else 100)
    parts = {part for part in numbers if in_release(probe.replace(metadata={"part": part}), name)}

    def read() -> Iterator[Task | Skipped]:
        absent = set(parts)
        for item in dataset.read_parts([f"test{part}" if part > 1 else "test" for part in parts]):
            if isinstance(item, Skipped):
                yield item
            elif in_release(item, name):
                absent.discard(item.metadata.get("part", 0))
                yield item
        for part in sorted(absent):
            yield Skipped(f"all of v{part}", f"{name} includes it, but this copy has none of its tasks")

    return replace(dataset, read=read, parts={}, stated_size=None)
