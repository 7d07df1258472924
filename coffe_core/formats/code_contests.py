"""Reading CodeContests, from Hugging Face's Parquet files or the same records as JSON."""

from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.records import describe, files_with, listed, tasks_from, whole
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value

_GROUPS = {"public_tests": "public", "private_tests": "private", "generated_tests": "mutated"}
"""The source made the last by mutation. The group `generated` is for the tests that we add."""
_PYTHON_3 = ("3", "PYTHON3")
_DESCRIPTIVE = ("cf_rating", "cf_tags", "time_limit", "memory_limit_bytes")
# The wrong solutions are most of the data, and are never loaded.
_COLUMNS = {"name", "description", "solutions", "difficulty", "input_file", "output_file", *_DESCRIPTIVE, *_GROUPS}
_DIFFICULTIES = ("", "easy", "medium", "hard", "harder", "hardest", "external", *"ABCDEFGHIJKLMNOPQRSTUV")


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    files = files_with({"name", "description", "public_tests"}, path, first_record, "data/*.parquet", "*.parquet")
    if not files:
        return None
    info = describe(path, "code_contests")
    return Dataset(info, lambda: (item for file in files for item in tasks_from(file, _task, _COLUMNS)), path, files)


def _task(record: dict[str, Any]) -> Task:
    if record.get("input_file") or record.get("output_file"):
        raise TaskError("its solutions use named files in place of standard input and output")
    codes = _pairs(record, "solutions", "language", "solution")
    # The stated time limit is meant for C++, so it is kept as a fact and not enforced.
    metadata = {key: record[key] for key in _DESCRIPTIVE if record.get(key)}
    if level := whole(record.get("difficulty")):
        metadata["difficulty"] = _DIFFICULTIES[level] if level in range(len(_DIFFICULTIES)) else str(level)
    task = Task(
        id=record["name"],
        kind=Kind.STDIN,
        prompt=record["description"],
        solutions=tuple(Solution(code=code) for language, code in codes if str(whole(language)).upper() in _PYTHON_3),
        tests=tuple(
            Case(input=Value.of(given), output=Value.of(expected), group=group)
            for column, group in _GROUPS.items()
            for given, expected in _pairs(record, column, "input", "output")
        ),
        metadata=metadata,
    )
    return with_comparison(task, grader_ignores_case=True)


def _pairs(record: dict[str, Any], field: str, first: str, second: str) -> list[tuple[Any, str]]:
    """Hugging Face stores a list of records either as that, or as a record of lists."""
    content = record.get(field) or []
    if isinstance(content, dict):
        return list(zip(*(listed(content[key], f"{field}.{key}") for key in (first, second)), strict=True))
    return [(item[first], item[second]) for item in listed(content, field)]
