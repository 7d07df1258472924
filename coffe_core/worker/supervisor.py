"""The sandbox's first process. It hands each job to a zygote, holds it to its limits, and cleans up after it."""

from __future__ import annotations

import json
import marshal
import mmap
import os
import resource
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import Any

from coffe_core.worker import compiling, frames, processes
from coffe_core.worker.codec import MARSHAL_VERSION, decode
from coffe_core.worker.meters import ENDING
from coffe_core.worker.run import FILES, write_all

_POLL_SECONDS = 0.1
_OPEN_FILES = 1024
_NEARLY_FULL_BYTES = 1 << 20
_STACK_BYTES = 512 << 20
_MAX_LEDGER_BYTES = 1 << 20
_STDERR_TAIL_BYTES = 2000
_SMALL_BYTES = 1 << 20
_PASSED_ON = ("counted", "recursion", "random_seed", "keep_output", "hashed", "output_bytes")


class Fault(Exception):
    """The machine cannot run the job as asked, whatever the solution."""


class Zygote:
    def __init__(self, setup: dict[str, Any], launch: dict[str, Any]) -> None:
        if launch["prefix"]:
            processes.use_up_small_ids()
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
                env={**setup["environment"], **_package_data(setup["packages"]), **launch["environment"]},
            )
        if self.control.recv(1) != b"r":
            raise RuntimeError("the interpreter did not start: " + self.read_log().decode(errors="replace")[-2000:])
        self.read_log()
        self.pid = self.process.pid
        self.settings = processes.settings_of(self.pid)
        self.address_space = processes.address_space(self.pid)

    def start_run(self) -> None:
        os.kill(self.pid, signal.SIGCONT)  # An earlier run may have stopped it.
        self.control.send(b"g")

    def read_log(self) -> bytes:
        try:
            return self.log.recv(_MAX_LEDGER_BYTES)
        except (BlockingIOError, ConnectionError):
            return b""

    def close(self) -> None:
        self.control.close()
        self.log.close()
        self.process.returncode = 0  # Reaped with all other descendants; its id may be reused.


class WallClock:
    """Wall time as it would be on a machine with nothing else to do, so that load changes no verdict."""

    def __init__(self) -> None:
        self.started, self.queued, self.calls_reported = time.monotonic(), 0.0, 0
        self.idle = 0.0
        """How long the call in progress has slept or blocked."""

    def look_at(self, running: set[int], calls_reported: int) -> None:
        self.queued = max([self.queued, *map(processes.seconds_queued, running)])
        if calls_reported != self.calls_reported:
            self.idle, self.calls_reported = 0.0, calls_reported
        elif running and all(map(processes.is_idle, running)):
            self.idle += _POLL_SECONDS

    def elapsed(self) -> float:
        return time.monotonic() - self.started - self.queued


