"""Unit tests that would pass wrong code."""

import ast
import re
from collections.abc import Iterator

from coffe_core.judging.verdicts import judge
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Task
from curation.audit.findings import Auditor, Finding
from curation.wording import some

_ASSERTS = re.compile(r"assert|fail|raises$|warns$")


def check_assertions(auditor: Auditor, task: Task) -> Iterator[Finding]:
    tree = parse_quietly(task.unit_tests.code) if task.unit_tests else None
    if tree is None:
        return
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    asserting: set[str] = set()
    while more := {node.name for node in functions if _asserts(node, asserting)} - asserting:
        asserting |= more
    idle = [
        f"{owner.name}.{node.name}"
        for owner in tree.body
        if isinstance(owner, ast.ClassDef)
        for node in functions
        if node in owner.body and node.name.startswith("test") and not _asserts(node, asserting)
        if not any(re.search("skip|expectedFailure", ast.unparse(each)) for each in node.decorator_list)
    ]
    if idle:
        yield Finding(task.id, "weak_tests", f"these unit tests assert nothing: {some(idle)}", "assertions")


def _asserts(function: ast.AST, helpers: set[str]) -> bool:
    for node in ast.walk(function):
        if isinstance(node, ast.Raise) or (isinstance(node, ast.Assert) and not _is_true(node.test)):
            return True
        name = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        if (
            isinstance(node, ast.Call)
            and (name in helpers or _ASSERTS.match(name))
            and not _is_vacuous(name, node.args)
        ):
            return True
    return False


def _is_vacuous(name: str, arguments: list[ast.expr]) -> bool:
    """`assertTrue(True)`, or `assertEqual(x, x)`."""
    if name == "assertEqual" and len(arguments) > 1 and isinstance(arguments[0], ast.Name | ast.Constant):
        return ast.dump(arguments[0]) == ast.dump(arguments[1])
    return name == "assertTrue" and any(map(_is_true, arguments[:1]))


def _is_true(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def untested_methods(auditor: Auditor, task: Task) -> list[str]:
    """Those that the prompt asks for, and that may as well do nothing. That is wrong, whatever the input."""
    solution, untested = task.solutions[0], []
    tree = parse_quietly(solution.code)
    owners = [node for node in tree.body if getattr(node, "name", "") == task.entry_point] if tree else []
    for method in (
        node for owner in owners for node in ast.iter_child_nodes(owner) if isinstance(node, ast.FunctionDef)
    ):
        acts = any(isinstance(node, ast.Name) for statement in method.body for node in ast.walk(statement))
        if tree and acts and not method.name.startswith("_") and f"def {method.name}(" in task.prompt:
            body, method.body = method.body, [ast.Pass()]
            if judge(auditor.runner, task, solution.replace(code=ast.unparse(tree)), auditor.conditions()).passed:
                untested.append(method.name)
            method.body = body
    return untested
