"""Reading COFFE's folders: JSON files keyed by the text of the prompt."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.assertions import asserted_cases
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.extras import KEY, restored
from coffe_core.formats.records import describe, first_record, listed, records, runnable, whole
from coffe_core.formats.streams import Shelf, object_members
from coffe_core.model.dataset import Dataset, Skipped, convert
from coffe_core.model.tasks import Case, Kind, Recipe, Solution, StressCase, Task, id_from_prompt, normal_prompt
from coffe_core.model.values import Value

RENAMED = "solution"
"""What COFFE calls the entry point of every ground truth."""
EXTRAS_FILE = f"{KEY}.json"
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
    extras: Path | None = None

    def paths(self) -> list[Path]:
        return [path for path in vars(self).values() if path]


def open_dataset(path: Path, _first_record: dict[str, Any]) -> Dataset | None:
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
        extras=optional(EXTRAS_FILE),
    )
    return Dataset(describe(path, "coffe"), lambda: read_tasks(files), path, files.paths())


def read_tasks(files: CoffeFiles) -> Iterator[Task | Skipped]:
    with ExitStack() as stack:
        pools, tests, stress, extras, rows, alike = (stack.enter_context(closing(Shelf())) for _ in range(6))
        _fill(pools, files.solutions, "prompt2groundtruth")
        _fill(tests, files.tests)
        _fill(stress, files.stress_tests)
        _fill(extras, files.extras)
        if files.rows and not first_record(files.rows):
            raise InputError(f"{files.rows} holds no JSON records, and the tasks' ids come from them.")
        for item in records(files.rows) if files.rows else ():
            if isinstance(item, Skipped):
                yield item
            elif isinstance(row := item[1], dict):
                prompt = str(row.get("final_prompt", row.get("prompt")))
                rows.put(prompt, row)
                alike.put(normal_prompt(prompt), [*alike.get(normal_prompt(prompt), []), row])
        for number, (prompt, best) in enumerate(object_members(files.best_solutions), start=1):
            record = {
                "prompt": prompt,
                "row": rows.get(prompt, {}) or _row_worded_like(prompt, alike),
                "best": best,
                "pool": _entries(pools, prompt),
                "tests": _entries(tests, prompt),
                "stress": _entries(stress, prompt),
            }
            yield convert(f"{files.best_solutions}, task {number}", _restored, record, extras.get(prompt, {}))


def _row_worded_like(prompt: str, alike: Shelf) -> dict[str, Any]:
    """Some MBPP tasks share their wording, and differ only in the name of the function."""
    wording = _MBPP_WORDING.search(prompt)
    rows: list[dict[str, Any]] = alike.get(normal_prompt(prompt), [])
    rows = rows or (alike.get(normal_prompt(wording[1]), []) if wording else [])
    call = f" {_entry_point(prompt, {})}("
    named = (row for row in rows if call in str(row.get("test_list")))
    return next(named, rows[0] if len(rows) == 1 else {})


def _fill(shelf: Shelf, path: Path | None, within: str | None = None) -> None:
    for prompt, value in object_members(path, within) if path else ():
        shelf.put(prompt, value)
        if (normal := normal_prompt(prompt)) != prompt and shelf.get(normal, None) is None:
            shelf.put(normal, value)


def _entries(shelf: Shelf, prompt: str) -> Any:
    """A file that another tool wrote may spell the prompt with other line ends or outer white space."""
    exact = shelf.get(prompt, None)
    return shelf.get(normal_prompt(prompt), []) if exact is None else exact


def _restored(record: dict[str, Any], extras: dict[str, Any]) -> Task:
    return runnable(restored(record, extras.get(KEY), task_of))


def task_of(record: dict[str, Any]) -> Task:
    """`record` holds a prompt, and what each of the files has for it."""
    return _task(**record)


def _task(
    prompt: str, row: dict[str, Any], best: list[Any], pool: list[Any], tests: list[Any], stress: list[Any]
) -> Task:
    if not (isinstance(best, list) and len(best) == 2 and best[1] in (True, False)):
        raise TaskError("its best solution must be [code, true] for a program, or [code, false] for a function")
    best_code, is_stdin = best
    tests, stress = listed(tests, "its tests"), listed(stress, "its stress tests")
    codes = dict.fromkeys([best_code, *(code for code, _ in listed(pool, "its ground truths"))])
    entry_point = None if is_stdin else _entry_point(prompt, row)
    asserted = {} if is_stdin else _asserted_cases(row)
    task = Task(
        id=_task_id(prompt, row),
        kind=Kind.STDIN if is_stdin else Kind.FUNCTION,
        prompt=prompt,
        entry_point=entry_point,
        solutions=tuple(Solution(code=code, entry_point=_renamed(code, entry_point)) for code in codes),
        tests=tuple(_stdin_case(test) if is_stdin else _function_case(test, asserted) for test in tests),
        stress_tests=tuple(StressCase(recipe=_recipe(test)) for test in stress),
        metadata={"source": row["dataset"]} if "dataset" in row else {},
    )
    return with_comparison(task)


def _task_id(prompt: str, row: dict[str, Any]) -> str:
    given = whole(row.get("task_id")) if "test_list" in row else row.get("task_id")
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
        return Value.of("\n".join(field) if isinstance(field, list) else field)

    return Case(input=text(test["input"]), output=None if test["output"] is None else text(test["output"]))


def _function_case(test: dict[str, Any], asserted: dict[str, Case]) -> Case:
    if not isinstance(test["input"], list):
        raise TypeError("a test's input must be a list of arguments")
    (output,) = listed(test["output"], "a test's output") or [None]
    stored = Case(input=Value.of(test["input"]), output=Value.of(output) if test["output"] else None)
    original = asserted.get(json.dumps(test["input"]), stored)
    # COFFE took its outputs from the flattened inputs, so those of restored inputs must be restored too.
    return original if original.output is not None or original.input != stored.input else stored


def _asserted_cases(row: dict[str, Any]) -> dict[str, Case]:
    """Keyed by the arguments as JSON, which is how `testcases.json` has them."""
    cases: dict[str, Case] = {}
    for source in [*row.get("test_list", []), row.get("test", "")]:
        for case in asserted_cases(source, ("candidate", row.get("entry_point"))):
            with suppress(TypeError):  # JSON could not have held it.
                cases.setdefault(json.dumps(case.input.get()), case)
    return cases
