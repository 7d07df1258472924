"""Building a dataset's packages and data files, once for each interpreter, outside the sandbox."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from coffe_core.errors import MachineError
from coffe_core.execution.sandbox.interpreter import Interpreter, Packages
from coffe_core.messages import note, warn
from coffe_core.model.info import DataFiles, Environment
from coffe_core.storage.archives import unpack
from coffe_core.storage.download import fetch_file
from coffe_core.storage.paths import cache_folder, data_folder, path_inside
from coffe_core.storage.writing import atomic_folder, open_to_all

_LAYOUT_VERSION = 1
_DATA = ".coffe-data"
"""The worker sets an environment variable for each folder in here."""


def with_environment(interpreter: Interpreter, environment: Environment) -> Interpreter:
    """The interpreter with exactly these packages, in place of its own."""
    pins, data = environment.packages, {}
    with FileLock(cache_folder("environments") / "lock"):
        for files in environment.data:
            try:
                data[files.variable] = _data_folder(files)
            except MachineError as error:
                pins = tuple(pin for pin in pins if _name(pin) != _name(files.package))
                warn(f"{files.package} is left out, since its data cannot be had: {error}\n{_advice(files)}")
        key = _key(interpreter.build(), pins, {variable: folder.name for variable, folder in data.items()})
        folder = cache_folder("environments") / f"cp{''.join(map(str, interpreter.version[:2]))}-{key}"
        if not folder.is_dir():
            with atomic_folder(folder) as draft:
                _install(interpreter, pins, draft)
                for variable, source in data.items():
                    shutil.copytree(source, draft / _DATA / variable)
                    # Named like a package, so that it is part of the fingerprint.
                    (draft / f"{variable}-{source.name}.data-info").touch()
                open_to_all(draft)
    return replace(interpreter, packages=(Packages(folder),))


def _install(interpreter: Interpreter, pins: tuple[str, ...], folder: Path) -> None:
    if not pins:
        return
    version = ".".join(map(str, interpreter.version))
    note(f"Installing the dataset's packages for CPython {version}. This is done once.")
    # Wheels only, since building from source would run a package's code on the host.
    options = "--quiet --no-deps --only-binary :all: --link-mode copy --compile-bytecode --requirements -"
    command = [find_uv_bin(), "pip", "install", "--python", str(interpreter.executable), "--target", str(folder)]
    done = subprocess.run(
        [*command, *options.split()], input="\n".join(pins), capture_output=True, text=True, cwd="/", check=False
    )
    if done.returncode:
        raise MachineError(
            f"cannot install the dataset's packages for CPython {version}:\n{done.stderr.strip()[-1500:]}\n"
            "Check that the package index can be reached, or choose another interpreter with --python."
        )


def _data_folder(files: DataFiles) -> Path:
    """Our own copy of the parts. Some packages distrust data that another user owns."""
    folder = cache_folder("environments", "data") / _key(files.parts)
    if folder.is_dir():
        return folder
    with atomic_folder(folder) as draft, tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        places = [Path(place) for place in os.environ.get(files.variable, "").split(os.pathsep) if place]
        if files.local and (own := data_folder()) and (archive := path_inside(own, files.local)).is_file():
            unpack(archive, Path(scratch, "local"))
            places += [Path(scratch, "local"), *Path(scratch, "local").iterdir()]
        for number, (part, url) in enumerate(files.parts.items()):
            shutil.copytree(_part(part, url, places, Path(scratch, str(number))), path_inside(draft, part))
    return folder


def _part(part: str, url: str, places: list[Path], scratch: Path) -> Path:
    for place in places:
        if path_inside(place, part).is_dir():
            return place / part
    archive = next((place / f"{part}.zip" for place in places if (place / f"{part}.zip").is_file()), None)
    if archive is None:
        archive = scratch.with_suffix(".download")
        fetch_file(url, archive)
    unpack(archive, scratch)
    return scratch / Path(part).name if (scratch / Path(part).name).is_dir() else scratch


def _advice(files: DataFiles) -> str:
    return (
        f"Tasks that need it are reported, not scored. Set {files.variable} to a folder with {', '.join(files.parts)}."
    )


def _name(pin: str) -> str:
    return re.sub(r"[-_.]+", "-", pin.partition("==")[0]).lower()


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_LAYOUT_VERSION, *parts]).encode()).hexdigest()[:16]
