"""A folder for the Hugging Face Hub: Parquet files whose columns can be used without us, and a description."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError
from coffe_core.formats.parquet import Row, stored_info, write_rows
from coffe_core.formats.records import describe, embedded, files_with, tasks_from
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import GENERATED, Kind, Task, Validity
from coffe_core.model.values import Value
from coffe_core.storage.reading import file_sha256, read_json
from coffe_core.storage.records import Record, require_version

FORMAT_VERSION = 2
DESCRIPTION = "coffe_dataset.json"
SHARDS = f"data/test-{'[0-9]' * 5}.parquet"
_SHARD_BYTES = 1 << 29
_TEXTS = ("kind", "prompt", "entry_point", "preamble", "specification", "contract")
_SOLUTIONS = ("solutions", "slow_solutions", "wrong_solutions")
_TESTS = ("tests", "stress_tests")


class Description(Record):
    format_version: int = FORMAT_VERSION
    dataset: DatasetInfo
    digest: str
    files: dict[str, str]
    """The SHA-256 of each Parquet file."""


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    keys = {"task_id", "details", "checker", *_SOLUTIONS, *_TESTS}
    is_described = (path / DESCRIPTION).is_file()
    if is_described:
        info, files = _described(path)
    elif files := files_with(keys, path, first_record, "*.parquet", "data/*.parquet"):
        info = stored_info(files[0]) or describe(path, "hub")
    else:
        return None
    inputs = [*files, *([path / DESCRIPTION] if is_described else [])]
    return Dataset(info, lambda: (item for file in files for item in tasks_from(file, _task)), path, inputs)


def _described(folder: Path) -> tuple[DatasetInfo, list[Path]]:
    document = read_json(folder / DESCRIPTION)
    require_version(document, FORMAT_VERSION, folder / DESCRIPTION)
    description, found = Description.checked(document, f"{folder / DESCRIPTION} is not valid"), _checksums(folder)
    for name in sorted({*description.files, *found}):
        if description.files.get(name) != found.get(name):
            raise InputError(
                f"{folder / name} is missing, added or changed: it does not match {DESCRIPTION}. Fetch the dataset "
                f"again (a clone needs Git LFS), or remove {DESCRIPTION} to read the files as they stand."
            )
    return description.dataset, [folder / name for name in found]


def _checksums(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): file_sha256(path) for path in sorted(folder.glob(SHARDS))}


def _task(row: Row) -> Task:
    details = embedded(row, "details", {})
    fields = {name: row[name] for name in (*_TEXTS, "time_limit")}
    for name in _SOLUTIONS:
        fields[name] = [{"code": code, **more} for code, more in zip(row[name], details.pop(name), strict=True)]
    for name in _TESTS:
        tests = zip(row[name], details.pop(name), strict=True)
        fields[name] = [_test(plain, more, row["kind"]) for plain, more in tests]
    comparison = {**details.pop("comparison", {}), "checker": row["checker"]}
    return Task.model_validate({"id": row["task_id"], **fields, "comparison": comparison, **details})


def _test(plain: Row, more: Row, kind: str) -> Row:
    plain = {key: content for key, content in plain.items() if content is not None}
    values = [key for key in ("input", "output") if key in plain and kind == Kind.STDIN]
    return plain | {key: Value.of(plain[key]) for key in values} | more


def write_shards(folder: Path, info: DatasetInfo, tasks: Iterable[Task]) -> Iterator[Task]:
    remaining = iter(tasks)
    (folder / "data").mkdir()

    def until_full(path: Path, first: Task) -> Iterator[Task]:
        for task in chain([first], remaining):
            yield task
            if path.stat().st_size > _SHARD_BYTES:
                return

    for number, first in enumerate(remaining):
        path = folder / f"data/test-{number:05}.parquet"
        yield from write_rows(path, info, _columns(), until_full(path, first), _row)


def write_description(folder: Path, info: DatasetInfo, digest: str) -> None:
    description = Description(dataset=info, digest=digest, files=_checksums(folder))
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n", encoding="utf-8")


def _columns() -> dict[str, Any]:
    import pyarrow  # type: ignore[import-untyped]

    text = pyarrow.string()
    return {
        **dict.fromkeys(("task_id", *_TEXTS, "checker", "difficulty", "date", "quality"), text),
        **dict.fromkeys(("time_limit", "spread"), pyarrow.float64()),
        "reference_solution": pyarrow.int64(),
        "reference_costs": pyarrow.list_(pyarrow.int64()),
        **dict.fromkeys((*_SOLUTIONS, "solution_languages"), pyarrow.list_(text)),
        "tests": pyarrow.list_(pyarrow.struct(dict.fromkeys(("input", "output", "group", "validity"), text))),
        "stress_tests": pyarrow.list_(pyarrow.struct(dict.fromkeys(("input", "output", "validity"), text))),
        "details": text,
    }


def _row(task: Task) -> Row:
    """`details` has all that the other columns do not. Those for filtering are copies, which we do not read."""
    details, review, reference = json.loads(task.model_dump_json(exclude_defaults=True)), task.review, task.reference
    row = {"task_id": details.pop("id"), "checker": details.get("comparison", {}).pop("checker", None)}
    row |= {name: details.pop(name, getattr(task, name)) for name in (*_TEXTS, "time_limit")}
    for name in _SOLUTIONS:
        row[name] = [solution.pop("code") for solution in details.setdefault(name, [])]
    row["solution_languages"] = [solution.language.value for solution in task.solutions]
    for name in _TESTS:
        row[name] = [_plain_test(test, task.kind, name == "stress_tests") for test in details.setdefault(name, [])]
    row |= {name: str(task.metadata[name]) for name in ("difficulty", "date") if task.metadata.get(name) is not None}
    shown = review and review.as_counted()
    row |= {"quality": shown.quality.value, "spread": shown.spread} if shown else {}
    row |= {"reference_solution": reference.solution, "reference_costs": reference.costs} if reference else {}
    return row | {"details": json.dumps(details)}


def _plain_test(stored: Row, kind: Kind, is_stress_test: bool) -> Row:
    """Takes from `stored` what the columns hold. For a function, the stored form is JSON already."""
    plain = {"group": stored.pop("group", "")}
    is_generated = is_stress_test or plain["group"] == GENERATED
    plain["validity"] = stored.pop("validity", Validity.UNCHECKED.value) if is_generated else None
    for key in [key for key in ("input", "output") if key in stored]:
        text = Value(stored[key]).get() if kind is Kind.STDIN else stored[key]
        plain[key] = text.encode(errors="replace").decode()  # Parquet cannot hold a lone surrogate.
        if kind is not Kind.STDIN or Value.of(plain[key]).encoded == stored[key]:
            del stored[key]
    return plain
