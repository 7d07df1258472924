"""Our own modules that a job imports in the sandbox, where nothing of ours is installed.

A harness is a module of a package named `harnesses`. It uses only the standard library and other harnesses.
"""

import hashlib
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

from coffe_core.model.syntax import without_prose

_IMPORT = re.compile(r"^[ \t]*from ((?:coffe_core|curation|stgen)(?:\.\w+)*\.harnesses\.\w+) import ", re.MULTILINE)
_PACKAGES = Path(__file__).parents[2]


@lru_cache(maxsize=64)
def harnesses_in(source: str) -> Mapping[str, str]:
    """The source of each harness that this source imports, and of those that they import, each after its own."""
    found: dict[str, str] = {}
    for name in _IMPORT.findall(source):
        if (text := _source_of(name)) is not None:
            found |= {**harnesses_in(text), name: text}
    return found


@lru_cache(maxsize=64)
def harness_digest(source: str) -> str:
    return hashlib.sha256(repr(harnesses_in(source)).encode()).hexdigest()


@cache
def _source_of(name: str) -> str | None:
    path = _PACKAGES / f"{name.replace('.', '/')}.py"
    return without_prose(path.read_text(encoding="utf-8")) if path.is_file() else None
