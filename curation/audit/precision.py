"""Ground truths that work out a whole number in floats, and so get its last digits wrong."""

import ast
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from coffe_core.judging.verdicts import run_on
from coffe_core.messages import counted
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.model.values import Value
from curation.audit.findings import Auditor, Finding
from curation.audit.subjects import blaming, with_sound_truths

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,3})?")
_CALLS = {"math.sqrt": "root", "sqrt": "root", "math.pow": "power"}
_OPERATIONS = ("root", "power", "divide")
_PREFIX = "coffe_toolkit_"
"""So that the solution's own names cannot replace them."""
_SECONDS = 2


def check_precision(auditor: Auditor, task: Task) -> Iterator[Finding]:
    if task.kind is Kind.CLASS or not any(map(_exact_twin, task.solutions[: auditor.ground_truths])):
        return
    for solution in with_sound_truths(auditor, task).solutions:
        if (exact := _exact_twin(solution)) and (evidence := _first_loss(auditor, task, solution, exact)):
            yield blaming(task, task.solutions.index(solution), "loses_precision", "precision", evidence)


def _first_loss(auditor: Auditor, task: Task, solution: Solution, exact: Solution) -> str:
    """Only in a task whose answers are all whole numbers. Elsewhere rounding is expected, and has a tolerance."""
    inputs = {f"test {number}": case.input for number, case in enumerate(task.tests)}
    inputs |= {f"stress test {number}": test.input for number, test in enumerate(task.stress_tests) if test.input}
    imports = (f"from curation.harnesses.exactness import {name} as {_PREFIX}{name}\n" for name in _OPERATIONS)
    preamble = "".join([*imports, task.preamble])
    twin = task.model_copy(update={"preamble": preamble, "time_limit": _SECONDS})
    runs = (run_on(auditor.runner, *pair, list(inputs.values())) for pair in ((task, solution), (twin, exact)))
    losses = []
    for (name, given), (rounded, _), (right, _) in zip(inputs.items(), *runs, strict=True):
        if rounded is None or right is None:
            break
        if rounded == right and "." not in right.encoded:
            continue
        ours, theirs = _numbers(right), _numbers(rounded)
        if any(number != number.to_integral_value() for number in ours):
            return ""
        if len(ours) == len(theirs) and any(abs(one - other) >= 1 for one, other in zip(ours, theirs, strict=True)):
            losses.append(f"{name}, {given.preview(60)}, gives {rounded.preview(60)} for the exact {right.preview(60)}")
    return f"floats round its answer on {counted(len(losses), 'input')}: {losses[0]}" if losses else ""


def _numbers(output: Value) -> list[Decimal]:
    """A float stands for the number that it is, which its shortest spelling does not give."""
    tokens = _NUMBER.findall(str(output.get()))
    return [Decimal(float(token)) if "e" in token or "." in token else Decimal(token) for token in tokens]


def _exact_twin(solution: Solution) -> Solution | None:
    tree, rewriter = parse_quietly(solution.code), _Rewriter()
    try:
        code = ast.unparse(ast.fix_missing_locations(rewriter.visit(tree))) if tree else ""
    except RecursionError:
        return None
    return solution.replace(code=code) if rewriter.has_changed else None


class _Rewriter(ast.NodeTransformer):
    has_changed = False

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow) and getattr(node.right, "value", None) == 0.5:
            return self._call("root", node.left)
        return self._call("divide", node.left, node.right) if isinstance(node.op, ast.Div) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div):
            return ast.Assign([node.target], self._call("divide", node.target, node.value))
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        name = _CALLS.get(ast.unparse(node.func))
        return self._call(name, *node.args) if name else node

    def _call(self, name: str, *arguments: ast.expr) -> ast.Call:
        self.has_changed = True
        return ast.Call(ast.Name(_PREFIX + name), list(arguments), [])
