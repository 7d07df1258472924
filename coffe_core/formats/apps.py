"""Reading APPS: Hugging Face's JSON Lines, and the original folder for each problem."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from coffe_core.formats.apps_calls import CallProblem, read_calls
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.extras import KEY, restored
from coffe_core.formats.records import describe, embedded, files_with, listed, runnable, tasks_from, whole
from coffe_core.model.dataset import Dataset, Skipped, convert
from coffe_core.model.tasks import Case, Kind, Solution, Task, id_from_prompt
from coffe_core.model.values import Value
from coffe_core.storage.reading import read_json, read_text

# What APPS's grader grants. `model.conventions` adds the names that are granted only on demand.
_PREAMBLE = """\
import collections, fractions, heapq, itertools, math, random, sys, time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import *
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from typing import List, Tuple
"""
# LeetCode grants these too, and APPS's call-based solutions rely on them.
_CALL_PREAMBLE = f"""\
from typing import *
import bisect, copy, functools, operator, re, string
from bisect import bisect_left, bisect_right, insort
from functools import reduce
from math import inf
{_PREAMBLE}"""
_SPLITS = ("train", "test")


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    if path.is_dir() and (folders := _problem_folders(path)):
        return Dataset(describe(path, "apps"), lambda: _read_folders(path), path, folders)
    names = (f"{split}.jsonl{packed}" for split in _SPLITS for packed in ("", ".gz"))
    files = files_with({"question", "input_output"}, path, first_record, *names)
    return Dataset(describe(path, "apps"), lambda: _read_lines(files), path, files) if files else None


def _read_lines(files: list[Path]) -> Iterator[Task | Skipped]:
    for file in files:
        split = file.name.partition(".")[0]
        yield from tasks_from(file, partial(_exported_or_not, split=split))


def _exported_or_not(record: dict[str, Any], split: str) -> Task:
    plain = {key: field for key, field in record.items() if key != KEY}
    return restored(plain, record.get(KEY), partial(task_of, split="" if KEY in record else split))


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
    return runnable(task_of(record, folder.parent.name))


def task_of(record: dict[str, Any], split: str = "") -> Task:
    tests, codes = embedded(record, "input_output", {}), embedded(record, "solutions", [])
    inputs, outputs = listed(tests.get("inputs"), "inputs"), listed(tests.get("outputs"), "outputs")
    if len(inputs) != len(outputs):
        raise ValueError(f"input_output has {len(inputs)} inputs and {len(outputs)} outputs")
    question, starter = record["question"], record.get("starter_code") or ""
    name = tests.get("fn_name")
    is_method = bool(name) and "class Solution" in (starter or "".join(codes[:1]))
    calling, cases = None, None
    if name:
        problem = CallProblem(name, is_method, starter, codes, is_codewars="codewars.com" in str(record.get("url")))
        calling, cases = read_calls(problem, inputs, outputs)
    task = Task(
        id=_task_id(record, split),
        kind=Kind.FUNCTION if name else Kind.STDIN,
        prompt=f"{question}\n{starter}" if starter.strip() else question,
        entry_point=f"Solution.{name}" if is_method else name,
        preamble=_CALL_PREAMBLE if name else _PREAMBLE,
        grader="apps",
        calling=calling,
        solutions=tuple(Solution(code=code, entry_point=_bare(code, name, is_method)) for code in codes),
        tests=tuple(map(_stdin_case, inputs, outputs) if cases is None else cases),
        metadata={key: record[key] for key in ("difficulty", "url") if record.get(key)},
    )
    return with_comparison(task)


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
