"""What every sandbox offers. `tests/core/test_sandbox.py` is the conformance suite."""

import fcntl
import hashlib
import os
import platform
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, ClassVar, Protocol
from weakref import WeakSet

from coffe_core.errors import MachineError
from coffe_core.execution.counters.base import Counter
from coffe_core.execution.sandbox.compilers import Compiler, find_compiler
from coffe_core.execution.sandbox.interpreter import Interpreter
from coffe_core.worker.frames import LOADER

FOLDER_BYTES = 512 << 20
"""The most that a run may keep in files, its input and output included."""

ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "LC_ALL": "C",
    "USER": "sandbox",
    "TZ": "UTC0",  # A rule. The name of a zone would be read from a file that only some machines have.
    # The defaults depend on the number of cores, and reserve address space that the memory limit would count.
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Hardware counts a `rep movsb` as one instruction and Valgrind as one a byte. With vector loops in its place,
    # the cost of a copy is in proportion to its time under both.
    "GLIBC_TUNABLES": ":".join(f"glibc.cpu.x86_rep_{name}_threshold={1 << 40}" for name in ("movsb", "stosb")),
}

# Fixed places, so that the counts of a run do not depend on where the user keeps things.
WRITABLE = ("/run/coffe", "/tmp", "/dev/shm")
TOOLS = "/coffe/tools"
PACKAGES = "/coffe/packages"

# Neither Debian nor systemd gives these ids to anybody.
_SPARE_USERS = range(60706, 61184)
# With the default, most of the time for a large output goes into waking the reader.
_PIPE_BYTES = 512 << 10
_SET_PIPE_SIZE = 1031  # Some builds of `fcntl` lack the name.


class Channel(Protocol):
    """The standard input and output of a supervisor."""

    def write(self, data: bytes) -> None: ...

    def read(self, size: int) -> bytes:
        """`size` bytes, or fewer if the supervisor has ended."""

    def interrupt(self) -> None:
        """End the supervisor and all below it. Safe to call from another thread."""

    def close(self) -> str:
        """End it, free what it held, and return what it wrote to standard error."""


@dataclass(frozen=True)
class Cell:
    """One started sandbox, with paths as they look from inside."""

    channel: Channel
    writable: tuple[str, ...]
    """Emptied after each run. Runs take place in the first."""
    packages: tuple[str, ...]
    tools: str
    """The folder with the counter's files."""
    become_user: int | None = None
    """The user id that the supervisor must switch to before anything else."""
    environment: dict[str, str] = field(default_factory=dict)
    """What an interpreter needs in there besides `ENVIRONMENT`."""


class Sandbox(ABC):
    name: ClassVar[str]

    @abstractmethod
    def start(self, visible: Sequence[str] = ()) -> Cell:
        """Start an interpreter on `frames.LOADER`, with `ENVIRONMENT`. Raises MachineError if that cannot be.

        `visible` are the files of a compiler.
        """

    @abstractmethod
    def compiler(self, name: str) -> Compiler:
        """Raises MachineError, with the way out, if there is none."""

    @abstractmethod
    def fingerprint(self) -> dict[str, str]:
        """All that a result depends on in here: at least `interpreter`, `architecture` and `packages`."""

    def adapt(self, counter: Counter) -> Counter:
        """Make room for the counter, and return it as it is to be used in here. Called before `start`."""
        return counter

    def prepare_counting(self) -> None:  # noqa: B027
        """Called once, before the first counted run."""

    def diagnose(self, message: str) -> str:
        """The way out, given what a supervisor wrote before it failed to start."""
        return "Run `coffe-eval doctor`."


class LocalSandbox(Sandbox):
    """Runs an interpreter of this machine."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter

    def supervisor_command(self) -> list[str]:
        return [str(self.interpreter.executable), "-S", "-c", LOADER]

    def fingerprint(self) -> dict[str, str]:
        versions = [name for packages in self.interpreter.packages for name in packages.versions()]
        return describe(self.name, self.interpreter.build(), versions)

    def compiler(self, name: str) -> Compiler:
        if (found := find_compiler(name)) is None:
            raise MachineError(
                f"{name} is not installed. Install it with:\n  sudo apt-get install -y {name}\n"
                "Or pass --runtime pinned, which brings its own and needs no root."
            )
        return found

    def prepare_counting(self) -> None:
        self.interpreter.compile_bytecode()


def describe(sandbox: str, interpreter: str, package_versions: list[str]) -> dict[str, str]:
    packages = hashlib.sha256(" ".join(package_versions).encode()).hexdigest()[:12]
    return {"sandbox": sandbox, "interpreter": interpreter, "architecture": architecture(), "packages": packages}


def lease_user() -> tuple[int, socket.socket]:
    """A user id that no other sandbox on this machine has, since the limit on processes is per user.

    The lease ends when the socket is closed, which the kernel does for a process that dies.
    """
    lease = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    for user in _SPARE_USERS:
        with suppress(OSError):
            lease.bind(f"\0coffe-toolkit-user-{user}")
            return user, lease
    lease.close()
    raise MachineError(f"more than {len(_SPARE_USERS)} sandboxes are running on this machine. Lower --workers.")


def architecture() -> str:
    """The C library picks its string routines by these features, and the routines differ in length."""
    with open("/proc/cpuinfo") as file:
        flags = next((line.split() for line in file if line.startswith(("flags", "Features"))), [])
    return "+".join([platform.machine(), *(flag for flag in ("avx2", "bmi2", "erms", "fma") if flag in flags)])


_inputs: WeakSet[IO[bytes]] = WeakSet()


def _let_go_of_inputs() -> None:
    """A supervisor ends with its input, which a fork of this process, such as a data loader, would keep open."""
    with open(os.devnull, "wb") as nothing:
        for pipe in _inputs:
            if not pipe.closed:
                os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


os.register_at_fork(after_in_child=_let_go_of_inputs)


class ProcessChannel:
    def __init__(self, command: list[str], clean_up: Callable[[], None], descriptors: Sequence[int] = ()) -> None:
        self._clean_up = clean_up
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            # In a session of its own, so that Ctrl-C reaches us alone and is never taken for a solution's crash.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=ENVIRONMENT,
                cwd="/",
                start_new_session=True,
                pass_fds=descriptors,
            )
        except OSError as error:
            self._errors.close()
            clean_up()
            raise MachineError(f"cannot start {command[0]}: {error.strerror}.") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        _inputs.add(self._input)
        with suppress(OSError):  # A user's pipes have a quota.
            fcntl.fcntl(self._output, _SET_PIPE_SIZE, _PIPE_BYTES)

    def write(self, data: bytes) -> None:
        self._input.write(data)
        self._input.flush()

    def read(self, size: int) -> bytes:
        return self._output.read(size)

    def interrupt(self) -> None:
        # At the end of its input the supervisor kills what it started, which a signal from us would not.
        with suppress(OSError):
            self._input.close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def close(self) -> str:
        self.interrupt()
        self._output.close()
        self._clean_up()
        with self._errors:
            self._errors.seek(0)
            return self._errors.read().decode(errors="replace").strip()
