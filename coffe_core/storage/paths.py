"""Where the cache, the user's own data and the files that we ship are."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from coffe_core.errors import InputError, MachineError

_PACKAGE = Path(__file__).resolve().parents[1]


def cache_folder(*parts: str) -> Path:
    """A folder under `$COFFE_CACHE`, created if need be."""
    root = Path(os.environ.get("COFFE_CACHE") or user_cache_path("coffe-toolkit"))
    folder = root.expanduser().absolute().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MachineError(
            f"cannot create the cache folder {folder}: {error.strerror}. Set COFFE_CACHE to a writable folder."
        ) from error
    return folder


def replies_folder() -> Path:
    """Where a model's replies are kept. They were paid for, so they are no part of the cache."""
    return Path(os.environ.get("COFFE_REPLIES") or user_data_path("coffe-toolkit") / "replies").expanduser()


def data_folder() -> Path | None:
    """The folder with the user's own copies of datasets, if `$COFFE_DATA` names one."""
    value = os.environ.get("COFFE_DATA")
    return Path(value).expanduser() if value else None


def bundled(name: str) -> Path:
    """The shipped `datasets` or `patches` folder: inside the package in a wheel, beside it in a checkout."""
    in_wheel = _PACKAGE / "bundled" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / name


def path_inside(folder: Path, name: str) -> Path:
    """`folder / name` for a name that someone else chose. Raises InputError if it leads anywhere else."""
    path = folder / name
    if "\0" in name or Path(os.path.realpath(folder)) not in Path(os.path.realpath(path)).parents:
        raise InputError(f"the path {name!r} leaves its folder {folder}, so it is refused.")
    return path
