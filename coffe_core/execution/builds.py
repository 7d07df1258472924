"""Compiling a program once. A build is a job in the sandbox like any other, and its result is kept."""

import hashlib
import json
import threading
from collections import OrderedDict
from dataclasses import replace
from weakref import WeakValueDictionary

from coffe_core.errors import MachineError
from coffe_core.execution.executor import Executor
from coffe_core.execution.jobs import DOUBTFUL, Cause, Job, Limits, Outcome, Verdict
from coffe_core.execution.outcomes import failed
from coffe_core.model.languages import Language
from coffe_core.model.values import Value
from coffe_core.storage.cache import Cache

_LIMITS = Limits(cpu_seconds=60, memory_bytes=3 << 30, output_bytes=200 << 20)
_IN_MEMORY = 64
"""An executable takes one or two megabytes."""


class Builder:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._recent: OrderedDict[str, Outcome] = OrderedDict()
        self._lock = threading.Lock()
        self._in_progress: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._working: set[Language] = set()

    def built(self, job: Job, fingerprint: dict[str, str], cache: Cache | None) -> Outcome:
        """An outcome with the `executable` of the job's code, or with the compiler's message."""
        source = Job(job.code, None, (Value.of(""),), limits=_LIMITS, language=job.language, files=job.files)
        key = hashlib.sha256(json.dumps(["build", source.key(), fingerprint]).encode()).hexdigest()
        with self._lock:
            turn = self._in_progress.setdefault(key, threading.Semaphore())
        with turn:
            outcome = self._recent.get(key) or (_load(cache, key) if cache else None)
            if outcome is None:
                outcome = self._compile(source)
                if cache:
                    _store(cache, key, outcome)
            if outcome.cause in DOUBTFUL:
                return outcome
            with self._lock:
                self._recent[key] = outcome
                self._recent.move_to_end(key)
                if len(self._recent) > _IN_MEMORY:
                    self._recent.popitem(last=False)
        return outcome

    def _compile(self, source: Job) -> Outcome:
        first, *others = source.language.row.builds
        outcome = self._executor.execute(replace(source, build=first))
        if outcome.cause is Cause.SYNTAX:
            self._require_a_working_compiler(source.language)
            attempts = (self._executor.execute(replace(source, build=arguments)) for arguments in others)
            # One that was stopped says nothing about the code, and must not leave the first error in the cache.
            return next((each for each in attempts if each.cause is not Cause.SYNTAX), outcome)
        return outcome

    def _require_a_working_compiler(self, language: Language) -> None:
        """One that is too old, or lacks its static libraries, would otherwise fail every solution."""
        if language in self._working:
            return
        row = language.row
        least = Job(row.least_program, None, (Value.of(""),), limits=_LIMITS, language=language, build=row.builds[0])
        if not (outcome := self._executor.execute(least)).ok:
            raise MachineError(
                f"{row.compiler} cannot build even a trivial program here:\n{outcome.error}\n"
                "It must be version 11 or later, with static libraries. --runtime pinned brings its own."
            )
        self._working.add(language)


def _store(cache: Cache, key: str, outcome: Outcome) -> None:
    """A build that ran out of time is tried again."""
    if outcome.ok:
        cache.put_bytes(key, b"+" + outcome.executable)
    elif outcome.cause is Cause.SYNTAX:
        cache.put_bytes(key, b"-" + outcome.error.encode())


def _load(cache: Cache, key: str) -> Outcome | None:
    if (stored := cache.get_bytes(key)) is None:
        return None
    if stored.startswith(b"+"):
        return Outcome(Verdict.PASS, executable=stored[1:])
    return failed(Cause.SYNTAX, stored[1:].decode())
