"""What we ask of a sandbox and what comes back. A failing program is a result; a failing sandbox is an exception."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from datetime import date
from enum import StrEnum

from coffe_core.execution.modules import harness_digest
from coffe_core.model.languages import Language
from coffe_core.model.values import Value


class Verdict(StrEnum):
    PASS = "pass"
    WRONG_ANSWER = "wrong_answer"
    RUNTIME_ERROR = "runtime_error"
    TIMEOUT = "timeout"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    SYNTAX_ERROR = "syntax_error"
    MISSING = "missing"


class Cause(StrEnum):
    """Why a run failed, or has no cost. Decisions follow this; an outcome's `error` is for people."""

    SYNTAX = "syntax"
    EXCEPTION = "exception"
    RECURSION = "recursion"
    EXIT = "exit"
    """An exit status or a signal, or an exit before the function returned."""
    MEMORY = "memory"
    OUTPUT = "output"
    CALL_TIME = "call_time"
    PROCESS_TIME = "process_time"
    WALL_TIME = "wall_time"
    CAP = "cap"
    UNCOUNTABLE = "uncountable"
    KILLED = "killed"
    NOT_STARTED = "not_started"
    UNREAD = "unread"


BY_THE_CLOCK = frozenset({Cause.CALL_TIME, Cause.PROCESS_TIME, Cause.WALL_TIME})
OUT_OF_ROOM = BY_THE_CLOCK | {Cause.CAP, Cause.MEMORY, Cause.OUTPUT, Cause.RECURSION}
"""These say that a solution is inefficient, and nothing about its input."""
DOUBTFUL = frozenset({Cause.KILLED, Cause.NOT_STARTED, Cause.UNREAD})
"""The machine may be to blame, so the executor believes these only when they happen again."""


@dataclass(frozen=True)
class Limits:
    cpu_seconds: float = 10
    """For each call of an uncounted run."""
    instructions: int = 10**10
    """For a counted run. Counters that cannot stop at a count convert this to CPU time."""
    memory_bytes: int = 2 << 30
    """A runner puts `RunOptions.memory_limit` in the place of this default."""
    output_bytes: int = 64 << 20
    processes: int = 64
    """Threads count too."""
    recursion: int = 400_000
    """A call through a decorator such as `functools.cache` takes two levels, and 100,000 of those must fit."""


@dataclass(frozen=True)
class Conditions:
    """What a result should not depend on. Fixed for scoring; an audit varies them."""

    hash_seed: int = 0
    random_seed: int = 0
    prelude: str = ""
    """Source that runs before the solution, in a namespace of its own."""
    attempt: int = 0
    """Has no effect on the run. A new number gets a new run instead of the cached one."""
    since: int = field(default=0, repr=False)
    """The first day, as an ordinal, whose cached runs will do. It is in no key, so that all steps share their runs."""


@dataclass(frozen=True)
class Job:
    code: str
    entry_point: str | None
    """None runs `code` as a program, afresh for each input. Otherwise this is called on each input, in one process."""
    inputs: tuple[Value, ...]
    preamble: str = ""
    limits: Limits = Limits()
    conditions: Conditions = Conditions()
    counted: bool = False
    """A counted job has one input."""
    as_written: bool = False
    """Whether to count the code itself, and not its normal form."""
    keep_output: bool = True
    hashed: bool = False
    """Whether a function's large outputs come back as hashes: see `worker.hashing.py`."""
    language: Language = Language.PYTHON
    files: tuple[tuple[str, Value], ...] = ()
    """Names and texts, for the working folder of a run or of its build."""
    data: tuple[tuple[str, Value], ...] = ()
    """The same, for the run alone."""
    arguments: tuple[str, ...] = ()
    success_status: int = 0
    """The exit status of a program that ends well."""
    build: tuple[str, ...] = ()
    """The compiler's arguments, if the job is to compile `code` and not to run it."""
    executable: bytes = b""
    """What a build has made of `code`. The runner fills it in."""

    @property
    def setting_up(self) -> str:
        """All that runs before `code`. It may import our harnesses."""
        return f"{self.conditions.prelude}\n{self.preamble}"

    def key(self) -> str:
        by_content = ("inputs", "files", "data", "executable")
        settings = [repr(getattr(self, each.name)) for each in fields(self) if each.name not in by_content]
        files = [(name, text.digest) for name, text in (*self.files, *self.data)]
        facts = [settings, [value.digest for value in self.inputs], files, harness_digest(self.setting_up)]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    """`PASS` here means only that the run ended well. Nothing has been compared yet."""
    outputs: tuple[Value, ...] = ()
    """One per input that was finished. After a failure, the failing input is the next one.

    A program that takes long may leave inputs undone without failing, but never its first.
    """
    error: str = ""
    seconds: tuple[float, ...] = ()
    """CPU time for each output."""
    process_seconds: float = 0
    """The CPU time of its longest process, or the time that it slept or blocked if that is more."""
    peak_memory: int = 0
    cost: int | None = None
    """None unless the job was counted, ended well, and could be counted; `error` says why not."""
    setup_cost: int | None = None
    """The part of `cost` that a function's module body took, beyond importing and defining."""
    repetitions: tuple[int, ...] = ()
    """The raw readings behind `cost`, for a counter that is not exact."""
    cause: Cause | None = None
    missing_module: str = ""
    """The top-level module that could not be imported, if that is why it failed."""
    exit_status: int | None = None
    """Of a program that failed by ending with this one."""
    executable: bytes = b""
    """What a build has made."""

    @property
    def ok(self) -> bool:
        return self.verdict is Verdict.PASS


def conditions_on(day: date) -> Conditions:
    """Runs see the real clock, so their cached results hold for a day. That is enough for a stopped run to resume."""
    return Conditions(since=day.toordinal())
