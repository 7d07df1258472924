"""Cutting text into fenced blocks and what lies between them, and unfenced text into statements and prose."""

import re
from dataclasses import dataclass
from itertools import pairwise

from coffe_core.model.syntax import parse_quietly

_FENCE = re.compile(
    r"^(?:[ \t]*+|[^\n`]*[:.][ \t]*+)(?:`{3,}+|~{3,}+)[ \t]*+(?P<label>[A-Za-z][\w+#-]*+)[^\n`]*+$"
    r"|(?:^[ \t]*+(?:`{3,}+|~{3,4})|(?<!`)`{3,}+)[ \t]*+$"
    r"|^[ \t]*+`{3,}+(?=[ \t.,][^\n`]*+$)",
    re.MULTILINE,
)
_PYTHON_LABEL = re.compile(r"|(?:i?python|py|pypy)[\d.]*|code", re.IGNORECASE)
_MAX_DOCSTRING = 4000
"""So far into a block, a fence may belong to a docstring. The bound keeps the time linear."""
# Long strings and decorated headings are matched only to be passed over.
_STATEMENT_START = re.compile(
    r"(?s:\"\"\".*?\"\"\"|'''.*?''')|^(?P<start>(?<![,(\[{\\]\n)(?![\s)\]}#]|(?:else|elif|except|finally)\b)(?=.))(?:(?:@.*\n)+\w)?",
    re.MULTILINE,
)
_PROSE = re.compile(
    r"(?:[*#>-]++ ?|\d++\. )?[A-Z*`][\w'*`]*+[,:]?(?: [\w'`*]++[,:]?){2}|[\w *]++:\**+\s*+$|\*\*|={3}|-{3}"
)


@dataclass(frozen=True)
class Passage:
    """A fenced block, or the text between two."""

    text: str
    span: tuple[int, int]
    fenced: bool = False
    closed: bool = False
    """Whether a fence ends it. Otherwise it may be cut off, or go on with prose."""
    label: str = ""


def passages(text: str, any_label: bool = False) -> list[Passage]:
    """Those that may be Python, in order. Valid code is one passage, whatever fences its strings hold."""
    parts, position, opening = [], 0, None
    for fence in [*_FENCE.finditer(text if "```" not in text or not is_code(text) else ""), None]:
        span = position, fence.start() if fence else len(text)
        part = text[span[0] : span[1]]
        is_in_string = len(part) < _MAX_DOCSTRING and part.count('"""') % 2 == 1
        if opening and fence and is_in_string and not is_code(part):
            continue
        if opening and part.lstrip("\n").startswith(margin := margin_of(opening[0])):
            part = without_margin(part, margin)
        if part.strip() and (any_label or not opening or _PYTHON_LABEL.fullmatch(opening["label"] or "")):
            label = (opening["label"] or "") if opening else ""
            parts.append(Passage(part, span, fenced=bool(opening), closed=bool(opening and fence), label=label))
        # A fence with a label opens the next block, even if this one was never closed.
        opening = fence if fence and (fence["label"] or not opening) else None
        position = fence.end() + bool(opening) if fence else len(text)
    return parts


def is_code(text: str) -> bool:
    """Whether it is a program, or the body of a function."""
    tree = parse_quietly(text) or parse_quietly(f"if 1:\n{text}")
    return bool(tree and tree.body)


def at_the_margin(text: str) -> list[str]:
    """The text, cut before each line that may start a top-level statement. Such a line may as well be prose."""
    first = re.search(r"^[ \t]*+[^\s#]", text, re.MULTILINE)
    starts = (each.start() for each in _STATEMENT_START.finditer(text) if each["start"] is not None)
    cuts = [start for start in starts if first and start > first.start()]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def is_prose(text: str) -> bool:
    """Judged by its first line."""
    line = text.lstrip("\n").partition("\n")[0]
    return _PROSE.match(line) is not None and not (parse_quietly(line) or parse_quietly(line + " pass"))


def margin_of(text: str) -> str:
    """The indentation of the first line of code."""
    first = re.search(r"^([ \t]*+)[^\s#]", text, re.MULTILINE)
    return first[1] if first else ""


def without_margin(text: str, margin: str) -> str:
    """Unlike `textwrap.dedent`, this leaves blank lines and the unindented lines of a long string alone."""
    return "\n".join(line.removeprefix(margin) for line in text.split("\n"))
