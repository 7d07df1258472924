"""Finding a dataset's tasks by id, without holding them in memory."""

import difflib
import tempfile
import threading

import zstandard

from coffe_core.errors import InputError, MachineError
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Task
from coffe_core.model.values import Value
from coffe_core.storage.paths import cache_folder


class TaskIndex:
    """It reads the dataset once, and only as far as it must. What it passes goes into a file without a name."""

    def __init__(self, dataset: Dataset) -> None:
        self._name, self._unread = dataset.info.name, dataset.tasks()
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        self._on_disk: dict[str, Value] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()

    def task(self, task_id: str) -> Task:
        with self._lock:
            if task_id not in self._places:
                return self._read_up_to(task_id)
            start, size = self._places[task_id]
            self._file.seek(start)
            record = self._file.read(size)
        return Task.model_validate_json(zstandard.decompress(record), context=self)

    def store(self, value: Value) -> str | None:
        """A value that the dataset keeps in a file of its own stays there."""
        if value.is_in_memory:
            return None
        self._on_disk[value.digest] = value
        return value.digest

    def fetch(self, name: str) -> Value:
        return self._on_disk[name]

    def close(self) -> None:
        self._file.close()

    def _append(self, record: bytes) -> tuple[int, int]:
        try:
            place = self._file.seek(0, 2), self._file.write(record)
            self._file.flush()  # Or a fork that ends would write its copy of the buffer.
        except OSError as error:
            raise MachineError(f"cannot write into {cache_folder()}: {error.strerror}.") from error
        return place

    def _read_up_to(self, task_id: str) -> Task:
        if self._failure:  # The stream has ended early, and the task may lie beyond.
            kind = MachineError if isinstance(self._failure, MachineError) else InputError
            raise kind(f"{self._name} could not be read to its end: {self._failure!r}. Open it again.")
        try:
            for task in self._unread:
                record = zstandard.compress(task.model_dump_json(context=self, exclude_defaults=True).encode(), 1)
                self._places[task.id] = self._append(record)
                if task.id == task_id:
                    return task
        except BaseException as error:
            self._failure = error
            raise
        near = difflib.get_close_matches(task_id, self._places, n=1) or list(self._places)[:1]
        raise InputError(f"{self._name} has no task {task_id}. Its ids look like {near[0]}.")
