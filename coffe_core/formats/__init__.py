"""Dataset layouts. Each module's `open_dataset(path, first_record)` gives a Dataset, or None if it is not its own."""

from importlib import import_module
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError
from coffe_core.formats.records import first_record
from coffe_core.model.dataset import Dataset
from coffe_core.model.languages import Language

_READERS = {
    "folder": "our folder format",
    "coffe": "COFFE",
    "apps": "APPS",
    "evalplus": "HumanEval+ and MBPP+",
    "originals": "HumanEval and MBPP",
    "livecodebench": "LiveCodeBench",
    "classeval": "ClassEval",
    "code_contests": "CodeContests",
    "hub": "our export for the Hugging Face Hub",
    "parquet": "our Parquet export",
    "problems": "problems in TOML files",
    "kattis": "Kattis problem packages",
    "plain_folder": "a folder with a statement.md, solutions, and .in and .ans files",
}


def open_path(path: Path, language: Language | None = None) -> Dataset:
    """Detect the layout from the content. Some sources give their solutions in `language` only on request."""
    if path.exists() and not (path.is_dir() or path.is_file()):
        raise InputError(f"{path} is not a regular file. A dataset is read more than once, so save it as one first.")
    record = {} if path.is_dir() else first_record(path)
    for name in _READERS:
        dataset: Dataset | None = import_module(f"{__name__}.{name}").open_dataset(path, record)
        if dataset is not None:
            return dataset.in_language(language)
    raise InputError(f"{path} is in no dataset layout that we know. {_advice(path, record)}")


def _advice(path: Path, record: dict[str, Any]) -> str:
    if path.is_file() and any((path.parent / name).exists() for name in ("manifest.json", "best_solutions.json")):
        return f"If it is a part of the dataset in {path.parent}, give that folder."
    known = f"We read: {', '.join(_READERS.values())}."
    if record:
        return f"Its first record has the keys {', '.join(record):.200}. {known}"
    return known if path.is_dir() else f"It does not start as JSON Lines, a JSON list of records or Parquet do. {known}"
