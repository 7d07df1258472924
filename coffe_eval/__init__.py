"""Scoring a model's code for correctness and cost. `docs/api.md` describes these names."""

from typing import TYPE_CHECKING

from coffe_core.lazy import lazy_names

if TYPE_CHECKING:
    from coffe_eval.evaluation import evaluate
    from coffe_eval.options import EvaluateOptions, Selection
    from coffe_eval.results.folder import read_samples, read_summary
    from coffe_eval.sampling import SampleOptions, sample

__all__ = ["EvaluateOptions", "SampleOptions", "Selection", "evaluate", "read_samples", "read_summary", "sample"]

_HOMES = "evaluation options results.folder sampling"
__getattr__ = lazy_names(__name__, __all__, *_HOMES.split())
