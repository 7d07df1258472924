"""Results on their way to the output folder. They wait on disk, so that memory does not grow with the samples."""

import tempfile
from collections.abc import Iterator

from coffe_core.paths import cache_folder
from coffe_eval.results import TaskResult


class Spool:
    """A line for each task. Tasks finish in any order, and are read back in the dataset's."""

    def __init__(self) -> None:
        # It has no name, so a kill leaves nothing behind. /tmp may be held in memory.
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
        self._offsets: dict[int, int] = {}

    def put(self, position: int, line: str) -> None:
        self._offsets[position] = self._file.seek(0, 2)
        self._file.write(line.encode() + b"\n")

    def lines(self) -> Iterator[str]:
        for position in sorted(self._offsets):
            self._file.seek(self._offsets[position])
            yield self._file.readline()[:-1].decode()

    def results(self) -> Iterator[TaskResult]:
        return map(TaskResult.model_validate_json, self.lines())

    def clear(self) -> None:
        self._offsets.clear()

    def close(self) -> None:
        self._file.close()
