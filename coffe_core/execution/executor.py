"""Executing jobs on this machine, on a pool of warm workers."""

import threading
from dataclasses import replace
from functools import cache
from typing import Protocol

from coffe_core.errors import MachineError
from coffe_core.execution.counters.base import Counter, trimmed_mean
from coffe_core.execution.jobs import DOUBTFUL, Cause, Job, Outcome
from coffe_core.execution.outcomes import failed
from coffe_core.execution.sandbox.base import Sandbox
from coffe_core.execution.sandbox.compilers import Compiler
from coffe_core.execution.supervision import Worker, WorkerLost, worker_version
from coffe_core.model.languages import Language
from coffe_core.model.values import Value

_ATTEMPTS = 3


class Executor(Protocol):
    counter: Counter

    def execute(self, job: Job) -> Outcome:
        """Called from many threads at once."""

    def fingerprint(self, counted: bool, language: Language = Language.PYTHON) -> dict[str, str]:
        """What outcomes depend on. Uncounted ones do not depend on the counter, or need it to be installed."""

    def close(self) -> None:
        """Also ends the jobs in progress, whose `execute` then raises MachineError."""


class LocalExecutor:
    def __init__(self, sandbox: Sandbox, counter: Counter, workers: int) -> None:
        self.sandbox, self.counter = sandbox, counter
        self._compiler = cache(sandbox.compiler)
        self._slots = threading.Semaphore(workers)
        self._lock, self._preparing = threading.Lock(), threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = self._ready_to_count = False

    def execute(self, job: Job) -> Outcome:
        if job.counted and not job.executable:
            self._prepare_counting()
        first = self._execute_once(job)
        if first.cost is None or self.counter.repetitions == 1:
            return first
        readings, setups = [first.cost], [first.setup_cost or 0]
        for _ in range(self.counter.repetitions - 1):
            again = self._execute_once(replace(job, keep_output=False))
            if again.cost is None:
                return again if not again.ok else replace(first, cost=None, error=again.error, cause=again.cause)
            readings.append(again.cost)
            setups.append(again.setup_cost or 0)
        setup_cost = trimmed_mean(setups) if job.entry_point else None
        return replace(first, cost=trimmed_mean(readings), setup_cost=setup_cost, repetitions=tuple(readings))

    def fingerprint(self, counted: bool, language: Language = Language.PYTHON) -> dict[str, str]:
        counter = {"counter": self.counter.identity()} if counted else {}
        parts = {**counter, **self.sandbox.fingerprint(), "worker": worker_version()}
        if (row := language.row).is_compiled:
            parts[f"{language}_compiler"] = f"{self._compiler(row.compiler).identity} {row.builds_digest}"
        return parts

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, busy, self._idle = self._idle, list(self._busy), []
        for worker in busy:
            worker.interrupt()
        for worker in idle:
            worker.close()

    def _prepare_counting(self) -> None:
        with self._preparing:
            if not self._ready_to_count:
                self.sandbox.prepare_counting()
            self._ready_to_count = True

    def _execute_once(self, job: Job) -> Outcome:
        """A doubtful end is the solution's fault only if it happens every time, on workers that can run other code."""
        for _ in range(_ATTEMPTS):
            try:
                outcome = self._on_a_worker(job)
            except WorkerLost:
                outcome = failed(Cause.KILLED)
            if outcome.cause not in DOUBTFUL:
                return outcome
        try:
            control = self._on_a_worker(Job("sum(range(1000))", None, (Value.of(""),), counted=job.counted))
        except WorkerLost as error:
            raise MachineError(f"workers keep dying: {error}\nRun `coffe-eval doctor`.") from error
        if outcome.cause is Cause.NOT_STARTED and (job.build or job.executable):
            raise MachineError(f"cannot start a compiled program or its compiler: {outcome.error}.")
        if control.cause:
            raise MachineError(f"even a trivial program fails: {control.error}. Run `coffe-eval doctor`.")
        return outcome

    def _on_a_worker(self, job: Job) -> Outcome:
        with self._slots:
            worker = self._take(self._compiler(job.language.row.compiler) if job.build else None)
            try:
                return worker.run(job)
            except BaseException:
                worker.retired = True  # Its answer may still be on the way.
                raise
            finally:
                self._give_back(worker)

    def _take(self, compiler: Compiler | None) -> Worker:
        with self._lock:
            if self._closed:
                raise MachineError("the run was stopped.")
            worker = next((each for each in reversed(self._idle) if each.compiler == compiler), None)
            if worker:
                self._idle.remove(worker)
        worker = worker or Worker(self.sandbox, self.counter, compiler)
        with self._lock:
            self._busy.add(worker)
            closed = self._closed
        if closed:  # While it was starting.
            worker.interrupt()
        return worker

    def _give_back(self, worker: Worker) -> None:
        with self._lock:
            self._busy.discard(worker)
            if not worker.retired and not self._closed:
                self._idle.append(worker)
                return
        worker.close()
