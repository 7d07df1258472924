"""The sandbox's first process. It hands each run to a zygote, holds it to its limits, and cleans up after it."""

from __future__ import annotations

import json
import mmap
import os
import resource
import select
import shutil
import signal
import sys
import time
import warnings
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Union

from coffe_core.worker import compiling, frames, processes
from coffe_core.worker.instructions import instructions, standard_input
from coffe_core.worker.launching import MAX_LEDGER_BYTES, Zygote
from coffe_core.worker.requests import Fault, Request, Setup, ZygoteLaunch
from coffe_core.worker.results import write_all
from coffe_core.worker.run import FILES

Part = Union[bytes, mmap.mmap]

_POLL_SECONDS = 0.1
_OPEN_FILES = 1024
_NEARLY_FULL_BYTES = 1 << 20
_STACK_BYTES = 512 << 20
_STDERR_BYTES = 2000
_SMALL_BYTES = 1 << 20
_SECONDS_UNCOMPARED = 0.3
"""A program's later inputs wait for another request after this, since its earlier answers may be wrong already."""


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
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.zygotes: dict[str, Zygote] = {}
        self.pristine = self._own_state()
        # An interpreter that is installed below /tmp is mounted there.
        self.mounted = {folder: set(os.listdir(folder)) for folder in setup["writable"]}

    def serve(self, request: Request, sent: list[bytes]) -> tuple[dict[str, Any], list[Part]]:
        """A function gets one run for all inputs. A program gets one for each, and may get through only some."""
        try:
            program = compiling.program(request)
        except compiling.Refusal as refusal:
            return {"refusal": refusal.args}, []
        own_files, inputs = dict(zip(request["files"], sent)), sent[len(request["files"]) :]
        endings, parts, seconds = [], [], 0.0
        for given in [b""] if request["entry_point"] else inputs:
            zygote = self._zygote_for(request["launch"])
            contents = {
                "job": instructions(request, program, inputs, zygote.address_space),
                "source": request["code"].encode(errors="replace"),
                "stdin": given and standard_input(given),
            }
            _lay_out_work(own_files)
            ending, left = self._run(request, zygote, contents)
            endings.append(ending)
            parts += left
            seconds += ending.get("cpu_seconds", 0)
            is_clean = self._restore()
            has_failed = "stopped" in ending or ending["status"] != request["success_status"] << 8
            if has_failed or not is_clean or seconds > _SECONDS_UNCOMPARED or sum(map(len, parts)) > _SMALL_BYTES:
                break
        return {"endings": endings, "retire": not is_clean}, parts

    def _run(self, request: Request, zygote: Zygote, contents: dict[str, bytes]) -> tuple[dict[str, Any], list[Part]]:
        """How it ended, and the fields of `outcomes.RawResult` that follow that."""
        with ExitStack() as stack:
            files = {name: stack.enter_context(open(name, "w+b", buffering=0)).fileno() for name in FILES}
            _lay_out(files, contents)
            ending, log = self._watch(zygote, request, files["report"])
            self._end_leftovers(zygote, has_ended="status" in ending)
            written = {name: os.fstat(files[name]).st_size for name in ("stdout", "stderr", "report")}
            if max(written.values()) > request["output_bytes"] or self._folder_is_full(request):
                ending["stopped"] = "output"
            elif not processes.owns_namespace() and shutil.disk_usage(".").free < _NEARLY_FULL_BYTES:
                raise Fault(f"the disk that holds {os.getcwd()} is full. Free space, or set TMPDIR.")
            wants_stdout = request["keep_output"] and not request["entry_point"]
            output = _contents(files["stdout"], written["stdout"] if wants_stdout else 0)
            # A compiler says first what matters, and a program last.
            excerpt = 0 if request["product"] else max(0, written["stderr"] - _STDERR_BYTES)
            return ending, [
                _product(request["product"]) if request["product"] else output,
                os.pread(files["stderr"], _STDERR_BYTES, excerpt),
                _contents(files["report"], written["report"]),
                log if request["launch"]["prefix"] or request["is_wrapped"] else _ledger(files["ledger"]),
            ]

    def _zygote_for(self, launch: ZygoteLaunch) -> Zygote:
        key = json.dumps(launch)
        if key not in self.zygotes:
            if len(self.zygotes) >= 4:
                self.kill_everything()
            self.zygotes[key] = Zygote(self.setup, launch)
        return self.zygotes[key]

    def _watch(self, zygote: Zygote, request: Request, report: int) -> tuple[dict[str, Any], bytes]:
        clock, log = WallClock(), b""
        with suppress(ConnectionError):
            zygote.start_run()
        while True:
            ready = select.select([zygote.control, sys.stdin], [], [], _POLL_SECONDS)[0]
            log = (log + zygote.read_log())[:MAX_LEDGER_BYTES]
            if sys.stdin in ready:  # The host never writes during a run, so it has gone.
                raise EOFError
            if ready:
                return {**_ending(zygote.read_ending(0), request), "idle_seconds": clock.idle}, log
            running = processes.descendants() - {each.pid for each in self.zygotes.values()}
            clock.look_at(running, calls_reported=os.fstat(report).st_size)
            if processes.use_more_memory_than(request["memory_bytes"], running):
                return {"stopped": "memory"}, log
            if self._folder_is_full(request):
                return {"stopped": "output"}, log
            if clock.idle > request["idle_seconds"] or clock.elapsed() > request["wall_seconds"]:
                return {"stopped": "wall_time"}, log

    def _folder_is_full(self, request: Request) -> bool:
        try:
            return sum(map(processes.bytes_used, self.setup["writable"])) >= request["folder_bytes"]
        except RecursionError:
            return True

    def _end_leftovers(self, zygote: Zygote, has_ended: bool) -> None:
        """The zygotes stay if they are as they were, since one takes seconds to start under Valgrind."""
        is_sound = processes.kill_all_but({each.pid for each in self.zygotes.values()})
        is_sound = is_sound and all(processes.settings_of(each.pid) == each.settings for each in self.zygotes.values())
        if is_sound and (has_ended or zygote.read_ending(1)):
            zygote.read_log()
        else:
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
                with suppress(PermissionError):  # Then no run can have set them either.
                    os.utime(folder, (0, 0))  # A run could leave a number for the next one in these times.
            return self._own_state() == self.pristine
        except (OSError, RecursionError):
            return False

    def _own_state(self) -> object:
        modes = [processes.attributes(folder) for folder in self.setup["writable"]]
        return modes, processes.settings_of(os.getpid()), processes.owns_namespace() and processes.shared_objects()


