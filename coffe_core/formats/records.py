"""What the readers of other people's layouts have in common."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from coffe_core.dataset import Skipped, convert
from coffe_core.model import DatasetInfo, Source, Task
from coffe_core.reading import json_lines, open_text, read_json


def describe(path: Path, layout: str) -> DatasetInfo:
    """What we know of a dataset from its path alone. The catalogue adds to it."""
    name = path.absolute().name.partition(".")[0] or layout
    return DatasetInfo(name=name, sources=(Source(format=layout),))


def records(path: Path) -> Iterator[tuple[str, Any] | Skipped]:
    """`(place, record)` from JSON Lines, streamed, or from one JSON list."""
    with open_text(path) as file:
        is_list = file.read(4096).lstrip().startswith("[")
    if is_list:
        yield from ((f"{path}, record {number}", record) for number, record in enumerate(read_json(path), start=1))
        return
    malformed: list[Skipped] = []
    for item in json_lines(path, lambda error: malformed.append(Skipped("a line", str(error)))):
        yield from malformed
        malformed.clear()
        yield item
    yield from malformed


def tasks_from(path: Path, make: Callable[[Any], Task]) -> Iterator[Task | Skipped]:
    for item in records(path):
        yield item if isinstance(item, Skipped) else convert(item[0], make, item[1])
