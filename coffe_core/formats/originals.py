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
from coffe_core.formats.assertions import asserted_cases, signature_of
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
_LONGEST = 5000
"""Characters of a repeated list or string."""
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
    return _tested(task, prompt + record["canonical_solution"], record["test"], _added_tests(record))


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
    # On the Hub, MBPP+ has its added tests in `test`. MBPP-ET has them among the others.
    return _tested(task, code, "\n".join(assertions), record.get("test") or _added_tests(record))


def _added_tests(record: dict[str, Any]) -> str:
    """HumanEval-ET's. A line that is not Python tests nothing."""
    lines = (line.strip() for line in listed(record.get("test_case_list"), "test_case_list"))
    return "\n".join(filter(parse_quietly, lines))


def _tested(task: Task, code: str, assertions: str, added: str) -> Task:
    """Where an assertion is not `call == constant`, the expected output comes from the ground truth."""
    name = str(task.entry_point)
    cases, more = _cases(assertions, name, code), _cases(added, name, code)
    if added.strip() and not more:
        raise TaskError("its added tests are neither assertions on constants nor the lists `inputs` and `results`")
    if plus := {given: case.replace(group="plus") for given, case in more.items() if given not in cases}:
        cases = {given: case.replace(group="base") for given, case in cases.items()} | plus
    if not cases and name in _DRAWN:
        rng = random.Random(0)
        cases = {given: Case(input=given) for given in (Value.of([_DRAWN[name](rng)]) for _ in range(_DRAWS))}
    if not cases:
        raise TaskError("none of its assertions calls the function on constants")
    tolerance = max(map(float, _TOLERANCE.findall(assertions)), default=Comparison().tolerance)
    comparison = Comparison(tolerance=tolerance, checker=checker_for(name, code, assertions, tolerance))
    return task.replace(solutions=(Solution(code=code),), tests=tuple(cases.values()), comparison=comparison)


def _cases(source: str, name: str, code: str) -> dict[Value, Case]:
    tree, cases = parse_quietly(source), dict[Value, Case]()
    if tree is None:
        return cases
    if listed_cases := _listed_cases(tree):
        return {case.input: case for case in listed_cases}
    signature = signature_of(code, name)
    folded = ast.unparse(_Folder().visit(tree))
    for case in asserted_cases(folded, ("candidate", name), signature and _Folder().visit(signature)):
        cases.setdefault(case.input, case)
    return cases


def _listed_cases(tree: ast.Module) -> list[Case]:
    """EvalPlus on the Hub lists `inputs`, and `results` unless it leaves those to the ground truth."""
    assigned = {ast.unparse(node.targets[0]): node.value for node in ast.walk(tree) if isinstance(node, ast.Assign)}
    inputs, results = assigned.get("inputs"), assigned.get("results")
    if not isinstance(inputs, ast.List):
        return []
    outputs = results.elts if isinstance(results, ast.List) else [None] * len(inputs.elts)
    cases = []
    for given, output in zip(inputs.elts, outputs, strict=True):
        if (arguments := _constant(given)) is None or not isinstance(arguments.get(), list | tuple):
            raise TaskError(f"one of its `inputs` is no list of constants: {ast.unparse(given):.60}")
        cases.append(Case(input=Value.of(list(arguments.get())), output=_constant(output) if output else None))
    return cases


def _constant(node: ast.expr) -> Value | None:
    try:
        return Value.of(ast.literal_eval(_Folder().visit(node)))
    except (ValueError, TypeError):
        return None


class _Folder(ast.NodeTransformer):
    """Works out `3 * 19`, `"a" + "b"` and `[0] * 9`, as long as the result is small."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        """`repr` writes these two floats as names."""
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        named = re.fullmatch(r"float\('([+-]?inf)'\)", ast.unparse(node))
        return ast.Constant(float(named[1])) if named else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        try:
            left, right = ast.literal_eval(node.left), ast.literal_eval(node.right)
            are_numbers = all(isinstance(each, int | float) and abs(each) < 1e18 for each in (left, right))
            is_short = isinstance(left, str | list | tuple) and (
                isinstance(node.op, ast.Add) or (isinstance(node.op, ast.Mult) and len(repr(left)) * right < _LONGEST)
            )
            if is_short or (are_numbers and (not isinstance(node.op, ast.Pow) or right < 64)):
                return ast.parse(ast.unparse(ast.Constant(_ARITHMETIC[type(node.op)](left, right))), mode="eval").body
        except (ValueError, TypeError, LookupError, ArithmeticError):
            pass
        return node
