"""The files of counters, built into the cache on first use."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from coffe_core.storage.paths import cache_folder
from coffe_core.storage.reading import file_sha256
from coffe_core.storage.writing import atomic_folder

_CHECKSUMS = "checksums.json"


def built_once(name: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled. One that has been damaged since is built again."""
    tools = cache_folder("tools")
    folder = tools / name
    with FileLock(tools.with_suffix(".lock")):
        with suppress(OSError, ValueError):
            if json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder):
                return folder
        shutil.rmtree(folder, ignore_errors=True)
        with atomic_folder(folder) as draft:
            build(draft)
            (draft / _CHECKSUMS).write_text(json.dumps(_checksums(draft)))
            for path in (tools, draft, *draft.rglob("*")):
                path.chmod(0o755)  # The sandbox's user is not the owner, whatever the umask.
    return folder


def _checksums(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != _CHECKSUMS)
    return {path.relative_to(folder).as_posix(): file_sha256(path) for path in files}
