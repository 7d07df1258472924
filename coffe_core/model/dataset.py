"""A dataset is a description and a stream of tasks that can be read more than once."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from coffe_core.errors import InputError
from coffe_core.messages import note, warn
from coffe_core.model.info import DatasetInfo, Remark
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Task
from coffe_core.model.values import Value
from coffe_core.storage.outputs import Output
from coffe_core.storage.records import explain

SELECTION = "selection"
"""The kind of the remark that says that only some tasks of the source were taken."""
LEFT_OUT = "programs_left_out"
"""A key of a task's metadata: how many of its source's programs are in each language that we cannot run."""


@dataclass(frozen=True)
class Skipped:
    """A record that could not become a task."""

    place: str
    reason: str


@dataclass(frozen=True)
class Dataset:
    info: DatasetInfo
    read: Callable[[], Iterable[Task | Skipped]]
    path: Path | None = None
    files: Sequence[Path] = ()
    """The files, or whole folders, that `read` reads. No output may replace them."""
    parts: Mapping[str, Callable[[], Iterable[Task | Skipped]]] = field(default_factory=dict)
    """Where files are downloaded as they are read: the share of `read` of each, by the stem of its name."""
    skipped: list[Skipped] = field(default_factory=list)
    """What has been skipped in reading so far. Each was reported once."""
    splits: Sequence[str] = ()
    """The catalogue's names for the splits that it holds, where each numbers its tasks from 0."""
    named: Collection[str] = ()
    """The ids that were selected, if any were."""
    selected_from: "Dataset | None" = None
    stated_size: int | None = None
    """How many tasks it has, where that is known without reading them."""
    read_with: Callable[[Language], Iterable[Task | Skipped]] | None = None
    """As `read`, with the solutions in a further language, where the source has them and `read` leaves them out."""
    catalogue_name: str = ""
    """The name by which it was opened, if it was not by a path."""
    noted: set[str] = field(default_factory=set)

    def in_language(self, language: Language | None) -> Self:
        if self.read_with is None or language in (None, Language.PYTHON):
            return self
        return replace(self, read=partial(self.read_with, language))

    @property
    def whole(self) -> "Dataset":
        """As it was before `select` and `between`."""
        return self.selected_from or self

    @cached_property
    def all_ids(self) -> list[str | None]:
        """Those of the whole dataset in order, with None for a malformed record. It takes one more reading."""
        return [item.id if isinstance(item, Task) else None for item in self.whole.read()]

    @cached_property
    def ids(self) -> set[str]:
        """Of the selected tasks. It takes one more reading."""
        return {item.id for item in self.read() if isinstance(item, Task)}

    def size(self) -> int:
        return self.stated_size or len(self.ids)

    def tasks(self) -> Iterator[Task]:
        seen: set[str] = set()
        left_out: Counter[str] = Counter()
        for item in self.read():
            if isinstance(item, Task) and item.id not in seen:
                seen.add(item.id)
                left_out.update(_programs_left_out(item))
                yield item
                continue
            problem = item if isinstance(item, Skipped) else Skipped(item.id, "an earlier task has the same id")
            if problem not in self.skipped:
                self.skipped.append(problem)
                warn(f"skipped {problem.place}: {problem.reason}")
        if not seen:
            raise InputError(f"{self.path or self.info.name} has no usable task in this selection.")
        if left_out and LEFT_OUT not in self.noted:
            self.noted.add(LEFT_OUT)
            note_other_languages(left_out, self.info.name)

    def output(self, folder: Path, names: Sequence[str], inputs: Iterable[Path] = (), **settings: Any) -> Output:
        """A folder for what is made from this dataset, and from these other inputs."""
        if self.path and folder.resolve() == self.path.resolve():
            raise InputError(f"{folder} is the dataset that is being read. Choose another path.")
        return Output(folder, names, inputs=(*self.files, *inputs), **settings)

    def read_parts(self, stems: Collection[str]) -> Iterable[Task | Skipped]:
        """Like `read`, but may leave out the other files."""
        if not self.parts:
            return self.read()
        return (item for stem, read in self.parts.items() if stem in stems for item in read())

    def skipped_remarks(self) -> list[Remark]:
        """`skipped` for the record. Where the source lay is left out: it must not reach the bytes of a release."""
        folder = self.path if self.path is None or self.path.is_dir() else self.path.parent
        prefixes = [f"{place}/" for place in (folder.absolute(), folder) if place != Path()] if folder else []

        def relative(text: str) -> str:
            for prefix in prefixes:
                text = text.replace(prefix, "")
            return text

        return [Remark(task=relative(item.place), kind="task", reason=relative(item.reason)) for item in self.skipped]

    def select(self, ids: Collection[str] = (), limit: int | None = None) -> Self:
        """The tasks with these ids (all, if none is given), and of those the first `limit`."""

        def read() -> Iterator[Task | Skipped]:
            missing, taken = dict.fromkeys(ids), 0
            # An id such as APPS/test/7 names its file.
            stems = [self.parts.keys() & _spelling(name).split("/") for name in ids]
            for item in self.read_parts(set().union(*stems)) if stems and all(stems) else self.read():
                if isinstance(item, Skipped):
                    yield item
                elif (names := self._meaning(item.id, spellings)) or not ids:
                    for name in names:
                        missing.pop(name, None)
                    yield item
                    taken += 1
                    if taken == limit or (ids and not missing):
                        return
            if missing:
                raise InputError(
                    f"{self.info.name} has no task {', '.join(missing)}. Check --tasks, and any dates given."
                )

        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for name in ids:
            spellings[_spelling(name)].append(name)
        flags = " ".join(f"--{flag} {value}" for flag, value in (("tasks", ",".join(ids)), ("limit", limit)) if value)
        if not flags:
            return self
        # What is made from a part must not pass for the whole.
        cut = Remark(task="any others", kind=SELECTION, reason=f"not selected by {flags}")
        info = self.info.replace(left_out=(*self.info.left_out, cut))
        selected = replace(self, read=read, parts={}, info=info, named=ids or self.named, selected_from=self.whole)
        return replace(selected, stated_size=min(len(ids), limit or len(ids)) or None)

    def _meaning(self, task_id: str, spellings: Mapping[str, list[str]]) -> list[str]:
        """The user's names for this task. One in another letter case counts, unless a task has exactly that id."""
        names = spellings.get(_spelling(task_id), [])
        inexact = [name for name in names if name != task_id and name not in self.all_ids]
        if (
            inexact
            and len(alike := {each for each in self.all_ids if each and _spelling(each) == _spelling(task_id)}) > 1
        ):
            raise InputError(f"--tasks {inexact[0]} fits {' and '.join(sorted(alike))}. Write the id exactly.")
        return [name for name in names if name == task_id or name in inexact]

    def between(self, start: date | None, end: date | None) -> Self:
        """The tasks dated from `start` to `end`, both days included whole. A task with no date is reported."""
        if start and end and start > end:
            raise InputError(f"--start-date {start} is after --end-date {end}.")
        warn_once = cache(warn)

        def read() -> Iterator[Task | Skipped]:
            days = {day for day in (self.info.start_date, self.info.end_date) if day}
            for item in self.read():
                if isinstance(item, Skipped):
                    yield item
                elif (day := task_date(item)) is None:
                    yield Skipped(item.id, "it has no date in the form 2024-01-31, so it lies in no window")
                else:
                    days.add(day)
                    if (start or day) <= day <= (end or day):
                        yield item
            if days and any(not min(days) <= day <= max(days) for day in (start, end) if day):
                warn_once(
                    f"the date window runs past this release of {self.info.name}, whose tasks date from {min(days)} to "
                    f"{max(days)}. Another release may have more tasks in that window, and so give other scores."
                )

        return replace(self, read=read, parts={}, selected_from=self.whole, stated_size=None) if start or end else self


