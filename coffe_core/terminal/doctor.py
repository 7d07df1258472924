"""What this machine can do. Each checkup comes from really doing it, and a failure carries the way to mend it."""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from coffe_core.catalogue import entries, own_copy
from coffe_core.errors import CoffeError, MachineError
from coffe_core.execution.backends import Backend
from coffe_core.execution.jobs import Job
from coffe_core.execution.runtime import pinned
from coffe_core.execution.runtime.choice import chosen_runtime
from coffe_core.execution.runtime.packages import download_megabytes
from coffe_core.execution.sandbox.interpreter import find_interpreter
from coffe_core.model.info import Runtime
from coffe_core.model.languages import Language
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from coffe_core.storage.paths import cache_folder, data_folder

_PROGRAM = "print(sum(i * i for i in range(10_000)))"
_LOW_ON_SPACE_BYTES = 100 << 20


@dataclass(frozen=True)
class Checkup:
    subject: str
    works: bool
    detail: str
    needed: bool
    """Whether the default options depend on it."""


def examine(python: str | None = None, runtime: str | None = None) -> Iterator[Checkup]:
    chosen = chosen_runtime(runtime, None, "--python" if python else "")
    interpreter = pinned.pinned_interpreter() if chosen is Runtime.PINNED else find_interpreter(python)
    backend = partial(Backend, python=python, runtime=chosen)
    yield Checkup("python", True, f"{interpreter.build()} at {interpreter.executable}", needed=True)
    yield _checkup("cache", _cache, needed=True)
    yield (sandbox := _checkup("bubblewrap", lambda: _run(backend("bubblewrap", "time")), needed=True))
    # The program is our own, so a counter can be tried even where the sandbox is broken.
    place = "bubblewrap" if sandbox.works else "host"
    yield _checkup("valgrind", lambda: _count(backend(place, "valgrind")), needed=True)
    for language in (each for each in Language if each.row.is_compiled):
        yield _checkup(language.row.title, partial(_build, backend(place, "time"), language))
    yield _checkup("perf", lambda: _count(backend(place, "perf")))
    yield _checkup("cirron", lambda: _count(backend(place, "cirron")))
    yield _checkup("pinned", _pinned)
    yield _checkup("docker", lambda: _count(Backend("docker", "valgrind")))
    yield _checkup("cluster", _cluster)
    yield _checkup("datasets", _datasets)


def _checkup(subject: str, check: Callable[[], str], needed: bool = False) -> Checkup:
    try:
        return Checkup(subject, True, check(), needed)
    except (CoffeError, OSError) as error:
        return Checkup(subject, False, str(error).removesuffix("Run `coffe-eval doctor`.").strip(), needed)


def _cache() -> str:
    folder = cache_folder()
    way_out = "Set COFFE_CACHE to another folder."
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MachineError(f"cannot write to {folder}: {error.strerror}. {way_out}") from error
    free = shutil.disk_usage(folder).free
    if free < _LOW_ON_SPACE_BYTES:
        raise MachineError(f"{folder} has only {free >> 20} MiB free. {way_out}")
    return f"{folder}, {free / 2**30:.1f} GiB free"


def _run(backend: Backend) -> str:
    with closing(backend.open(1)) as executor:
        outcome = executor.execute(Job(_PROGRAM, None, (Value.of(""),)))
    if not outcome.ok:
        raise MachineError(f"a trivial program fails: {outcome.error}")
    return "runs programs in isolation"


def _build(backend: Backend, language: Language) -> str:
    with Runner(backend.open(1), 1) as runner:
        outcome = runner.run(Job(language.row.least_program, None, (Value.of(""),), language=language), cache=False)
        if not outcome.ok:
            raise MachineError(f"a trivial program fails: {outcome.error}")
        return f"builds and runs programs with {runner.fingerprint(False, language)[f'{language}_compiler']}"


def _count(backend: Backend) -> str:
    job = Job(_PROGRAM, None, (Value.of(""),), counted=True)
    with closing(backend.open(1)) as executor:
        identity = executor.counter.identity()
        first, second = executor.execute(job), executor.execute(job)
    if first.cost is None or second.cost is None:
        raise MachineError(f"a trivial program cannot be counted: {first.error or second.error}")
    if executor.counter.repetitions == 1 and first.cost != second.cost:
        raise MachineError(f"one program was counted as {first.cost:,} and as {second.cost:,}. Please report this.")
    return f"{identity} counted {first.cost:,} and {second.cost:,} instructions for the same program"


def _pinned() -> str:
    if not pinned.is_possible():
        raise MachineError("--runtime pinned needs an x86-64 processor with AVX2.")
    if not pinned.is_installed():
        raise MachineError(
            "--runtime pinned gives the same counts on every machine, and needs no root and no system package.\n"
            f"Its first use fetches {download_megabytes()} MB. To do that now:\n  coffe-eval doctor --runtime pinned"
        )
    return "the runtime with the same counts on every machine is in the cache"


def _cluster() -> str:
    if importlib.util.find_spec("distributed") is None:
        raise MachineError("--cluster needs Dask. Install it with:\n  pip install distributed")
    return "Dask is installed"


def _datasets() -> str:
    folder = data_folder()
    if folder is None:
        return "COFFE_DATA is not set, so each dataset but demo is downloaded on first use"
    if not folder.is_dir():
        raise MachineError(f"COFFE_DATA is {folder}, which is not a folder. Correct it, or unset it to download.")
    names = [name for name, entry in entries().items() if entry.origin and own_copy(entry)]
    return f"{folder} has {', '.join(names) or 'no dataset of the catalogue'}"
