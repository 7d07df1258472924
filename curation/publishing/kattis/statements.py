"""The statement of a new package."""

from coffe_core.formats.kattis import LATEX
from coffe_core.model.tasks import Task
from coffe_core.model.values import Value
from coffe_core.terminal.latex import latex_text

_FILE = "problem_statement/problem.en.tex"


def statement_file(task: Task) -> dict[str, Value]:
    """One that is not LaTeX stays text, line by line."""
    body = task.prompt
    if not task.metadata.get(LATEX):
        body = "\n\n".join(latex_text(line) for line in task.prompt.splitlines() if line.strip()) + "\n"
    name = "" if "\\problemname{" in body else f"\\problemname{{{latex_text(task.title or task.id)}}}\n\n"
    return {_FILE: Value.of(name + body)}
