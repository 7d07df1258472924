"""Notes, warnings and progress on standard error, which any layer may give. Markup is off, so text stays text."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console

Item = TypeVar("Item")

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_messages = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def printable(text: str) -> str:
    """Escape what a terminal would obey or could not encode."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(text: str) -> None:
    _messages.print(printable(text))


def warn(text: str) -> None:
    _messages.print("warning: " + printable(text), style="yellow")


def complain(text: str) -> None:
    _messages.print("error: " + printable(text), style="red")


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
