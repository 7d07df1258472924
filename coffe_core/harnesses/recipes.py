"""Builds a stress input from its recipe."""

from __future__ import annotations

import importlib
import random
from typing import Any

_COFFE_SEED = 1024
# COFFE's expressions use these without importing them.
_COFFE_MODULES = ("collections", "itertools", "json", "math", "random", "re", "string", "sys")


def build(recipe: dict[str, Any], is_stdin: bool) -> Any:
    scope: dict[str, Any] = {name: importlib.import_module(name) for name in _COFFE_MODULES}
    scope["__name__"] = "recipe"
    random.seed(recipe["seed"] if recipe["kind"] == "generator" else _COFFE_SEED)
    if recipe["kind"] == "expression":
        made = eval(recipe["source"].strip(), scope)
    else:
        exec(recipe["source"], scope)
        if recipe["kind"] == "script":
            made = scope["generate_input"]()
        else:
            made = scope["generate"](random.Random(recipe["seed"]), recipe["size"], **recipe["parameters"])
    return _as_text(made) if is_stdin else _as_arguments(made)


def _as_text(made: Any) -> str:
    # Some of COFFE's scripts return the text in a list, as its test files hold it.
    if isinstance(made, (list, tuple)) and len(made) == 1:
        made = made[0]
    if not isinstance(made, str):
        raise TypeError(f"the input must be one string, not a {type(made).__name__}")
    return made


def _as_arguments(made: Any) -> list[Any]:
    if not isinstance(made, (list, tuple)):
        raise TypeError(f"the input must be a list of arguments, not a {type(made).__name__}")
    return list(made)
