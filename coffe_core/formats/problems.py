"""Reading problems that people write by hand: a folder `problems` with one TOML file each. The demo is one."""

import ast
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coffe_core.dataset import Dataset, Skipped, convert
from coffe_core.errors import InputError
from coffe_core.formats.records import describe
from coffe_core.model import Case, Kind, Task
from coffe_core.reading import read_text
from coffe_core.values import Value


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    return open_folder(path) if any(path.glob("problems/*.toml")) else None


def open_folder(path: Path) -> Dataset:
    return Dataset(describe(path, "problems"), lambda: _read(sorted(path.glob("problems/*.toml"))), path)


def _read(files: list[Path]) -> Iterator[Task | Skipped]:
    for file in files:
        yield convert(str(file), _task, file)


def _task(file: Path) -> Task:
    """The keys are the fields of `Task`. Only the tests are spelled for people."""
    try:
        record = tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from error
    is_stdin = record["kind"] == Kind.STDIN
    tests = [_case(test, is_stdin) for test in record.get("tests", [])]
    return Task.model_validate({**record, "tests": tests})


def _case(test: dict[str, Any], is_stdin: bool) -> Case:
    given, expected = test["input"], test.get("output")
    if not isinstance(given, str) or not isinstance(expected, str | None):
        raise TypeError("a test's input and output must be strings")
    values = {"input": Value.of(given if is_stdin else _literal(f"[{given}]"))}
    if expected is not None:
        values["output"] = Value.of(expected if is_stdin else _literal(expected))
    return Case.model_validate(test | values)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{text[:80]!r} is not a Python literal") from error
