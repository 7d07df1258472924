"""Remembering a whole evaluation, so that the same one again need not even read its dataset."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import coffe_core
from coffe_core.cache import Cache
from coffe_core.dataset import Dataset
from coffe_core.reading import file_sha256
from coffe_eval.spool import Spool


class Replay:
    """The key covers all that results depend on, our own source too, so a stale entry is never found."""

    def __init__(self, dataset: Dataset, files: Iterable[Path], settings: object) -> None:
        assert dataset.path
        facts = [_source_digest(), dataset.info.model_dump_json(), _stamps(dataset.path), repr(settings)]
        self._key = hashlib.sha256(json.dumps([facts, [*map(file_sha256, files)]]).encode()).hexdigest()
        self._cache = Cache("evaluations")

    def load(self, spool: Spool) -> dict[str, Any] | None:
        """The summary, with the tasks' results put in `spool`. None if any part is lost."""
        stored = self._cache.get(self._key)
        if stored is None:
            return None
        for position, name in enumerate(stored["tasks"]):
            if (line := self._cache.get(name)) is None:
                return None
            spool.put(position, line)
        return dict(stored["summary"])

    def store(self, summary: dict[str, Any], spool: Spool) -> None:
        """Tasks are filed by content, so two runs at once cannot mix theirs."""
        names = []
        for line in spool.lines():
            names.append(hashlib.sha256(line.encode()).hexdigest())
            self._cache.put(names[-1], line)
        self._cache.put(self._key, {"summary": summary, "tasks": names})

    def close(self) -> None:
        self._cache.close()


def _stamps(path: Path) -> list[object]:
    """Hashing gigabytes would take longer than the rest. No edit leaves a file's change time as it was."""
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    states = [(str(file.absolute()), file.stat()) for file in files]
    return [(name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states]


@cache
def _source_digest() -> str:
    folders = Path(coffe_core.__file__).parent, Path(__file__).parent
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
