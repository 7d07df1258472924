"""Scoring a model's code for correctness and cost. `docs/api.md` describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coffe_eval.evaluation import evaluate
    from coffe_eval.folder import read_samples, read_summary
    from coffe_eval.options import EvaluateOptions, Selection
    from coffe_eval.sampling import SampleOptions, sample

__all__ = ["EvaluateOptions", "SampleOptions", "Selection", "evaluate", "read_samples", "read_summary", "sample"]

_MODULES = {
    "EvaluateOptions": "options",
    "SampleOptions": "sampling",
    "Selection": "options",
    "evaluate": "evaluation",
    "read_samples": "folder",
    "read_summary": "folder",
    "sample": "sampling",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
