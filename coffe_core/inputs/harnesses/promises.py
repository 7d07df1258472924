"""Runs a specification's lines of Python. They are untrusted, so the host never calls this."""

from __future__ import annotations

import collections
import itertools
import math
import re
from functools import lru_cache
from types import CodeType
from typing import Any, Callable

from coffe_core.inputs.harnesses.expressions import FUNCTIONS, Scope
from coffe_core.inputs.harnesses.reader import validate, without_collection
from coffe_core.inputs.harnesses.tree import Promise, Specification

_NAMES = {**FUNCTIONS, "collections": collections, "itertools": itertools, "math": math, "re": re}


@lru_cache(maxsize=None)
def _compiled(source: str) -> CodeType:
    return compile(source, "assert", "eval")


def contract_of(spec: Specification) -> Callable[..., None]:
    """`contract(text)` or `contract(*arguments)`, which raises Invalid."""

    def contract(*given: Any) -> None:
        with without_collection():
            validate(spec, given[0] if spec.is_stdin else given, is_kept)

    return contract


def is_kept(promise: Promise, scope: Scope) -> bool:
    return bool(eval(_compiled(promise.source), {**_NAMES, **scope}))
