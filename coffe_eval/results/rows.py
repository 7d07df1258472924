"""What an evaluation finds. These records are also the stored form: see `docs/evaluation.md`."""

from enum import StrEnum

from pydantic import ConfigDict, Field

from coffe_core.execution.jobs import Verdict
from coffe_core.storage.records import Record

STRESS = "stress"
"""The group of a failure on a stress test that cost the sample its pass."""


class OpenRecord(Record):
    """Later versions may add fields without a new format version."""

    model_config = ConfigDict(extra="ignore")


class Standing(StrEnum):
    """How a correct sample did on the stress tests."""

    CHEAPER = "cheaper"
    TIE = "tie"
    COSTLIER = "costlier"
    CAPPED = "capped"
    """It was cut off where the reference was not, so its cost is only a lower bound."""
    WRONG_OUTPUT = "wrong_output"
    CRASHED = "crashed"
    UNCOUNTED = "uncounted"

    @property
    def has_a_cost(self) -> bool:
        """Whether it enters the speedup."""
        return self in (Standing.CHEAPER, Standing.TIE, Standing.COSTLIER, Standing.CAPPED)


class Failure(OpenRecord):
    """A failing test. Long values are shortened."""

    test: int | None = None
    group: str = ""
    input: str = ""
    expected: str = ""
    actual: str = ""
    error: str = ""
    missing_package: str = ""

    def lines(self, on_a_stress_test: bool) -> list[tuple[str, str]]:
        """Its parts, each with a heading."""
        test = " ".join(filter(None, ["stress" if on_a_stress_test else self.group, "test", str(self.test)]))
        parts = {f"Input of {test}": self.input, "Expected": self.expected, "Actual": self.actual, "Error": self.error}
        return [(heading, text) for heading, text in parts.items() if text]


class Run(OpenRecord):
    """One solution on one stress test."""

    test: int
    verdict: Verdict
    cost: int | None
    """The cap, if the verdict is `timeout`. None if the run crashed or could not be counted."""
    setup_cost: int | None = None
    """The module body's part of the cost. Version 0.1 left it out of the cost."""
    repetitions: tuple[int, ...] = ()
    """The raw readings of a counter that is not exact."""

    @property
    def capped(self) -> bool:
        return self.verdict is Verdict.TIMEOUT


class SampleResult(OpenRecord):
    """A row of `samples.jsonl`."""

    model: str
    task_id: str
    sample: int
    verdict: Verdict
    cost: int | None = None
    reference_cost: int | None = None
    failed_test: int | None = None
    efficient: bool = False
    clearly_efficient: bool = False
    stress: Standing | None = None
    setup_cost: int | None = None
    dps: float | None = None
    dps_norm: float | None = None
    failure: Failure | None = None
    """On a correctness test; for a correct sample, on a stress test."""
    runs: tuple[Run, ...] = ()
    test_classes: dict[str, Verdict] = Field(default_factory=dict)
    entry_point: str | None = None
    code: str = ""
    without_generated: "SampleResult | None" = None
    """Its row, without the code, if our tests failed nobody. Only for a sample that fails none but those."""

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def cost_ratio(self) -> float | None:
        """Its cost over the reference's, if it enters the speedup."""
        if self.stress is None or not self.stress.has_a_cost:
            return None
        return max(self.cost or 0, 1) / max(self.reference_cost or 0, 1)


class Baseline(OpenRecord):
    """The ground truth that samples have to beat."""

    solution: int
    code: str
    runs: tuple[Run, ...]
    pool: tuple[int, ...] = ()
    """The costs of all ground truths that were counted and passed."""


class TaskFacts(OpenRecord):
    """A row of `tasks.jsonl`."""

    task_id: str
    prompt: str
    difficulty: str | None = None
    month: str | None = None
    test_groups: tuple[str, ...] = ()
    """The source's names for the parts of the tests, in order."""
    several_answers: str | None = None
    """The evidence, if it seems to have several right answers and no checker."""
    unpassable: str | None = None
    """The evidence, if it is scored although neither its ground truths nor any sample pass."""
    stress_tests: int = 0
    validated_stress_tests: int = 0
    """A sample that is wrong on one of these fails."""
    unchecked_tests: int = 0
    """Correctness tests that an earlier `stgen harden` added, and that nothing has validated since."""
    cap: int | None = None
    """Its own, where that is above the one asked for."""
    unusable_stress_tests: dict[int, str] = Field(default_factory=dict)
    reference: Baseline | None = None
    """None without usable stress tests, or if no sample was correct and so needed it."""


class TaskResult(OpenRecord):
    task: TaskFacts
    samples: tuple[SampleResult, ...]
    peak_memory: tuple[int | None, ...]
    """Bytes for each sample. Kept apart because no two runs give quite the same."""
