"""The one door through which code is run: a sandbox, a counter, a cache and threads to keep the workers busy."""

import copy
import functools
import hashlib
import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any, Self, TypeVar
from weakref import WeakValueDictionary

from coffe_core.errors import InputError, MachineError
from coffe_core.execution.backends import Backend
from coffe_core.execution.builds import Builder
from coffe_core.execution.executor import Executor
from coffe_core.execution.jobs import BY_THE_CLOCK, DOUBTFUL, Cause, Job, Limits, Outcome, Verdict
from coffe_core.execution.machine import usable_cores, usual_workers
from coffe_core.execution.runtime.choice import chosen_runtime
from coffe_core.model.info import DatasetInfo, Runtime
from coffe_core.model.languages import Language
from coffe_core.model.values import Value
from coffe_core.storage.cache import Cache, source_digest

Item = TypeVar("Item")
Result = TypeVar("Result")

_RESULTS_AHEAD_PER_THREAD = 16
_MEMORY_LIMITS = range(32, (1 << 20) + 1)
_INLINE_CHARACTERS = 4096
_CLOCK_TIMEOUT_SECONDS = 24 * 3600
"""How long a timeout by the clock is believed: enough to resume a run, and to let a busy day pass."""


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where and how code runs. The fields are the commands' flags of the same names."""

    workers: int | None = None
    """By default, one for each core that this process may use, as far as the free memory allows."""
    sandbox: str = "bubblewrap"
    """`host` is what `-x` asks for."""
    counter: str = "valgrind"
    python: str | None = None
    cluster: str | None = None
    memory_limit: int = Limits().memory_bytes >> 20
    """In MiB, for all processes of one run."""
    runtime: str | None = None
    """`system` or `pinned`. By default `$COFFE_RUNTIME`, else the one that the dataset was made under."""


