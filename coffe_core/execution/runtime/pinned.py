"""The pinned runtime as a sandbox: the locked packages at a fixed path, and nothing of the host beside them."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from coffe_core.errors import InputError, MachineError
from coffe_core.execution.counters import icount_build
from coffe_core.execution.counters.base import Counter, Launch
from coffe_core.execution.counters.hardware import Cirron
from coffe_core.execution.counters.tools import built_once
from coffe_core.execution.counters.valgrind import Valgrind
from coffe_core.execution.runtime import packages
from coffe_core.execution.runtime.packages import PREFIX
from coffe_core.execution.sandbox.base import ENVIRONMENT, PACKAGES, architecture
from coffe_core.execution.sandbox.bubblewrap import Bubblewrap
from coffe_core.execution.sandbox.compilers import Compiler
from coffe_core.execution.sandbox.interpreter import Interpreter, Packages
from coffe_core.storage.paths import cache_folder
from coffe_core.storage.writing import open_to_all

_VERSION = (3, 11)
_NAME = "python{}.{}".format(*_VERSION)
_PYTHON, _LIBRARY = f"bin/{_NAME}", f"lib/{_NAME}"
_TARGET = "x86_64-conda-linux-gnu"
_SYSTEM = f"{PREFIX}/{_TARGET}/sysroot"
_PROCESSOR = ("x86_64", "avx2", "bmi2", "fma")
"""Valgrind shows one and the same processor to every program on a machine that has these."""
_EMPTY, _WHOLE = "empty", "whole"


def is_possible() -> bool:
    return set(_PROCESSOR) <= set(architecture().split("+"))


def is_installed() -> bool:
    return (_folder() / _WHOLE).exists()


def pinned_interpreter() -> Interpreter:
    """With the paths that it has on the host. Fetches the runtime if need be."""
    if not is_possible():
        raise MachineError("the pinned runtime needs an x86-64 processor with AVX2. Pass --runtime system.")
    folder = _folder()
    interpreter = Interpreter(
        executable=folder / _PYTHON,
        version=_VERSION,
        standard_library=folder / _LIBRARY,
        libraries=(),
        packages=(Packages(folder / _LIBRARY / "site-packages"),),
        identity="CPython {}.{} pinned {}".format(*_VERSION, packages.lock_digest()),
        library_path=(f"{PREFIX}/lib",),
    )
    if not is_installed():
        with FileLock(f"{folder}.lock"):
            if not is_installed():
                _install(folder, Pinned(interpreter))
    return interpreter


class Pinned(Bubblewrap):
    def supervisor_command(self) -> list[str]:
        return [f"{PREFIX}/{_PYTHON}", *super().supervisor_command()[1:]]

    def fingerprint(self) -> dict[str, str]:
        return super().fingerprint() | {"runtime": "pinned", "architecture": "+".join(_PROCESSOR)}

    def compiler(self, name: str) -> Compiler:
        return Compiler(f"{PREFIX}/bin/{_TARGET}-{name}", f"{PREFIX}/bin", f"{name} pinned {packages.lock_digest()}")

    def adapt(self, counter: Counter) -> Counter:
        if isinstance(counter, Cirron):
            raise InputError("--counter cirron is built for the host's C library. Pass --runtime system with it.")
        return _PinnedValgrind(self) if isinstance(counter, Valgrind) else counter

    def prepare_counting(self) -> None:
        """The runtime's own bytecode is there since it was installed. This is for a dataset's packages."""
        for index, each in enumerate(self.interpreter.packages):
            done = Path(f"{each.folder}.compiled")
            if _folder() not in each.folder.parents and not done.exists():
                with FileLock(f"{done}.lock"):
                    self.compile_bytecode(each.folder, f"{PACKAGES}/{index}")
                done.touch()

    def compile_bytecode(self, folder: Path, place: str) -> None:
        """In one process and at its place in the sandbox, so that it is the same bytes on every machine.

        It is not checked against its source's age, since a counted run is told the same age for every file.
        """
        options = "-qq", "-f", "--invalidation-mode", "unchecked-hash", "-x", "/(tests?|lib2to3|site-packages)/"
        self.run_our_own(["-m", "compileall", *options, place], {place: folder})
        open_to_all(folder)

    def run_our_own(self, arguments: list[str], writable: Mapping[str, Path]) -> subprocess.CompletedProcess[str]:
        """Runs the runtime's Python with only the runtime, and these folders, in sight."""
        command = [self._program, "--unshare-net", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        command += self._runtime_mounts()
        command += [word for place, folder in writable.items() for word in ("--bind", str(folder), place)]
        environment = ENVIRONMENT | {"PATH": f"{PREFIX}/bin", "CC": f"{_TARGET}-gcc"}
        command += ["--chdir", "/", f"{PREFIX}/{_PYTHON}", "-S", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if "bwrap:" in done.stderr:
            raise MachineError(f"bubblewrap did not start: {done.stderr.strip()}\n{self.diagnose(done.stderr)}")
        return done

    @cached_property
    def _program(self) -> str:
        """The host's own comes first, since an AppArmor profile may allow only that one."""
        own = shutil.which("bwrap")
        return own if own and "--perms" in self._usage(own) else str(_folder() / "bin/bwrap")

    def _interpreter_mounts(self) -> Iterator[str]:
        yield from self._runtime_mounts()
        for name in ("stat", "cpuinfo", "meminfo"):  # NumPy reads these as it is imported.
            yield from ("--ro-bind", str(_folder() / _EMPTY), f"/proc/{name}")

    def _runtime_mounts(self) -> list[str]:
        links = ["--symlink", f"{_SYSTEM}/lib64", "/lib64", "--symlink", f"{_SYSTEM}/usr", "/usr"]
        return ["--dir", str(Path(PREFIX).parent), "--ro-bind", str(_folder()), PREFIX, *links]


class _PinnedValgrind(Valgrind):
    def __init__(self, sandbox: Pinned) -> None:
        super().__init__()
        self._sandbox = sandbox

    def launch(self, tools: str) -> Launch:
        launch = super().launch(tools)
        return replace(launch, prefix=(*launch.prefix, "--hide-host=yes"))

    @cached_property
    def files(self) -> Path:
        return built_once(f"valgrind-pinned-{packages.lock_digest()}-{icount_build.sources_digest()}", self._build)

    def _build(self, folder: Path) -> None:
        for source in (Path(icount_build.__file__), *icount_build.SOURCES):
            shutil.copy(source, folder)
        done = self._sandbox.run_our_own(["/build/icount_build.py", "/build/tool"], {"/build": folder})
        if done.returncode:
            raise MachineError(f"cannot build the instruction counter in the pinned runtime:\n{done.stderr[-1500:]}")
        for built in folder.glob("tool/*/*"):
            built.rename(folder / built.name)


def _folder() -> Path:
    return cache_folder("runtimes") / f"pinned-{packages.lock_digest()}"


def _install(folder: Path, sandbox: Pinned) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    packages.install(folder)
    (folder / _EMPTY).touch()
    sandbox.compile_bytecode(folder / _LIBRARY, f"{PREFIX}/{_LIBRARY}")
    sandbox.compile_bytecode(folder / _LIBRARY / "site-packages", f"{PACKAGES}/0")
    open_to_all(folder)
    (folder / _WHOLE).touch()
