"""From the names that a user gives to a sandbox and a counter on this machine."""

import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass

from coffe_core.errors import InputError
from coffe_core.execution.counters.base import Counter, CpuTime
from coffe_core.execution.counters.hardware import Cirron, Perf
from coffe_core.execution.counters.valgrind import Valgrind
from coffe_core.execution.executor import LocalExecutor
from coffe_core.execution.jobs import Limits
from coffe_core.execution.sandbox.base import Sandbox
from coffe_core.execution.sandbox.bubblewrap import Bubblewrap
from coffe_core.execution.sandbox.host import Host
from coffe_core.execution.sandbox.interpreter import Interpreter, find_interpreter
from coffe_core.model.info import Environment, Runtime

_COUNTERS: dict[str, Callable[[], Counter]] = {"valgrind": Valgrind, "perf": Perf, "cirron": Cirron, "time": CpuTime}
_SANDBOXES = ("bubblewrap", "docker", "host")


@dataclass(frozen=True)
class Backend:
    """Plain data, so that a cluster's worker can open the same on its own machine."""

    sandbox: str
    counter: str
    python: str | None = None
    environment: Environment | None = None
    memory_bytes: int = Limits().memory_bytes
    runtime: Runtime = Runtime.SYSTEM

    def __post_init__(self) -> None:
        _check_choice("--sandbox", self.sandbox, _SANDBOXES)
        _check_choice("--counter", self.counter, _COUNTERS)

    def open(self, workers: int) -> LocalExecutor:
        sandbox = self.open_sandbox()
        return LocalExecutor(sandbox, sandbox.adapt(_COUNTERS[self.counter]()), workers)

    def open_sandbox(self) -> Sandbox:
        if self.runtime is Runtime.PINNED:
            from coffe_core.execution.runtime.pinned import Pinned, pinned_interpreter

            return Pinned(self._with_environment(pinned_interpreter()))
        if self.sandbox != "docker":
            interpreter = self._with_environment(find_interpreter(self.python))
            return Host(interpreter) if self.sandbox == "host" else Bubblewrap(interpreter)
        from coffe_core.execution.sandbox.container import Docker

        sandbox = Docker(self.python, self.memory_bytes)
        if self.environment:
            sandbox.packages = self._with_environment(find_interpreter(_python_like(sandbox.version))).packages
        return sandbox

    def _with_environment(self, interpreter: Interpreter) -> Interpreter:
        if self.environment is None:
            return interpreter
        from coffe_core.execution.environments import with_environment

        return with_environment(interpreter, self.environment)


def _python_like(version: tuple[int, ...]) -> str | None:
    """Packages are installed out here, and fit the image's interpreter if the minor version is the same."""
    if sys.version_info[:2] == version[:2]:
        return None
    name = f"python{version[0]}.{version[1]}"
    try:
        find_interpreter(name)
    except InputError as error:
        raise InputError(
            f"the dataset's packages are installed on this machine, which needs {name} on PATH to match the image. "
            "Install it, or build the image from a base that has our Python version."
        ) from error
    return name


def _check_choice(flag: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(f"{flag} {name} is unknown. Choose from {', '.join(choices)}.")
