"""The locked conda-forge packages of the pinned runtime, and putting them into a folder."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from coffe_core.errors import MachineError
from coffe_core.messages import note, progress
from coffe_core.storage.download import fetch_file
from coffe_core.storage.paths import cache_folder

CHANNEL, PLATFORM = "conda-forge", "linux-64"
LOCK = Path(__file__).with_name("lock.json")
"""A row for each package: its folder in the channel, its file, its size and its SHA-256."""
PREFIX = "/coffe/runtime"
"""Where a sandbox sees the packages. Some of them have this path written into their files."""


def lock_digest() -> str:
    return hashlib.sha256(json.dumps(_rows()).encode()).hexdigest()[:12]


def download_megabytes() -> int:
    return round(sum(size for _, _, size, _ in _rows()) / 1e6)


def install(folder: Path) -> None:
    """Downloads that are whole stay until all is installed, so a second try goes on from the first."""
    import asyncio

    import rattler
    from rattler.exceptions import InstallerError

    channel = os.environ.get("COFFE_CONDA_CHANNEL") or rattler.Channel(CHANNEL).base_url
    downloads, rows = cache_folder("runtimes", "downloads"), _rows()
    note(
        f"Fetching the pinned runtime: {len(rows)} packages of {CHANNEL}, {download_megabytes()} MB. This is done once."
    )
    records = []
    for subdir, file, _, sha256 in progress(rows, "Downloading", len(rows)):
        fetch_file(f"{channel.rstrip('/')}/{subdir}/{file}", downloads / file, sha256, is_quiet=True)
        name, version, build = file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
        )
        records.append(rattler.RepoDataRecord(package, file, (downloads / file).as_uri(), downloads.as_uri()))
    settings: dict[str, Any] = {"alternative_target_prefix": PREFIX, "execute_link_scripts": False}
    try:
        asyncio.run(rattler.install(records, folder, downloads / "unpacked", show_progress=False, **settings))
    except InstallerError as error:
        raise MachineError(f"cannot unpack the pinned runtime into {folder}: {error}. It needs 2 GB.") from error
    shutil.rmtree(downloads)


def _rows() -> list[Any]:
    return list(json.loads(LOCK.read_bytes()))
