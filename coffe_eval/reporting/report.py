"""The HTML report."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

from coffe_core.terminal.pages import MOST_SECTIONS, write_page
from coffe_eval.reporting import display
from coffe_eval.results.rows import SampleResult, TaskResult
from coffe_eval.results.summary import Summary

_SAMPLES_SHOWN = 5
"""For each model and task, so that the page stays small enough to open."""
_DECADES, _STEPS_PER_DECADE = 3, 20
_PLOT_LEFT, _PLOT_WIDTH, _DOT = 32, 696, 6
_TALLEST_STACK = 16


@dataclass(frozen=True)
class Dot:
    """A task's median sample in the plot."""

    x: float
    level: int
    anchor: int
    ratio: float
    task_id: str


def write_report(path: Path, summary: Summary, results: Callable[[], Iterable[TaskResult]]) -> None:
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        summary=summary,
        most_sections=MOST_SECTIONS,
        provenance=display.provenance(summary),
        leaderboards=display.leaderboards(summary),
        details=display.details(summary),
        remarks=display.remarks(summary),
        plots=_plots(results()) if "counter" in summary.fingerprint else {},
        ticks=[(_position(10.0**power), f"{10.0**power:g}×") for power in range(-_DECADES, _DECADES + 1)],
        tasks=((result.task, list(_by_model(result))) for result in results()),
    )


def _by_model(result: TaskResult) -> Iterator[dict[str, Any]]:
    for model, group in groupby(result.samples, key=lambda sample: sample.model):
        samples = list(group)
        # One of each kind of result comes before a second of any.
        seen: Counter[tuple[str, str | None]] = Counter()
        rarity = {}
        for sample in samples:
            rarity[sample.sample] = seen[sample.verdict, sample.stress]
            seen[sample.verdict, sample.stress] += 1
        shown = sorted(samples, key=lambda sample: rarity[sample.sample])[:_SAMPLES_SHOWN]
        yield {
            "model": model,
            "total": len(samples),
            "passed": sum(sample.passed for sample in samples),
            "clearly_efficient": sum(sample.clearly_efficient for sample in samples),
            "shown": sorted(shown, key=lambda sample: sample.sample),
        }


def _plots(results: Iterable[TaskResult]) -> dict[str, dict[str, Any]]:
    dots: dict[str, list[Dot]] = {}
    stacks: Counter[tuple[str, float]] = Counter()
    for anchor, result in enumerate(results, start=1):
        for model, samples in groupby(result.samples, key=lambda sample: sample.model):
            if ratio := _median_ratio(samples):
                x = _position(ratio)
                dots.setdefault(model, []).append(Dot(x, stacks[model, x], anchor, ratio, result.task.task_id))
                stacks[model, x] += 1
    tallest = max(stacks.values(), default=1)
    step = _DOT * min(1, _TALLEST_STACK / tallest)
    return {model: {"dots": each, "step": step, "base": round(step * tallest) + 12} for model, each in dots.items()}


def _median_ratio(samples: Iterable[SampleResult]) -> float | None:
    """Of an even number, midway between the middle two on the plot's axis. Either one alone would bias the plot."""
    logarithms = [math.log(ratio) for sample in samples if (ratio := sample.cost_ratio)]
    return math.exp(median(logarithms)) if logarithms else None


def _position(ratio: float) -> float:
    """On a logarithmic axis, in steps, so that dots stack. Those beyond an end are drawn at it."""
    decades = max(-_DECADES, min(_DECADES, round(math.log10(ratio) * _STEPS_PER_DECADE) / _STEPS_PER_DECADE))
    return round(_PLOT_LEFT + _PLOT_WIDTH * (decades + _DECADES) / (2 * _DECADES), 1)
