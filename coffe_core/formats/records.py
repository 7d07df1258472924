"""What the readers and writers of other people's layouts have in common."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.extras import Outgoing
from coffe_core.formats.streams import list_items
from coffe_core.formats.tables import is_parquet, parquet_rows
from coffe_core.messages import warn
from coffe_core.model.compare import same_structure
from coffe_core.model.conventions import program_for
from coffe_core.model.dataset import Skipped, convert
from coffe_core.model.info import DatasetInfo, Source
from coffe_core.model.tasks import Case, Comparison, Kind, Solution, StressCase, Task
from coffe_core.storage.reading import json_lines, open_text, parse_json, visible
from coffe_core.worker.run import ADAPTER

_RECORDS_TRIED = 5


def describe(path: Path, layout: str) -> DatasetInfo:
    """What we know of a dataset from its path alone. The catalogue adds to it."""
    name = path.absolute().name.partition(".")[0] or layout
    return DatasetInfo(name=name, sources=(Source(format=layout),))


def records(path: Path, columns: Collection[str] | None = None) -> Iterator[tuple[str, Any] | Skipped]:
    """`(place, record)`, streamed from JSON Lines, a JSON list, or these columns of a Parquet file."""
    if is_parquet(path) or _is_list(path):
        rows = parquet_rows(path, columns) if is_parquet(path) else list_items(path)
        yield from ((f"{path}, record {number}", record) for number, record in enumerate(rows, start=1))
        return
    malformed: list[Skipped] = []
    for item in json_lines(path, lambda error: malformed.append(Skipped("a line", str(error)))):
        yield from malformed
        malformed.clear()
        yield item
    yield from malformed


def _is_list(path: Path) -> bool:
    with open_text(path) as file:
        return file.read(4096).lstrip().startswith("[")


def first_record(path: Path) -> dict[str, Any]:
    """The first record that can be read; empty if the file does not hold records."""
    if not is_parquet(path):
        with open_text(path) as file:
            start = file.read(4096).lstrip()
        if not start:
            raise InputError(f"{path} is empty.")
        if not start.startswith(("{", "[")):
            return {}
    complaints = []
    for item in islice(records(path), _RECORDS_TRIED):
        if isinstance(item, Skipped):
            complaints.append(item.reason)
        elif isinstance(item[1], dict):
            return item[1]
    if complaints and not re.match(r"\{\s*\n", start):  # That would be one object, spread over many lines.
        raise InputError(complaints[0])
    return {}


def files_with(keys: set[str], path: Path, first: dict[str, Any], *patterns: str) -> list[Path]:
    """The file itself, or those in the folder that match a pattern, if their records have these keys."""
    if not path.is_dir():
        return [path] if _has_keys(path, keys, first) else []
    found = dict.fromkeys(file for pattern in patterns for file in sorted(visible(path, pattern), key=natural_order))
    files = [file for file in found if file.is_file()]
    return files if files and _has_keys(files[0], keys, first_record(files[0])) else []


def _has_keys(path: Path, keys: set[str], first: dict[str, Any]) -> bool:
    """A first record with only some of them may be a faulty one, which must not cost the whole file."""
    if keys <= first.keys() or not keys & first.keys():
        return keys <= first.keys()
    rows = (item[1] for item in islice(records(path), _RECORDS_TRIED) if not isinstance(item, Skipped))
    return any(isinstance(row, dict) and keys <= row.keys() for row in rows)


def natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name.partition(".")[0])]


def tasks_from(
    path: Path, make: Callable[[Any], Task], columns: Collection[str] | None = None
) -> Iterator[Task | Skipped]:
    for item in records(path, columns):
        yield item if isinstance(item, Skipped) else convert(item[0], lambda record: runnable(make(record)), item[1])


def runnable(task: Task) -> Task:
    """Raises unless the tests have the types of the task's kind. Others would fail every solution."""
    is_program, is_function = task.kind is Kind.STDIN, task.kind is Kind.FUNCTION
    suites: dict[str, Iterable[Case | StressCase]] = {"test": task.tests, "stress test": task.stress_tests}
    for name, tests in suites.items():
        for number, test in enumerate(tests):
            if is_program and any(value and not value.is_text for value in (test.input, test.output)):
                raise TaskError(f"the input and the output of {name} {number} must be strings")
            if is_function and test.input and not test.input.is_list:
                raise TaskError(f"the input of {name} {number} must be a list of arguments")
    return task


def listed(content: Any, field: str) -> list[Any]:
    """A list, or nothing. A string in its place would otherwise be taken letter by letter."""
    if not isinstance(content, list | None):
        raise TaskError(f"{field} must be a list, not {content!r:.40}")
    return content or []


def whole(number: Any) -> Any:
    """Table tools write 12 as 12.0 or as "12". Anything else stays as it is."""
    is_whole = number.is_integer() if isinstance(number, float) else isinstance(number, str) and number.isdecimal()
    return int(number) if is_whole else number


def written(tasks: Iterable[Outgoing], put: Callable[[Outgoing], object]) -> Iterator[Task | Skipped]:
    """`put` writes one task, or raises TaskError before it has written any of it."""
    for item in tasks:
        try:
            put(item)
        except TaskError as error:
            yield Skipped(item.task.id, str(error))
        else:
            yield item.task


def embedded(record: dict[str, Any], field: str, empty: Any) -> Any:
    """A list or an object, like `empty`, that the source may have stored as a JSON string."""
    content = record.get(field) or ""
    if isinstance(content, str):
        content = parse_json(content, field) if content.strip() else empty
    if not isinstance(content, type(empty)):
        raise TypeError(f"{field} must hold a JSON {'list' if empty == [] else 'object'}")
    return content


def json_tests(task: Task, cases: Iterable[Case]) -> Iterator[tuple[Any, Any]]:
    """Inputs and outputs as JSON holds them. A test that would then mean something else is left to the extras."""
    lost = 0
    for case in cases:
        assert case.output is not None
        pair = [case.input.get(), case.output.get()]
        flat = as_json(pair)
        if flat is not None and same_structure(pair, flat, Comparison(tolerance=0)):
            yield flat[0], flat[1]
        else:
            lost += 1
    if lost:
        warn(f"{task.id}: JSON cannot hold the values of {lost} tests. Only coffe-toolkit will see those.")


def as_json(values: list[Any]) -> list[Any] | None:
    try:
        flat: list[Any] = json.loads(json.dumps(values))
    except (TypeError, ValueError):
        return None
    return flat


def standalone_code(task: Task, solution: Solution, name: str | None) -> str:
    """The solution with all that its task grants it, and for a function, callable as `name` on a test's input."""
    preamble, code, entry_point = program_for(task, solution)
    code = f"{preamble}\n{code}" if preamble else code
    if name is None or entry_point is None or (name == entry_point and not task.calling):
        return code
    if name == entry_point:
        raise TaskError("its trees, linked lists or changes in place need a wrapper, which this layout has no name for")
    call = f"{entry_point.replace('.', '().')}(*arguments)"
    body = f"arguments, finish = {ADAPTER}(arguments)\n    return finish({call})" if task.calling else f"return {call}"
    return f"{code}\n\n\ndef {name}(*arguments):\n    {body}\n"
