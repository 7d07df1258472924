"""Reading and writing EvalPlus's layout: HumanEval+ and MBPP+. They store inputs only, and those as plain JSON."""

import ast
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.assertions import TypeRestorer, asserted_cases, signature_of
from coffe_core.formats.extras import KEY, Outgoing, extras_for, restored
from coffe_core.formats.records import describe, files_with, standalone_code, tasks_from, written
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.syntax import parse_quietly
from coffe_core.model.tasks import Case, Comparison, Kind, Solution, Task
from coffe_core.model.values import Value

_KEPT = ("contract", "test", "assertion")
"""Source text that only an export needs again."""

_SAME_ELEMENTS = """\
def check(arguments, expected, actual):
    if not isinstance(actual, (list, tuple, set, frozenset)):
        return False
    return all(item in list(expected) for item in actual) and all(item in list(actual) for item in expected)
"""
_SAME_TRUTH = """\
def check(arguments, expected, actual):
    return bool(actual) == bool(expected)
"""
_IS_A_ROOT = """\
def check(arguments, expected, actual):
    try:
        return abs(sum(factor * float(actual + 0) ** power for power, factor in enumerate(arguments[0]))) <= {atol}
    except (TypeError, OverflowError):
        return False
"""


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    files = files_with({"canonical_solution", "base_input"}, path, first_record)
    return Dataset(describe(path, "evalplus"), lambda: tasks_from(path, _restored), path, files) if files else None


def _restored(record: dict[str, Any]) -> Task:
    return restored({key: value for key, value in record.items() if key != KEY}, record.get(KEY), _task)


def _task(record: dict[str, Any]) -> Task:
    name, prompt, body = record["entry_point"], record["prompt"], record["canonical_solution"]
    code = prompt + body if re.search(rf"^def {re.escape(name)}\(", prompt, re.MULTILINE) else body
    asserted = asserted_cases(record.get("assertion", ""), [name], signature_of(code, name))
    restorer = TypeRestorer(case.input.get() for case in asserted)
    tolerance = record.get("atol") or Comparison().tolerance
    checker = checker_for(name, code, record.get("assertion", ""), float(tolerance), prompt)
    return Task(
        id=record["task_id"],
        kind=Kind.FUNCTION,
        prompt=prompt,
        entry_point=name,
        solutions=(Solution(code=code),),
        tests=tuple(
            Case(input=Value.of(restorer.restore(_arguments(given))), group=group)
            for group in ("base", "plus")
            for given in record.get(f"{group}_input") or ()
        ),
        comparison=Comparison(tolerance=tolerance, checker=checker),
        contract=_contract(code, name, record.get("contract") or ""),
        metadata={"evalplus": kept} if (kept := {key: record[key] for key in _KEPT if record.get(key)}) else {},
    )


def _arguments(given: Any) -> list[Any]:
    if not isinstance(given, list):
        raise TypeError("an input must be a list of arguments")
    return given


def checker_for(name: str, code: str, assertions: str, tolerance: float, prompt: str = "") -> str | None:
    """The source's own assertions, and the way its solution makes the result, show where answers may differ."""
    if name == "find_zero":
        return _IS_A_ROOT.format(atol=tolerance)
    if not assertions:
        return None
    if f"set({name}(" in prompt + assertions or re.search(r"return (?:list|tuple)\(set\b", code):
        return _SAME_ELEMENTS
    tree = parse_quietly(assertions)
    tests = [node.test for node in tree.body if isinstance(node, ast.Assert)] if tree else []
    calls = [test.operand if isinstance(test, ast.UnaryOp) else test for test in tests]
    only_truth = calls and all(isinstance(call, ast.Call) and getattr(call.func, "id", "") == name for call in calls)
    return _SAME_TRUTH if only_truth and re.search(r"\.(?:search|match|fullmatch)\(", code) else None


def _contract(code: str, name: str, assertions: str) -> str | None:
    """EvalPlus's assertions are meant to open the solution's body, so they get its parameters and its helpers."""
    tree, body = parse_quietly(code), textwrap.dedent(re.sub(r"# \$_CONTRACT_\$.*", "", assertions))
    entries = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name] if tree else []
    if not tree or not entries or not body.strip():
        return None
    parameters = entries[-1].args
    for parameter in parameters.args:
        parameter.annotation = None
    used = set(re.findall(r"\w+", body))
    context = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    if any(isinstance(node, ast.FunctionDef) and node.name in used for node in tree.body):
        context = [node for node in tree.body if not isinstance(node, ast.Expr)]  # type: ignore[misc]
    lines = [f"    {line.rstrip()}" for line in body.splitlines() if line.strip()]
    source = "\n".join([*map(ast.unparse, context), f"def contract({ast.unparse(parameters)}):", *lines, ""])
    return source if parse_quietly(source) else None


def write(path: Path, info: DatasetInfo, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    def put(item: Outgoing) -> None:
        record = _record(item.task)
        file.write(json.dumps(record | extras_for(item.task, record, _task)) + "\n")

    with path.open("w", encoding="utf-8") as file:
        yield from written(tasks, put)


def _record(task: Task) -> dict[str, Any]:
    if task.kind is not Kind.FUNCTION or not task.solutions:
        raise TaskError("EvalPlus has only function tasks with a ground truth")
    name = str(task.entry_point).rpartition(".")[2]
    code = standalone_code(task, task.solutions[0], name)
    # EvalPlus runs the prompt and the solution as one program.
    prompt = task.prompt if code.startswith(task.prompt) or parse_quietly(task.prompt) else f"{task.prompt!r}\n"
    continues = code.startswith(prompt) and re.search(rf"^def {re.escape(name)}\(", prompt, re.MULTILINE)
    tolerance = max(task.comparison.allowed_errors)
    return {
        "task_id": task.id,
        "prompt": prompt,
        "entry_point": name,
        "canonical_solution": code.removeprefix(prompt) if continues else code if code[:1] == "\n" else "\n" + code,
        "contract": "",
        **task.metadata.get("evalplus", {}),
        "base_input": [_flattened(case.input) for case in task.tests if case.group != "plus"],
        "atol": 0 if tolerance == Comparison().tolerance else tolerance,
        "plus_input": [_flattened(case.input) for case in task.tests if case.group == "plus"],
    }


def _flattened(arguments: Value) -> Any:
    def plain(item: Any) -> Any:
        return sorted(item, key=repr) if isinstance(item, set | frozenset) else str(item)

    return json.loads(json.dumps(arguments.get(), default=plain, skipkeys=True))
