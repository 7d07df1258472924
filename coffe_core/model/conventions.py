"""A solution as its task's source would run it. Every job and every export gets its code from here."""

import ast
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from coffe_core.model.languages import Language
from coffe_core.model.syntax import compiles, global_names, parse_quietly, without_prose
from coffe_core.model.tasks import Calling, Kind, Shape, Solution, Task
from coffe_core.worker.run import ADAPTER

_ON_DEMAND = {"np": "import numpy as np", "stdin": "from sys import stdin", "stdout": "from sys import stdout"}
"""APPS grants these too. NumPy is too slow to load for every run, and the streams belong to one run."""
_OWN_MODULES = """
from coffe_core.judging.harnesses.own_modules import OwnModules
OwnModules({files!r})
del OwnModules
"""


class Runnable(NamedTuple):
    preamble: str
    code: str
    entry_point: str | None


def program_for(task: Task, solution: Solution) -> Runnable:
    if solution.language is not Language.PYTHON:
        return Runnable("", solution.code, None)
    is_stdin = task.kind is Kind.STDIN
    preamble, code = task.preamble, solution.code
    if task.calling:
        preamble = f"{preamble}\n{_adapter(task.calling)}"
    if solution.files:
        preamble += _OWN_MODULES.format(files={each.name: each.text for each in solution.files})
    if task.grader == "apps":
        code, imports = _under_apps(code, is_stdin)
        # A program pays for its imports, so leaving one to the grader must not make it cheaper.
        if is_stdin and "__future__" not in code:
            code = imports + code
        elif imports:
            preamble = f"{preamble}\n{imports}"
    return Runnable(preamble, code, None if is_stdin else solution.entry_point or task.entry_point)


@lru_cache(maxsize=256)
def _under_apps(code: str, is_stdin: bool) -> tuple[str, str]:
    """The code, and the imports that it leaves to the grader."""
    if is_stdin and not compiles(code):
        code = _as_function_body(code)
    if not any(name in code for name in _ON_DEMAND):
        return code, ""
    bound, read = global_names(code)
    return code, "".join(f"{line}\n" for name, line in _ON_DEMAND.items() if name in read - bound)


def _as_function_body(code: str) -> str:
    """APPS's grader runs a program in a function, so `return` and `nonlocal` are valid at its top level."""
    if tree := parse_quietly(code):
        outside = [node for node in tree.body if _needs_a_module(node)]
        wrapper = parse_quietly("def _program(): pass\n_program()")
        assert wrapper and isinstance(wrapper.body[0], ast.FunctionDef)
        wrapper.body[0].body += [node for node in tree.body if not _needs_a_module(node)]
        wrapper.body[:0] = outside
        with suppress(RecursionError, ValueError):
            if compiles(wrapped := ast.unparse(wrapper) + "\n"):
                return wrapped
    return code


def _needs_a_module(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module == "__future__" or node.names[0].name == "*")


def _adapter(calling: Calling) -> str:
    settings = [each.value for each in calling.arguments], calling.result.value, calling.in_place
    lines = [
        f"{ADAPTER} = {{'__name__': __name__, '__builtins__': dict(vars(__import__('builtins')))}}",
        f"exec({_nodes_source()!r}, {ADAPTER})",
    ]
    if {*calling.arguments, calling.result} != {Shape.PLAIN}:
        lines.append(f"TreeNode, ListNode = {ADAPTER}['TreeNode'], {ADAPTER}['ListNode']")
    return "\n".join([*lines, f"{ADAPTER} = {ADAPTER}['adapter']{settings!r}\n"])


@cache
def _nodes_source() -> str:
    return without_prose(Path(__file__).with_name("nodes.py").read_text(encoding="utf-8"))
