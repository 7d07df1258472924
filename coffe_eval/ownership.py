"""Telling our own earlier output, which a rerun may replace, from other people's files of the same name."""

import fcntl
import glob
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.writing import refuse_overlap, write_json

LEDGER = ".coffe-eval.json"
"""Lists the files that we wrote in its folder."""


def check_free(folder: Path, names: Collection[str], force: bool = False) -> None:
    """Raise unless we may write these files. Call it before long work, so that the work is not in vain."""
    existing = next(path for path in [folder.absolute(), *folder.absolute().parents] if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"cannot write into {folder}: {existing} is not a folder. Choose another path.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"cannot write into {folder}: {existing} is read-only for you. Choose another path.")
    refuse_overlap(None, folder / LEDGER)
    ours = _listed(folder)
    for name in names:
        if (folder / name).is_dir():
            raise InputError(f"{folder / name} is a folder. Choose another path.")
        if os.path.lexists(folder / name) and name not in ours and not force:
            raise InputError(
                f"{folder / name} exists, and coffe-eval did not write it. "
                "Choose another path, or pass --force to replace it. Nothing was written."
            )


@contextmanager
def claimed(folder: Path, names: Collection[str], force: bool = False) -> Iterator[None]:
    """Write these files within. They are listed first, so that a run killed half-way can be run again."""
    check_free(folder, names, force)
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        for name in [*names, LEDGER]:
            for draft in folder.glob(f".{glob.escape(name)}.draft-*"):
                draft.unlink()
        write_json(folder / LEDGER, {"format_version": 1, "files": sorted({*_listed(folder), *names})})
        yield
    finally:
        os.close(descriptor)


def _listed(folder: Path) -> set[str]:
    try:
        return set(map(str, json.loads((folder / LEDGER).read_bytes())["files"]))
    except (OSError, ValueError, LookupError, TypeError):
        return set()
