"""How much of this machine we may use. A container may see all of its host, and be allowed only a part."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

_HOST_BYTES = 600 << 20
"""What we ourselves hold for a task with large inputs."""
_CGROUP = Path("/sys/fs/cgroup")


def usual_workers(memory_limit: int) -> int:
    """Few runs come near their limit, so each worker is allowed half of it."""
    return max(1, min(usable_cores(), usable_memory() // (memory_limit // 2 + _HOST_BYTES)))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def usable_memory() -> int:
    available = int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0]) << 10
    with suppress(OSError, ValueError):
        return min(available, int((_CGROUP / "memory.max").read_text()))
    return available
