"""Building the Valgrind tool. It needs only the standard library, because the Dockerfile runs it as a script."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).parent
_TOOL = tuple(_FOLDER / f"icount{part}.c" for part in ("", "_paths", "_splice", "_copy", "_host", "_chance"))
_CLIENT = _FOLDER / "icount_client.c", _FOLDER / "icount_answer.c"
SOURCES = (*_TOOL, *_CLIENT, _FOLDER / "icount.h", _FOLDER / "icount_requests.h")


class BuildError(Exception):
    """Valgrind or a compiler is missing, or does not work."""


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

    @property
    def tool_name(self) -> str:
        """Of the folder that the tool is built into."""
        return f"valgrind-{self.version}-{sources_digest()}"


def sources_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:8]


def find_installation() -> Installation:
    program = shutil.which("valgrind")
    if program is None:
        raise BuildError("Valgrind is not installed, so instructions cannot be counted.")
    prefix = Path(program).resolve().parent.parent
    description = next(
        (path for folder in ("lib*", "lib/*") for path in prefix.glob(f"{folder}/pkgconfig/valgrind.pc")), None
    )
    if description is None:
        raise BuildError(f"the Valgrind in {prefix} lacks its development files (valgrind.pc).")
    lines = description.read_text().replace("Version: ", "version=").splitlines()
    facts = dict(line.split("=", 1) for line in lines if "=" in line)
    libraries = description.parent.parent / "valgrind"
    name = f"vgpreload_core-{facts['arch']}-linux.so"
    preload = next((path for path in (prefix / "libexec/valgrind" / name, libraries / name) if path.exists()), None)
    if preload is None:
        raise BuildError(f"the Valgrind in {prefix} lacks {name}.")
    headers = prefix / "include/valgrind"
    return Installation(facts["version"], facts["arch"], facts["valt_load_address"], libraries, headers, preload)


def build(valgrind: Installation, folder: Path) -> None:
    """The flags are those with which Valgrind links its own tools."""
    arch, platform = valgrind.arch, valgrind.platform
    archives = [valgrind.libraries / f"lib{name}-{platform}.a" for name in ("coregrind", "vex", "gcc-sup")]
    _compile(
        *("-fno-stack-protector", "-fno-builtin", "-fno-strict-aliasing", "-fno-pie", f"-I{valgrind.headers}"),
        *(f"-DVGA_{arch}=1", "-DVGO_linux=1", f"-DVGP_{arch}_linux=1", f"-DVGPV_{arch}_linux_vanilla=1"),
        *("-static", "-no-pie", "-nodefaultlibs", "-nostartfiles", "-u", "_start"),
        f"-Wl,-Ttext-segment={valgrind.load_address}",
        *("-o", str(folder / "icount"), *map(str, _TOOL)),
        *("-Wl,--start-group", *(str(path) for path in archives if path.exists()), "-lgcc", "-Wl,--end-group"),
    )
    _compile("-shared", "-fPIC", "-Wl,-z,now", f"-I{valgrind.headers}", "-o", folder / "icount_client.so", *_CLIENT)
    shutil.copy(valgrind.preload, folder)


def _compile(*arguments: str | Path) -> None:
    compiler = shutil.which(os.environ.get("CC", "gcc")) or shutil.which("cc")
    if compiler is None:
        raise BuildError("a C compiler is needed once, to build the instruction counter.")
    answer = subprocess.run([compiler, "-O2", *arguments], capture_output=True, text=True, check=False)
    if answer.returncode:
        raise BuildError(f"cannot build the instruction counter:\n{answer.stderr[-1500:]}")


if __name__ == "__main__":
    installation = find_installation()
    target = Path(sys.argv[1], installation.tool_name)
    target.mkdir(parents=True)
    build(installation, target)
