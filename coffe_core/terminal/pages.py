"""The base of our HTML pages: one file each, with no script and nothing to fetch."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from coffe_core.messages import printable

_CODE_CHARACTERS = 20_000
MOST_SECTIONS = 1000
"""How many tasks a page shows in full. The others have a line each, so that a browser can open it."""


def write_page(path: Path, template: Path, **content: Any) -> None:
    """The template extends `base.html`. All content is escaped, so users' text stays text."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"code": _code, "number": lambda value: "-" if value is None else f"{value:,}"}
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(environment.get_template(template.name).generate(**content))


def _code(text: str) -> str:
    return printable(text if len(text) <= _CODE_CHARACTERS else text[:_CODE_CHARACTERS] + "…")