class Supervisor:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        self.zygotes: dict[str, Zygote] = {}
        self.pristine = self._own_state()
        # An interpreter that is installed below /tmp is mounted there.
        self.mounted = {folder: set(os.listdir(folder)) for folder in setup["writable"]}

    def run(self, job: dict[str, Any], inputs: list[bytes]) -> tuple[dict[str, Any], list[bytes | mmap.mmap]]:
        try:
            programs = compiling.programs(job)
        except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
            return {"syntax_error": f"{type(error).__name__}: {error}"}, []
        zygote = self._zygote_for(job["launch"])
        with ExitStack() as stack:
            files = {name: stack.enter_context(open(name, "w+b", buffering=0)) for name in FILES}
            self._lay_out(files, job, self._instructions(job, programs, inputs, zygote), inputs)
            ending, log = self._watch(zygote, job, files["report"].fileno())
            self._end_leftovers(stopped="stopped" in ending)
            written = {name: os.fstat(files[name].fileno()).st_size for name in ("stdout", "stderr", "report")}
            if max(written.values()) > job["output_bytes"] or self._folder_is_full(job):
                ending["stopped"] = "output"
            elif not processes.owns_namespace() and shutil.disk_usage(".").free < _NEARLY_FULL_BYTES:
                raise Fault(f"the disk that holds {os.getcwd()} is full. Free space, or set TMPDIR.")
            wants_stdout = job["keep_output"] and not job["entry_point"]
            stdout = _contents(files["stdout"].fileno(), written["stdout"] if wants_stdout else 0)
            report = _contents(files["report"].fileno(), written["report"])
            ledger = os.pread(files["ledger"].fileno(), _MAX_LEDGER_BYTES, 0)
            tail = max(0, written["stderr"] - _STDERR_TAIL_BYTES)
            stderr = os.pread(files["stderr"].fileno(), _STDERR_TAIL_BYTES, tail)
        ending["retire"] = not self._restore()
        return ending, [stdout, stderr, report, log if job["launch"]["prefix"] else ledger]

    def _lay_out(self, files: dict[str, Any], job: dict[str, Any], instructions: bytes, inputs: list[bytes]) -> None:
        text = "" if job["entry_point"] else decode(inputs[0].decode())
        contents = {"job": instructions, "source": job["code"].encode(errors="replace")}
        contents["stdin"] = text.encode(errors="replace")
        try:
            os.mkdir("work")
            for name, content in contents.items():
                write_all(files[name].fileno(), content)
        except OSError as error:
            raise Fault(f"cannot write a run's input to {os.getcwd()}: {error.strerror}.") from error

    def _zygote_for(self, launch: dict[str, Any]) -> Zygote:
        key = json.dumps(launch)
        if key not in self.zygotes:
            if len(self.zygotes) >= 4:
                self.kill_everything()
            self.zygotes[key] = Zygote(self.setup, launch)
        return self.zygotes[key]

    def _instructions(
        self, job: dict[str, Any], programs: dict[str, Any], inputs: list[bytes], zygote: Zygote
    ) -> bytes:
        """Compile and decode here, natively, so that a counted run only has to load the results.

        Limits have a fixed size, so that the heap, and with it the count, is the same under any cap.
        """
        instructions = {
            **{name: job[name] for name in _PASSED_ON},
            **programs,
            "cpu_seconds": float(job["cpu_seconds"]),
            "allowance": struct.pack("Q", min(job["allowance"], 1 << 62)),
            "calls": _calls(inputs) if job["entry_point"] else [],
            "resources": _resources(job, zygote.address_space),
        }
        return marshal.dumps(instructions, MARSHAL_VERSION)

    def _watch(self, zygote: Zygote, job: dict[str, Any], report: int) -> tuple[dict[str, Any], bytes]:
        clock, log = WallClock(), b""
        with suppress(ConnectionError):
            zygote.start_run()
            while True:
                ready = select.select([zygote.control, sys.stdin], [], [], _POLL_SECONDS)[0]
                log = (log + zygote.read_log())[:_MAX_LEDGER_BYTES]
                if sys.stdin in ready:  # The host never writes during a run, so it has gone.
                    raise EOFError
                if ready:
                    break
                running = processes.descendants() - {each.pid for each in self.zygotes.values()}
                clock.look_at(running, calls_reported=os.fstat(report).st_size)
                if processes.use_more_memory_than(job["memory_bytes"], running):
                    return {"stopped": "memory"}, log
                if self._folder_is_full(job):
                    return {"stopped": "output"}, log
                if clock.idle > job["idle_seconds"] or clock.elapsed() > job["wall_seconds"]:
                    return {"stopped": "wall_time"}, log
            answer = zygote.control.recv(ENDING.size)
            if len(answer) == ENDING.size:
                status, microseconds, kilobytes = ENDING.unpack(answer)
                ending = {"status": status, "cpu_seconds": microseconds / 1e6, "peak_memory": kilobytes * 1024}
                # The kernel ends a run that ignores the polite signals with the same one as for lack of memory.
                return {"stopped": "process_time"} if ending["cpu_seconds"] > job[
                    "total_cpu_seconds"
                ] + 1 else ending, log
        return {"stopped": "killed"}, log

    def _folder_is_full(self, job: dict[str, Any]) -> bool:
        limit: int = job["folder_bytes"]
        try:
            return sum(map(processes.bytes_used, self.setup["writable"])) >= limit
        except RecursionError:
            return True

    def _end_leftovers(self, stopped: bool) -> None:
        tampered = any(processes.settings_of(each.pid) != each.settings for each in self.zygotes.values())
        if stopped or tampered or processes.descendants() != {each.pid for each in self.zygotes.values()}:
            self.kill_everything()

    def kill_everything(self) -> None:
        processes.kill_descendants()
        while self.zygotes:
            self.zygotes.popitem()[1].close()

    def leave_nothing(self) -> None:
        """On the bare host the folder would outlive a host process that was killed."""
        if not processes.owns_namespace():
            shutil.rmtree(self.setup["writable"][0], ignore_errors=True)

    def _restore(self) -> bool:
        """Remove what the run left. False means that something remains, and this sandbox must be replaced."""
        try:
            for folder in self.setup["writable"]:
                processes.empty_folder(folder, keep=self.mounted[folder])
            return self._own_state() == self.pristine
        except (OSError, RecursionError):
            return False

    def _own_state(self) -> object:
        modes = [processes.attributes(folder) for folder in self.setup["writable"]]
        return modes, processes.settings_of(os.getpid()), processes.owns_namespace() and processes.shared_objects()


