"""Stress tests that tell fast solutions from slow ones. The public names are in `__all__`; submodules are internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stgen.generation import generate
    from stgen.options import GenerateOptions

__all__ = ["GenerateOptions", "generate"]

_HOMES = {"generate": "generation", "GenerateOptions": "options"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
