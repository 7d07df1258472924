"""Writing files and folders so that they appear whole or not at all."""

import errno
import fcntl
import glob
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, MachineError

_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG}


def refuse_existing(path: Path, way_out: str = "Choose another path, or pass --force to replace it.") -> None:
    """Raise unless `path` is absent or an empty folder."""
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} exists already. {way_out} Nothing was written.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a free path beside `path`; the file or folder made there takes its place on success.

    An existing file is replaced. An existing folder is replaced only when empty.
    """
    draft = _sibling(path, "draft")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        _flush(draft)
        os.replace(draft, path)
    except OSError as error:
        kind = MachineError if error.errno in _MACHINE_FAULTS else InputError
        blocker = next((parent for parent in path.parents if os.path.isfile(parent)), None)
        cause = f"{blocker} is a file, not a folder" if blocker else error.strerror
        raise kind(f"cannot write {path}: {cause}. Nothing was changed there.") from error
    finally:
        _remove(draft)


@contextmanager
def atomic_folder(path: Path, replace: bool = False) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` on success. An existing one gives way only with `replace`."""
    with ExitStack() as hold, make_room(path, replace) as step_aside, atomic_path(path) as draft:
        _sweep_drafts(draft)
        draft.mkdir()
        hold.enter_context(_held(draft))
        yield draft
        step_aside()


@contextmanager
def make_room(path: Path, replace: bool) -> Iterator[Callable[[], None]]:
    """Yield a function that moves what is at `path` out of the way, if `replace` allows. A failure puts it back."""
    if not replace:
        refuse_existing(path)
    elif is_release(path):
        raise InputError(f"{path} is a release, which is never overwritten. Choose another path.")
    previous = _sibling(path, "previous")

    def step_aside() -> None:
        if not replace:
            refuse_existing(path)  # Another run may have got there in the meantime.
        elif os.path.lexists(path):
            os.rename(path, previous)

    try:
        yield step_aside
    except BaseException:
        if os.path.lexists(previous):
            os.rename(previous, path)
        raise
    _remove(previous)


def is_release(path: Path) -> bool:
    try:
        return bool(json.loads((path / "manifest.json").read_bytes())["dataset"]["version"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def refuse_overlap(source: Path | None, out: Path) -> None:
    """Raise if writing `out` could destroy what is being read, or add to a release."""
    target = out.resolve()
    if source is not None and source.resolve().is_relative_to(target):
        raise InputError(f"{out} is, or holds, the dataset that is being read. Choose another path.")
    if release := next(filter(is_release, target.parents), None):
        raise InputError(f"{out} lies within the release {release}, which is never changed. Choose another path.")


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, document: Any) -> None:
    write_text(path, json.dumps(document, indent=1) + "\n")


def _sibling(path: Path, role: str) -> Path:
    path = Path(os.path.abspath(path))
    return path.parent / f".{path.name[:100]}.{role}-{secrets.token_hex(4)}"


@contextmanager
def _held(folder: Path) -> Iterator[bool]:
    """Yield whether this process now holds the folder. The kernel lets go when it ends, however it ends."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        is_held = False
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = True
        yield is_held
    finally:
        os.close(descriptor)


def _sweep_drafts(draft: Path) -> None:
    """Remove the drafts of the same path that killed runs left. An empty one may be just about to be held."""
    for other in draft.parent.glob(glob.escape(draft.name[:-8]) + "[0-9a-f]" * 8):
        with suppress(OSError), _held(other) as is_free:
            if is_free and any(other.iterdir()):
                _remove(other)


def _flush(path: Path) -> None:
    """Without this, a power cut could keep the rename and lose the content."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        descriptor = os.open(file, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove(path: Path) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink()
