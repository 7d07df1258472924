"""The one door through which code is run: a sandbox, a counter, a cache and threads to keep the workers busy."""

import hashlib
import json
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar
from weakref import WeakValueDictionary

from coffe_core.backends import Backend
from coffe_core.cache import Cache
from coffe_core.errors import InputError
from coffe_core.executor import Executor
from coffe_core.jobs import Job, Outcome, Verdict
from coffe_core.model import DatasetInfo
from coffe_core.values import Value

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AHEAD_PER_WORKER = 16
_INLINE_CHARACTERS = 4096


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
        self._in_progress: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def run(self, job: Job, cache: bool = True) -> Outcome:
        """Safe to call from many threads. Leave the cache out for large outputs that are cheap to make again."""
        if not cache:
            return self.executor.execute(job)
        key = hashlib.sha256(json.dumps([job.key(), self.fingerprint(job.counted)]).encode()).hexdigest()
        with self._lock:
            turn = self._in_progress.setdefault(key, threading.Semaphore())
        # Of two threads with the same job one waits, so that both get the result that is stored.
        with turn:
            if (outcome := _load(self._cache, key)) is None:
                _store(self._cache, key, outcome := self.executor.execute(job))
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
    if options.workers is not None and options.workers < 1:
        raise InputError(f"--workers must be at least 1, not {options.workers}.")
    backend = Backend(options.sandbox, options.counter, options.python, dataset.environment if dataset else None)
    if options.cluster is None:
        workers = options.workers or _usable_cores()
        return Runner(backend.open(workers), workers)
    from coffe_core.cluster import ClusterExecutor

    cluster = ClusterExecutor(options.cluster, backend)
    try:
        # Two jobs for each thread, so that one can travel while the other runs.
        return Runner(cluster, options.workers or 2 * max(cluster.threads(), _usable_cores()))
    except BaseException:
        cluster.close()
        raise


def _usable_cores() -> int:
    """A container may see every core of its host, and be allowed the time of only a few."""
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        return min(cores, math.ceil(quota / period))
    return cores


def _store(cache: Cache, key: str, outcome: Outcome) -> None:
    """Correct solutions give the same outputs, so large ones are stored once for all of them."""
    document: dict[str, Any] = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
    texts = [value.text for value in outcome.outputs]
    is_large = sum(map(len, texts)) > _INLINE_CHARACTERS
    # An encoded value has no line end in it.
    cache.put(key, document | {"outputs": cache.share(texts) if is_large else texts})


def _load(cache: Cache, key: str) -> Outcome | None:
    if (document := cache.get(key)) is None:
        return None
    if isinstance(texts := document["outputs"], str):
        if (shared := cache.get_bytes(texts)) is None:
            return None
        texts = shared.decode().split("\n")
    plain: dict[str, Any] = {name: tuple(item) if isinstance(item, list) else item for name, item in document.items()}
    plain.update(verdict=Verdict(document["verdict"]), outputs=tuple(map(Value, texts)))
    return Outcome(**plain)
