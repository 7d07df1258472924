"""Downloading into the cache. A file appears only when it is whole and has the checksum that is known for it."""

import hashlib
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import Field, ValidationError, model_validator

from coffe_core.console import note, transfer_progress
from coffe_core.errors import InputError, MachineError
from coffe_core.model import Record
from coffe_core.paths import cache_folder, path_inside
from coffe_core.reading import file_sha256
from coffe_core.writing import write_text

MAX_DOWNLOAD_BYTES = 16 << 30
_ATTEMPTS = 3
_BAD_RANGE = 416
_PAUSE_SECONDS = 1.0
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n?")


class Origin(Record):
    """Where a catalogue name is downloaded from: a Hugging Face dataset, or files below an address."""

    home: str
    """The page to credit."""
    hub: str = ""
    url: str = ""
    """Holds `{file}`, and may hold `{revision}`."""
    lfs_url: str = ""
    """The same, for a file of which `url` gives only a Git LFS pointer."""
    revision: str = ""
    files: tuple[str, ...]
    """On the hub, these may be patterns."""
    sha256: dict[str, str] = Field(default_factory=dict)
    """Only checksums that the publisher states, or that were taken from a real download."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.hub) == bool(self.url):
            raise ValueError("give one of hub and url")
        return self


class Receipt(Record):
    """What a download resolved to. Written last, so it also says that the download is complete."""

    format_version: Literal[1] = 1
    revision: str
    sha256: dict[str, str]
    sizes: dict[str, int]


@dataclass(frozen=True)
class _Plan:
    revision: str
    urls: dict[str, str]
    sha256: dict[str, str]
    headers: dict[str, str] = field(default_factory=dict)


def fetch_dataset(name: str, origin: Origin) -> tuple[Path, Receipt]:
    """The file, or the folder if there are several. Only the first call needs the network."""
    pinned = hashlib.sha256(origin.model_dump_json().encode()).hexdigest()[:12]
    folder = cache_folder("datasets", f"{name.replace('/', '_')}-{pinned}")
    with FileLock(folder / "lock"):
        receipt = _receipt(folder) or _download(name, origin, folder)
    files = _files(folder, receipt.revision)
    return (path_inside(files, *receipt.sha256) if len(receipt.sha256) == 1 else files), receipt


def fetch_file(url: str, path: Path, sha256: str = "", headers: Mapping[str, str] | None = None) -> str:
    """Download to `path`, unless the file is there already. Returns its SHA-256."""
    if path.is_file() and (found := file_sha256(path)) == (sha256 or found):
        return found
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.part")
    # Only a checksum can show that the two halves of a resumed download belong together.
    _transfer_patiently(url, part, headers or {}, resume=bool(sha256))
    found = file_sha256(part)
    if sha256 and found != sha256:
        part.unlink()
        raise MachineError(f"{url} has the SHA-256 {found}, not {sha256}. It was damaged or changed. Try again.")
    part.replace(path)
    return found


def _receipt(folder: Path) -> Receipt | None:
    try:
        receipt = Receipt.model_validate_json((folder / "receipt.json").read_bytes())
        files = _files(folder, receipt.revision)
        whole = all(path_inside(files, name).stat().st_size == size for name, size in receipt.sizes.items())
    except (OSError, ValidationError):
        return None
    if not whole:
        for name, checksum in receipt.sha256.items():
            if (path := path_inside(files, name)).exists() and file_sha256(path) != checksum:
                path.unlink()
    return receipt if whole else None


def _files(folder: Path, revision: str) -> Path:
    """A folder for each revision, so that a download that is taken up later never mixes two."""
    return path_inside(folder, revision or "files")


def _download(name: str, origin: Origin, folder: Path) -> Receipt:
    note(f"Downloading {name} from {origin.home} into {folder}")
    plan = _plan_from_hub(origin) if origin.hub else _plan_from_url(origin)
    checksums, sizes = {}, {}
    for file, url in plan.urls.items():
        path = path_inside(_files(folder, plan.revision), file)
        checksums[file] = fetch_file(url, path, plan.sha256.get(file, ""), plan.headers)
        if origin.lfs_url and path.stat().st_size < 200 and (pointer := _LFS_POINTER.fullmatch(path.read_bytes())):
            url = origin.lfs_url.format(revision=origin.revision, file=file)
            checksums[file] = fetch_file(url, path, pointer[1].decode())
        sizes[file] = path.stat().st_size
    receipt = Receipt(revision=plan.revision, sha256=checksums, sizes=sizes)
    write_text(folder / "receipt.json", receipt.model_dump_json(indent=1))
    return receipt


def _plan_from_url(origin: Origin) -> _Plan:
    urls = {file: origin.url.format(revision=origin.revision, file=file) for file in origin.files}
    return _Plan(origin.revision, urls, origin.sha256)


def _plan_from_hub(origin: Origin) -> _Plan:
    """Resolves the revision once, so that all files come from one commit."""
    from huggingface_hub import HfApi, get_token, hf_hub_url

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        info = hub.dataset_info(origin.hub, revision=origin.revision or None, files_metadata=True, timeout=60)
    except Exception as error:  # Its errors come from whichever HTTP library this version of it uses.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise MachineError(f"cannot look up {origin.hub} at {hub.endpoint}: {reason}. Try again later.") from error
    listed = {file.rfilename: file for file in info.siblings or ()}
    names: list[str] = []
    for pattern in origin.files:
        if not (matches := sorted(name for name in listed if fnmatchcase(name, pattern))):
            raise MachineError(f"{origin.hub} at {hub.endpoint} has no file {pattern}. Its layout has changed.")
        names += matches
    urls = {
        name: hf_hub_url(origin.hub, name, repo_type="dataset", revision=info.sha, endpoint=hub.endpoint)
        for name in names
    }
    stated = {name: lfs.sha256 for name in names if (lfs := listed[name].lfs)}
    token = get_token()
    return _Plan(info.sha or "", urls, stated | origin.sha256, {"Authorization": f"Bearer {token}"} if token else {})


def _transfer_patiently(url: str, part: Path, headers: Mapping[str, str], resume: bool) -> None:
    import httpx

    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _transfer(url, part, headers, part.stat().st_size if resume and part.exists() else 0)
            return
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            reason = f"the server answered {status} {error.response.reason_phrase}"
            may_pass = error.response.is_server_error or status in (_BAD_RANGE, httpx.codes.TOO_MANY_REQUESTS)
            if status == _BAD_RANGE:
                part.unlink(missing_ok=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason, may_pass = str(error) or type(error).__name__, True
        except OSError as error:
            raise MachineError(f"cannot write {part}: {error.strerror}. Free space, or set COFFE_CACHE.") from error
        if not may_pass or attempt == _ATTEMPTS:
            raise MachineError(f"cannot download {url}: {reason}. Check the network and try again.")
        time.sleep(_PAUSE_SECONDS * attempt)


def _transfer(url: str, part: Path, headers: Mapping[str, str], start: int) -> None:
    import httpx

    wanted = {**headers, "Accept-Encoding": "identity", **({"Range": f"bytes={start}-"} if start else {})}
    with httpx.stream("GET", url, headers=wanted, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        size = start if response.status_code == httpx.codes.PARTIAL_CONTENT else 0
        total = size + int(response.headers.get("Content-Length", 0))
        with part.open("ab" if size else "wb") as file, transfer_progress(url.rpartition("/")[2], total) as show:
            for chunk in response.iter_bytes():
                size += len(chunk)
                if max(size, total) > MAX_DOWNLOAD_BYTES:
                    part.unlink()
                    raise InputError(f"{url} holds more than {MAX_DOWNLOAD_BYTES:,} bytes, which is our limit.")
                file.write(chunk)
                show(size)
