"""From a solution's source to the code that a run loads. That is done natively, in a child with a deadline."""

from __future__ import annotations
import __future__

import ast
import marshal
import os
import resource
import signal
import sys
import traceback
from functools import lru_cache
from types import CodeType
from typing import Any, Callable

from coffe_core.worker.codec import MARSHAL_VERSION
from coffe_core.worker.definitions import Preamble, imported_modules, split
from coffe_core.worker.normal_form import normalise
from coffe_core.worker.requests import CompiledSolution, Fault, Request
from coffe_core.worker.run import SOLUTION_FILE

_SECONDS, _MEMORY_BYTES = 10, 2 << 30
# From 3.14 on a constant may be a slice, which only the newest format can hold.
_CODE_VERSION = marshal.version if sys.version_info >= (3, 14) else MARSHAL_VERSION


class Refusal(Exception):
    """The source cannot be compiled. Its arguments are a `jobs.Cause` or `preamble`, and the reason."""


def program(request: Request) -> CompiledSolution:
    """Raises Refusal. A source that has no normal form is counted as it is written, and all of it."""
    code, preamble, entry_point = request["code"].lstrip("\ufeff"), request["preamble"], request["entry_point"]
    kind, whole = _in_a_child(_whole, code, preamble, entry_point)
    if kind == "fault":
        raise Fault(f"coffe-toolkit failed while compiling a solution. Please report this:\n{whole}")
    if kind != "done":
        raise Refusal(kind, whole)
    if request["counted"]:
        kind, parts = _in_a_child(_to_count, code, preamble, entry_point, request["as_written"])
        whole = {**whole, **parts} if kind == "done" else whole
    result: CompiledSolution = whole
    return result


@lru_cache(maxsize=64)
def own_code(source: str, name: str) -> bytes:
    return marshalled(compile(source, name, "exec", dont_inherit=True))


def marshalled(code: CodeType) -> bytes:
    return marshal.dumps(code, _CODE_VERSION)


@lru_cache(maxsize=128)
def _in_a_child(work: Callable[..., Any], *arguments: Any) -> tuple[str, Any]:
    """The compiler can be made to crash, or to take hours. A fresh child also compiles alike whatever came before."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.setitimer(signal.ITIMER_PROF, _SECONDS)
            with open(writing, "wb") as pipe:
                pipe.write(marshal.dumps(_attempt(work, arguments), MARSHAL_VERSION))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    _, status = os.waitpid(child, 0)
    if status == 0 and answer:
        result: tuple[str, Any] = marshal.loads(answer)
        return result
    if os.WTERMSIG(status) == signal.SIGPROF:
        return "process_time", f"compiling it takes more than {_SECONDS} seconds"
    if os.WTERMSIG(status) == signal.SIGSEGV:
        return "syntax", "it crashes the compiler"
    raise Fault("the process that compiles a solution was killed. The machine may be out of memory.")


def _attempt(work: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES if ceiling < 0 else min(ceiling, _MEMORY_BYTES), ceiling))
        return "done", work(*arguments)
    except Refusal as refusal:
        return refusal.args
    except Exception:
        return "fault", traceback.format_exc()


def _whole(source: str, preamble: str, entry_point: str | None) -> CompiledSolution:
    return {
        "preamble": _compiled(preamble, "preamble", "preamble"),
        "modules": [],
        "definitions": own_code("", SOLUTION_FILE),
        "code": _compiled(source, SOLUTION_FILE, "syntax"),
        "entry_point": entry_point,
    }


def _compiled(source: str, name: str, refusal: str) -> bytes:
    try:
        code = compile(source, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
        raise Refusal(refusal, f"{type(error).__name__}: {error}") from error
    return marshalled(code)


def _to_count(source: str, preamble_source: str, entry_point: str | None, as_written: bool) -> dict[str, Any]:
    tree, preamble = ast.parse(source), Preamble(preamble_source)
    flags = _take_future_flags(tree)
    if not as_written:
        entry_point = normalise(tree, preamble, entry_point)
    free, counted = split(tree, preamble) if entry_point else ([], tree.body)

    def code(statements: list[ast.stmt]) -> bytes:
        name = SOLUTION_FILE if as_written else "normal form"
        return marshalled(compile(ast.Module(statements, []), name, "exec", flags, True))

    return {
        "modules": imported_modules(tree) if entry_point else [],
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
