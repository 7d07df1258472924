"""Unpacking zip and tar files that someone else made."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from coffe_core.errors import InputError
from coffe_core.paths import path_inside
from coffe_core.writing import atomic_folder

MAX_UNPACKED_BYTES = 4 << 30
MAX_MEMBERS = 200_000
# RuntimeError stands for a zip file that is encrypted, or compressed by a method that Python lacks.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, UnicodeError)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a folder."""


def unpack(archive: Path, folder: Path) -> None:
    """Make `folder` with the archive's plain files and folders, or raise InputError and make nothing."""
    if not archive.is_file():
        raise InputError(f"the archive {archive} does not exist.")
    total = 0
    with atomic_folder(folder) as draft:
        try:
            for count, member in enumerate(_members(archive), start=1):
                # Both libraries stop reading a member at its stated size.
                total += member.size
                if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
                    limits = f"{MAX_UNPACKED_BYTES:,} bytes or {MAX_MEMBERS:,} files"
                    raise InputError(f"it unpacks to more than {limits}, which is our limit.")
                _extract(member, draft)
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0].rstrip(":")
            raise InputError(f"{archive} is not a whole zip or tar file ({reason}). Fetch it again.") from error
        except InputError as error:
            raise InputError(f"cannot unpack {archive}: {error}") from error


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                _require_plain(entry.filename, not stat.S_ISLNK(entry.external_attr >> 16))
                yield _Member(entry.filename, entry.file_size, None if entry.is_dir() else partial(zipped.open, entry))
        return
    with tarfile.open(archive) as tar:
        for item in tar:
            _require_plain(item.name, item.isfile() or item.isdir())
            yield _Member(item.name, item.size, None if item.isdir() else partial(tar.extractfile, item))


def _require_plain(name: str, is_plain: bool) -> None:
    if not is_plain:
        raise InputError(f"{name!r} is a link or a device, so it is refused.")


def _extract(member: _Member, folder: Path) -> None:
    if member.open is None:
        if Path(member.name) != Path():
            path_inside(folder, member.name).mkdir(parents=True, exist_ok=True)
        return
    path, content = path_inside(folder, member.name), member.open()
    assert content is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    with content, path.open("wb") as file:
        shutil.copyfileobj(content, file)
