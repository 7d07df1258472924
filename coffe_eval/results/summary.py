"""The content of `summary.json`."""

from typing import Any, Self

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from coffe_core.model.dataset import Skipped
from coffe_eval.results.rows import Bound, OpenRecord

FORMAT, FORMAT_VERSION = "coffe-eval results", 1
FASTER = {"faster_1.5x": 1.5, "faster_2x": 2, "faster_10x": 10}
"""The scores that ask for a sample at least so many times faster than the reference."""
SPEEDUPS = ("speedup", "geometric_speedup")
RANKS = ("dps", "dps_norm")
_UNRANKED_SCORES = (*FASTER, *SPEEDUPS, *RANKS)


class Scores(OpenRecord):
    tasks: int
    scores: dict[str, float | None]
    """By name, such as `pass@1`. In the file they stand beside the other fields."""
    bounds: dict[str, Bound] = {}
    """For the scores that the cap has decided."""

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {"scores": {name: fields[name] for name in fields if "@" in name or name in _UNRANKED_SCORES}, **fields}

    @model_serializer(mode="wrap")
    def _flatten(self, plain: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = plain(self)
        return {"tasks": fields.pop("tasks"), **fields.pop("scores"), **fields}


class ScoresWithIntervals(Scores):
    intervals: dict[str, tuple[float, float]]


class CostliestTask(OpenRecord):
    """The task with the largest share of either of the speedup's two sums."""

    task_id: str
    share_of_reference_cost: float
    share_of_cost: float
    speedup_without: float | None


class ModelSummary(ScoresWithIntervals):
    samples_per_task: tuple[int, int]
    """The fewest and the most."""
    samples: int
    tasks_without_prediction: int
    within_1_percent: int
    capped_runs: int
    failed_on_stress_tests: int = 0
    without_a_reference: int = 0
    """Correct samples whose task has stress tests, and no ground truth in their language."""
    wins: int = 0
    """Of the correct samples that have a reference: clearly cheaper, within the margin of it, and all others."""
    ties: int = 0
    losses: int = 0
    costliest_task: CostliestTask | None = None
    without_generated: ScoresWithIntervals | None = None
    dps_tasks: int
    verdicts: dict[str, int]
    missing_packages: dict[str, int]
    stress: dict[str, int]
    """How many samples have each `Standing`."""
    by_difficulty: dict[str, Scores] = {}
    by_month: dict[str, Scores] = {}
    by_language: dict[str, ScoresWithIntervals] = {}
    """Only for a model with samples in another language than Python."""
    unmatched_predictions: int = 0
    unmatched_examples: tuple[str, ...] = ()


class PairedComparison(OpenRecord):
    models: tuple[str, str]
    score: str
    difference: float
    """The first model's score less the second's."""
    interval: tuple[float, ...]
    p_value: float
    wins: int
    losses: int


class DatasetSummary(OpenRecord):
    name: str
    version: str | None
    patches: tuple[str, ...]
    unapplied_patches: tuple[str, ...]
    selection: dict[str, str]


class StressSummary(OpenRecord):
    tasks_without: int
    unusable: int
    references_at_the_cap: int
    tasks_with_own_cap: int = 0
    validated: int = 0


class Summary(OpenRecord):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    toolkit: str
    dataset: DatasetSummary
    digest: str
    fingerprint: dict[str, str]
    unit: str
    cap: int
    cap_multiple: float | None = None
    margin: float = 0.05
    patience: float = 5
    memory_limit: int = 2048
    """In MiB."""
    all_ground_truths: bool = False
    models: dict[str, ModelSummary]
    comparisons: tuple[PairedComparison, ...]
    test_groups: tuple[str, ...]
    stress_tests: StressSummary
    unchecked_tests: int = 0
    skipped: tuple[Skipped, ...]
    several_answers: dict[str, str] = {}
    unpassable: dict[str, str] = {}
    """These two have the `TaskFacts` fields of the same names, by task."""

    @model_validator(mode="after")
    def _marks_earlier_bounds(self) -> Self:
        """Earlier versions stored only how many runs were cut off."""
        for name, model in self.models.items():
            is_cut_off = bool(model.capped_runs or model.stress.get("capped"))
            bound = Bound.of(self.stress_tests.references_at_the_cap > 0, is_cut_off)
            if bound and "bounds" not in model.model_fields_set:
                bounds = dict.fromkeys(SPEEDUPS, bound)
                lenient = model.without_generated and model.without_generated.replace(bounds=bounds)
                self.models[name] = model.replace(bounds=bounds, without_generated=lenient)
        return self

    def document(self) -> dict[str, Any]:
        """As it is stored. A breakdown that the dataset has no labels for is left out."""
        document = self.model_dump(mode="json")
        for model in document["models"].values():
            for name in ("by_difficulty", "by_month", "by_language", "without_generated"):
                if not model[name]:
                    del model[name]
        return document
