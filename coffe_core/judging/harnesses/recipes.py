"""Builds a stress input. The recipe's source runs in this module, so ours is one function with an unlikely name."""

from __future__ import annotations

# COFFE's recipes use these without importing them.
import collections  # noqa: F401
import itertools  # noqa: F401
import json  # noqa: F401
import math  # noqa: F401
import random  # noqa: F401
import re  # noqa: F401
import string  # noqa: F401
import sys  # noqa: F401


def coffe_toolkit_build(kind: str, expression: str, seed: int, size: int, parameters: dict[str, object]) -> object:
    from random import Random

    scope = globals()
    if kind == "expression":
        made = eval(expression.strip(), scope)
    elif kind == "script":
        made = eval("generate_input", scope)()
    else:
        made = eval("generate", scope)(Random(seed), size, **parameters)
    return [*made] if isinstance(made, tuple) else made
