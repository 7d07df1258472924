"""Talking to the terminal. Markup is off everywhere: the text of a dataset or a model stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console

Item = TypeVar("Item")

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_messages = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def printable(text: str) -> str:
    """Escape what a terminal would obey or could not encode."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    """Print a result, on standard output."""
    _results.print(printable(text))


def note(text: str) -> None:
    _messages.print(printable(text))


def warn(text: str) -> None:
    _messages.print("warning: " + printable(text), style="yellow")


def complain(text: str) -> None:
    _messages.print("error: " + printable(text), style="red")


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    if title:
        say(title)
    # A pipe has no width, and folding its lines at 80 columns would only hinder grep.
    console = _results if _results.is_terminal else Console(width=200)
    console.print(table, soft_wrap=False)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, with a progress bar if standard error is a terminal."""
    if not _messages.is_terminal:
        yield from items
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=_messages, transient=True, redirect_stdout=False) as bar:
        job = bar.add_task(printable(description), total=total)
        for item in items:
            bar.advance(job)
            yield item


@contextmanager
def transfer_progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of bytes so far. A total of 0 means that it is unknown."""
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TransferSpeedColumn()
    with Progress(*columns, console=_messages, transient=True, disable=not _messages.is_terminal) as bar:
        job = bar.add_task(printable(description), total=total or None)
        yield lambda done: bar.update(job, completed=done)
