"""Printing results. Markup is off everywhere: the text of a dataset or a model stays text."""

import unicodedata
from collections.abc import Iterable, Sequence

from rich.console import Console

from coffe_core.messages import printable

_results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str = "") -> None:
    """Print a result, on standard output."""
    _results.print(printable(text))


def one_line(name: str) -> str:
    """With line ends, other control characters and those that turn the text's direction escaped."""
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(ascii(each)[1:-1] if unicodedata.category(each) in hidden else each for each in name)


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
