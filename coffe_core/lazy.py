"""A package's public names, imported on first use so that `--help` answers at once."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(package: str, names: list[str], *homes: str) -> Callable[[str], Any]:
    """The package's `__getattr__`. `homes` are the submodules that have the names."""

    def look_up(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        modules = (import_module(f"{package}.{home}") for home in homes)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    return look_up
