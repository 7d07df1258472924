"""Counters that read the processor's own count of instructions. They run at native speed, and are not exact."""

import errno
import hashlib
import importlib.util
import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from coffe_core.errors import MachineError
from coffe_core.execution.counters.base import Counter, Launch, processor_model
from coffe_core.execution.counters.tools import built_once
from coffe_core.worker.meters import open_perf_event

INSTRUCTIONS = (0, 1)
"""PERF_TYPE_HARDWARE and PERF_COUNT_HW_INSTRUCTIONS."""
_ELSE = "The default, --counter valgrind, needs no hardware."


class HardwareCounter(Counter):
    def __init__(self, event: tuple[int, int] = INSTRUCTIONS) -> None:
        """Another event lets a machine without the hardware exercise the real system call."""
        self._event = event

    @cached_property
    def _usable_event(self) -> tuple[int, int]:
        try:
            os.close(open_perf_event(*self._event))
        except OSError as error:
            raise MachineError(f"--counter {self.name} cannot count here: {_diagnosis(error)}\n{_ELSE}") from error
        return self._event


class Perf(HardwareCounter):
    name = "perf"
    repetitions = 5

    def launch(self, tools: str) -> Launch:
        return Launch(meter={"name": "perf", "event": self._usable_event})

    def identity(self) -> str:
        return "perf {}:{} on {}".format(*self._usable_event, processor_model())


class Cirron(HardwareCounter):
    name = "cirron"
    repetitions = 12
    """As in COFFE, which also drops the lowest and the highest."""

    def __init__(self, event: tuple[int, int] = INSTRUCTIONS, package: Path | None = None) -> None:
        super().__init__(event)
        self._given_package = package

    def launch(self, tools: str) -> Launch:
        return Launch(meter={"name": "cirron", "folder": f"{tools}/{self.files.name}"})

    def identity(self) -> str:
        return "{} {}:{} on {}".format(self._tool_name, *self._usable_event, processor_model())

    @cached_property
    def files(self) -> Path:
        return built_once(self._tool_name, self._build)

    def _build(self, folder: Path) -> None:
        """cirron would compile itself into its own folder on import, which is read-only in a sandbox."""
        copy = shutil.copytree(self._package, folder / "cirron", ignore=shutil.ignore_patterns("__pycache__", "*.so"))
        if shutil.which("c++") is None:
            raise MachineError("cirron needs a C++ compiler once. Install one with:\n  sudo apt-get install -y g++")
        command = ["c++", "-std=c++17", "-O3", "-shared", "-fPIC", "-o", "cirronlib.so", "cirronlib.cpp"]
        answer = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=False)
        if answer.returncode:
            raise MachineError(f"cannot compile cirron:\n{answer.stderr[-1500:]}\n--counter perf counts the same.")

    @cached_property
    def _tool_name(self) -> str:
        sources = b"".join((self._package / name).read_bytes() for name in ("cirron.py", "cirronlib.cpp"))
        return f"cirron-{hashlib.sha256(sources).hexdigest()[:8]}"

    @cached_property
    def _package(self) -> Path:
        if self._given_package:
            return self._given_package
        spec = importlib.util.find_spec("cirron")
        if spec is None or spec.origin is None:
            raise MachineError("cirron is not installed. Install it with:\n  pip install 'cirron>=0.4,<0.5'")
        return Path(spec.origin).parent


def _diagnosis(error: OSError) -> str:
    if error.errno not in (errno.EACCES, errno.EPERM):
        return f"this machine has no hardware counter, like most virtual machines ({error.strerror})."
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    if setting.exists() and int(setting.read_text()) > 2:
        return "the kernel forbids it to users. Allow it with:\n  sudo sysctl -w kernel.perf_event_paranoid=2"
    profile = Path(__file__).parent.parent / "sandbox" / "seccomp-perf.json"
    return f"perf_event_open is blocked, as in a container. Start that with `--security-opt seccomp={profile}`."
