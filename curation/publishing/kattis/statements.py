"""The statement of a new package."""

import re

from coffe_core.formats.kattis import LATEX, MARKDOWN
from coffe_core.model.tasks import Task
from coffe_core.model.values import Value
from coffe_core.terminal.latex import latex_text

_FILE = "problem_statement/problem.en.tex"
_FENCED = re.compile(r"^[ \t]*```.*\n((?:.*\n)*?)[ \t]*```[ \t]*$", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} +(.*)")
# No single stars, which in a statement mostly multiply. A formula touches its dollars, and a price does not.
_SPAN = re.compile(r"(\$\$[^$]+\$\$|\$(?! )[^$]+(?<! )\$(?!\d))|`([^`]+)`|(?<!\w)\*\*(\S[^*]*)\*\*")


def statement_file(task: Task) -> dict[str, Value]:
    body = task.prompt
    if task.metadata.get(MARKDOWN):
        body = _from_markdown(task.prompt, task.title)
    elif not task.metadata.get(LATEX):
        body = "\n\n".join(latex_text(line) for line in task.prompt.splitlines() if line.strip()) + "\n"
    name = "" if "\\problemname{" in body else f"\\problemname{{{latex_text(task.title or task.id)}}}\n\n"
    return {_FILE: Value.of(name + body)}


def _from_markdown(text: str, title: str) -> str:
    """Headings, code, bold words and formulas. All else stays text."""
    lines = []
    for number, part in enumerate(_FENCED.split(text)):
        is_code = number % 2 == 1
        if is_code:
            lines += [f"\n\\noindent\\texttt{{{latex_text(line).replace(' ', '~')}}}\n" for line in part.splitlines()]
        else:
            lines += [_line(line, title) for line in part.splitlines()]
    return "\n".join(lines).strip() + "\n"


def _line(line: str, title: str) -> str:
    if heading := _HEADING.fullmatch(line.strip()):
        return "" if heading[1] == title else f"\\section*{{{_spans(heading[1])}}}"
    is_an_item = re.match(r"\s*(?:[-*+|]|\d+\.) ", line)
    return f"\n{_spans(line)}" if is_an_item else _spans(line)


def _spans(line: str) -> str:
    written, end = [], 0
    for span in _SPAN.finditer(line):
        formula, code, bold = span.groups()
        written.append(latex_text(line[end : span.start()]))
        written.append(formula or (f"\\texttt{{{latex_text(code)}}}" if code else f"\\textbf{{{_spans(bold)}}}"))
        end = span.end()
    return "".join([*written, latex_text(line[end:])])
