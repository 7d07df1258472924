"""A folder that is ready to upload to the Hugging Face Hub."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from coffe_core.formats.extras import Outgoing
from coffe_core.formats.folder import MANIFEST, read_manifest
from coffe_core.formats.hub import DESCRIPTION, write_description, write_shards
from coffe_core.messages import warn
from coffe_core.model.dataset import ContentDigest, Dataset
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Task
from coffe_core.storage.reading import read_text
from curation.publishing.cards import CARD, CHANGES, FOLDER_USAGE, write_cards
from curation.publishing.census import Census

NAMES = (CARD, CHANGES, DESCRIPTION)
# The Hub refuses a card whose licence it does not know.
_LICENCES = {
    *("mit", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "gpl-2.0", "gpl-3.0", "mpl-2.0", "odc-by", "cc0-1.0"),
    *("cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0", "cc-by-nc-4.0", "cc-by-nc-sa-4.0", "cc-by-nd-4.0"),
}
_SIZES = {10**3: "n<1K", 10**4: "1K<n<10K", 10**5: "10K<n<100K"}
_USAGE = """To load it by its name on the Hub or by its path, and to score on a downloaded copy:

```
python -c "import datasets; print(datasets.load_dataset('OWNER/NAME', split='test'))"
coffe-eval pipe FOLDER scores -p PREDICTIONS
```

Each row is a task. For the kind `stdin`, a test's `input` and `output` are the text that a program reads and prints.
For `function`, they are JSON: the list of arguments of `entry_point`, and its result. A value that JSON lacks is
tagged, as in `{"tuple": [1, 2]}`. `preamble` runs before each solution. A `checker` defines
`check(input, expected, actual)`, and decides when the outputs differ. `reference_costs` has the cost of each stress
test for `solutions[reference_solution]`. `solution_languages` has the language of each of `solutions`.
`details` is JSON with the rest, such as generators and unit tests. Do not judge without it: its `comparison` has any
tolerance, and a problem package's own checker (`jury_checker`). Its `jury_limits` has a package's limits."""


def write(folder: Path, dataset: Dataset, tasks: Iterable[Outgoing]) -> Iterator[Task]:
    census, digest = Census(), ContentDigest()
    for task in write_shards(folder, dataset.info, (item.task for item in tasks)):
        census.add(task)
        digest.add(task)
        yield task
    if release := _release_folder(dataset, digest.hexdigest()):
        info = dataset.info
    else:
        warn("this is not a whole release, and its card says so. To publish one, run `curate release` first.")
        info = dataset.info.unreleased()
        write_cards(folder, info, census, digest.hexdigest())
    card, changes = (read_text((release or folder) / name) for name in (CARD, CHANGES))
    (folder / CARD).write_text(_header(info, census) + card.replace(FOLDER_USAGE, _USAGE), encoding="utf-8")
    (folder / CHANGES).write_text(changes, encoding="utf-8")
    write_description(folder, info, digest.hexdigest())


def _release_folder(dataset: Dataset, digest: str) -> Path | None:
    """If these are all the tasks of a release. Its own pages then go along, with what they say of earlier ones."""
    folder = dataset.path
    if folder is None or not all((folder / name).is_file() for name in (MANIFEST, CARD, CHANGES)):
        return None
    manifest = read_manifest(folder)
    return (
        folder if manifest.dataset.version and (manifest.dataset, manifest.digest) == (dataset.info, digest) else None
    )


def _header(info: DatasetInfo, census: Census) -> str:
    licence = "-".join(info.licence.lower().split())
    title = " ".join(filter(None, [info.name, info.version]))
    lines = [
        f"pretty_name: {json.dumps(title)}",
        f"license: {licence if licence in _LICENCES else 'other' if licence else 'unknown'}",
        "task_categories: [text-generation]",
        "tags: [code, benchmark, coffe-toolkit]",
        f"size_categories: [{next((size for below, size in _SIZES.items() if census.tasks < below), '100K<n<1M')}]",
        "configs:",
        "- config_name: default",
        "  data_files:",
        "  - split: test",
        "    path: data/test-*.parquet",
    ]
    return "---\n" + "\n".join(lines) + "\n---\n\n"
