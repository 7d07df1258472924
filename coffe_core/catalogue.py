"""From what the user typed for DATASET to a dataset."""

from pathlib import Path

from coffe_core.dataset import Dataset
from coffe_core.errors import InputError
from coffe_core.formats import open_path


def load_dataset(name: str | Path) -> Dataset:
    if not Path(name).exists():
        raise InputError(f"{name} does not exist.")
    return open_path(Path(name))
