"""Dataset layouts. Each module's `open_dataset(path, first_record)` gives a Dataset, or None if it is not its own."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from coffe_core.dataset import Dataset
from coffe_core.errors import InputError
from coffe_core.reading import MAX_DOCUMENT_CHARACTERS, open_text, parse_json, read_json

_READERS = {
    "folder": "our folder format",
    "coffe": "COFFE",
    "apps": "APPS",
    "problems": "problems in TOML files",
}


def open_path(path: Path) -> Dataset:
    """Detect the layout from the content."""
    record = {} if path.is_dir() else first_record(path)
    for name in _READERS:
        dataset: Dataset | None = import_module(f"{__name__}.{name}").open_dataset(path, record)
        if dataset is not None:
            return dataset
    raise InputError(f"{path} is in no dataset layout that we know. We read: {', '.join(_READERS.values())}.")


def first_record(path: Path) -> dict[str, Any]:
    """The first record of a JSON Lines file or a JSON list; empty if the file holds something else."""
    with open_text(path) as file:
        lines = iter(lambda: file.readline(MAX_DOCUMENT_CHARACTERS), "")
        line = next((line for line in lines if line.strip()), "")
    if not line:
        raise InputError(f"{path} is empty.")
    if not line.lstrip().startswith(("{", "[")):
        return {}
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        is_json_lines = line.lstrip().startswith('{"')
        record = parse_json(line, f"{path}, first line") if is_json_lines else read_json(path)
    record = record[0] if isinstance(record, list) and record else record
    return record if isinstance(record, dict) else {}
