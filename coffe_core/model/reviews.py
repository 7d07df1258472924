"""What stgen found of a task's stress tests. These records are also the stored form."""

from decimal import Decimal
from enum import StrEnum
from typing import Literal, Self

from coffe_core.model.languages import Language
from coffe_core.storage.records import Record


class Quality(StrEnum):
    """What a task's stress tests are good for."""

    SEPARATES = "separates"
    WEAK = "weak"
    FLAT = "flat"
    UNMEASURED = "unmeasured"
    """There was no second solution to compare with."""
    NO_TESTS = "no_tests"


class Reach(Record):
    """How near a test, or a suite, comes to one limit of the statement."""

    name: str
    """As a specification spells it: `n`, `len(s)` or `total(n)`."""
    value: int
    limit: int
    bounds: Literal["size", "cases", "value"] = "size"
    """What it limits: how much input there is, how many test cases, or how large one of its numbers is."""

    @property
    def share(self) -> float:
        return max(0, min(self.value, self.limit)) / self.limit

    def __str__(self) -> str:
        value, limit = (
            f"{Decimal(each):.3e}" if abs(each) > 10**19 else f"{each:,}" for each in (self.value, self.limit)
        )
        return f"{self.name}: {value} of {limit}"


class Review(Record):
    """What stgen found of a task's stress tests, and how it made them."""

    quality: Quality
    reason: str
    spread: float | None = None
    """On the tests that every solution was counted to the end of."""
    reach: float | None = None
    """The share of its limit that the suite reaches, for the stated limit on size where that is least."""
    limits: tuple[Reach, ...] = ()
    slow_exposed: int = 0
    """How many of the task's `slow_solutions`."""
    counted: bool = False
    """Whether all of this rests on counts. In format version 2 it rested on estimates too."""
    toolkit: str
    effort: str
    seed: int
    model: str | None = None
    language: Language = Language.PYTHON
    """Of the solutions that were counted."""

    def as_counted(self) -> Self:
        """Without what rests on estimates, so that it can be shown."""
        if self.counted or self.quality in (Quality.NO_TESTS, Quality.FLAT):
            return self
        reason = "an earlier version judged its tests from estimates. `stgen generate` counts them"
        return self.replace(quality=Quality.UNMEASURED, reason=reason, spread=None, reach=None, slow_exposed=0)
