"""Stress tests as entries of COFFE's `stressful_testcases.json`."""

import base64
import zlib
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.model.syntax import literal
from coffe_core.model.tasks import Kind, StressCase

_READABLE_CHARACTERS = 2000


def stress_entry(kind: Kind, test: StressCase) -> str | dict[str, Any]:
    """An entry that holds the very input that was validated, so it needs no generator and no random numbers."""
    if test.input is not None:
        source = _compact(literal(test.input.get()))
        source = f"def generate_input():\n    return {source}\n" if kind is Kind.STDIN else source
    elif test.recipe is not None and test.recipe.kind in ("expression", "script"):
        source = test.recipe.source
    else:
        raise TaskError("a stress test has a generator but no input. Cut a release first, which builds it")
    return source if kind is Kind.STDIN else {"input": source, "output": None}


def _compact(expression: str) -> str:
    if len(expression) <= _READABLE_CHARACTERS:
        return expression
    packed = base64.b64encode(zlib.compress(expression.encode())).decode()
    return f"eval(__import__('zlib').decompress(__import__('base64').b64decode('{packed}')))"
