"""What the supervisor needs to know about processes and folders, and how it clears them away."""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import threading
import time
from contextlib import suppress

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_KILLING_ROUNDS = 250
_PAGE = os.sysconf("SC_PAGE_SIZE")
_libc = ctypes.CDLL(None)
_prctl, _setrlimit = _libc.prctl, _libc.setrlimit


def set_inspectable(inspectable: bool) -> None:
    """Decide whether other processes of this user may trace this one, or open its memory and descriptors."""
    _prctl(_PR_SET_DUMPABLE, int(inspectable), 0, 0, 0)


def set_limit(resource: int, limits: bytes) -> None:
    """`limits` is a packed `struct rlimit`. As integers, they would leave a heap that depends on their size."""
    if _setrlimit(resource, limits):
        raise OSError(f"cannot set limit {resource}")


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def owns_namespace() -> bool:
    return os.getpid() == 1


def use_up_small_ids() -> None:
    """Python keeps the integers up to 256 ready and allocates others, so a small process id gives another heap."""
    newest = os.getpid()
    while newest <= 256:
        thread = threading.Thread()
        thread.start()
        thread.join()
        newest = thread.native_id or 257


def descendants() -> set[int]:
    everyone = {int(name) for name in os.listdir("/proc") if name.isdigit()}
    if owns_namespace():
        return everyone - {1}
    parents = {pid: _stat(f"/proc/{pid}")[1:2] for pid in everyone}
    found: set[int] = set()
    generation = {os.getpid()}
    while generation:
        generation = {pid for pid, parent in parents.items() if parent and int(parent[0]) in generation}
        found |= generation
    return found


def kill_descendants() -> None:
    """Kill and reap everything below this process."""
    while True:
        # Inside our own namespace -1 reaches all of them at once, which no fork loop can outrun.
        for pid in [-1] if owns_namespace() else descendants():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        try:
            os.wait()
        except ChildProcessError:
            return


def kill_all_but(kept: set[int]) -> bool:
    """False if that did not succeed, as against a loop of forks, or if one of `kept` is gone."""
    for _ in range(_KILLING_ROUNDS):
        found = descendants()
        if found <= kept:
            return found == kept
        for pid in found - kept:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, os.WNOHANG)
        time.sleep(0.002)
    return False


def use_more_memory_than(limit: int, pids: set[int]) -> bool:
    # The exact figure walks every page, so it is taken only when the rough one is too high.
    return sum(_statm(pid, 1) for pid in pids) > limit and sum(map(_private_memory, pids)) > limit


def _private_memory(pid: int) -> int:
    """Resident bytes, with pages that forks share divided among them."""
    for line in _read(f"/proc/{pid}/smaps_rollup").splitlines():
        if line.startswith(b"Pss:"):
            return int(line.split()[1]) * 1024
    return _statm(pid, 1)


def address_space(pid: int) -> int:
    return _statm(pid, 0)


def seconds_queued(pid: int) -> float:
    """How long the longest-waiting thread was ready to run while other processes had the cores."""
    waits = [int(wait) for thread in _threads(pid) for wait in _read(f"{thread}/schedstat").split()[1:2]]
    return max(waits, default=0) / 1e9


def is_idle(pid: int) -> bool:
    """Whether no thread runs, waits for a core or waits for the disk."""
    return not any(_stat(thread)[:1] in ([b"R"], [b"D"]) for thread in _threads(pid))


def settings_of(pid: int) -> object:
    """What one process can change in another of the same user, and children would inherit."""
    try:
        scheduling = os.getpriority(os.PRIO_PROCESS, pid), os.sched_getaffinity(pid), os.sched_getscheduler(pid)
    except ProcessLookupError:
        return None
    return _read(f"/proc/{pid}/limits"), scheduling


def shared_objects() -> list[bytes]:
    """System V objects outlive the process that made them."""
    return [_read(f"/proc/sysvipc/{kind}") for kind in ("shm", "msg", "sem")]


def bytes_used(folder: str) -> int:
    if not os.path.ismount(folder):  # On the bare host, where the file system is shared.
        return sum(_size(f"{parent}/{name}") for parent, _, names in os.walk(folder) for name in names)
    usage = os.statvfs(folder)
    # An empty file takes no block, but the kernel keeps about a kilobyte for it.
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + (usage.f_files - usage.f_ffree) * 1024


def attributes(folder: str) -> object:
    """The mode, and extended attributes such as a default access list."""
    try:
        names = os.listxattr(folder)
    except OSError:
        names = []
    return os.stat(folder).st_mode, names


def empty_folder(folder: str, keep: set[str]) -> None:
    """Raises OSError or RecursionError when a run left something that we cannot remove."""
    for entry in os.scandir(folder):
        if entry.name in keep:
            continue
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_blocks * 512 + 1024
    except OSError:
        return 0


def _threads(pid: int) -> list[str]:
    try:
        return [f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def _stat(folder: str) -> list[bytes]:
    """The fields after the name: the state, the parent, and so on."""
    return _read(f"{folder}/stat").rpartition(b")")[2].split()


def _statm(pid: int, field: int) -> int:
    fields = _read(f"/proc/{pid}/statm").split()
    return int(fields[field]) * _PAGE if fields else 0


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""  # The process has just ended, or this kernel lacks the file.
