"""Reading COFFE's folders: JSON files keyed by the text of the prompt."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coffe_core.compare import allows_any_case
from coffe_core.dataset import Dataset, Skipped, convert
from coffe_core.errors import InputError
from coffe_core.formats.records import describe, records
from coffe_core.model import Case, Comparison, Kind, Recipe, Solution, StressCase, Task, id_from_prompt, normal_prompt
from coffe_core.reading import read_json
from coffe_core.syntax import parse_quietly
from coffe_core.values import Value

RENAMED = "solution"
"""What COFFE calls the entry point of every ground truth."""
_NAMED_IN_PROMPT = re.compile(r"Python function (\w+)\(")
_DEFINED_IN_PROMPT = re.compile(r"^def (\w+)\(", re.MULTILINE)
_MBPP_WORDING = re.compile(r"here is your task: (.*) Please write a Python function", re.DOTALL)


@dataclass(frozen=True)
class CoffeFiles:
    best_solutions: Path
    tests: Path
    solutions: Path | None = None
    stress_tests: Path | None = None
    rows: Path | None = None


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    if not any((path / name).exists() for name in ("best_solutions.json", "testcases.json")):
        return None

    def optional(*names: str) -> Path | None:
        return next((path / name for name in names if (path / name).exists()), None)

    files = CoffeFiles(
        best_solutions=path / "best_solutions.json",
        tests=path / "testcases.json",
        solutions=optional("solutions.json"),
        stress_tests=optional("stressful_testcases.json"),
        rows=optional("data.json", "data.jsonl"),
    )
    return Dataset(describe(path, "coffe"), lambda: read_tasks(files), path)


def read_tasks(files: CoffeFiles) -> Iterator[Task | Skipped]:
    best, tests = _by_prompt(files.best_solutions), _by_prompt(files.tests)
    pools, stress = _by_prompt(files.solutions, "prompt2groundtruth"), _by_prompt(files.stress_tests)
    rows: dict[str, dict[str, Any]] = {}
    for item in records(files.rows) if files.rows else ():
        if isinstance(item, Skipped):
            yield item
        elif isinstance(row := item[1], dict):
            rows[normal_prompt(str(row.get("final_prompt") or row.get("prompt")))] = row
    for number, prompt in enumerate(best, start=1):
        wording = _MBPP_WORDING.search(prompt)
        row = rows.get(normal_prompt(prompt)) or rows.get(normal_prompt(wording[1]) if wording else "", {})
        parts = best[prompt], pools.get(prompt, []), tests.get(prompt, []), stress.get(prompt, [])
        yield convert(f"{files.best_solutions}, task {number}", _task, prompt, row, *parts)


def _by_prompt(path: Path | None, key: str | None = None) -> dict[str, Any]:
    if path is None:
        return {}
    document = read_json(path)
    document = document.get(key) if key and isinstance(document, dict) else document
    if not isinstance(document, dict):
        raise InputError(
            f"{path} is not in COFFE's layout: expected an object keyed by prompt{(key and f' in {key}') or ''}."
        )
    return document


def _task(
    prompt: str, row: dict[str, Any], best: list[Any], pool: list[Any], tests: list[Any], stress: list[Any]
) -> Task:
    best_code, is_stdin = best
    codes = dict.fromkeys([best_code, *(code for code, _ in pool)])
    entry_point = None if is_stdin else _entry_point(prompt, row)
    asserted = {} if is_stdin else _asserted_cases(row)
    return Task(
        id=_task_id(prompt, row),
        kind=Kind.STDIN if is_stdin else Kind.FUNCTION,
        prompt=prompt,
        entry_point=entry_point,
        solutions=tuple(Solution(code=code, entry_point=_renamed(code, entry_point)) for code in codes),
        tests=tuple(_stdin_case(test) if is_stdin else _function_case(test, asserted) for test in tests),
        stress_tests=tuple(StressCase(recipe=_recipe(test)) for test in stress),
        comparison=Comparison(any_case=bool(is_stdin) and allows_any_case(prompt)),
        metadata={"source": row["dataset"]} if "dataset" in row else {},
    )


def _task_id(prompt: str, row: dict[str, Any]) -> str:
    given = row.get("task_id")
    if isinstance(given, int) and "test_list" in row:
        return f"Mbpp/{given}"
    return id_from_prompt(prompt) if given is None else str(given)


def _entry_point(prompt: str, row: dict[str, Any]) -> str:
    names = _NAMED_IN_PROMPT.findall(prompt) or _DEFINED_IN_PROMPT.findall(prompt)
    return row.get("entry_point") or (names[-1] if names else RENAMED)


def _renamed(code: str, entry_point: str | None) -> str | None:
    defines_it = re.search(rf"^(?:def {RENAMED}\s*\(|{RENAMED}\s*=)", code, re.MULTILINE)
    return RENAMED if defines_it and entry_point not in (None, RENAMED) else None


def _recipe(test: str | dict[str, Any]) -> Recipe:
    if isinstance(test, str):
        return Recipe(kind="script", source=test, origin="imported")
    return Recipe(kind="expression", source=test["input"], origin="imported")


def _stdin_case(test: dict[str, Any]) -> Case:
    def text(field: Any) -> Value:
        return Value.of(field if isinstance(field, str) else "\n".join(field))

    return Case(input=text(test["input"]), output=None if test["output"] is None else text(test["output"]))


def _function_case(test: dict[str, Any], asserted: dict[str, Case]) -> Case:
    if not isinstance(test["input"], list):
        raise TypeError("a test's input must be a list of arguments")
    (output,) = test["output"] or [None]
    stored = Case(input=Value.of(test["input"]), output=Value.of(output) if test["output"] else None)
    original = asserted.get(json.dumps(test["input"]), stored)
    # COFFE took its outputs from the flattened inputs, so those of restored inputs must be restored too.
    return original if original.output is not None or original.input != stored.input else stored


def _asserted_cases(row: dict[str, Any]) -> dict[str, Case]:
    """JSON turned tuples into lists and keys into strings, but the source's assertions still have the real values.

    The keys are the arguments as JSON. A case has an output where the assertion is `call == literal`.
    """
    cases: dict[str, Case] = {}
    names = ("candidate", row.get("entry_point"))
    for source in [*row.get("test_list", []), row.get("test", "")]:
        tree = parse_quietly(source)
        for node in ast.walk(tree) if tree else ():
            is_equation = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq)
            call = node.left if isinstance(node, ast.Compare) and is_equation else node
            if not (isinstance(call, ast.Call) and getattr(call.func, "id", "") in names):
                continue
            with suppress(ValueError, TypeError):  # Not a literal, or not one that JSON could have held.
                arguments = [ast.literal_eval(argument) for argument in call.args]
                output = Value.of(ast.literal_eval(node.comparators[0])) if isinstance(node, ast.Compare) else None
                cases.setdefault(json.dumps(arguments), Case(input=Value.of(arguments), output=output))
    return cases
