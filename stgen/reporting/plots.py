"""Cost against size, for the HTML report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from stgen.reporting.evidence import SolutionReport

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3fbf", "#8c6d31", "#666666")
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 444, 12, 232


@dataclass(frozen=True)
class Plot:
    """Cost against size on logarithmic axes, in the coordinates of the page's SVG."""

    lines: list[tuple[str, str, list[tuple[float, float]]]]
    size_ticks: list[tuple[float, int]]
    cost_ticks: list[tuple[float, int]]


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def plot(solutions: Sequence[SolutionReport]) -> Plot | None:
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
            (each.name, colour(at), [position(*point) for point in each.points]) for at, each in enumerate(solutions)
        ],
        size_ticks=[(place(power, sizes, _LEFT, _RIGHT), power) for power in sizes],
        cost_ticks=[(place(power, costs, _BOTTOM, _TOP), power) for power in costs],
    )


def _decades(values: Sequence[int]) -> range:
    lowest = math.floor(math.log10(max(min(values), 1)))
    return range(lowest, max(lowest + 1, math.ceil(math.log10(max(*values, 1)))) + 1)
