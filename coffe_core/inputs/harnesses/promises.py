"""Runs a specification's lines of Python. They are untrusted, so the host never calls this."""

from __future__ import annotations

import collections
import itertools
import math
import re
from functools import lru_cache
from types import CodeType

from coffe_core.inputs.harnesses.expressions import FUNCTIONS, Scope
from coffe_core.inputs.harnesses.tree import Promise

_NAMES = {**FUNCTIONS, "collections": collections, "itertools": itertools, "math": math, "re": re}


@lru_cache(maxsize=None)
def _compiled(source: str) -> CodeType:
    return compile(source, "assert", "eval")


def is_kept(promise: Promise, scope: Scope) -> bool:
    return bool(eval(_compiled(promise.source), {**_NAMES, **scope}))
