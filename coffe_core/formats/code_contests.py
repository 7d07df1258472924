"""Reading CodeContests, from Hugging Face's Parquet files or the same records as JSON."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.records import describe, files_with, listed, tasks_from, whole
from coffe_core.model.dataset import LEFT_OUT, Dataset, Skipped
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value

_GROUPS = {"public_tests": "public", "private_tests": "private", "generated_tests": "mutated"}
"""The source made the last by mutation. The group `generated` is for the tests that we add."""
_LANGUAGES = {"2": Language.CPP, "CPP": Language.CPP, "3": Language.PYTHON, "PYTHON3": Language.PYTHON}
_OTHER_LANGUAGES = {"1": "Python 2", "PYTHON": "Python 2", "4": "Java", "JAVA": "Java"}
_DESCRIPTIVE = ("cf_rating", "cf_tags", "time_limit", "memory_limit_bytes")
# The wrong solutions are most of the data, and are never loaded.
_COLUMNS = {"name", "description", "solutions", "difficulty", "input_file", "output_file", *_DESCRIPTIVE, *_GROUPS}
_DIFFICULTIES = ("", "easy", "medium", "hard", "harder", "hardest", "external", *"ABCDEFGHIJKLMNOPQRSTUV")


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    files = files_with({"name", "description", "public_tests"}, path, first_record, "data/*.parquet", "*.parquet")
    if not files:
        return None
    info = describe(path, "code_contests")

    def read(language: Language = Language.PYTHON) -> Iterator[Task | Skipped]:
        return (item for file in files for item in tasks_from(file, partial(_task, language), _COLUMNS))

    return Dataset(info, read, path, files, read_with=read)


def _task(wanted: Language, record: dict[str, Any]) -> Task:
    if record.get("input_file") or record.get("output_file"):
        raise TaskError("its solutions use named files in place of standard input and output")
    codes = [(str(whole(name)).upper(), code) for name, code in _pairs(record, "solutions", "language", "solution")]
    solutions = (
        Solution(code=code, language=language)
        for language in dict.fromkeys([wanted, Language.PYTHON])
        for name, code in codes
        if _LANGUAGES.get(name) is language
    )
    # The stated time limit is meant for C++, so it is kept as a fact and not enforced.
    metadata = {key: record[key] for key in _DESCRIPTIVE if record.get(key)}
    if level := whole(record.get("difficulty")):
        metadata["difficulty"] = _DIFFICULTIES[level] if level in range(len(_DIFFICULTIES)) else str(level)
    others = Counter(_OTHER_LANGUAGES.get(name, "another language") for name, _ in codes if name not in _LANGUAGES)
    if others and wanted is not Language.PYTHON:  # Otherwise the task's digest would not be the one that it has had.
        metadata[LEFT_OUT] = dict(others)
    task = Task(
        id=record["name"],
        kind=Kind.STDIN,
        prompt=record["description"],
        solutions=tuple(solutions),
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
