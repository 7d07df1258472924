"""Remembering a whole evaluation, so that the same one again need not even read its dataset."""

import hashlib
import json
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from coffe_core.model.dataset import Dataset
from coffe_core.storage.cache import Cache, source_digest
from coffe_core.storage.reading import file_sha256
from coffe_eval.results.spool import Spool
from coffe_eval.results.summary import Summary


class Replay:
    """The key covers all that results depend on, our own source too, so a stale entry is never found."""

    def __init__(self, dataset: Dataset, files: Iterable[Path], settings: object) -> None:
        # The day is in it since a verdict may rest on a timeout by the clock, which another day need not repeat.
        facts = [
            str(date.today()),
            source_digest("coffe_eval", "coffe_core"),
            dataset.info.model_dump_json(),
            [*map(_stamps, dataset.files)],
            repr(settings),
        ]
        self._key = hashlib.sha256(json.dumps([facts, [*map(file_sha256, files)]]).encode()).hexdigest()
        self._cache = Cache("evaluations")

    def load(self, spool: Spool) -> Summary | None:
        """The summary, with the tasks' results put in `spool`. None if any part is lost."""
        stored = self._cache.get(self._key)
        if stored is None:
            return None
        for name in stored["tasks"]:
            if (line := self._cache.get(name)) is None:
                return None
            spool.add(line)
        return Summary.model_validate(stored["summary"])

    def store(self, summary: Summary, spool: Spool) -> None:
        """Tasks are filed by content, so two runs at once cannot mix theirs."""
        names = []
        for line in spool.lines():
            names.append(hashlib.sha256(line.encode()).hexdigest())
            self._cache.put(names[-1], line)
        self._cache.put(self._key, {"summary": summary.document(), "tasks": names})

    def close(self) -> None:
        self._cache.close()


def _stamps(path: Path) -> list[object]:
    """Hashing gigabytes would take longer than the rest. No edit leaves a file's change time as it was."""
    files = sorted(each for each in path.rglob("*") if each.is_file()) if not path.is_file() else [path]
    states = [(str(file.absolute()), file.stat()) for file in files]
    return [(name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]
