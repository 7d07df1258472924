"""What every counter offers, and how readings become a cost."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import hypot
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, ClassVar

from coffe_core.execution.jobs import Limits

_INSTRUCTIONS_PER_SECOND = 5e9
"""Roughly what CPython executes natively. Turns a limit in instructions into one in time, where it must be."""


@dataclass(frozen=True)
class Launch:
    """How the supervisor starts a zygote."""

    meter: dict[str, Any]
    """`name` is a key of `worker.meters.METERS`; the rest are that meter's settings."""
    prefix: tuple[str, ...] = ()
    """A program that runs the interpreter and writes the ledger to its standard error."""
    environment: dict[str, str] = field(default_factory=dict)


class Counter(ABC):
    name: ClassVar[str]
    unit: ClassVar[str] = "instructions"
    repetitions: ClassVar[int] = 1
    """1 for an exact counter."""
    memory_bytes: ClassVar[int] = 0
    """What the counter itself takes in a run's process. A counted run is allowed that much more."""
    least_speed: ClassVar[float] = 2e7
    """In its unit, for a second of CPU time. Far below the usual, since what a run does slowly is no fault."""

    @abstractmethod
    def launch(self, tools: str) -> Launch:
        """Raises MachineError, with the way out, if this machine cannot use the counter."""

    def wrapper(self, tools: str, limits: Limits) -> Launch | None:
        """How a compiled program is started, if the zygote's meter cannot count it as a child process."""
        return None

    @abstractmethod
    def identity(self) -> str:
        """The counter's part of a fingerprint."""

    @cached_property
    def files(self) -> Path | None:
        """The folder below `tools` that the counter needs in a sandbox. Asking for it builds it."""
        return None

    def cap(self, limits: Limits) -> int:
        """The cost at which a run is cut off, in this counter's unit."""
        return limits.instructions

    def cpu_seconds(self, limits: Limits) -> float:
        """The CPU time after which a counted run is ended."""
        return limits.instructions / _INSTRUCTIONS_PER_SECOND * 2 + 1


class CpuTime(Counter):
    name = "time"
    unit = "ns"
    repetitions = 7
    least_speed = 5e8

    def launch(self, tools: str) -> Launch:
        return Launch(meter={"name": "time"})

    def identity(self) -> str:
        return f"time on {processor_model()}"

    def cap(self, limits: Limits) -> int:
        return int(limits.instructions / _INSTRUCTIONS_PER_SECOND * 1e9)


def processor_model() -> str:
    with open("/proc/cpuinfo") as file:
        return next(
            (line.partition(":")[2].strip() for line in file if line.startswith(("model name", "CPU part"))), ""
        )


def trimmed_mean(readings: Sequence[int]) -> int:
    """The mean without the lowest and the highest reading."""
    return round(fmean(sorted(readings)[1:-1] or readings))


def noise(readings_per_test: Iterable[Sequence[int]]) -> float:
    """How far a cost that is summed over tests may be off: twice the standard deviation of one pass over them.

    It is 0 for an exact counter, which keeps no readings.
    """
    kept = (sorted(readings)[1:-1] for readings in readings_per_test)
    return 2 * hypot(*(stdev(readings) for readings in kept if len(readings) > 1))


def is_cheaper(cost: float, other: float, cost_noise: float = 0, other_noise: float = 0) -> bool:
    """A difference inside the noise is a tie."""
    return other - cost > hypot(cost_noise, other_noise)
