"""Notes, warnings and progress on standard error, which any layer may give. Markup is off, so text stays text."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from rich.console import Console

from coffe_core.errors import CoffeError

Item = TypeVar("Item")
LINE_SECONDS = 30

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


def progress(items: Iterable[Item], description: str, total: int | Callable[[], int]) -> Iterator[Item]:
    """Yield the items, with a bar on a terminal, and otherwise a line every half minute.

    A `total` that takes a while to find is asked for only once the work has proved long.
    """
    tally, stopped = _Progress(printable(description), total), threading.Event()
    show = _draw_a_bar if _messages.is_terminal else _print_lines
    thread = threading.Thread(target=show, args=(tally, stopped), daemon=True)
    thread.start()
    try:
        for item in items:
            tally.done += 1
            yield item
    finally:
        stopped.set()
        thread.join(1)


class _Progress:
    def __init__(self, description: str, total: int | Callable[[], int]) -> None:
        self.description, self.done, self._total, self._started = description, 0, total, time.monotonic()

    @cached_property
    def total(self) -> int | None:
        try:
            return self._total() if callable(self._total) else self._total
        except (CoffeError, OSError):  # The work will meet the same fault, and report it.
            return None

    def __str__(self) -> str:
        total, elapsed = self.total, time.monotonic() - self._started
        text = f"{self.description}: {self.done:,}{f' of {total:,}' if total else ''} in {duration(elapsed)}"
        if total and 0 < self.done < total:
            text += f", about {duration(elapsed / self.done * (total - self.done))} left"
        return text


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _print_lines(tally: _Progress, stopped: threading.Event) -> None:
    while not stopped.wait(LINE_SECONDS):
        note(str(tally))


def _draw_a_bar(tally: _Progress, stopped: threading.Event) -> None:
    from rich.progress import BarColumn, Progress, TextColumn

    if stopped.wait(1):
        return
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=_messages, transient=True, redirect_stdout=False) as bar:
        job = bar.add_task(tally.description, total=None)
        while not stopped.wait(0.2):
            bar.update(job, description=str(tally), total=tally.total, completed=tally.done)


def counted(number: int, noun: str) -> str:
    """As in "1 task" and "1,200 patches"."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith(('ch', 's')) else 's'}"
