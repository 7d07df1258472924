"""Why a task has the suite that it has. One record for each task goes into `evidence.jsonl`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import Field

from coffe_core.inputs.programs import Choice
from coffe_core.judging.consensus import Role
from coffe_core.model.tasks import Review
from coffe_core.storage.reading import json_lines
from coffe_core.storage.records import Record, require_version

FORMAT_VERSION = 2
FILE_NAME = "evidence.jsonl"


class Status(StrEnum):
    TESTS = "tests"
    FLAT = "flat"
    """Valid inputs up to the largest allowed cost next to nothing, for every solution."""
    NONE = "none"
    """No stress test was found. `reason` says why."""


class Funnel(Record):
    proposed: int = 0
    valid: int = 0
    kept: int = 0
    reasons: dict[str, int] = Field(default_factory=dict)
    """Why the others were rejected."""


class ContractReport(Record):
    origin: str
    mutants: int
    mutants_rejected: int
    correctness_inputs_rejected: int


class SolutionReport(Record):
    name: str
    cost: int | None
    """Over the suite, as far as it was counted. None if it is wrong on a test, or crashes."""
    capped: bool
    """Whether it was not counted to its end on every test, so that `cost` is a lower bound."""
    exponent: float | None
    """k in cost = c * size^k, on the generator of the first test."""
    points: tuple[tuple[int, int], ...]
    """The sizes and costs behind that fit."""
    role: Role = Role.TRUSTED
    estimate: int | None = None
    """Its cost over the suite with no cap, from its growth where it was not counted."""
    factor: float | None = None
    """`cost` over that of the best ground truth."""
    exposed: bool | None = None
    """For a known slow solution: whether its `estimate` is at least three times the best's cost."""
    code: str = ""


class KeptTest(Record):
    generator: str
    origin: str
    size: int
    parameters: dict[str, Choice]
    preview: str
    best_cost: int
    limit: int | None = None
    """The size that is at the statement's limits, if it has any."""
    answer: str = ""
    digest: str = ""
    """Of its input."""
    costs: dict[str, int] = Field(default_factory=dict)
    """By solution, with no cap."""
    estimated: tuple[str, ...] = ()
    """The solutions whose cost here comes from their growth: they were cut off, or not counted."""


class Counterexample(Record):
    """A valid input on which a clear majority contradicts a ground truth."""

    solution: str
    input: str
    expected: str
    actual: str
    size: int


class Evidence(Record):
    format_version: int = FORMAT_VERSION
    task_id: str
    status: Status
    reason: str = ""
    review: Review | None = None
    notes: tuple[str, ...] = ()
    several_answers: str = ""
    """The evidence, if the task has several right answers and no checker."""
    has_proposed_checker: bool = False
    exposed_by_round: tuple[int, ...] = ()
    """How many known slow solutions were exposed after each round with the model."""
    tokens: int = 0
    model_settings: dict[str, Any] = Field(default_factory=dict)
    funnel: Funnel = Funnel()
    contracts: tuple[ContractReport, ...] = ()
    best: str = ""
    """The cheapest ground truth."""
    spread_before: float | None = None
    """On the task's earlier stress tests; if it had none, on its longest correctness test."""
    spread_after: float | None = None
    relative_deviation: float | None = None
    lines_reached: int | None = None
    lines: int | None = None
    solutions: tuple[SolutionReport, ...] = ()
    tests: tuple[KeptTest, ...] = ()
    wrong_ground_truths: tuple[Counterexample, ...] = ()
    fingerprint: dict[str, str] = Field(default_factory=dict)


def read_evidence(folder: Path) -> Iterator[Evidence]:
    """Nothing if the folder has none, as a release has not."""
    for place, row in json_lines(folder / FILE_NAME) if (folder / FILE_NAME).exists() else ():
        require_version(row, FORMAT_VERSION, place)
        yield Evidence.checked(row, f"{place} is not stgen's evidence")
