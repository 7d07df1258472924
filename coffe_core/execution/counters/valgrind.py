"""The exact counter: our count-only Valgrind tool, built on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from coffe_core.errors import MachineError
from coffe_core.execution.counters import icount_build
from coffe_core.execution.counters.base import Counter, Launch
from coffe_core.execution.counters.tools import built_once
from coffe_core.execution.jobs import Limits
from coffe_core.storage.reading import file_sha256
from coffe_core.worker.executables import LOG

_INSTALL = (
    "Install it with:\n  sudo apt-get install -y valgrind gcc libc6-dev\n"
    "On Fedora, the packages are valgrind, valgrind-tools-devel and gcc.\n"
    "Or pass --runtime pinned, which brings its own and needs no root."
)
_OPTIONS = (
    *("-q", "--tool=icount", "--vgdb=no", "--command-line-only=yes"),
    *("--run-libc-freeres=no", "--run-cxx-freeres=no", f"--main-stacksize={512 << 20}"),
)
_LARGEST_STACK_BYTES = 16 << 30
"""Valgrind's layout of the address space has no room for much more."""


class Valgrind(Counter):
    name = "valgrind"
    memory_bytes = 64 << 20

    def __init__(self, shipped: str | None = None) -> None:
        """`shipped` names a tool that the sandbox has already. Then this machine needs no Valgrind."""
        self._shipped = shipped

    def launch(self, tools: str) -> Launch:
        folder = f"{tools}/{self.files.name if self.files else self._shipped}"
        return Launch(
            meter={"name": "valgrind", "library": f"{folder}/icount_client.so"},
            prefix=(f"{folder}/icount", *_OPTIONS),
            environment={"VALGRIND_LIB": folder, "VALGRIND_LAUNCHER": f"{folder}/icount"},
        )

    def wrapper(self, tools: str, limits: Limits) -> Launch:
        launch, stack = self.launch(tools), min(limits.memory_bytes, _LARGEST_STACK_BYTES)
        options = f"--whole-process={max(1, self.cap(limits))}", f"--log-fd={LOG}", f"--main-stacksize={stack}"
        return Launch({"name": "none"}, (*launch.prefix, *options), launch.environment)

    def identity(self) -> str:
        if self.files is None:
            return str(self._shipped)
        # A count takes in a few instructions of this library, which the machine's own compiler chose.
        return f"{self.files.name}-{file_sha256(self.files / 'icount_client.so')[:6]}"

    def cpu_seconds(self, limits: Limits) -> float:
        return limits.instructions / self.least_speed + 30

    @cached_property
    def files(self) -> Path | None:
        if self._shipped:
            return None
        with _explained():
            return built_once(self._installation.tool_name, partial(icount_build.build, self._installation))

    @cached_property
    def _installation(self) -> icount_build.Installation:
        with _explained():
            return icount_build.find_installation()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except icount_build.BuildError as error:
        raise MachineError(f"{error} {_INSTALL}") from error
