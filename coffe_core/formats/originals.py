"""Reading the original HumanEval and MBPP, whose tests are assertions. Each call on constants becomes a test."""

import ast
import operator
import random
import re
import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.assertions import asserted_cases
from coffe_core.formats.evalplus import checker_for
from coffe_core.formats.records import describe, files_with, listed, tasks_from, whole
from coffe_core.model.dataset import Dataset
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, Comparison, Kind, Solution, Task
from coffe_core.model.values import Value

_TOLERANCE = re.compile(r"(?:rel_tol ?= ?|abs\(.*\) < )(0\.\d+|1e-\d+)")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: pow,
}
_DRAWS = 100
_DRAWN: dict[str, Callable[[random.Random], Any]] = {
    "find_zero": lambda rng: [rng.randint(-10, 10) or 1 for _ in range(2 * rng.randint(1, 4))],
    "decode_cyclic": lambda rng: "".join(rng.choices(string.ascii_lowercase, k=rng.randint(10, 20))),
    "decode_shift": lambda rng: "".join(rng.choices(string.ascii_lowercase, k=rng.randint(10, 20))),
}
"""The argument of the HumanEval tasks that are tested only on random inputs. We draw from the same ranges."""


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    for layout, keys, make in (
        ("humaneval", {"canonical_solution", "test"}, _humaneval),
        ("mbpp", {"code", "test_list"}, _mbpp),
    ):
        if files := files_with(keys, path, first_record):
            return Dataset(describe(path, layout), lambda: tasks_from(path, make), path, files)  # noqa: B023
    return None


def _humaneval(record: dict[str, Any]) -> Task:
    name, prompt = record["entry_point"], record["prompt"]
    task = Task(id=record["task_id"], kind=Kind.FUNCTION, prompt=prompt, entry_point=name)
    return _tested(task, prompt + record["canonical_solution"], record["test"])


def _mbpp(record: dict[str, Any]) -> Task:
    code, assertions = record["code"].replace("\r\n", "\n"), listed(record["test_list"], "test_list")
    defined = re.findall(r"^def +(\w+)", code, re.MULTILINE)
    name = next((name for name in re.findall(r"(\w+) *\(", assertions[0]) if name in defined), None)
    if name is None:
        raise TaskError("its first assertion calls no function of its code")
    # The statement does not name the function, so MBPP's prompts add an assertion.
    wording = record["text"] if "text" in record else record["prompt"]
    task = Task(
        id=f"Mbpp/{whole(record['task_id'])}",
        kind=Kind.FUNCTION,
        prompt=f'"""\n{wording}\n{assertions[0]}\n"""\n',
        entry_point=name,
        preamble="".join(f"{line}\n" for line in listed(record.get("test_imports"), "test_imports")),
    )
    return _tested(task, code, "\n".join(assertions))


def _tested(task: Task, code: str, assertions: str) -> Task:
    """Where an assertion is not `call == constant`, the expected output comes from the ground truth."""
    name, tree = str(task.entry_point), parse_quietly(assertions)
    cases: dict[Value, Case] = {}
    for case in asserted_cases(ast.unparse(_Folder().visit(tree)) if tree else "", ("candidate", name)):
        cases.setdefault(case.input, case)
    if not cases and name in _DRAWN:
        rng = random.Random(0)
        cases = {given: Case(input=given) for given in (Value.of([_DRAWN[name](rng)]) for _ in range(_DRAWS))}
    if not cases:
        raise TaskError("none of its assertions calls the function on constants")
    tolerance = max(map(float, _TOLERANCE.findall(assertions)), default=Comparison().tolerance)
    comparison = Comparison(tolerance=tolerance, checker=checker_for(name, code, assertions, tolerance))
    return task.replace(solutions=(Solution(code=code),), tests=tuple(cases.values()), comparison=comparison)


class _Folder(ast.NodeTransformer):
    """Works out `3 * 19` and `"a" + "b"`. Nothing that it works out is much longer than its source."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        try:
            left, right = ast.literal_eval(node.left), ast.literal_eval(node.right)
            are_numbers = all(isinstance(each, int | float) and abs(each) < 1e18 for each in (left, right))
            if (isinstance(node.op, ast.Add) and isinstance(left, str)) or (
                are_numbers and (not isinstance(node.op, ast.Pow) or right < 64)
            ):
                return ast.Constant(_ARITHMETIC[type(node.op)](left, right))
        except (ValueError, TypeError, LookupError, ArithmeticError):
            pass
        return node
