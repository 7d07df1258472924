"""Reading problems that people write by hand: a folder `problems` with one TOML file each. The demo is one."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from coffe_core.errors import InputError
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.records import describe, listed
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset, Skipped, convert
from coffe_core.model.languages import language_of_code, language_tagged
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.storage.reading import read_toml, visible
from coffe_core.storage.records import require_version

FORMAT_VERSION = 3
_FILES = "*.[tT][oO][mM][lL]"
_DECISIVE = {"tests", "stress_tests", "solutions", "preamble", "comparison", "contract", "time_limit"}
"""Keys that must not be lost in silence by standing below a table."""
_SOLUTIONS = ("solutions", "slow_solutions", "wrong_solutions")
_SINCE_VERSION_2 = {"specification", "slow_solutions", "wrong_solutions", "generators", "calling", "grader", "cap"}


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    home = path
    if path.is_file():
        files = [path] if path.suffix.lower() == ".toml" else []
    elif path.absolute().name == "problems" and (files := visible(path, _FILES)):
        home = path.absolute().parent
    else:
        files = visible(path, f"problems/{_FILES}")
    return Dataset(describe(home, "problems"), lambda: _read(files), path, files) if files else None


def _read(files: list[Path]) -> Iterator[Task | Skipped]:
    for file in files:
        yield convert(str(file), _task, file)


def _task(file: Path) -> Task:
    """The keys are the fields of `Task`. Only the tests are spelled for people."""
    record = read_toml(file)
    require_version(record, FORMAT_VERSION, "it")
    is_first_version = record.pop("format_version", 1) == 1
    # TOML has dates of its own, and JSON has not.
    metadata = to_jsonable_python(record.get("metadata", {}))
    for table in ("metadata", "generators"):
        for key in sorted((_DECISIVE | _SINCE_VERSION_2).intersection(record.get(table, ()))):
            complaint = f"{key} stands below [{table}], where it has no effect. Move it above the first table"
            # The first version allowed the newer names in metadata.
            if not (is_first_version and table == "metadata" and key in _SINCE_VERSION_2):
                raise InputError(complaint)
            warn(f"{file}: {complaint}.")
    if "specification" in record:
        record.setdefault("specification_origin", "user")
    is_stdin = record["kind"] == Kind.STDIN
    tests = {
        key: [spelled_test(test, is_stdin) for test in listed(record.get(key), key)]
        for key in ("tests", "stress_tests")
    }
    solutions = {key: list(map(_with_its_language, listed(record[key], key))) for key in _SOLUTIONS if key in record}
    task = Task.model_validate({**record, **tests, **solutions, "metadata": metadata})
    return task if "comparison" in record else with_comparison(task)


def _with_its_language(solution: dict[str, Any]) -> dict[str, Any]:
    named = solution.get("language")
    return solution | {"language": (language_tagged(named) or named) if named else language_of_code(solution["code"])}


def spelled_test(test: dict[str, Any], is_stdin: bool) -> dict[str, Any]:
    texts = {key: text for key, text in test.items() if key in ("input", "output")}
    if not all(isinstance(text, str) for text in texts.values()):
        raise TypeError("a test's input and output must be strings")
    if not is_stdin:
        texts = {key: _literal(f"[{text}]" if key == "input" else text) for key, text in texts.items()}
    return test | {key: Value.of(content) for key, content in texts.items()}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{text[:80]!r} is not a Python literal") from error
