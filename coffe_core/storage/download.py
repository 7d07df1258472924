"""Downloading into the cache. A file appears only when it is whole and has the checksum that is known for it."""

import hashlib
import os
import ssl
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import Field, model_validator

from coffe_core.errors import InputError, MachineError
from coffe_core.messages import note
from coffe_core.storage.paths import cache_folder, path_inside
from coffe_core.storage.reading import file_sha256
from coffe_core.storage.records import Record
from coffe_core.storage.writing import atomic_folder

MAX_DOWNLOAD_BYTES = 16 << 30


class Origin(Record):
    """Where a catalogue name is downloaded from: a Hugging Face dataset, or files below an address."""

    home: str
    """The page to credit."""
    hub: str = ""
    layout: str = ""
    """Of a dataset on the hub, which is described before any of it is downloaded."""
    url: str = ""
    """Holds `{file}`, and may hold `{revision}`."""
    revision: str = ""
    files: tuple[str, ...]
    """On the hub, these may be patterns."""
    sha256: dict[str, str] = Field(default_factory=dict)
    """Only checksums that the publisher states, or that were taken from a real download."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.hub) == bool(self.url) or (self.hub and not (self.layout and self.revision)):
            raise ValueError("give either url, or hub with layout and revision")
        return self


def fetch_from_hub(origin: Origin, pattern: str) -> list[Path]:
    """The files that match. Mirrors, proxies, certificates and tokens are set as for any use of huggingface_hub."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            origin.hub,
            repo_type="dataset",
            revision=origin.revision,
            allow_patterns=pattern,
            cache_dir=cache_folder("hub"),
            endpoint=os.environ.get("HF_ENDPOINT"),
        )
    except Exception as error:  # Its errors come from whichever HTTP library this version of it uses.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise MachineError(f"cannot download {pattern} from {origin.home}: {reason}. Try again later.") from error
    if not (files := sorted(Path(folder).glob(pattern))):
        raise MachineError(f"cannot download {pattern} from {origin.home}: it has no such file, or cannot be reached.")
    return files


def fetch_from_url(name: str, origin: Origin) -> tuple[Path, dict[str, str]]:
    """The file, or the folder if there are several, and the SHA-256 of each. Only the first call needs the network."""
    pinned = hashlib.sha256(origin.model_dump_json().encode()).hexdigest()[:12]
    folder = cache_folder("datasets", f"{name.replace('/', '_')}-{pinned}")
    checksums = {}
    with FileLock(f"{folder}.lock"):
        for file in origin.files:
            path, record = path_inside(folder, file), path_inside(folder, f".{file}.sha256")
            # The first download's checksum shows later damage.
            known = origin.sha256.get(file) or (record.read_text() if record.exists() else "")
            checksums[file] = fetch_file(origin.url.format(revision=origin.revision, file=file), path, known)
            if not known:
                record.write_text(checksums[file])
    return folder / origin.files[0] if len(checksums) == 1 else folder, checksums


def fetch_file(url: str, path: Path, sha256: str = "", is_quiet: bool = False) -> str:
    """Download to `path`, unless the file is there already. Returns its SHA-256."""
    if path.is_file() and (found := file_sha256(path)) == (sha256 or found):
        return found
    if not is_quiet:
        note(f"Downloading {url}")
    with atomic_folder(path.parent) as draft:
        _transfer(url, draft / path.name)
        found = file_sha256(draft / path.name)
        if sha256 and found != sha256:
            raise MachineError(f"{url} has the SHA-256 {found}, not {sha256}. It was damaged or changed. Try again.")
    return found


def _transfer(url: str, path: Path) -> None:
    import httpx

    # Python's own context trusts the system's certificates, and so a company's. That of httpx does not.
    trust = ssl.create_default_context()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60, verify=trust) as response:
            stated = int(response.raise_for_status().headers.get("Content-Length", 0))
            with path.open("wb") as file:
                for chunk in response.iter_bytes():
                    if max(stated, file.tell()) > MAX_DOWNLOAD_BYTES:
                        raise InputError(f"{url} holds more than {MAX_DOWNLOAD_BYTES:,} bytes, which is our limit.")
                    file.write(chunk)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise MachineError(f"cannot download {url}: {reason}. Check the network and try again.") from error
