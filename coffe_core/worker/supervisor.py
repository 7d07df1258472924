"""The sandbox's first process. It hands each job to a zygote, holds it to its limits, and cleans up after it."""

from __future__ import annotations

import json
import marshal
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import Any

from coffe_core.worker import frames, processes
from coffe_core.worker.codec import decode
from coffe_core.worker.meters import ENDING
from coffe_core.worker.run import FILES

_POLL_SECONDS = 0.1
_STACK_BYTES = 512 << 20
_MAX_LEDGER_BYTES = 1 << 20
_STDERR_TAIL_BYTES = 2000
# Later versions record which objects were shared or interned here, which depends on earlier jobs.
_MARSHAL_VERSION = 2


class Zygote:
    def __init__(self, setup: dict[str, Any], launch: dict[str, Any]) -> None:
        self.control, control = socket.socketpair()
        self.log, log = socket.socketpair()
        self.log.setblocking(False)
        settings = json.dumps({"packages": setup["packages"], "meter": launch["meter"]})
        with control, log, tempfile.TemporaryFile(dir=".") as sources:
            sources.write(frames.loader_input(setup["zygote_sources"]))
            sources.seek(0)
            self.process = subprocess.Popen(
                [*launch["prefix"], sys.executable, "-S", "-c", frames.LOADER, settings],
                stdin=sources,
                stdout=control.fileno(),
                stderr=log.fileno(),
                env={**setup["environment"], **launch["environment"]},
            )
        if self.control.recv(1) != b"r":
            raise RuntimeError("the interpreter did not start: " + self.read_log().decode(errors="replace")[-2000:])
        self.read_log()
        self.pid = self.process.pid
        self.settings = processes.settings_of(self.pid)
        self.address_space = processes.address_space(self.pid)

    def read_log(self) -> bytes:
        try:
            return self.log.recv(_MAX_LEDGER_BYTES)
        except (BlockingIOError, ConnectionError):
            return b""

    def close(self) -> None:
        self.control.close()
        self.log.close()
        self.process.returncode = 0  # Reaped with all other descendants; its id may be reused.


