"""From a solution's source to the code that a run loads. The supervisor does this, natively and uncounted."""

from __future__ import annotations
import __future__

import ast
import marshal
from contextlib import suppress
from functools import lru_cache
from typing import Any

from coffe_core.worker.codec import MARSHAL_VERSION
from coffe_core.worker.definitions import imported_modules, read_preamble, split
from coffe_core.worker.normal_form import normalise, words_in
from coffe_core.worker.run import SOLUTION_FILE

_LASTING_HOOKS = {"addaudithook", "monitoring", "setitimer"}
"""What these set up may call the solution at any later time."""


def programs(job: dict[str, Any]) -> dict[str, Any]:
    """Raises what `compile` raises."""
    parts = {
        "prelude": _compiled(job["prelude"], "prelude"),
        "preamble": _compiled(job["preamble"], "preamble"),
        "harnesses": {name: _compiled(source, name) for name, source in job["harnesses"].items()},
        "modules": [],
        "sets_hooks": False,
        "definitions": _compiled("", SOLUTION_FILE),
        "code": _compiled(job["code"], SOLUTION_FILE),
        "entry_point": job["entry_point"],
    }
    if job["counted"]:
        with suppress(RecursionError):  # The compiler takes deeper source than trees. All of it is counted then.
            parts.update(_to_count(job["code"], job["preamble"], job["entry_point"], job["as_written"]))
    return parts


@lru_cache(maxsize=64)
def _compiled(source: str, name: str) -> bytes:
    return marshal.dumps(compile(source, name, "exec", dont_inherit=True), MARSHAL_VERSION)


@lru_cache(maxsize=64)
def _to_count(source: str, preamble_source: str, entry_point: str | None, as_written: bool) -> dict[str, Any]:
    tree, preamble = ast.parse(source), read_preamble(preamble_source)
    flags = _take_future_flags(tree)
    if not as_written:
        entry_point = normalise(tree, preamble, entry_point)
    free, counted = split(tree, preamble) if entry_point else ([], tree.body)

    def code(statements: list[ast.stmt]) -> bytes:
        name = SOLUTION_FILE if as_written else "normal form"
        return marshal.dumps(compile(ast.Module(statements, []), name, "exec", flags, True), MARSHAL_VERSION)

    return {
        "modules": imported_modules(tree) if entry_point else [],
        "sets_hooks": not _LASTING_HOOKS.isdisjoint(words_in(tree)),
        "definitions": code(free),
        "code": code(counted),
        "entry_point": entry_point,
    }


def _take_future_flags(tree: ast.Module) -> int:
    """Both parts of a module need them."""
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    tree.body = [node for node in tree.body if node not in futures]
    postponed = any(alias.name == "annotations" for node in futures for alias in node.names)
    return __future__.annotations.compiler_flag if postponed else 0
