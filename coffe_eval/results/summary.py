"""The content of `summary.json`."""

from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from coffe_core.model.dataset import Skipped
from coffe_eval.results.rows import OpenRecord

FORMAT, FORMAT_VERSION = "coffe-eval results", 1
_UNRANKED_SCORES = ("speedup", "geometric_speedup", "dps", "dps_norm")


class Scores(OpenRecord):
    tasks: int
    scores: dict[str, float | None]
    """By name, such as `pass@1`. In the file they stand beside the other fields."""

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {"scores": {name: fields[name] for name in fields if "@" in name or name in _UNRANKED_SCORES}, **fields}

    @model_serializer(mode="wrap")
    def _flatten(self, plain: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = plain(self)
        return {"tasks": fields.pop("tasks"), **fields.pop("scores"), **fields}


class ModelSummary(Scores):
    intervals: dict[str, tuple[float, float]]
    samples_per_task: tuple[int, int]
    """The fewest and the most."""
    samples: int
    tasks_without_prediction: int
    within_1_percent: int
    capped_runs: int
    efficient_through_setup: int
    dps_tasks: int
    verdicts: dict[str, int]
    missing_packages: dict[str, int]
    stress: dict[str, int]
    """How many samples have each `Standing`."""
    by_difficulty: dict[str, Scores] = {}
    by_month: dict[str, Scores] = {}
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


class Summary(OpenRecord):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    toolkit: str
    dataset: DatasetSummary
    digest: str
    fingerprint: dict[str, str]
    unit: str
    cap: int
    models: dict[str, ModelSummary]
    comparisons: tuple[PairedComparison, ...]
    test_groups: tuple[str, ...]
    stress_tests: StressSummary
    skipped: tuple[Skipped, ...]

    def document(self) -> dict[str, Any]:
        """As it is stored. A breakdown that the dataset has no labels for is left out."""
        document = self.model_dump(mode="json")
        for model in document["models"].values():
            for name in ("by_difficulty", "by_month"):
                if not model[name]:
                    del model[name]
        return document
