"""Which patches we ship for a dataset. `curation` applies them; the other tools only need to know of them."""

from collections.abc import Container
from pathlib import Path

from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo
from coffe_core.storage.paths import bundled
from coffe_core.storage.reading import read_toml, visible

SERIES_FILE = "series.toml"


def shipped_series(info: DatasetInfo) -> Path | None:
    """The folder of patches for the layout that the dataset first came from, whatever name or path it has now."""
    layouts = {source.format for source in info.sources}
    return next((folder for folder in sorted(bundled("patches").glob("*/")) if folder.name in layouts), None)


def patch_files(folder: Path) -> list[Path]:
    """In the order of the series, which is that of their names."""
    return [path for path in visible(folder, "*.[tT][oO][mM][lL]") if path.name != SERIES_FILE]


def unapplied_patches(info: DatasetInfo, task_ids: Container[str]) -> list[str]:
    """The ids of the shipped patches for these tasks that the dataset has not had."""
    folder, applied = shipped_series(info), {note.id for note in info.patches}
    patches = map(read_toml, patch_files(folder) if folder else ())
    return [patch["id"] for patch in patches if patch["task"] in task_ids and patch["id"] not in applied]


def warn_of_waiting_patches(dataset: Dataset) -> None:
    """Before tests are made: a patch quotes the task as its source has it, and may not fit afterwards."""
    if shipped_series(dataset.info) and (waiting := unapplied_patches(dataset.info, dataset.ids)):
        warn(
            f"we ship {len(waiting)} patches for these tasks, such as {waiting[0]}, and they should come first: they "
            "may not apply once tests are added. Run `curate apply-patches`, and give this command its output."
        )
