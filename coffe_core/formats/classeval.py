"""Reading ClassEval, from JSON or Parquet, and writing it in upstream's schema."""

import json
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.formats.extras import Outgoing, differences
from coffe_core.formats.records import describe, files_with, listed, records, tasks_from, written
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.syntax import imported_modules
from coffe_core.model.tasks import Kind, Solution, Task, UnitTests
from coffe_core.storage.paths import bundled
from coffe_core.storage.reading import read_toml

_OWN_FIELDS = ("task_id", "skeleton", "test", "solution_code", "class_name", "test_classes")


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    patterns = ("ClassEval_data.json", "data/ClassEval_data.json", "*.parquet", "data/*.parquet")
    files = files_with({"skeleton", "test", "class_name"}, path, first_record, *patterns)
    if not files:
        return None
    info = describe(path, "classeval")
    if any(map(_imports_a_package, files)):
        info = info.replace(environment=read_toml(bundled("datasets") / "classeval.toml")["environment"])
    return Dataset(info, lambda: (item for file in files for item in tasks_from(file, _task)), path, files)


def _imports_a_package(path: Path) -> bool:
    """A copy or an export of ClassEval needs its environment as much as the catalogue's name does."""
    rows = (item[1] for item in records(path) if not isinstance(item, Skipped) and isinstance(item[1], dict))
    sources = (str(row.get(field)) for row in rows for field in ("solution_code", "test"))
    return any(imported_modules(source) - sys.stdlib_module_names for source in sources)


def _task(record: dict[str, Any]) -> Task:
    return Task(
        id=record["task_id"],
        kind=Kind.CLASS,
        prompt=record["skeleton"],
        entry_point=record["class_name"],
        preamble="\n".join(listed(record.get("import_statement"), "import_statement")),
        solutions=(Solution(code=record["solution_code"]),) if record["solution_code"] else (),
        unit_tests=UnitTests(code=record["test"], classes=record["test_classes"]),
        metadata={key: value for key, value in sorted(record.items()) if key not in _OWN_FIELDS},
    )


def write(path: Path, info: DatasetInfo, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    """Laid out as upstream's file is, so that `diff` shows only what the patches changed."""
    separator = "[\n"

    def put(item: Outgoing) -> None:
        nonlocal separator
        record = _record(item.task)
        if lost := differences(item.task, _task(record)):
            warn(f"{item.task.id}: ClassEval's schema cannot hold all of its {', '.join(lost)}.")
        file.write(separator + textwrap.indent(json.dumps(record, indent=4), "    "))
        separator = ",\n"

    with path.open("w", encoding="utf-8") as file:
        yield from written(tasks, put)
        file.write("\n]")


def _record(task: Task) -> dict[str, Any]:
    if task.unit_tests is None:
        raise TaskError("ClassEval has only class tasks")
    known = task.metadata
    imports = known.get("import_statement") or []
    return {
        "task_id": task.id,
        "skeleton": task.prompt,
        "test": task.unit_tests.code,
        "solution_code": task.solutions[0].code if task.solutions else "",
        "import_statement": imports if "\n".join(imports) == task.preamble else task.preamble.splitlines(),
        "class_description": known.get("class_description", ""),
        "class_name": task.entry_point,
        "test_classes": list(task.unit_tests.classes),
        "class_constructor": known.get("class_constructor", ""),
        "fields": known.get("fields", []),
        "methods_info": known.get("methods_info", []),
    }
