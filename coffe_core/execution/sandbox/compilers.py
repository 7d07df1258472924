"""A compiler of GCC's kind: where its files are, and which build it is.

It needs only the standard library, because it also runs as a script in the Docker image.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

_HELPERS = ("cc1plus", "collect2", "as", "ld")
_LIBRARIES = ("libstdc++.a", "libgcc.a", "libc.a")


@dataclass(frozen=True)
class Compiler:
    program: str
    path: str
    """The `PATH` on which it finds its assembler and its linker."""
    identity: str
    """Its part of a fingerprint."""
    files: Sequence[str] = ()
    """The files and folders of this machine that a build must see."""


def find_compiler(name: str) -> Compiler | None:
    if (found := shutil.which(name)) is None:
        return None
    program = os.path.realpath(found)
    if os.path.basename(program) == "ccache":  # It stands in for the real one, and needs a home to write to.
        program = os.path.realpath(shutil.which(name, path=os.defpath) or found)
    named = (_answer(program, f"-print-prog-name={helper}") for helper in _HELPERS)
    helpers = [os.path.normpath(path) for path in map(shutil.which, named) if path]
    archives = (_answer(program, f"-print-file-name={library}") for library in _LIBRARIES)
    libraries = [os.path.realpath(path) for path in archives if os.path.isabs(path)]
    digest = hashlib.sha256()
    for path in (*helpers, *libraries):
        digest.update(Path(path).read_bytes())
    shared = re.findall(r"=> (/\S+)", _answer("ldd", program, *helpers))
    folders = {os.path.dirname(os.path.realpath(path)) for path in (*helpers[:1], *libraries, *shared)}
    return Compiler(
        program=program,
        path=":".join(dict.fromkeys(map(os.path.dirname, helpers))),
        identity=f"{name} {_answer(program, '-dumpfullversion')} {digest.hexdigest()[:12]}",
        files=tuple(sorted({program, *helpers, *folders, *_header_folders(program)})),
    )


def _header_folders(program: str) -> list[str]:
    """Without /usr/local, which holds what this machine's owner has added."""
    listing = _answer(program, "-E", "-v", "-x", "c++", os.devnull).partition("<...> search starts here:")[2]
    folders = map(os.path.normpath, listing.partition("End of search list")[0].split())
    return [folder for folder in folders if folder != "/usr/local/include"]


def _answer(*command: str) -> str:
    environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)
    return done.stdout.strip()


if __name__ == "__main__":
    compiler = find_compiler(sys.argv[1])
    print(json.dumps(compiler and asdict(compiler)))
