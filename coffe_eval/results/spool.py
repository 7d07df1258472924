"""Results on their way to the output folder. They wait on disk, so that memory does not grow with the samples."""

import tempfile
from collections.abc import Iterator

from coffe_core.storage.paths import cache_folder
from coffe_eval.results.rows import TaskResult


class Spool:
    """A line for each task."""

    def __init__(self) -> None:
        # It has no name, so a kill leaves nothing behind. /tmp may be held in memory.
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115

    def add(self, line: str) -> None:
        self._file.write(line.encode() + b"\n")

    def lines(self) -> Iterator[str]:
        self._file.seek(0)
        return (line[:-1].decode() for line in self._file)

    def results(self) -> Iterator[TaskResult]:
        return map(TaskResult.model_validate_json, self.lines())

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()

    def close(self) -> None:
        self._file.close()
