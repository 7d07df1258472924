"""From what the user typed for DATASET to a dataset. Each `datasets/*.toml` describes one name."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from coffe_core.errors import InputError, MachineError
from coffe_core.formats import open_path
from coffe_core.formats.folder import MANIFEST
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo, Source
from coffe_core.model.languages import Language, chosen_language
from coffe_core.model.tasks import Task
from coffe_core.storage.download import Origin, fetch_from_hub, fetch_from_url
from coffe_core.storage.paths import bundled, data_folder
from coffe_core.storage.reading import read_toml, visible
from coffe_core.storage.records import Record


class CatalogueEntry(Record):
    """Keys that are not fields here (`licence`, `credit` and so on) are those of `DatasetInfo`."""

    model_config = ConfigDict(extra="allow")

    name: str
    aliases: tuple[str, ...] = ()
    """Other tools' names for it."""
    splits: tuple[str, ...] = ()
    """As in `Dataset`."""
    description: str = ""
    path: str
    """The user's own copy, below `$COFFE_DATA`. Without an origin, the copy that we ship, below `datasets/`."""
    origin: Origin | None = None


def entries() -> dict[str, CatalogueEntry]:
    found = [
        CatalogueEntry.checked(read_toml(path), f"{path} is not valid")
        for path in visible(bundled("datasets"), "*.toml")
    ]
    return {entry.name: entry for entry in found}


def load_dataset(name: str | Path, language: str | None = None) -> Dataset:
    """A string that is a catalogue name always means that, so a script does the same in every folder.

    `language` asks CodeContests for its solutions in that language too.
    """
    wanted = chosen_language(language)
    known = {spelling: entry for entry in entries().values() for spelling in (entry.name, *entry.aliases)}
    if isinstance(name, str) and name in known:
        if os.path.exists(name):
            warn(f"{name} is taken as the catalogue's name. For the path of the same name, write ./{name}")
        return _open_entry(known[name], wanted)
    path = Path(os.path.expanduser(name))
    if name and os.path.exists(path):
        return _credited(open_path(path, wanted))
    if str(name) in known:
        return _open_entry(known[str(name)], wanted)
    close = difflib.get_close_matches(str(name).lower(), entries(), n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The names are: {', '.join(known)}."
    raise InputError(f"the dataset '{name}' does not exist: it is neither a path nor a catalogue name. {hint}")


def demo_predictions() -> Path:
    return bundled("datasets") / "demo" / "predictions.jsonl"


def own_copy(entry: CatalogueEntry) -> Path | None:
    """A file of JSON Lines may also be gzipped, or be a folder of that name, as a split of the original APPS is."""
    folder, forms = data_folder(), (entry.path, f"{entry.path}.gz", entry.path.removesuffix(".jsonl"))
    return next((folder / form for form in forms if (folder / form).exists()), None) if folder else None


def _credited(dataset: Dataset) -> Dataset:
    """A file does not say who made it. One in a source's own layout most likely owes that source its credit."""
    layouts = {source.format for source in dataset.info.sources}
    makers = {entry.origin.layout: entry for entry in entries().values() if entry.origin and entry.origin.layout}
    credits = [(makers[layout].model_extra or {})["credit"] for layout in sorted(layouts & makers.keys())]
    if dataset.info.credit or not credits or (dataset.path and (dataset.path / MANIFEST).exists()):
        return dataset
    return replace(dataset, info=dataset.info.replace(credit=f"Read from files in the layout of {credits[0]}"))


def _open_entry(entry: CatalogueEntry, language: Language | None) -> Dataset:
    if entry.origin is None:
        return _described(open_path(bundled("datasets") / entry.path), entry, origin="coffe-toolkit")
    if path := own_copy(entry):
        # Nothing says that it is the pinned revision, so none is claimed.
        return _described(open_path(path, language), entry, origin=f"a local copy of {entry.origin.home}")
    if (folder := data_folder()) and not folder.is_dir():
        raise InputError(f"COFFE_DATA is {folder}, which is not a folder. Correct it, or unset it to download.")
    resolved = {"origin": entry.origin.home, "revision": entry.origin.revision}
    if entry.origin.hub:
        return _described(_on_the_hub(entry, entry.origin, language), entry, **resolved)
    with _or_own_copy(entry):
        path, checksums = fetch_from_url(entry.name, entry.origin)
    return _described(open_path(path, language), entry, **resolved, sha256=checksums)


def _on_the_hub(entry: CatalogueEntry, origin: Origin, language: Language | None) -> Dataset:
    """Each file is downloaded when it is first read, so a selection fetches no more than it needs."""

    def read(pattern: str) -> Iterator[Task | Skipped]:
        with _or_own_copy(entry):
            files = fetch_from_hub(origin, pattern)
        for file in files:
            yield from open_path(file, language).read()

    parts = {Path(pattern).stem: partial(read, pattern) for pattern in origin.files}
    info = DatasetInfo(name=entry.name, sources=(Source(format=origin.layout),))
    return Dataset(info, lambda: (item for part in parts.values() for item in part()), parts=parts)


@contextmanager
def _or_own_copy(entry: CatalogueEntry) -> Iterator[None]:
    try:
        yield
    except MachineError as error:
        raise MachineError(f"{error}\nOr put your own copy of {entry.name} at $COFFE_DATA/{entry.path}.") from error


def _described(dataset: Dataset, entry: CatalogueEntry, **source: Any) -> Dataset:
    sources = tuple(each if each.origin else each.replace(**source) for each in dataset.info.sources)
    info = dataset.info.replace(name=entry.name, sources=sources, **(entry.model_extra or {}))
    return replace(dataset, info=info, splits=entry.splits, catalogue_name=entry.name)
