"""Our own format: `manifest.json`, `tasks.jsonl` and `blobs/`. `docs/reference/formats.md` describes it."""

import gzip
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from coffe_core.errors import InputError
from coffe_core.model.dataset import ContentDigest, Dataset, Skipped, convert
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import RelativePath, Task
from coffe_core.model.values import Value
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import file_sha256, json_lines, read_json, read_text
from coffe_core.storage.records import Record, require_version

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
TASKS = "tasks.jsonl"
CHECKSUMS = "SHA256SUMS"
_INLINE_CHARACTERS = 2048
_SHA256 = re.compile("[0-9a-f]{64}")


class Manifest(Record):
    format: Literal["coffe-toolkit"] = "coffe-toolkit"
    format_version: int = FORMAT_VERSION
    dataset: DatasetInfo
    task_count: int
    digest: str
    """Of the tasks' content: see `dataset.ContentDigest`."""
    files: dict[RelativePath, str]
    """The SHA-256 of every other file in the folder, but for `CHECKSUMS`."""


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "blobs"
        self._unwritten: dict[str, str] = {}

    def store(self, value: Value) -> str | None:
        text = value.encoded
        if len(text) <= _INLINE_CHARACTERS:
            return None
        self._unwritten[value.digest] = text
        return value.digest

    def write(self) -> None:
        """Apart from `store`, since pydantic calls that, and would turn a full disk into an error of its own."""
        while self._unwritten:
            name, text = self._unwritten.popitem()
            if not (path := self._folder / f"{name}.gz").exists():
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(gzip.compress(text.encode(), compresslevel=4, mtime=0))

    def fetch(self, name: str) -> Value:
        if not _SHA256.fullmatch(name):
            raise ValueError(f"{name[:80]!r} is not the name of a blob")
        return Value(lambda: self._load(name), name)

    def _load(self, name: str) -> str:
        path = inside(self._folder.parent, f"blobs/{name}.gz")
        text = read_text(path)
        if hashlib.sha256(text.encode()).hexdigest() != name:
            raise InputError(f"{path} has been changed: its content does not match its name. Fetch the dataset again.")
        return text


def folder_output(source: Dataset, folder: Path, other_names: Sequence[str] = (), **settings: Any) -> Output:
    """Where a dataset in our format is to be written."""
    blobs = f"blobs/{'[0-9a-f]' * 64}.gz"
    output = source.output(folder, (*other_names, TASKS, CHECKSUMS, MANIFEST), patterns=[blobs], **settings)
    if (folder / MANIFEST).exists() and b'"coffe-toolkit"' not in (folder / MANIFEST).read_bytes():
        raise InputError(f"{folder / MANIFEST} is another program's. Choose another path. Nothing was written.")
    return output


def write_tasks(folder: Path, tasks: Iterable[Task]) -> tuple[int, str]:
    """Stream tasks into the draft of a `folder_output`. Returns their number and digest."""
    blobs, digest, count = Blobs(folder), ContentDigest(), 0
    with (folder / TASKS).open("w", encoding="utf-8") as file:
        for task in tasks:
            file.write(task.model_dump_json(context=blobs, exclude_defaults=True) + "\n")
            blobs.write()
            digest.add(task)
            count += 1
    return count, digest.hexdigest()


def write_manifest(folder: Path, info: DatasetInfo, task_count: int, digest: str) -> Manifest:
    """The last step of writing, since it lists every file that is there."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): file_sha256(path) for path in paths}
    files = {name: checksum for name, checksum in files.items() if name not in (MANIFEST, CHECKSUMS)}
    manifest = Manifest(dataset=info, task_count=task_count, digest=digest, files=files)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    (folder / CHECKSUMS).write_text(checksum_list(folder, manifest), encoding="utf-8")
    return manifest


def checksum_list(folder: Path, manifest: Manifest) -> str:
    """For `sha256sum -c`. It also covers the manifest, which cannot hold its own hash."""
    files = {MANIFEST: file_sha256(folder / MANIFEST), **manifest.files}
    return "".join(f"{checksum}  {name}\n" for name, checksum in files.items())


def inside(folder: Path, name: str) -> Path:
    """The file with this relative path, which a link must not take out of the folder."""
    path = folder / name
    real, root = Path(os.path.realpath(path)), Path(os.path.realpath(folder))
    if not real.is_relative_to(root):
        raise InputError(f"{path} is a link that leaves its folder. Copy the dataset with `cp -rL` if you trust it.")
    if real.exists() and not real.is_file():
        raise InputError(f"{path} is not a regular file.")
    return path


def read_manifest(folder: Path) -> Manifest:
    path = inside(folder, MANIFEST)
    document = read_json(path)
    require_version(document, FORMAT_VERSION, path)
    return Manifest.checked(document, f"{path} is not a valid manifest")


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    if not (path / MANIFEST).exists():
        return None
    manifest = read_manifest(path)
    tasks = inside(path, TASKS)
    if not tasks.is_file() or file_sha256(tasks) != manifest.files.get(TASKS):
        raise InputError(
            f"{tasks} is missing, truncated or edited: it does not match {MANIFEST}. "
            "Fetch the dataset again; to change a task, write a patch."
        )
    files = [path / MANIFEST, tasks, path / "blobs"]
    return Dataset(manifest.dataset, lambda: read_tasks(path), path, files, stated_size=manifest.task_count)


def read_tasks(folder: Path) -> Iterator[Task | Skipped]:
    blobs = Blobs(folder)
    for place, record in json_lines(folder / TASKS):
        yield convert(place, lambda record: Task.model_validate(record, context=blobs), record)
