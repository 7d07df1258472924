"""Executing jobs on Dask workers. A job carries all that it needs and the cache stays here, so no disk is shared."""

import threading
import time
import warnings
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from coffe_core.errors import CoffeError, InputError, MachineError, TaskError
from coffe_core.execution.backends import Backend
from coffe_core.execution.executor import Executor
from coffe_core.execution.jobs import Job, Outcome
from coffe_core.messages import note, warn
from coffe_core.model.languages import Language
from coffe_core.model.values import Value

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 3600
"""A batch system may take this long to start them."""
_LOOK_UP_SECONDS = 1
_IDLE_SECONDS = 30


@dataclass(frozen=True)
class RefusedWorker:
    worker: str
    reason: str


class ClusterExecutor:
    """Workers must have this machine's fingerprint, so results are those of a local run and share its cache."""

    def __init__(self, address: str, backend: Backend) -> None:
        self._address, self._backend = address, backend
        self._local = backend.open(1)
        self.counter = self._local.counter
        self._client = _connect(address)
        self._refused: dict[str, str] = {}
        self._local_fingerprint = cache(self._local.fingerprint)
        self._lock = threading.Lock()
        self._closed = self._said_waiting = False

    def threads(self) -> int:
        """How many jobs the cluster can run at once, as it is now."""
        return sum(self._workers().values())

    def execute(self, job: Job) -> Outcome:
        # A value that is loaded on demand points to a file that only this machine has.
        inputs = tuple(Value(value.encoded) for value in job.inputs)
        job = replace(job, inputs=inputs, data=tuple((name, Value(text.encoded)) for name, text in job.data))
        while isinstance(answer := self._submit(job), RefusedWorker):
            with self._lock:
                if answer.worker not in self._refused:
                    warn(f"refused the worker {answer.worker}: {answer.reason}")
                self._refused[answer.worker] = answer.reason
        return answer

    def fingerprint(self, counted: bool, language: Language = Language.PYTHON) -> dict[str, str]:
        with self._lock:
            return self._local_fingerprint(counted, language)

    def close(self) -> None:
        self._closed = True
        self._client.close()
        self._local.close()

    def _submit(self, job: Job) -> Outcome | RefusedWorker:
        # The restriction is loose, so that a job moves on to a newcomer when the workers named have died.
        place = {"workers": self._acceptable_workers(), "allow_other_workers": True} if self._refused else {}
        request = _Request(self._backend, self.fingerprint(job.counted, job.language), job)
        try:
            future = self._client.submit(_execute_here, request, pure=False, **place)
            alone_since = time.monotonic()
            while True:
                try:
                    answer: Outcome | RefusedWorker = future.result(timeout=_LOOK_UP_SECONDS)
                    return answer
                except (TimeoutError, UnboundLocalError):
                    # Dask raises the second where the worker that held a finished result has died, and runs the job
                    # again. Where the job itself raised either, waiting would never end.
                    if future.status == "error":
                        raise future.exception() from None
                    alone_since = self._keep_waiting(alone_since)
        except CoffeError:
            raise
        except Exception as error:  # Dask's own errors have no common base, and a worker may raise anything.
            raise self._failure(error) from error

    def _keep_waiting(self, alone_since: float) -> float:
        """Returns the time since which the cluster has had no worker."""
        if self._workers():
            return time.monotonic()
        if not self._said_waiting:
            self._said_waiting = True
            note(f"Waiting for workers to join {self._address}.")
        if time.monotonic() - alone_since > _WAIT_FOR_WORKERS_SECONDS:
            raise MachineError(f"{self._address} has no workers. Start some, and run the same command to resume.")
        return alone_since

    def _acceptable_workers(self) -> list[str]:
        workers = self._workers()
        acceptable = [worker for worker in workers if worker not in self._refused]
        if workers and not acceptable:
            raise MachineError(
                f"every worker of {self._address} was refused, the first because {self._refused[next(iter(workers))]}\n"
                "Give them the software of this machine, or run this command on one of them."
            )
        return acceptable

    def _workers(self) -> dict[str, int]:
        try:
            return dict(self._client.nthreads())
        except Exception as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> MachineError:
        if self._closed:
            return MachineError("the run was stopped.")
        reason = f"{type(error).__name__}: {str(error).strip()[:300]}"
        return MachineError(f"the cluster at {self._address} failed ({reason}). Run the same command to resume.")


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise MachineError("--cluster needs Dask. Install it with:\n  pip install distributed") from error
    # The inputs of a stress test are large by design.
    warnings.filterwarnings("ignore", "Sending large graph")
    # Made in two steps, so that one that fails to connect can be closed. Left to the garbage collector, it may be
    # closed while the next client starts, and both need one lock of Dask's: the process would hang.
    client: Any = distributed.Client.__new__(distributed.Client)
    try:
        with ExitStack() as on_failure:
            on_failure.callback(client.close)
            client.__init__(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            on_failure.pop_all()
        return client
    except (ValueError, TypeError) as error:
        raise InputError(f"--cluster {address} is not an address such as tcp://HOST:8786 ({error}).") from error
    except (OSError, RuntimeError) as error:
        raise MachineError(f"no Dask scheduler answers at {address}. Check --cluster.") from error


class _Request:
    """Not a dataclass, which Dask would take apart in search of futures."""

    def __init__(self, backend: Backend, fingerprint: dict[str, str], job: Job) -> None:
        self.backend, self.fingerprint, self.job = backend, fingerprint, job


class _Resident:
    """The sandboxes of one Dask worker. They stay warm between jobs, and end when no client has come for a while."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._executors: dict[str, Executor] = {}
        self._running = 0
        self._timer: threading.Timer | None = None

    def execute(self, request: _Request, address: str, threads: int) -> Outcome | RefusedWorker:
        try:
            executor = self._enter(request, threads)
            theirs = executor.fingerprint(request.job.counted, request.job.language)
            for key, wanted in request.fingerprint.items():
                if theirs.get(key) != wanted:
                    return RefusedWorker(address, f"its {key} is {theirs.get(key)}, not {wanted}.")
            return executor.execute(request.job)
        except TaskError:
            raise
        except CoffeError as error:
            return RefusedWorker(address, str(error))
        finally:
            self._leave()

    def _enter(self, request: _Request, threads: int) -> Executor:
        with self._lock:
            self._running += 1
            if self._timer:
                self._timer.cancel()
            key = repr(request.backend)
            if key not in self._executors:
                self._executors[key] = request.backend.open(threads)
            return self._executors[key]

    def _leave(self) -> None:
        with self._lock:
            self._running -= 1
            if not self._running:
                self._timer = threading.Timer(_IDLE_SECONDS, self._close_if_idle)
                self._timer.daemon = True
                self._timer.start()

    def _close_if_idle(self) -> None:
        with self._lock:
            while self._executors and not self._running:
                self._executors.popitem()[1].close()


_resident = _Resident()


def _execute_here(request: _Request) -> Outcome | RefusedWorker:
    from distributed import get_worker

    worker = get_worker()
    return _resident.execute(request, worker.address, worker.state.nthreads)