class Supervisor:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        self.zygotes: dict[str, Zygote] = {}
        self.pristine = self._own_state()

    def run(self, job: dict[str, Any], inputs: list[bytes]) -> tuple[dict[str, Any], list[bytes]]:
        try:
            code = _compiled(job["code"], "solution.py")
        except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
            return {"syntax_error": f"{type(error).__name__}: {error}"}, []
        zygote = self._zygote_for(job["launch"])
        with ExitStack() as stack:
            files = {name: stack.enter_context(open(name, "w+b", buffering=0)) for name in FILES}
            os.mkdir("work")
            files["job"].write(self._instructions(job, code, inputs, zygote))
            files["source"].write(job["code"].encode(errors="replace"))
            if not job["entry_point"]:
                files["stdin"].write(decode(inputs[0].decode()).encode(errors="replace"))
            ending, log = self._watch(zygote, job)
            self._end_leftovers(stopped="stopped" in ending)
            written = {name: os.fstat(files[name].fileno()).st_size for name in ("stdout", "stderr", "report")}
            if max(written.values()) > job["output_bytes"] or self._folder_is_full(job):
                ending["stopped"] = "output"
            stdout, report, ledger = (
                os.pread(files[name].fileno(), size, 0)
                for name, size in (
                    ("stdout", written["stdout"] if job["keep_output"] and not job["entry_point"] else 0),
                    ("report", written["report"]),
                    ("ledger", _MAX_LEDGER_BYTES),
                )
            )
            tail = max(0, written["stderr"] - _STDERR_TAIL_BYTES)
            stderr = os.pread(files["stderr"].fileno(), _STDERR_TAIL_BYTES, tail)
        ending["retire"] = not self._restore()
        return ending, [stdout, stderr, report, log if job["launch"]["prefix"] else ledger]

    def _zygote_for(self, launch: dict[str, Any]) -> Zygote:
        key = json.dumps(launch)
        if key not in self.zygotes:
            if len(self.zygotes) >= 4:
                self.kill_everything()
            self.zygotes[key] = Zygote(self.setup, launch)
        return self.zygotes[key]

    def _instructions(self, job: dict[str, Any], code: bytes, inputs: list[bytes], zygote: Zygote) -> bytes:
        """Compile and decode here, natively, so that a counted run only has to load the results."""
        resources = [
            ("RLIMIT_AS", zygote.address_space + job["memory_bytes"]),
            ("RLIMIT_FSIZE", job["output_bytes"] + 1),
            ("RLIMIT_CPU", int(job["total_cpu_seconds"]) + 2),
            ("RLIMIT_CORE", 0),
        ]
        if processes.owns_namespace():  # On the bare host the limit would count all of the user's processes.
            resources.append(("RLIMIT_NPROC", job["processes"] + 8))
        passed_on = ("entry_point", "cpu_seconds", "allowance", "recursion", "random_seed", "keep_output", "counted")
        instructions = {
            **{name: job[name] for name in passed_on},
            "code": code,
            "prelude": _compiled(job["prelude"], "prelude"),
            "preamble": _compiled(job["preamble"], "preamble"),
            "calls": [_arguments(text) for text in inputs] if job["entry_point"] else [],
            "resources": resources,
        }
        return marshal.dumps(instructions, _MARSHAL_VERSION)

    def _watch(self, zygote: Zygote, job: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
        started, queued, log = time.monotonic(), 0.0, b""
        with suppress(ConnectionError):
            zygote.control.send(b"g")
            while True:
                ready = select.select([zygote.control, sys.stdin], [], [], _POLL_SECONDS)[0]
                log = (log + zygote.read_log())[:_MAX_LEDGER_BYTES]
                if sys.stdin in ready:  # The host never writes during a run, so it has gone.
                    raise EOFError
                if ready:
                    break
                running = processes.descendants() - {each.pid for each in self.zygotes.values()}
                queued = max([queued, *map(processes.seconds_queued, running)])
                if sum(map(processes.private_memory, running)) > job["memory_bytes"]:
                    return {"stopped": "memory"}, log
                if self._folder_is_full(job):
                    return {"stopped": "output"}, log
                if time.monotonic() - started - queued > job["wall_seconds"]:
                    return {"stopped": "wall"}, log
            answer = zygote.control.recv(ENDING.size)
            if len(answer) == ENDING.size:
                status, microseconds, kilobytes = ENDING.unpack(answer)
                return {"status": status, "cpu_seconds": microseconds / 1e6, "peak_memory": kilobytes * 1024}, log
        return {"stopped": "zygote"}, log

    def _folder_is_full(self, job: dict[str, Any]) -> bool:
        # On the bare host the file system is shared, so its use says nothing about the run.
        limit: int = job["folder_bytes"]
        return processes.owns_namespace() and sum(map(processes.bytes_used, self.setup["writable"])) >= limit

    def _end_leftovers(self, stopped: bool) -> None:
        tampered = any(processes.settings_of(each.pid) != each.settings for each in self.zygotes.values())
        if stopped or tampered or processes.descendants() != {each.pid for each in self.zygotes.values()}:
            self.kill_everything()

    def kill_everything(self) -> None:
        processes.kill_descendants()
        while self.zygotes:
            self.zygotes.popitem()[1].close()

    def _restore(self) -> bool:
        """Remove what the run left. False means that something remains, and this sandbox must be replaced."""
        try:
            for folder in self.setup["writable"]:
                processes.empty_folder(folder)
            return self._own_state() == self.pristine
        except (OSError, RecursionError):
            return False

    def _own_state(self) -> object:
        modes = [os.stat(folder).st_mode for folder in self.setup["writable"]]
        return modes, processes.settings_of(os.getpid()), processes.owns_namespace() and processes.shared_objects()


@lru_cache(maxsize=64)
def _compiled(source: str, name: str) -> bytes:
    return marshal.dumps(compile(source, name, "exec", dont_inherit=True), _MARSHAL_VERSION)


@lru_cache(maxsize=6)
def _arguments(text: bytes) -> bytes:
    return marshal.dumps(decode(text.decode()), _MARSHAL_VERSION)


def _settle_in(setup: dict[str, Any]) -> None:
    if setup["become_user"] is not None:
        os.setgroups([])
        os.setgid(setup["become_user"])
        os.setuid(setup["become_user"])
    os.chdir(setup["writable"][0])
    # The first process of a namespace gets no signal from inside it unless it has a handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    processes.set_inspectable(False)
    processes.adopt_orphans()
    warnings.simplefilter("ignore")
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    ceiling = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (_STACK_BYTES if ceiling < 0 else min(ceiling, _STACK_BYTES), ceiling))


def _reply(header: dict[str, Any], parts: list[bytes]) -> None:
    sys.stdout.buffer.write(frames.pack(header, parts))
    sys.stdout.buffer.flush()


def main() -> None:
    setup, _ = frames.receive(sys.stdin.buffer.read)
    _settle_in(setup)
    supervisor = Supervisor(setup)
    try:
        with suppress(EOFError, BrokenPipeError):
            _reply({}, [])
            while True:
                _reply(*supervisor.run(*frames.receive(sys.stdin.buffer.read)))
    finally:
        supervisor.kill_everything()
