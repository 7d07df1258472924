"""What the readers and writers of other people's layouts have in common."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from coffe_core.compare import same_structure
from coffe_core.console import warn
from coffe_core.dataset import Skipped, convert
from coffe_core.formats.streams import list_items
from coffe_core.model import Case, DatasetInfo, Solution, Source, Task
from coffe_core.reading import json_lines, open_text


def describe(path: Path, layout: str) -> DatasetInfo:
    """What we know of a dataset from its path alone. The catalogue adds to it."""
    name = path.absolute().name.partition(".")[0] or layout
    return DatasetInfo(name=name, sources=(Source(format=layout),))


def records(path: Path) -> Iterator[tuple[str, Any] | Skipped]:
    """`(place, record)` from JSON Lines, streamed, or from one JSON list."""
    with open_text(path) as file:
        is_list = file.read(4096).lstrip().startswith("[")
    if is_list:
        yield from ((f"{path}, record {number}", record) for number, record in enumerate(list_items(path), start=1))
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


def json_tests(task: Task, cases: Iterable[Case]) -> Iterator[tuple[Any, Any]]:
    """Inputs and outputs as JSON holds them. A test that would then mean something else is left to the extras."""
    lost = 0
    for case in cases:
        assert case.output is not None
        pair = [case.input.get(), case.output.get()]
        flat = as_json(pair)
        if flat is not None and same_structure(pair, flat, 0):
            yield flat[0], flat[1]
        else:
            lost += 1
    if lost:
        warn(f"{task.id}: JSON cannot hold the values of {lost} tests. Only coffe-toolkit will see those.")


def as_json(values: list[Any]) -> list[Any] | None:
    try:
        flat: list[Any] = json.loads(json.dumps(values))
    except TypeError:
        return None
    return flat


def standalone_code(task: Task, solution: Solution, name: str | None) -> str:
    """The solution with its preamble, and for a function, callable as `name`."""
    code = f"{task.preamble}\n{solution.code}" if task.preamble else solution.code
    entry_point = solution.entry_point or task.entry_point
    if name is None or entry_point is None or name == entry_point:
        return code
    return f"{code}\n\n\ndef {name}(*arguments):\n    return {entry_point.replace('.', '().')}(*arguments)\n"
