"""Reading APPS: Hugging Face's JSON Lines, and the original folder for each problem."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coffe_core.formats.records import describe, embedded, files_with, listed, runnable, tasks_from, whole
from coffe_core.model.compare import stated_comparison
from coffe_core.model.dataset import Dataset, Skipped, convert
from coffe_core.model.tasks import Case, Kind, Solution, Task, id_from_prompt
from coffe_core.model.values import Value
from coffe_core.storage.reading import read_json, read_text

# LeetCode grants these, and APPS's call-based solutions rely on them.
_CALL_PREAMBLE = """\
import bisect, collections, copy, functools, heapq, itertools, math, operator, random, re, string, sys
from bisect import bisect_left, bisect_right, insort
from collections import Counter, OrderedDict, defaultdict, deque
from functools import lru_cache, reduce
from heapq import heapify, heappop, heappush
from itertools import accumulate, combinations, permutations, product
from math import ceil, floor, gcd, inf, log, sqrt
from typing import *
"""
_SPLITS = ("train", "test")
_INTEGER_KEY = re.compile(r"0|-?[1-9][0-9]{0,300}")


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    if path.is_dir() and (folders := _problem_folders(path)):
        return Dataset(describe(path, "apps"), lambda: _read_folders(path), path, folders)
    names = (f"{split}.jsonl{packed}" for split in _SPLITS for packed in ("", ".gz"))
    files = files_with({"question", "input_output"}, path, first_record, *names)
    return Dataset(describe(path, "apps"), lambda: _read_lines(files), path, files) if files else None


def _read_lines(files: list[Path]) -> Iterator[Task | Skipped]:
    for file in files:
        split = file.name.partition(".")[0]
        yield from tasks_from(file, lambda record: _task(record, split))  # noqa: B023 (used up in this round)


def _problem_folders(root: Path) -> list[Path]:
    """Either file marks one, so that a folder that has lost the other is reported."""
    places, names = ("", "*/", *(f"{split}/*/" for split in _SPLITS)), ("question.txt", "input_output.json")
    found = ({file.parent for name in names for file in root.glob(place + name)} for place in places)
    return [folder for folders in found for folder in sorted(folders)]


def _read_folders(root: Path) -> Iterator[Task | Skipped]:
    for folder in _problem_folders(root):
        yield convert(str(folder), _folder_task, folder.absolute())


def _folder_task(folder: Path) -> Task:
    def text(name: str) -> str:
        return read_text(folder / name) if (folder / name).exists() else ""

    record = {
        **(read_json(folder / "metadata.json") if (folder / "metadata.json").exists() else {}),
        "problem_id": folder.name,
        "question": read_text(folder / "question.txt"),
        "solutions": text("solutions.json"),
        "input_output": text("input_output.json"),
        "starter_code": text("starter_code.py"),
    }
    return runnable(_task(record, folder.parent.name))


def _task(record: dict[str, Any], split: str) -> Task:
    tests, codes = embedded(record, "input_output", {}), embedded(record, "solutions", [])
    inputs, outputs = listed(tests.get("inputs"), "inputs"), listed(tests.get("outputs"), "outputs")
    if len(inputs) != len(outputs):
        raise ValueError(f"input_output has {len(inputs)} inputs and {len(outputs)} outputs")
    question, starter = record["question"], record.get("starter_code") or ""
    name = tests.get("fn_name")
    is_method = bool(name) and "class Solution" in (starter or "".join(codes[:1]))
    return Task(
        id=_task_id(record, split),
        kind=Kind.FUNCTION if name else Kind.STDIN,
        prompt=f"{question}\n{starter}" if starter.strip() else question,
        entry_point=f"Solution.{name}" if is_method else name,
        preamble=_CALL_PREAMBLE if name else "",
        solutions=tuple(Solution(code=code, entry_point=_bare(code, name, is_method)) for code in codes),
        tests=tuple(
            _call_cases(inputs, outputs, is_method, bool(codes)) if name else map(_stdin_case, inputs, outputs)
        ),
        comparison=stated_comparison(question, Kind.FUNCTION if name else Kind.STDIN),
        metadata={key: record[key] for key in ("difficulty", "url") if record.get(key)},
    )


def _task_id(record: dict[str, Any], split: str) -> str:
    """The two splits number their problems alike, so the split is part of the id."""
    number = whole(record.get("problem_id", record.get("id")))
    if number is None:
        return id_from_prompt(record["question"])
    return f"APPS/{split}/{number}" if split in _SPLITS else f"APPS/{number}"


def _bare(code: str, name: str | None, is_method: bool) -> str | None:
    return name if is_method and not re.search(r"^class Solution\b", code, re.MULTILINE) else None


def _stdin_case(given: Any, expected: Any) -> Case:
    def text(lines: Any) -> Value:
        return Value.of("\n".join(map(str, lines)) + "\n" if isinstance(lines, list) else lines)

    return Case(input=text(given), output=text(expected))


def _call_cases(inputs: list[Any], outputs: list[Any], is_method: bool, has_solutions: bool) -> Iterator[Case]:
    # Codewars problems wrap each output in a list. LeetCode problems do not, but quote their strings twice.
    wrapped = not is_method and all(isinstance(output, list) and len(output) == 1 for output in outputs)
    if not all(isinstance(arguments, list) for arguments in inputs):
        raise TypeError("the input of a call must be a list of arguments")
    results = _with_integer_keys([output if wrapped else [output] for output in outputs])
    for arguments, (result,) in zip(_with_integer_keys(inputs), results, strict=True):
        if is_method and has_solutions and (meant := _unquoted(arguments)) != arguments:
            # APPS took the output from the input with its stray quotes, so a ground truth must give it again.
            yield Case(input=Value.of(meant))
        else:
            yield Case(input=Value.of(arguments), output=Value.of(result))


def _with_integer_keys(rows: list[list[Any]]) -> list[list[Any]]:
    """JSON made every key a string. Those of a column were integers if all its keys, in all rows, spell one."""
    textual = {
        column
        for row in rows
        for column, value in enumerate(row)
        if isinstance(value, dict) and not all(map(_INTEGER_KEY.fullmatch, value))
    }
    return [
        [
            {int(key): item for key, item in value.items()}
            if isinstance(value, dict) and column not in textual
            else value
            for column, value in enumerate(row)
        ]
        for row in rows
    ]


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, str) and len(value) >= 2 and value[0] == value[-1] == '"':
        try:
            return json.loads(value)
        except ValueError:
            return value[1:-1]
    return value