def note_other_languages(counts: Counter[str], source: str) -> None:
    listing = ", ".join(f"{count} in {language}" for language, count in counts.most_common())
    note(f"Left out the programs of {source} in languages that we do not run: {listing}.")


def _programs_left_out(task: Task) -> dict[str, int]:
    counts = task.metadata.get(LEFT_OUT)
    return {name: count for name, count in counts.items() if type(count) is int} if isinstance(counts, dict) else {}


def _spelling(task_id: str) -> str:
    """Commas separate the ids in `--tasks`, so an id that has one can be given without it."""
    return task_id.casefold().replace(",", "")


def task_date(task: Task) -> date | None:
    try:
        text = task.metadata["date"]
        # A long run of digits is a timestamp, which `fromisoformat` may take for a day of the 18th century.
        return None if text[:9].isdecimal() and len(text) > 8 else datetime.fromisoformat(text).date()
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def convert(place: str, make: Callable[..., Task], *arguments: Any) -> Task | Skipped:
    """Call a reader's `make`, so that a malformed record costs one task and not the dataset."""
    try:
        return _storable(make(*arguments))
    except UnicodeEncodeError:
        return Skipped(place, "it holds text that is not valid Unicode")
    except ValidationError as error:
        return Skipped(place, explain(error))
    except KeyError as error:
        return Skipped(place, f"the field {error} is missing")
    except InputError as error:
        return Skipped(place, str(error))
    except (TypeError, ValueError, AttributeError, IndexError, RecursionError) as error:
        return Skipped(place, f"a field has the wrong shape ({error})")


def _storable(task: Task) -> Task:
    try:
        task.model_dump_json(exclude={"tests"}, context=_NamesOnly())
    except ValueError as error:
        cause = "text that is not valid Unicode" if "surrogate" in str(error) else "metadata that is nested too deeply"
        raise InputError(f"it holds {cause}") from error
    return task


class ContentDigest:
    """A hash of tasks that does not depend on the format they were read from or stored in."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, task: Task) -> None:
        self._hash.update(task_digest(task).encode())

    def hexdigest(self) -> str:
        return self._hash.hexdigest()


def task_digest(task: Task) -> str:
    """Fields at their defaults are left out, so that a new field does not change the digests of old tasks."""
    record = task.model_dump_json(context=_NamesOnly(), exclude_defaults=True)
    return hashlib.sha256(record.encode()).hexdigest()


class _NamesOnly:
    def store(self, value: Value) -> str:
        return value.digest
