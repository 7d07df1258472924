"""The Python interpreter that runs solutions: where its files are, and which build it is."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.storage.cache import Cache
from coffe_core.worker.run import PRELOADED

_OLDEST = (3, 8)
PROBE = (
    f"""
import contextlib, ctypes, hashlib, json, os, site, sys
for name in {(*PRELOADED, "resource")}:
    with contextlib.suppress(ImportError):
        __import__(name)
"""
    + """
with open("/proc/self/maps") as maps:
    mapped = {line.split(None, 5)[-1].strip() for line in maps}
mapped = sorted(path for path in mapped if os.path.isfile(path) and ".so" in os.path.basename(path))
system = next((os.path.dirname(path) for path in mapped if os.path.basename(path)[:5] in ("libc.", "libc-")), "")
executable = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
standard_library = os.path.realpath(os.path.dirname(os.__file__))
# Paths and the names in a folder of modules are kept on the heap, and so shape it.
folders = [folder for folder in (standard_library, standard_library + "/lib-dynload") if os.path.isdir(folder)]
names = [sorted(set(os.listdir(folder)) - {"__pycache__"}) for folder in folders]
for_numpy = [system + "/" + name for name in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1")]

def digest(words, paths):
    total = hashlib.sha256(repr(words).encode())
    for path in filter(os.path.isfile, paths):
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(1 << 18), b""):
                total.update(block)
    return total.hexdigest()[:12]

build = digest([executable, mapped, names], [executable, *mapped, *for_numpy])
facts = {
    "executable": executable,
    "build": "CPython %d.%d.%d %s" % (*sys.version_info[:3], build),
    "version": sys.version_info[:3],
    "implementation": sys.implementation.name,
    "standard_library": standard_library,
    "site_packages": [os.path.realpath(folder) for folder in site.getsitepackages() if os.path.isdir(folder)],
    "mapped": mapped,
    "library_path": sorted({os.path.dirname(path) for path in mapped} - {system, *folders}),
    "loader_cache": digest([], ["/etc/ld.so.cache"]),
}
"""
)
"""Source that gathers `facts` about the interpreter that runs it, and all that a zygote loads."""


@dataclass(frozen=True)
class Packages:
    """Third-party packages that solutions may import."""

    folder: Path
    only: tuple[str, ...] = ()
    """The entries of `folder` that are meant. Empty means all."""

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.only] or [self.folder]

    def versions(self) -> list[str]:
        return sorted(name for name in self.only or os.listdir(self.folder) if name.endswith("-info"))


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    version: tuple[int, ...]
    standard_library: Path
    libraries: tuple[Path, ...]
    """The shared objects that it loads at start."""
    packages: tuple[Packages, ...]
    identity: str
    library_path: tuple[str, ...] = ()
    """The folders of those libraries that the dynamic loader may not find without its cache."""
    loader_cache: str = ""
    """A hash of that cache. Its size moves every later mapping, and so moves counts wherever a run can see it."""

    def build(self) -> str:
        """The version, and a hash of the machine code that a count depends on."""
        return self.identity

    def compile_bytecode(self) -> None:
        """A sandbox cannot write bytecode, so an import would get cheaper once some other program had done it."""
        folders = [self.standard_library, *(path for packages in self.packages for path in packages.paths())]
        with closing(Cache("interpreters")) as compiled:
            for folder in folders:
                key = json.dumps([self.identity, str(folder)])
                if folder.is_dir() and os.access(folder, os.W_OK) and compiled.get(key) != _stamps(folder):
                    others = "|site-packages" if folder == self.standard_library else ""
                    skip = f"^{re.escape(str(folder))}(/.*)?/(tests?|lib2to3{others})/"
                    command = [str(self.executable), "-I", "-S", "-m", "compileall", "-qq", "-x", skip, str(folder)]
                    subprocess.run(command, capture_output=True, check=False)
                    compiled.put(key, _stamps(folder))


def _stamps(folder: Path) -> list[int]:
    """These change when a package is installed again, or its bytecode is cleared away."""
    return [path.stat().st_ctime_ns for path in (folder, *sorted(folder.glob("*/__pycache__")))]


def find_interpreter(python: str | None) -> Interpreter:
    """The interpreter `python` with its own packages; by default, ours with NumPy alone."""
    command = shutil.which(os.path.expanduser(python)) if python else sys.executable
    if command is None:
        raise InputError(f"--python {python}: there is no such program.")
    try:
        answer = subprocess.run(
            [command, "-I", "-c", PROBE + "print(json.dumps(facts))"], capture_output=True, timeout=60, check=True
        )
        facts = json.loads(answer.stdout)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise InputError(f"{command} is not a working Python interpreter with ctypes. Check --python.") from error
    if facts["implementation"] != "cpython" or tuple(facts["version"]) < _OLDEST:
        raise InputError(f"{command} is too old or not CPython. Solutions need CPython 3.8 or later.")
    return Interpreter(
        executable=Path(facts["executable"]),
        version=tuple(facts["version"]),
        standard_library=Path(facts["standard_library"]),
        libraries=tuple(map(Path, facts["mapped"])),
        packages=tuple(Packages(Path(folder)) for folder in facts["site_packages"]) if python else _our_numpy(),
        identity=facts["build"],
        library_path=tuple(facts["library_path"]),
        loader_cache=facts["loader_cache"],
    )


def _our_numpy() -> tuple[Packages, ...]:
    """Contest solutions expect NumPy. Our other dependencies must not decide a verdict."""
    spec = importlib.util.find_spec("numpy")
    if spec is None or spec.origin is None:
        return ()
    folder = Path(spec.origin).parent.parent
    entries = [path for pattern in ("numpy", "numpy.libs", "numpy-*-info") for path in folder.glob(pattern)]
    return (Packages(folder, tuple(path.name for path in entries)),)
