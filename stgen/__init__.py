"""Stress tests that tell fast solutions from slow ones. The public names are in `__all__`; submodules are internal."""

from typing import TYPE_CHECKING

from coffe_core.lazy import lazy_names

if TYPE_CHECKING:
    from stgen.generation import generate
    from stgen.hardening.api import harden
    from stgen.options import GenerateOptions, HardenOptions

__all__ = ["GenerateOptions", "HardenOptions", "generate", "harden"]

_HOMES = "generation options hardening.api"
__getattr__ = lazy_names(__name__, __all__, *_HOMES.split())
