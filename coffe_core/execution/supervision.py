"""The host's end of the line to one supervisor."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from coffe_core.errors import MachineError, TaskError
from coffe_core.execution.counters.base import Counter, Launch
from coffe_core.execution.jobs import Cause, Job, Limits, Outcome
from coffe_core.execution.modules import harnesses_in
from coffe_core.execution.outcomes import RawResult, failed, interpret
from coffe_core.execution.sandbox.base import ENVIRONMENT, FOLDER_BYTES, Sandbox
from coffe_core.execution.sandbox.compilers import Compiler
from coffe_core.model.languages import EXECUTABLE, language_of_file
from coffe_core.model.syntax import without_prose
from coffe_core.worker import frames
from coffe_core.worker.requests import Request, Setup

_UNCOUNTED = Launch(meter={"name": "none"})
# Each comes after those that it imports.
_SHARED_MODULES = (
    *("codec", "requests", "processes", "results", "meters"),
    *("hashing", "importing", "executables", "run"),
)
_ZYGOTE_MODULES = ("recursion", "zygote")
_SUPERVISOR_MODULES = (
    *("frames", "variables", "definitions", "normal_form", "compiling"),
    *("instructions", "launching", "supervisor"),
)
_MAIN_FILE = "submitted"
_PARTS_OF_A_RUN = 4
_LONGEST_TIMER = 10**8
_BATCH_ALLOWANCE = 6
"""All calls of one job together may take this many times the limit of one."""


class WorkerLost(MachineError):
    """The supervisor ended while it had a job."""


class Worker:
    def __init__(self, sandbox: Sandbox, counter: Counter, compiler: Compiler | None = None) -> None:
        """One with a compiler is for builds alone, so that a solution has no more in sight than it needs."""
        self._counter, self.compiler = counter, compiler
        self._cell = cell = sandbox.start(compiler.files if compiler else ())
        self._lost = False
        self.retired = False
        """Set when a run left something behind that could not be removed."""
        scratch = cell.writable[0]
        setup: Setup = {
            "writable": list(cell.writable),
            "packages": list(cell.packages),
            "become_user": cell.become_user,
            "environment": {**ENVIRONMENT, **cell.environment, "HOME": f"{scratch}/work", "TMPDIR": scratch},
            "zygote_sources": _sources(*_SHARED_MODULES, *_ZYGOTE_MODULES),
        }
        program = _sources(*_SHARED_MODULES, *_SUPERVISOR_MODULES)
        try:
            self._exchange(frames.loader_input(program) + frames.pack(setup))
        except WorkerLost as error:
            reason = f"the {sandbox.name} sandbox did not start: {error}"
            raise MachineError(f"{reason}\n{sandbox.diagnose(str(error))}") from error

    def run(self, job: Job) -> Outcome:
        if job.entry_point is None and not all(value.is_text for value in job.inputs):
            raise TaskError("the input of a program must be text")
        inputs = [value.encoded.encode() for value in job.inputs]
        files = _files(job)
        reply, parts = self._exchange(frames.pack(self._request(job, list(files)), [*files.values(), *inputs]))
        if "fault" in reply:
            raise MachineError(reply["fault"])
        if "refusal" in reply:
            cause, reason = reply["refusal"]
            if cause == "preamble":
                raise TaskError(f"its preamble is not valid Python ({reason})")
            return failed(Cause(cause), reason)
        self.retired = reply["retire"]
        left = (parts[at : at + _PARTS_OF_A_RUN] for at in range(0, len(parts), _PARTS_OF_A_RUN))
        runs = [RawResult(ending, *each) for ending, each in zip(reply["endings"], left, strict=True)]
        return interpret(job, runs, self._counter)

    def interrupt(self) -> None:
        self._cell.channel.interrupt()

    def close(self) -> None:
        if not self._lost:
            self._cell.channel.close()

    def _exchange(self, request: bytes) -> tuple[dict[str, Any], list[bytes]]:
        try:
            self._cell.channel.write(request)
            return frames.receive(self._cell.channel.read)
        except (EOFError, OSError, ValueError) as error:
            self._lost = self.retired = True
            last_words = self._cell.channel.close().rpartition("\nRuntimeError: ")[2]
            raise WorkerLost(last_words[-2000:] or "the worker ended without a message") from error

    def _command(self, job: Job, files: list[str], wrapper: Launch | None) -> tuple[list[str], dict[str, str]]:
        """And its environment. Python has neither, since the zygote is its interpreter."""
        if self.compiler:
            sources = [f"./{name}" for name in files if language_of_file(name) is job.language]
            # The second fixes `__DATE__` and `__TIME__`.
            return [self.compiler.program, *job.build, *sources], {"PATH": self.compiler.path, "SOURCE_DATE_EPOCH": "0"}
        command = [f"./{EXECUTABLE}", *job.arguments] if job.executable else []
        return ([*wrapper.prefix, *command], wrapper.environment) if wrapper else (command, {})

    def _request(self, job: Job, files: list[str]) -> Request:
        limits, tools = job.limits, self._cell.tools
        wrapper = self._counter.wrapper(tools, limits) if job.counted and job.executable else None
        launch = self._counter.launch(tools) if job.counted and not wrapper else _UNCOUNTED
        command, own_environment = self._command(job, files, wrapper)
        environment = {**launch.environment, "PYTHONHASHSEED": str(job.conditions.hash_seed)}
        cpu_seconds = min(self._counter.cpu_seconds(limits) if job.counted else limits.cpu_seconds, _LONGEST_TIMER)
        total_seconds = cpu_seconds * (min(len(job.inputs) + 1, _BATCH_ALLOWANCE) if job.entry_point else 1)
        if job.counted:  # However low the cap, there is time for what is free: imports, arguments and the output.
            total_seconds += Limits().cpu_seconds
        return {
            "launch": {"meter": launch.meter, "prefix": list(launch.prefix), "environment": environment},
            "command": command,
            "environment": own_environment,
            "is_wrapped": wrapper is not None,
            "product": EXECUTABLE if job.build else "",
            "files": files,
            "arguments": list(job.arguments),
            "success_status": job.success_status,
            "code": "" if command else job.code,
            "entry_point": job.entry_point,
            "preamble": job.preamble,
            "prelude": job.conditions.prelude,
            "harnesses": dict(harnesses_in(job.setting_up)),
            "random_seed": job.conditions.random_seed,
            "counted": job.counted and not command,
            "as_written": job.as_written,
            "keep_output": job.keep_output,
            "hashed": job.hashed,
            "allowance": self._counter.cap(limits) if job.counted else 0,
            "cpu_seconds": cpu_seconds,
            "total_cpu_seconds": total_seconds,
            # Time spent waiting for a core is not charged, so these end only runs that sleep or block.
            "idle_seconds": limits.cpu_seconds * 1.5 + 2,
            "wall_seconds": total_seconds * 1.5 + 2,
            "memory_bytes": limits.memory_bytes + (self._counter.memory_bytes if job.counted else 0),
            "output_bytes": limits.output_bytes,
            "folder_bytes": FOLDER_BYTES,
            "processes": limits.processes,
            "recursion": limits.recursion,
        }


def _files(job: Job) -> dict[str, bytes]:
    texts = {name: text.get() for name, text in (job.data if job.executable else (*job.files, *job.data))}
    if job.build:
        texts[f"{_MAIN_FILE}{job.language.row.suffixes[0]}"] = job.code
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    return files | {EXECUTABLE: job.executable} if job.executable else files


def worker_version() -> str:
    """Changes with the code around a solution, since that shapes the heap from which it allocates."""
    sources = _sources(*_SHARED_MODULES, *_ZYGOTE_MODULES, *_SUPERVISOR_MODULES)
    return hashlib.sha256(json.dumps([sources, ENVIRONMENT]).encode()).hexdigest()[:12]


@cache
def _sources(*names: str) -> dict[str, str]:
    """What is hashed is what is sent: a docstring would take room on the heap, and so move counts."""
    folder = Path(frames.__file__).parent
    return {
        f"coffe_core.worker.{name}": without_prose((folder / f"{name}.py").read_text(encoding="utf-8"))
        for name in names
    }
