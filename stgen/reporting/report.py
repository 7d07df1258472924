"""The evidence for people: a table for the terminal, and one HTML page that needs nothing else."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from coffe_core.terminal.pages import write_page
from coffe_core.terminal.printing import say, show_table
from stgen.reporting.evidence import Evidence, SolutionReport, Status

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3fbf", "#8c6d31", "#666666")
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 444, 12, 232


@dataclass(frozen=True)
class Plot:
    """Cost against size on logarithmic axes, in the coordinates of the page's SVG."""

    lines: list[tuple[str, str, list[tuple[float, float]]]]
    size_ticks: list[tuple[float, int]]
    cost_ticks: list[tuple[float, int]]


def show(evidence: Sequence[Evidence]) -> None:
    headings = ("task", "result", "proposed", "valid", "kept", "spread before", "after", "lines", "growth")
    show_table(headings, map(_row, evidence))
    for each in evidence:
        if each.status is Status.NONE:
            say(f"{each.task_id}: {each.reason}")
        for wrong in each.wrong_ground_truths:
            say(f"{each.task_id}: {wrong.solution} seems wrong. The report has a counterexample.")
    say(summary(evidence))


def summary(evidence: Sequence[Evidence]) -> str:
    counts = Counter(each.status for each in evidence)
    tested, flat, none = (counts[status] for status in Status)
    text = f"Tasks: {len(evidence)}. With stress tests: {tested}. Flat: {flat}. With none: {none}."
    pairs = [(each.spread_before or 0, each.spread_after or 0) for each in evidence if len(each.solutions) > 1]
    if pairs:
        before, after = map(fmean, zip(*pairs, strict=True))
        text += f" Mean spread of the solutions searched on: {before:.2f} before, {after:.2f} after."
        text += " It is 0 if they cost the same, and 1 if a typical one is ten times off the middle."
    if single := sum(len(each.solutions) == 1 for each in evidence):
        text += f" Tasks with one solution, and so no spread: {single}. `--solutions` adds more."
    return text


def write_report(path: Path, dataset: str, evidence: Sequence[Evidence], unit: str) -> None:
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        dataset=dataset,
        evidence=evidence,
        summary=summary(evidence),
        unit=unit,
        plot=_plot,
        colour=_colour,
        growth=_growth,
        figure=_figure,
    )


def _row(each: Evidence) -> tuple[object, ...]:
    lines = "" if each.lines is None else f"{each.lines_reached}/{each.lines}"
    funnel = each.funnel.proposed, each.funnel.valid, each.funnel.kept
    return (
        each.task_id,
        each.status,
        *funnel,
        _figure(each.spread_before),
        _figure(each.spread_after),
        lines,
        _growth(each.solutions),
    )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _growth(solutions: Sequence[SolutionReport]) -> str:
    exponents = sorted({round(each.exponent, 1) + 0.0 for each in solutions if each.exponent is not None})
    return " to ".join(f"size^{exponent}" for exponent in dict.fromkeys(exponents[:1] + exponents[-1:]))


def _colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def _plot(solutions: Sequence[SolutionReport]) -> Plot | None:
    points = [point for each in solutions for point in each.points]
    if len({size for size, _ in points}) < 2:
        return None
    sizes, costs = (_decades(values) for values in zip(*points, strict=True))

    def place(power: float, decades: range, start: int, end: int) -> float:
        return round(start + (power - decades[0]) / (len(decades) - 1) * (end - start), 1)

    def position(size: int, cost: int) -> tuple[float, float]:
        return place(math.log10(size), sizes, _LEFT, _RIGHT), place(math.log10(max(cost, 1)), costs, _BOTTOM, _TOP)

    return Plot(
        lines=[
            (each.name, _colour(at), [position(*point) for point in each.points]) for at, each in enumerate(solutions)
        ],
        size_ticks=[(place(power, sizes, _LEFT, _RIGHT), power) for power in sizes],
        cost_ticks=[(place(power, costs, _BOTTOM, _TOP), power) for power in costs],
    )


def _decades(values: Sequence[int]) -> range:
    lowest = math.floor(math.log10(max(min(values), 1)))
    return range(lowest, max(lowest + 1, math.ceil(math.log10(max(*values, 1)))) + 1)
