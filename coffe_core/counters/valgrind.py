"""The exact counter: our count-only Valgrind tool, built on first use."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from coffe_core.counters.base import Counter, Launch
from coffe_core.errors import MachineError
from coffe_core.jobs import Limits
from coffe_core.paths import cache_folder
from coffe_core.writing import atomic_folder

_SOURCES = Path(__file__).parent
_INSTALL = "Install it with:\n  sudo apt-get install -y valgrind gcc libc6-dev\nOr pass --counter time for CPU time."
# Far below the usual 1e9, since the limit that is meant to end a run is the one in instructions.
_SLOWEST_INSTRUCTIONS_PER_SECOND = 2e7


@dataclass(frozen=True)
class Installation:
    """Valgrind's static libraries and headers, as its `valgrind.pc` describes them."""

    version: str
    arch: str
    load_address: str
    libraries: Path
    headers: Path
    preload: Path

    @property
    def platform(self) -> str:
        return f"{self.arch}-linux"


class Valgrind(Counter):
    name = "valgrind"

    def launch(self, tools: str) -> Launch:
        folder = f"{tools}/{self.built.name}"
        tool = f"{folder}/icount-{self._installation.platform}"
        options = ("-q", "--tool=icount", "--vgdb=no", "--command-line-only=yes", "--run-libc-freeres=no")
        return Launch(
            meter={"name": "valgrind", "library": f"{folder}/icount_client.so"},
            prefix=(tool, *options, "--run-cxx-freeres=no", f"--main-stacksize={512 << 20}"),
            environment={"VALGRIND_LIB": folder, "VALGRIND_LAUNCHER": tool},
        )

    def identity(self) -> str:
        sources = b"".join((_SOURCES / name).read_bytes() for name in ("icount.c", "icount_client.c"))
        return f"valgrind-{self._installation.version}-{hashlib.sha256(sources).hexdigest()[:8]}"

    def cpu_seconds(self, limits: Limits) -> float:
        return limits.instructions / _SLOWEST_INSTRUCTIONS_PER_SECOND + 30

    @cached_property
    def built(self) -> Path:
        """The folder with the tool."""
        tools = cache_folder("tools")
        folder = tools / self.identity()
        with FileLock(tools / "build.lock"):
            if not folder.is_dir():
                with atomic_folder(folder) as draft:
                    _build(self._installation, draft)
                    for path in (tools, draft, *draft.iterdir()):
                        path.chmod(0o755)  # The sandbox's user is not the owner, whatever the umask.
        return folder

    @cached_property
    def _installation(self) -> Installation:
        return _find_installation()


def _find_installation() -> Installation:
    program = shutil.which("valgrind")
    if program is None:
        raise MachineError(f"Valgrind is not installed, so instructions cannot be counted. {_INSTALL}")
    prefix = Path(program).resolve().parent.parent
    description = next(
        (path for folder in ("lib*", "lib/*") for path in prefix.glob(f"{folder}/pkgconfig/valgrind.pc")), None
    )
    if description is None:
        raise MachineError(f"the Valgrind in {prefix} lacks its development files (valgrind.pc). {_INSTALL}")
    lines = description.read_text().replace("Version: ", "version=").splitlines()
    facts = dict(line.split("=", 1) for line in lines if "=" in line)
    libraries = description.parent.parent / "valgrind"
    name = f"vgpreload_core-{facts['arch']}-linux.so"
    preload = next((path for path in (prefix / "libexec/valgrind" / name, libraries / name) if path.exists()), None)
    if preload is None:
        raise MachineError(f"the Valgrind in {prefix} lacks {name}. {_INSTALL}")
    headers = prefix / "include/valgrind"
    return Installation(facts["version"], facts["arch"], facts["valt_load_address"], libraries, headers, preload)


def _build(valgrind: Installation, folder: Path) -> None:
    """The flags are those with which Valgrind links its own tools."""
    arch, platform = valgrind.arch, valgrind.platform
    archives = [valgrind.libraries / f"lib{name}-{platform}.a" for name in ("coregrind", "vex", "gcc-sup")]
    _compile(
        *("-fno-stack-protector", "-fno-builtin", "-fno-strict-aliasing", "-fno-pie", f"-I{valgrind.headers}"),
        *(f"-DVGA_{arch}=1", "-DVGO_linux=1", f"-DVGP_{arch}_linux=1", f"-DVGPV_{arch}_linux_vanilla=1"),
        *("-static", "-no-pie", "-nodefaultlibs", "-nostartfiles", "-u", "_start"),
        f"-Wl,-Ttext-segment={valgrind.load_address}",
        *("-o", str(folder / f"icount-{platform}"), str(_SOURCES / "icount.c")),
        *("-Wl,--start-group", *(str(path) for path in archives if path.exists()), "-lgcc", "-Wl,--end-group"),
    )
    client = _SOURCES / "icount_client.c"
    _compile("-shared", "-fPIC", "-Wl,-z,now", f"-I{valgrind.headers}", "-o", folder / "icount_client.so", client)
    shutil.copy(valgrind.preload, folder)


def _compile(*arguments: str | Path) -> None:
    compiler = shutil.which(os.environ.get("CC", "gcc")) or shutil.which("cc")
    if compiler is None:
        raise MachineError(f"a C compiler is needed once, to build the instruction counter. {_INSTALL}")
    answer = subprocess.run([compiler, "-O2", *arguments], capture_output=True, text=True, check=False)
    if answer.returncode:
        raise MachineError(f"cannot build the instruction counter:\n{answer.stderr[-1500:]}\n{_INSTALL}")
