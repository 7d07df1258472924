"""Why a task has the suite that it has. One record for each task goes into `evidence.jsonl`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import Field

from coffe_core.errors import InputError
from coffe_core.inputs.programs import Choice
from coffe_core.judging.consensus import Role
from coffe_core.model.languages import Language
from coffe_core.model.reviews import Reach, Review
from coffe_core.model.tasks import Validity
from coffe_core.storage.reading import json_lines
from coffe_core.storage.records import Record, require_version
from stgen.search.objective import EXPOSED

FORMAT_VERSION = 3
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
    """Whether it was not counted to its end on every test, so that `cost` and `factor` are lower bounds."""
    exponent: float | None
    """k in cost = c * size^k, between the last two of `points`."""
    points: tuple[tuple[int, int], ...]
    """Sizes and counts, on the first test's generator with its defaults."""
    role: Role = Role.TRUSTED
    factor: float | None = None
    """`cost` over that of the best ground truth."""
    exposed: bool | None = None
    """For a known slow solution: whether `factor` is at least 3."""
    code: str = ""


class KeptTest(Record):
    generator: str
    origin: str
    size: int
    """What its generator was asked for. `reach` says what the input holds."""
    parameters: dict[str, Choice]
    preview: str
    best_cost: int
    limit: int | None = None
    """The largest size that its generator takes, if its author gave one."""
    reach: tuple[Reach, ...] = ()
    validity: Validity = Validity.UNCHECKED
    answer: str = ""
    digest: str = ""
    """Of its input."""
    costs: dict[str, int] = Field(default_factory=dict)
    """Of the solutions that were counted to their end."""
    lower_bounds: dict[str, int] = Field(default_factory=dict)
    """Of those that were stopped."""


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
    concerns: tuple[str, ...] = ()
    """What a problem setter should look at. Each is in `findings.json` too."""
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
    """The cheapest of the ground truths that were counted to the end of every test."""
    unit: str = "instructions"
    language: Language = Language.PYTHON
    """Of the solutions that were counted."""
    spread_before: float | None = None
    """On the task's earlier stress tests, or else its longest correctness test, if every solution finished them."""
    spread_after: float | None = None
    relative_deviation: float | None = None
    spread_tests: tuple[int, ...] = ()
    """The tests that those two are of: the ones that every right solution was counted to the end of."""
    solutions: tuple[SolutionReport, ...] = ()
    tests: tuple[KeptTest, ...] = ()
    wrong_ground_truths: tuple[Counterexample, ...] = ()
    fingerprint: dict[str, str] = Field(default_factory=dict)


def read_evidence(folder: Path) -> Iterator[Evidence]:
    """Nothing if the folder has none, as a release has not."""
    for place, row in json_lines(folder / FILE_NAME) if (folder / FILE_NAME).exists() else ():
        require_version(row, FORMAT_VERSION, place)
        try:
            row = _without_estimates(row) if row.get("format_version", 1) < FORMAT_VERSION else row
        except (AttributeError, TypeError, KeyError) as error:
            raise InputError(f"{place} is not stgen's evidence: a field has the wrong shape.") from error
        evidence = Evidence.checked(row, f"{place} is not stgen's evidence")
        yield evidence.replace(review=evidence.review and evidence.review.as_counted())


def _without_estimates(row: dict[str, Any]) -> dict[str, Any]:
    """Earlier formats mixed estimates with counts, and marked them only in part. What was counted stays."""
    for test in row.get("tests", ()):
        estimated = test.pop("estimated", ())
        test["costs"] = {name: cost for name, cost in test.get("costs", {}).items() if name not in estimated}
    for solution in row.get("solutions", ()):
        solution.pop("estimate", None)
        if solution.get("exposed"):
            solution["exposed"] = (solution.get("factor") or 0) >= EXPOSED
        if solution["capped"]:
            row |= {"spread_before": None, "spread_after": None, "relative_deviation": None}
    return {name: field for name, field in row.items() if name not in ("lines", "lines_reached")}
