"""The one door through which code is run: a sandbox, a counter, a cache and threads to keep the workers busy."""

import hashlib
import json
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

from coffe_core.cache import Cache
from coffe_core.counters.base import Counter, CpuTime
from coffe_core.counters.valgrind import Valgrind
from coffe_core.errors import InputError
from coffe_core.executor import Executor, LocalExecutor
from coffe_core.jobs import Job, Outcome, Verdict
from coffe_core.model import DatasetInfo
from coffe_core.sandbox.base import Sandbox
from coffe_core.sandbox.bubblewrap import Bubblewrap
from coffe_core.sandbox.host import Host
from coffe_core.sandbox.interpreter import find_interpreter
from coffe_core.values import Value

Item = TypeVar("Item")
Result = TypeVar("Result")

_COUNTERS: dict[str, Callable[[], Counter]] = {"valgrind": Valgrind, "time": CpuTime}
_SANDBOXES = {"bubblewrap": Bubblewrap, "host": Host}
_ITEMS_AHEAD_PER_WORKER = 16


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where and how code runs. The fields are the commands' flags of the same names."""

    workers: int | None = None
    """By default, one for each core that this process may use."""
    sandbox: str = "bubblewrap"
    """`host` is what `-x` asks for."""
    counter: str = "valgrind"
    python: str | None = None
    cluster: str | None = None


class Runner:
    def __init__(self, executor: Executor, workers: int) -> None:
        self.executor, self.workers = executor, workers
        self.counter = executor.counter
        self._cache = Cache("results")
        self._fingerprints: dict[bool, dict[str, str]] = {}
        self._lock = threading.Lock()

    def run(self, job: Job, cache: bool = True) -> Outcome:
        """Safe to call from many threads. Leave the cache out for large outputs that are cheap to make again."""
        if not cache:
            return self.executor.execute(job)
        key = hashlib.sha256(json.dumps([job.key(), self.fingerprint(job.counted)]).encode()).hexdigest()
        if (stored := self._cache.get(key)) is not None:
            return _from_document(stored)
        outcome = self.executor.execute(job)
        self._cache.put(key, _to_document(outcome))
        return outcome

    def uncached(self) -> "Runner":
        """A view that runs every job afresh, on the same workers. Close this runner, not the view."""
        return _Uncached(self.executor, self.workers)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`work` on each item, in parallel and in order. Items are drawn as needed, so they can stream."""
        pending: deque[Future[Result]] = deque()
        # One thread more than workers, so that a worker need not idle while its thread compares outputs.
        threads = ThreadPoolExecutor(self.workers + 1)
        try:
            for item in items:
                pending.append(threads.submit(work, item))
                while pending and (pending[0].done() or len(pending) > self.workers * _ITEMS_AHEAD_PER_WORKER):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def fingerprint(self, counted: bool = True) -> dict[str, str]:
        """Costs may be compared only when their fingerprints are equal."""
        with self._lock:
            if counted not in self._fingerprints:
                self._fingerprints[counted] = self.executor.fingerprint(counted)
            return self._fingerprints[counted]

    def close(self) -> None:
        self.executor.close()
        self._cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Uncached(Runner):
    def run(self, job: Job, cache: bool = True) -> Outcome:
        return self.executor.execute(job)


def open_runner(options: RunOptions, dataset: DatasetInfo | None = None) -> Runner:
    """A runner for the tasks of `dataset`. Nothing is started until a job misses the cache."""
    workers = len(os.sched_getaffinity(0)) if options.workers is None else options.workers
    if workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}.")
    counter = _choose(_COUNTERS, options.counter, "--counter")()
    interpreter = find_interpreter(options.python)
    if dataset and dataset.environment:
        from coffe_core.environments import with_environment

        interpreter = with_environment(interpreter, dataset.environment)
    sandbox: Sandbox = _choose(_SANDBOXES, options.sandbox, "--sandbox")(interpreter)
    return Runner(LocalExecutor(sandbox, counter, workers), workers)


def _choose(choices: dict[str, Item], name: str, flag: str) -> Item:
    if name not in choices:
        raise InputError(f"{flag} {name} is unknown. Choose from {', '.join(choices)}.")
    return choices[name]


def _to_document(outcome: Outcome) -> dict[str, Any]:
    document = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
    return {**document, "outputs": [value.text for value in outcome.outputs]}


def _from_document(document: dict[str, Any]) -> Outcome:
    plain: dict[str, Any] = {name: tuple(item) if isinstance(item, list) else item for name, item in document.items()}
    plain.update(verdict=Verdict(document["verdict"]), outputs=tuple(map(Value, document["outputs"])))
    return Outcome(**plain)
