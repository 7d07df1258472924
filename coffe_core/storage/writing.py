"""Drafting files, so that they appear whole or not at all. `outputs` says where a command may put them."""

import errno
import fcntl
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, MachineError

DRAFTS = ".coffe-draft-*"
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG}


@contextmanager
def draft_for(folder: Path) -> Iterator[Path]:
    """Yield an empty folder on the same file system as `folder`. What is not moved out of it is removed."""
    home = nearest_existing(folder)
    draft = home / DRAFTS.replace("*", secrets.token_hex(4))
    try:
        _sweep_drafts(home)
        draft.mkdir()
        with locked(draft):
            yield draft
    except OSError as error:
        kind = MachineError if error.errno in _MACHINE_FAULTS else InputError
        raise kind(f"cannot write into {folder}: {error.strerror}. Nothing was changed there.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_into(folder: Path, draft: Path, last: str = "") -> None:
    """Put the draft's files in place. `last` goes first and comes last, so a folder that has it is whole."""
    files = sorted(
        (path.relative_to(draft) for path in draft.rglob("*") if not path.is_dir()), key=lambda name: str(name) == last
    )
    for name in files:
        # Without this, a power cut could keep the rename and lose the content.
        with (draft / name).open("rb") as file:
            os.fsync(file.fileno())
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
        return
    if last and len(files) > 1:
        (folder / last).unlink(missing_ok=True)
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """For folders of our own, in the cache. Yields an empty one that becomes `folder` on success."""
    with draft_for(folder) as draft:
        yield draft
        move_into(folder, draft)


def json_text(document: Any) -> str:
    return json.dumps(document, indent=1) + "\n"


def nearest_existing(path: Path) -> Path:
    return next(each for each in [path.absolute(), *path.absolute().parents] if os.path.lexists(each))


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Yield whether this process now holds the folder. The kernel lets go when it ends, however it ends."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        is_held = False
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = True
        yield is_held
    finally:
        os.close(descriptor)


def _sweep_drafts(home: Path) -> None:
    """Remove those that killed runs left. An empty one may be just about to be locked."""
    for draft in home.glob(DRAFTS):
        with suppress(OSError), locked(draft, wait=False) as is_free:
            if is_free and any(draft.iterdir()):
                shutil.rmtree(draft)


def open_to_all(folder: Path) -> None:
    """A sandbox may run as another user, whatever our umask is."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)
