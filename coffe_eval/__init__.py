"""Scoring a model's code for correctness and cost. `docs/api.md` describes these names."""

from typing import TYPE_CHECKING

from coffe_core.lazy import lazy_names

if TYPE_CHECKING:
    from coffe_eval.evaluation import evaluate
    from coffe_eval.options import EvaluateOptions, Selection
    from coffe_eval.results.folder import read_samples, read_summary
    from coffe_eval.reward import default_reward
    from coffe_eval.sampling import SampleOptions, sample
    from coffe_eval.scorer import Score, Scorer
    from coffe_eval.training import TrlReward, training_rows, verl_reward

__all__ = [
    "EvaluateOptions",
    "SampleOptions",
    "Score",
    "Scorer",
    "Selection",
    "TrlReward",
    "default_reward",
    "evaluate",
    "read_samples",
    "read_summary",
    "sample",
    "training_rows",
    "verl_reward",
]

_HOMES = "options results.folder reward scorer training evaluation sampling"
__getattr__ = lazy_names(__name__, __all__, *_HOMES.split())