class Runner:
    def __init__(self, executor: Executor, workers: int, memory_bytes: int = Limits().memory_bytes) -> None:
        self.executor, self.workers, self.memory_bytes = executor, workers, memory_bytes
        self.counter = executor.counter
        self._cache = Cache("results")
        self._builder = Builder(executor)
        self._fingerprint = functools.cache(executor.fingerprint)
        self._lock = threading.Lock()
        self._run_threads = ThreadPoolExecutor(workers)
        self._uses_cache = True
        self._in_progress: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def run(self, job: Job, cache: bool = True) -> Outcome:
        """Safe to call from many threads. Leave the cache out for large outputs that are cheap to make again."""
        if job.limits.memory_bytes == Limits.memory_bytes != self.memory_bytes:
            job = replace(job, limits=replace(job.limits, memory_bytes=self.memory_bytes))
        if not (cache and self._uses_cache):
            return self._execute(job)
        key = self._key(job)
        # A run that stayed well within its limit on time, or its cap, holds under any other that it stays within.
        roomy_key = self._key(replace(job, limits=replace(job.limits, instructions=0, cpu_seconds=0)))
        with self._lock:
            turn = self._in_progress.setdefault(key, threading.Semaphore())
        # Of two threads with the same job one waits, so that both get the result that is stored.
        with turn:
            outcome = _load(self._cache, roomy_key, job.conditions.since)
            if outcome and self._is_within_limits(job, outcome):
                return outcome
            if (outcome := _load(self._cache, key, job.conditions.since)) is None:
                outcome = self._execute(job)
                _store(self._cache, roomy_key if self._is_within_limits(job, outcome) else key, outcome)
            return outcome

    def _execute(self, job: Job) -> Outcome:
        if not job.language.row.is_compiled:
            return self.executor.execute(job)
        fingerprint = self.fingerprint(counted=False, language=job.language)
        built = self._builder.built(job, fingerprint, self._cache if self._uses_cache else None)
        return self.executor.execute(replace(job, executable=built.executable)) if built.ok else built

    def _is_within_limits(self, job: Job, outcome: Outcome) -> bool:
        if job.counted:
            return outcome.cost is not None and outcome.cost <= self.counter.cap(job.limits)
        return outcome.ok and 2 * outcome.process_seconds < job.limits.cpu_seconds

    def _key(self, job: Job) -> str:
        """It covers the code that makes an outcome of a run, which moves no count and so is in no fingerprint."""
        facts = [job.key(), self.fingerprint(job.counted, job.language), source_digest("coffe_core/execution")]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.fingerprint(counted=False).get("runtime", Runtime.SYSTEM))

    def uncached(self) -> "Runner":
        """A view that runs every job afresh, on the same workers. Close this runner, not the view."""
        view = copy.copy(self)
        view._uses_cache = False
        return view

    def map_tasks(self, work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> Iterator[Result]:
        """A command's one loop over its tasks: in parallel and in order. Items are drawn as needed, so they stream."""
        # One thread more than workers, so that a worker need not idle while its thread compares outputs.
        threads = max(threads, self.workers + 1)
        pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(unfinished := [each for each in pending if not each.done()]) > threads:
                    wait(unfinished, return_when=FIRST_COMPLETED)
                while pending and (pending[0].done() or len(pending) > threads * _RESULTS_AHEAD_PER_THREAD):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def map_runs(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Work within a task, in order, on the pool that all tasks share. Leaving early drops what has not begun.

        The caller does whatever the pool has not begun. So it waits only for running work, and calls may nest.
        """
        listed = list(items)
        try:
            futures = [self._run_threads.submit(work, item) for item in listed[1:]]
        except RuntimeError as error:
            raise MachineError("the run was stopped.") from error
        try:
            yield from map(work, listed[:1])
            for item, future in zip(listed[1:], futures, strict=True):
                yield work(item) if future.cancel() else future.result()
        finally:
            for future in futures:
                future.cancel()

    def fingerprint(self, counted: bool = True, language: Language = Language.PYTHON) -> dict[str, str]:
        """Costs may be compared only when their fingerprints are equal. A compiled language adds its compiler."""
        with self._lock:
            return self._fingerprint(counted, language)

    def close(self) -> None:
        self._run_threads.shutdown(wait=False, cancel_futures=True)
        self.executor.close()
        self._cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_runner(options: RunOptions, dataset: DatasetInfo | None = None) -> Runner:
    """A runner for the tasks of `dataset`. Nothing is started until a job misses the cache."""
    if options.workers is not None and options.workers < 1:
        raise InputError(f"--workers must be at least 1, not {options.workers}.")
    if options.memory_limit not in _MEMORY_LIMITS:
        least, most = _MEMORY_LIMITS[0], _MEMORY_LIMITS[-1]
        raise InputError(f"--memory-limit is in MiB, from {least} to {most:,}, and not {options.memory_limit}.")
    memory_bytes, environment = options.memory_limit << 20, dataset.environment if dataset else None
    sandbox_flag = {"host": "-x", "docker": "--sandbox docker"}.get(options.sandbox, "")
    runtime = chosen_runtime(
        options.runtime, dataset.runtime if dataset else None, "--python" if options.python else sandbox_flag
    )
    backend = Backend(options.sandbox, options.counter, options.python, environment, memory_bytes, runtime)
    if options.cluster is None:
        workers = options.workers or usual_workers(memory_bytes)
        return Runner(backend.open(workers), workers, memory_bytes)
    from coffe_core.execution.cluster import ClusterExecutor

    cluster = ClusterExecutor(options.cluster, backend)
    try:
        # Two jobs for each thread, so that one can travel while the other runs.
        return Runner(cluster, options.workers or 2 * max(cluster.threads(), usable_cores()), memory_bytes)
    except BaseException:
        cluster.close()
        raise


def _store(cache: Cache, key: str, outcome: Outcome) -> None:
    """Correct solutions give the same outputs, so large ones are stored once for all of them."""
    document: dict[str, Any] = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
    del document["executable"]
    texts = [value.encoded for value in outcome.outputs]
    is_large = sum(map(len, texts)) > _INLINE_CHARACTERS
    document["day"] = datetime.now(UTC).toordinal()
    if outcome.cause in BY_THE_CLOCK or outcome.cause in DOUBTFUL:
        document["expires"] = time.time() + _CLOCK_TIMEOUT_SECONDS
    # An encoded value has no line end in it.
    cache.put(key, document | {"outputs": cache.share(texts) if is_large else texts})


def _load(cache: Cache, key: str, since: int) -> Outcome | None:
    if (document := cache.get(key)) is None or document.pop("expires", math.inf) < time.time():
        return None
    if document.pop("day") < since:
        return None
    if isinstance(texts := document["outputs"], str):
        if (shared := cache.get_bytes(texts)) is None:
            return None
        texts = shared.decode().split("\n")
    plain: dict[str, Any] = {name: tuple(item) if isinstance(item, list) else item for name, item in document.items()}
    plain.update(verdict=Verdict(document["verdict"]), outputs=tuple(map(Value, texts)))
    plain.update(cause=document["cause"] and Cause(document["cause"]))
    return Outcome(**plain)
