"""Why a task has the suite that it has. One record for each task goes into `evidence.jsonl`."""

from enum import StrEnum

from pydantic import Field

from coffe_core.storage.records import Record
from stgen.search.generators import Choice

FORMAT_VERSION = 1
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
    """Over the suite. None if it crashed on a test."""
    capped: bool
    exponent: float | None
    """k in cost = c * size^k, on the generator of the first test."""
    points: tuple[tuple[int, int], ...]
    """The sizes and costs behind that fit."""


class KeptTest(Record):
    generator: str
    origin: str
    size: int
    parameters: dict[str, Choice]
    preview: str
    best_cost: int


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
    notes: tuple[str, ...] = ()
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
