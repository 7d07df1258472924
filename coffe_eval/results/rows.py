"""What an evaluation finds. These records are also the stored form: see `docs/reference/evaluation.md`."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator

from coffe_core.execution.jobs import Verdict
from coffe_core.model.languages import Language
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


class Bound(StrEnum):
    """What the cap has made of a ratio of costs."""

    AT_MOST = "at_most"
    AT_LEAST = "at_least"
    UNDECIDED = "undecided"
    """Both of its costs are lower bounds, so the true ratio may lie on either side."""

    @classmethod
    def of(cls, numerator_is_cut_off: bool, denominator_is_cut_off: bool) -> "Bound | None":
        if numerator_is_cut_off:
            return cls.UNDECIDED if denominator_is_cut_off else cls.AT_LEAST
        return cls.AT_MOST if denominator_is_cut_off else None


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
    """The cap, if the verdict is `timeout`. None if the run crashed or was not counted."""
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
    cost_is_lower_bound: bool = False
    reference_cost_is_lower_bound: bool = False
    """Whether the cap decided that cost."""
    language: Language = Language.PYTHON
    language_is_stated: bool = False
    """By its record or by `--language`. Otherwise it is only what the reply looks like."""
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

    @model_validator(mode="after")
    def _marks_its_bound(self) -> Self:
        """Rows of earlier versions lack the field."""
        is_cut_off = self.stress is Standing.CAPPED or any(run.capped for run in self.runs)
        self.__dict__["cost_is_lower_bound"] = self.cost is not None and is_cut_off
        return self

    def beside(self, reference: "Baseline | None") -> Self:
        """With the cost of the reference in its language."""
        if reference is None:
            return self
        lenient = self.without_generated and self.without_generated.beside(reference)
        return self.replace(
            reference_cost=reference.cost, reference_cost_is_lower_bound=reference.capped, without_generated=lenient
        )

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def cost_ratio(self) -> float | None:
        """Its cost over the reference's, if it enters the speedup."""
        if self.stress is None or not self.stress.has_a_cost:
            return None
        return max(self.cost or 0, 1) / max(self.reference_cost or 0, 1)


class Scored(NamedTuple):
    sample: SampleResult
    peak_memory: int | None = None
    """In bytes."""


class Baseline(OpenRecord):
    """The ground truth that samples have to beat."""

    solution: int
    code: str
    runs: tuple[Run, ...]
    pool: tuple[int, ...] = ()
    """The costs of all ground truths that were counted and passed."""
    language: Language = Language.PYTHON

    @property
    def cost(self) -> int:
        return sum(run.cost or 0 for run in self.runs)

    @property
    def capped(self) -> bool:
        return any(run.capped for run in self.runs)


class TaskFacts(OpenRecord):
    """A row of `tasks.jsonl`."""

    task_id: str
    prompt: str
    title: str = ""
    digest: str = ""
    """Of the task, by which `show` knows that a dataset still has the same one."""
    difficulty: str | None = None
    month: str | None = None
    test_groups: tuple[str, ...] = ()
    """The source's names for the parts of the tests, in order."""
    several_answers: str | None = None
    """The evidence, if it seems to have several right answers and no checker."""
    unpassable: str | None = None
    """The evidence, if it is scored although neither its ground truths nor any sample pass."""
    stress_tests: int = 0
    stress_test_notes: tuple[str, ...] = ()
    """What made each."""
    validated_stress_tests: int = 0
    """A sample that is wrong on one of these fails."""
    unchecked_tests: int = 0
    """Correctness tests that an earlier `stgen harden` added, and that nothing has validated since."""
    cap: int | None = None
    """Its own, where that is above the one asked for."""
    unusable_stress_tests: dict[int, str] = Field(default_factory=dict)
    reference: Baseline | None = None
    """None without usable stress tests, or if no sample was correct and so needed it."""
    other_references: tuple[Baseline, ...] = ()
    """Where samples are in several languages, each has a reference of its own."""

    @property
    def references(self) -> dict[Language, Baseline]:
        return {each.language: each for each in (self.reference, *self.other_references) if each}

    def with_references(self, references: Iterable[Baseline]) -> Self:
        ordered = sorted(references, key=lambda each: list(Language).index(each.language))
        return self.replace(reference=next(iter(ordered), None), other_references=ordered[1:])


class TaskResult(OpenRecord):
    task: TaskFacts
    samples: tuple[SampleResult, ...]
    peak_memory: tuple[int | None, ...]
    """Bytes for each sample. Kept apart because no two runs give quite the same."""
