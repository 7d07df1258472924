"""Unpacking zip and tar files that someone else made."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.storage.writing import atomic_folder

MAX_UNPACKED_BYTES = 4 << 30
MAX_MEMBERS = 200_000
# RuntimeError stands for a zip file that is encrypted, or compressed by a method that Python lacks.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, UnicodeError)


def unpack(archive: Path, folder: Path) -> None:
    """Make `folder` with the archive's content, or raise InputError and make nothing. No path can leave it."""
    with atomic_folder(folder) as draft:
        try:
            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as zipped:
                    _check_sizes(archive, (entry.file_size for entry in zipped.infolist()))
                    zipped.extractall(draft)
            else:
                with tarfile.open(archive) as tar:
                    _check_sizes(archive, (item.size for item in tar))
                    tar.extractall(draft, filter="data")
        except tarfile.FilterError as error:
            raise InputError(f"cannot unpack {archive}: {error}.") from error
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0].rstrip(":")
            raise InputError(f"{archive} is not a whole zip or tar file ({reason}). Fetch it again.") from error


def _check_sizes(archive: Path, sizes: Iterable[int]) -> None:
    """Both libraries stop reading a member at its stated size."""
    for count, total in enumerate(accumulate(sizes), start=1):
        if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
            limits = f"{MAX_UNPACKED_BYTES:,} bytes or {MAX_MEMBERS:,} files"
            raise InputError(f"{archive} unpacks to more than {limits}, which is our limit.")
