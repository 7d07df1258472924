"""What every counter offers, and how readings become a cost."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, ClassVar

from coffe_core.jobs import Limits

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

    @abstractmethod
    def launch(self, tools: str) -> Launch:
        """Raises MachineError, with the way out, if this machine cannot use the counter."""

    @abstractmethod
    def identity(self) -> str:
        """The counter's part of a fingerprint."""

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

    def launch(self, tools: str) -> Launch:
        return Launch(meter={"name": "time"})

    def identity(self) -> str:
        with open("/proc/cpuinfo") as file:
            model = next((line.partition(":")[2].strip() for line in file if line.startswith("model name")), "")
        return f"time on {model}"

    def cap(self, limits: Limits) -> int:
        return int(limits.instructions / _INSTRUCTIONS_PER_SECOND * 1e9)


def trimmed_mean(readings: Sequence[int]) -> int:
    """The mean without the lowest and the highest reading."""
    return round(fmean(sorted(readings)[1:-1] or readings))
