"""The HTML report."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from coffe_core.storage.cache import Cache, source_digest
from coffe_core.terminal.pages import MOST_SECTIONS, write_page
from coffe_eval.reporting import display
from coffe_eval.reporting.plots import draw_profiles, profiles_of
from coffe_eval.results.rows import TaskResult
from coffe_eval.results.summary import Summary

_SAMPLES_SHOWN = 5
"""For each model and task, so that the page stays small enough to open."""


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
        plot=_plot(summary, results()) if "counter" in summary.fingerprint else "",
        cost_text=display.cost_text,
        ratio_text=display.ratio_text,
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


def _plot(summary: Summary, results: Iterable[TaskResult]) -> str:
    """Matplotlib escapes the models' names. Loading it takes longer than scoring again does, so the plot is kept."""
    profiles = profiles_of(sample for result in results for sample in result.samples)
    models = display.ranked_models(summary)
    facts = [(name, each.tasks, each.exact_below, dict(each.weights)) for name, each in profiles.items()]
    key = hashlib.sha256(ascii([facts, models, source_digest("coffe_eval/reporting")]).encode()).hexdigest()
    with closing(Cache("evaluations")) as cache:
        if (document := cache.get_bytes(key)) is None:
            cache.put_bytes(key, document := draw_profiles(profiles, models, "svg"))
    return document[document.index(b"<svg") :].decode()
