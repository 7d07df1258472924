"""The scores as a table for a paper: what `coffe-eval table` writes."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from coffe_core.errors import InputError
from coffe_core.model.languages import Language
from coffe_core.terminal.latex import latex_text
from coffe_core.terminal.printing import one_line
from coffe_eval.reporting.display import BOUNDS_NOTE, cell_text, heading_of, provenance, ranked_models, score_names
from coffe_eval.results.summary import RANKS, SPEEDUPS, ScoresWithIntervals, Summary

_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|&~$!@]|:(?! )|(?<=www)\.")
_FORMULA = re.compile(r"\s*[=+@-]")


def score_table(summary: Summary, layout: str, chosen: tuple[str, ...] = ()) -> str:
    """`chosen` are the names of scores. By default it has all that were measured."""
    writers: dict[str, Callable[[Summary, list[str]], str]] = {"markdown": _markdown, "csv": _csv, "latex": _latex}
    if layout not in writers:
        raise InputError(f"--format {layout} is unknown. Choose from {', '.join(writers)}.")
    results = [result for _, result in _rows(summary)]
    names = [name for name in score_names(summary) if any(each.scores.get(name) is not None for each in results)]
    if unknown := [name for name in chosen if name not in names]:
        raise InputError(f"these results have no score {unknown[0]}. Choose --scores from {', '.join(names)}.")
    return writers[layout](summary, list(chosen) or names)


def _rows(summary: Summary) -> Iterator[tuple[str, ScoresWithIntervals]]:
    """Best first. A model that wrote more than Python has a row for each language."""
    for model in ranked_models(summary):
        result = summary.models[model]
        if len(result.by_language) != 1:
            yield model, result
        yield from ((f"{model} ({Language(name).row.title})", each) for name, each in result.by_language.items())


def _notes(summary: Summary, names: list[str]) -> list[str]:
    tasks = next(iter(summary.models.values())).tasks
    has_bounds = any(name in result.bounds for _, result in _rows(summary) for name in names)
    lines = [f"Tasks: {tasks}. In brackets: 95% intervals.", *([BOUNDS_NOTE] if has_bounds else [])]
    return [*lines, *(one_line(line) for line in provenance(summary) if not line.startswith("hint:"))]


def _markdown(summary: Summary, names: list[str]) -> str:
    def text(words: str) -> str:
        return _MARKDOWN_SIGN.sub(r"\\\g<0>", one_line(words))

    def heading(name: str) -> str:
        group, score, k = name.rpartition("_pass@")  # The dataset names its groups of tests.
        return text(group) + score + k if group else heading_of(name)

    rows = [["model", *map(heading, names)], ["---", *("---:" for _ in names)]]
    rows += [[text(model), *(cell_text(result, name) for name in names)] for model, result in _rows(summary)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", *map(text, _notes(summary, names))]) + "\n"


def _csv(summary: Summary, names: list[str]) -> str:
    """Whole numbers and shares, unrounded."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    bounded = [name for name in names if name in (*SPEEDUPS, *RANKS)]
    columns = (f"{name}{end}" for name in names for end in ("", "_low", "_high"))
    writer.writerow(map(_as_text, ["model", "tasks", *columns, *(f"{name}_bound" for name in bounded)]))
    for model, result in _rows(summary):
        scores = (value for name in names for value in (result.scores.get(name), *result.intervals.get(name, ("", ""))))
        bounds = (result.bounds.get(name, "") for name in bounded)
        writer.writerow([_as_text(model), result.tasks, *scores, *bounds])
    return file.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that looks like a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def _latex(summary: Summary, names: list[str]) -> str:
    """It needs no package. Each interval stands below its score, so that the table fits a page."""
    header = " & ".join(latex_text(heading) for heading in ["model", *map(heading_of, names)])
    lines = [f"% {note.encode('ascii', 'backslashreplace').decode()}" for note in _notes(summary, [])]
    lines.append("{\\footnotesize\\setlength{\\tabcolsep}{3pt}%")
    lines += [f"\\begin{{tabular}}{{l{'r' * len(names)}}}", "\\hline", f"{header} \\\\", "\\hline"]
    for model, result in _rows(summary):
        cells = [cell_text(result, name).partition(" [") for name in names]
        scores = (latex_text(score) for score, _, _ in cells)
        intervals = (f"{{\\scriptsize [{interval}}}" if interval else "" for _, _, interval in cells)
        lines += [f"{' & '.join([latex_text(one_line(model)), *scores])} \\\\", f" & {' & '.join(intervals)} \\\\"]
    lines.append("\\hline")
    if BOUNDS_NOTE in _notes(summary, names):
        for part in re.split(r"(?<=\.) ", BOUNDS_NOTE, maxsplit=1):  # On one line it would widen the table.
            lines.append(f"\\multicolumn{{{len(names) + 1}}}{{l}}{{\\scriptsize {latex_text(part)}}} \\\\")
    return "\n".join([*lines, "\\end{tabular}}"]) + "\n"