@contextmanager
def _writing_input() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Fault(f"cannot write a run's input to {os.getcwd()}: {error.strerror}.") from error


@_writing_input()
def _lay_out(files: dict[str, int], contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        write_all(files[name], content)


@_writing_input()
def _lay_out_work(own_files: dict[str, bytes]) -> None:
    os.mkdir("work")
    for name, content in own_files.items():
        path = Path("work", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755)


def _product(name: str) -> bytes:
    path = Path("work", name)
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


def _ending(fields: tuple[int, ...] | None, request: Request) -> dict[str, Any]:
    if fields is None:
        return {"stopped": "killed"}
    status, user, system, kilobytes = fields
    seconds = (user + system) / 1e6
    ending = {"status": status, "cpu_seconds": seconds, "user_seconds": user / 1e6, "peak_memory": kilobytes * 1024}
    # The kernel ends a run that ignores the polite signals with the same one as for lack of memory.
    return {**ending, "stopped": "process_time"} if seconds > request["total_cpu_seconds"] + 1 else ending


def _contents(descriptor: int, size: int) -> Part:
    """A large output is mapped, which saves a copy."""
    return mmap.mmap(descriptor, size, prot=mmap.PROT_READ) if size > _SMALL_BYTES else os.pread(descriptor, size, 0)


def _ledger(descriptor: int) -> bytes:
    return os.pread(descriptor, min(os.fstat(descriptor).st_size, MAX_LEDGER_BYTES), 0)


def _settle_in(setup: Setup) -> None:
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


def _reply(header: dict[str, Any], parts: list[Part]) -> None:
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
                _reply(*supervisor.serve(*frames.receive(sys.stdin.buffer.read)))
    except Fault as fault:
        _reply({"fault": str(fault)}, [])
    finally:
        supervisor.kill_everything()
        supervisor.leave_nothing()
