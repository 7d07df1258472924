"""Which tasks are scored, and how."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.dataset import Dataset, Skipped
from coffe_core.errors import InputError
from coffe_core.formats.livecodebench import in_release
from coffe_core.jobs import Limits


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The fields are the commands' flags of the same names. `limit` applies last."""

    tasks: tuple[str, ...] = ()
    limit: int | None = None
    start_date: date | None = None
    end_date: date | None = None
    release: str | None = None
    """One of LiveCodeBench's names, such as `release_v2` or `v5`."""

    def open(self, dataset: Dataset | str | Path) -> Dataset:
        opened = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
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

    def __post_init__(self) -> None:
        if any(k < 1 for k in self.k):
            raise InputError("-k takes whole numbers from 1 up, such as 1,10.")
        if not 10**4 <= self.cap <= 10**15:
            raise InputError(f"--cap must lie between 1e4 and 1e15 instructions, not {self.cap}.")


ALL_TASKS, DEFAULT_OPTIONS = Selection(), EvaluateOptions()


def _in_release(dataset: Dataset, name: str) -> Dataset:
    return replace(
        dataset, read=lambda: (item for item in dataset.read() if isinstance(item, Skipped) or in_release(item, name))
    )