def _contents(descriptor: int, size: int) -> bytes | mmap.mmap:
    """A large output is mapped, which saves a copy."""
    return mmap.mmap(descriptor, size, prot=mmap.PROT_READ) if size > _SMALL_BYTES else os.pread(descriptor, size, 0)


def _calls(inputs: list[bytes]) -> list[bytes | str]:
    """Small inputs are decoded together, since starting the decoder takes longer than reading one of them."""
    if len(inputs) > 1 and sum(map(len, inputs)) <= _SMALL_BYTES:
        with suppress(ValueError):
            if len(values := decode(f"[{b','.join(inputs).decode()}]")) == len(inputs):
                return [marshal.dumps(value, MARSHAL_VERSION) for value in values]
    return [_arguments(text) for text in inputs]


@lru_cache(maxsize=6)
def _arguments(text: bytes) -> bytes | str:
    try:
        return marshal.dumps(decode(text.decode()), MARSHAL_VERSION)
    except ValueError:  # It holds an `Opaque`, as the output that a checker is asked about may.
        return text.decode()


def _resources(job: dict[str, Any], address_space: int) -> list[tuple[int, bytes]]:
    memory, seconds = address_space + job["memory_bytes"], int(job["total_cpu_seconds"]) + 2
    resources = [
        ("RLIMIT_AS", memory, memory),
        ("RLIMIT_FSIZE", job["output_bytes"] + 1, job["output_bytes"] + 1),
        ("RLIMIT_CPU", seconds, seconds + 1),
        ("RLIMIT_CORE", 0, 0),
    ]
    if processes.owns_namespace():  # On the bare host the limit would count all of the user's processes.
        resources.append(("RLIMIT_NPROC", job["processes"] + 8, job["processes"] + 8))
    for name, _, wanted in resources:
        if 0 <= resource.getrlimit(getattr(resource, name))[1] < wanted:
            raise Fault(f"a run needs {name} of {wanted}, which is more than this shell allows. See `ulimit -Ha`.")
    return [(getattr(resource, name), struct.pack("LL", soft, hard)) for name, soft, hard in resources]


def _package_data(packages: list[str]) -> dict[str, str]:
    """Each entry of `.coffe-data` is named after the variable through which a package finds it."""
    folders = [f"{folder}/.coffe-data" for folder in packages if os.path.isdir(f"{folder}/.coffe-data")]
    return {name: f"{folder}/{name}" for folder in folders for name in sorted(os.listdir(folder))}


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
    os.umask(0o022)
    ceiling = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (_STACK_BYTES if ceiling < 0 else min(ceiling, _STACK_BYTES), ceiling))
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], _OPEN_FILES),) * 2)
    for folder in setup["packages"]:
        for entry in os.scandir(folder):
            # Otherwise every solution that imports it would fail.
            if entry.is_dir() and not os.access(entry.path, os.R_OK | os.X_OK):
                raise RuntimeError(f"its user may not read the package {entry.name}. Mend that with `chmod -R a+rX`.")


def _reply(header: dict[str, Any], parts: list[bytes | mmap.mmap]) -> None:
    sys.stdout.buffer.writelines([frames.heading(header, parts), *parts])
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
    except Fault as fault:
        _reply({"fault": str(fault)}, [])
    finally:
        supervisor.kill_everything()
        supervisor.leave_nothing()
