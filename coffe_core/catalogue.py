"""From what the user typed for DATASET to a dataset. Each `datasets/*.toml` describes one name."""

import difflib
import os
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError

from coffe_core.console import warn
from coffe_core.dataset import Dataset
from coffe_core.download import Origin, fetch_dataset
from coffe_core.errors import InputError, MachineError
from coffe_core.formats import open_path, problems
from coffe_core.model import Record, explain
from coffe_core.paths import bundled, data_folder
from coffe_core.reading import read_text


class Entry(Record):
    """Keys that are not fields here (`licence`, `credit` and so on) are those of `DatasetInfo`."""

    model_config = ConfigDict(extra="allow")

    name: str
    description: str = ""
    path: str
    """The user's own copy, below `$COFFE_DATA`. Without an origin, the copy that we ship, below `datasets/`."""
    origin: Origin | None = None


def entries() -> dict[str, Entry]:
    found = [_read_entry(path) for path in sorted(bundled("datasets").glob("*.toml"))]
    return {entry.name: entry for entry in found}


def load_dataset(name: str | Path) -> Dataset:
    """A string that is a catalogue name always means that, so a script does the same in every folder."""
    known = entries()
    if isinstance(name, str) and name in known:
        if os.path.exists(name):
            warn(f"{name} is taken as the catalogue's name. For the path of the same name, write ./{name}")
        return _open_entry(known[name])
    path = Path(os.path.expanduser(name))
    if name and os.path.exists(path):
        return open_path(path)
    if str(name) in known:
        return _open_entry(known[str(name)])
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The names are: {', '.join(known)}."
    raise InputError(f"the dataset '{name}' does not exist: it is neither a path nor a catalogue name. {hint}")


def demo_predictions() -> Path:
    return bundled("datasets") / "demo" / "predictions.jsonl"


def own_copy(entry: Entry) -> Path | None:
    folder = data_folder()
    return folder / entry.path if folder and (folder / entry.path).exists() else None


def _open_entry(entry: Entry) -> Dataset:
    if entry.origin is None:
        return _described(problems.open_folder(bundled("datasets") / entry.path), entry, origin="coffe-toolkit")
    if path := own_copy(entry):
        # Nothing says that it is the pinned revision, so none is claimed.
        return _described(open_path(path), entry, origin=f"a local copy of {entry.origin.home}")
    if (folder := data_folder()) and not folder.is_dir():
        raise InputError(f"COFFE_DATA is {folder}, which is not a folder. Correct it, or unset it to download.")
    try:
        path, receipt = fetch_dataset(entry.name, entry.origin)
    except MachineError as error:
        raise MachineError(f"{error}\nOr put your own copy of {entry.name} at $COFFE_DATA/{entry.path}.") from error
    resolved = {"origin": entry.origin.home, "revision": receipt.revision, "sha256": receipt.sha256}
    return _described(open_path(path), entry, **resolved)


def _described(dataset: Dataset, entry: Entry, **source: Any) -> Dataset:
    sources = tuple(each if each.origin else each.but(**source) for each in dataset.info.sources)
    return replace(dataset, info=dataset.info.but(name=entry.name, sources=sources, **(entry.model_extra or {})))


def _read_entry(path: Path) -> Entry:
    try:
        return Entry.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{path} is not a valid catalogue entry: {explain(error)}.") from error
