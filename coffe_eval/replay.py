"""Remembering a whole evaluation, so that the same one again need not even read its dataset."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any

import coffe_core
from coffe_core.cache import Cache
from coffe_core.dataset import Dataset
from coffe_core.reading import file_sha256


class Replay:
    """The key covers all that results depend on, our own source too, so a stale entry is never found."""

    def __init__(self, dataset: Dataset, files: Iterable[Path], settings: object) -> None:
        assert dataset.path
        facts = [_source_digest(), dataset.info.model_dump_json(), _stamps(dataset.path), repr(settings)]
        self._key = hashlib.sha256(json.dumps([facts, [*map(file_sha256, files)]]).encode()).hexdigest()
        self._cache = Cache("evaluations")

    def load(self, spool: IO[str]) -> dict[str, Any] | None:
        """The summary, with the tasks' lines written to `spool`. None, with `spool` empty, if any part is lost."""
        stored = self._cache.get(self._key)
        for number in range(stored["chunks"] if stored else 0):
            if (chunk := self._cache.get(f"{self._key}/{stored['digest']}/{number}")) is None:
                spool.seek(0)
                spool.truncate()
                return None
            spool.write(chunk)
        return stored and stored["summary"]  # type: ignore[no-any-return]

    def store(self, summary: dict[str, Any], spool: IO[str]) -> None:
        # Two runs at once may differ in their noise, so each files its chunks under a name of its own.
        digest, count = hashlib.sha256(), 0
        for chunk in _chunks(spool):
            digest.update(chunk.encode())
        for count, chunk in enumerate(_chunks(spool), start=1):
            self._cache.put(f"{self._key}/{digest.hexdigest()}/{count - 1}", chunk)
        self._cache.put(self._key, {"summary": summary, "digest": digest.hexdigest(), "chunks": count})

    def close(self) -> None:
        self._cache.close()


def _chunks(spool: IO[str]) -> Iterator[str]:
    spool.seek(0)
    return iter(lambda: spool.read(1 << 19), "")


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
