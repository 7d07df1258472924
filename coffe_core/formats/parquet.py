"""Our Parquet export: a row for each task, for Hugging Face's `datasets` and other table tools."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from coffe_core.formats.extras import KEY, Outgoing
from coffe_core.formats.records import describe, embedded, files_with, tasks_from
from coffe_core.formats.tables import is_parquet, open_parquet
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Case, Solution, StressCase, Task
from coffe_core.storage.reading import parse_json
from coffe_core.storage.records import Record, require_version

FORMAT_VERSION = 3
_TEXTS = ("kind", "prompt", "entry_point")
_LISTS: dict[str, type[Record]] = {"solutions": Solution, "tests": Case, "stress_tests": StressCase}
"""Each field of these records is a column of text, so that a new field cannot be forgotten."""
_AS_JSON = {"solutions": "files", "tests": "guess", "stress_tests": "recipe"}
_GROUP_BYTES = 16 << 20

Row = dict[str, Any]


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    files = files_with({"task_id", "details", *_LISTS}, path, first_record, "*.parquet", "data/*.parquet")
    if not files:
        return None
    info = stored_info(files[0]) or describe(path, "parquet")
    return Dataset(info, lambda: (item for file in files for item in tasks_from(file, _task)), path, files)


def stored_info(path: Path) -> DatasetInfo | None:
    if not is_parquet(path):
        return None
    with open_parquet(path) as file:
        text = (file.schema_arrow.metadata or {}).get(KEY.encode())
    if text is None:
        return None
    stored = parse_json(text.decode(errors="replace"), f"the description in {path}")
    require_version(stored, FORMAT_VERSION, path)
    described = stored.get("dataset") if isinstance(stored, dict) else None
    return DatasetInfo.checked(described, f"the description in {path} is not valid")


def _task(row: dict[str, Any]) -> Task:
    fields = {name: row[name] for name in (*_TEXTS, *_LISTS)}
    for name, key in _AS_JSON.items():
        fields[name] = [_decoded(item, key) for item in row[name]]
    return Task.model_validate({"id": row["task_id"], **fields, **embedded(row, "details", {})})


def _decoded(item: Row, key: str) -> Row:
    """The field `key` is JSON. One that is null has its default."""
    fields = {**item, key: parse_json(item[key], key) if item.get(key) else None}
    return {name: value for name, value in fields.items() if value is not None}


def write(path: Path, info: DatasetInfo, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    import pyarrow  # type: ignore[import-untyped]

    text = pyarrow.string()
    columns = dict.fromkeys(("task_id", *_TEXTS), text)
    for name, record in _LISTS.items():
        columns[name] = pyarrow.list_(pyarrow.struct(dict.fromkeys(record.model_fields, text)))
    yield from write_rows(path, info, {**columns, "details": text}, (task for task, _ in tasks), _row)


def write_rows(
    path: Path, info: DatasetInfo, columns: dict[str, Any], tasks: Iterable[Task], row_of: Callable[[Task], Row]
) -> Iterator[Task]:
    import pyarrow
    import pyarrow.parquet  # type: ignore[import-untyped]

    # A file alone cannot be verified, so it does not claim to be the release.
    stored = {"format_version": FORMAT_VERSION, "dataset": info.unreleased().model_dump(mode="json")}
    schema = pyarrow.schema(columns, metadata={KEY: json.dumps(stored)})
    rows, size = [], 0
    with pyarrow.parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        for task in tasks:
            rows.append(pyarrow.Table.from_pylist([row_of(task)], schema))
            size += rows[-1].nbytes
            if size > _GROUP_BYTES:
                writer.write_table(pyarrow.concat_tables(rows))
                rows, size = [], 0
            yield task
        if rows:
            writer.write_table(pyarrow.concat_tables(rows))


def _row(task: Task) -> Row:
    record = json.loads(task.model_dump_json())
    row = {"task_id": record.pop("id"), **{name: record.pop(name) for name in (*_TEXTS, *_LISTS)}}
    for name, key in _AS_JSON.items():
        for item in row[name]:
            item[key] = json.dumps(item[key]) if item[key] else None
    return {**row, "details": json.dumps(record)}
