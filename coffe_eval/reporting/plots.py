"""The share of tasks that each model solves within a factor of the reference's cost: a performance profile."""

import io
import math
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, cycle, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coffe_core.errors import InputError
from coffe_core.storage.outputs import Output
from coffe_core.terminal.printing import one_line
from coffe_eval.reporting.display import ranked_models
from coffe_eval.results.folder import checked_summary, read_samples, read_tasks
from coffe_eval.results.rows import SampleResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers do the same in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>PX"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "text.parse_math": False,
}
_NO_DATES: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {},
}
_WIDEST_FACTOR, _LONGEST_LABEL, _MARKS = 1000, 60, 7
_DRAWING = threading.Lock()
"""Matplotlib's settings are global."""


@dataclass
class Profile:
    """One model's. A task's samples share its weight, so at the factor 1 it is about efficient@1."""

    tasks: int = 0
    weights: dict[float, float] = field(default_factory=lambda: defaultdict(float))
    """By a sample's cost over the reference's."""
    exact_below: float = math.inf
    """The least factor at which a sample was cut off. From there on the true share may be higher."""

    def share_within(self, factor: float) -> float:
        return sum(weight for ratio, weight in self.weights.items() if ratio <= factor) / self.tasks


def write_plot(results: Path, out: Path, force: bool) -> None:
    file_type, summary = out.suffix.lower().removeprefix("."), checked_summary(results)
    if file_type not in _NO_DATES:
        raise InputError(f"--out must end in .pdf, .svg or .png, and {out} does not.")
    if "counter" not in summary.fingerprint:
        raise InputError(f"{results} has no costs to draw: no sample was counted on a stress test.")
    references = {task.task_id: task.references for task in read_tasks(results)}
    samples = (each.beside(references[each.task_id].get(each.language)) for each in read_samples(results))
    with Output.file(out, force=force).draft() as draft:
        (draft / out.name).write_bytes(draw_profiles(profiles_of(samples), ranked_models(summary), file_type))


def profiles_of(samples: Iterable[SampleResult]) -> dict[str, Profile]:
    """The samples of one model on one task must follow one another, as they do in `samples.jsonl`."""
    profiles: dict[str, Profile] = defaultdict(Profile)
    for (model, _), group in groupby(samples, lambda sample: (sample.model, sample.task_id)):
        profile, rows = profiles[model], list(group)
        profile.tasks += 1
        for sample, ratio in ((each, each.cost_ratio) for each in rows if each.cost_ratio):
            if sample.reference_cost_is_lower_bound:  # Its true ratio may be anything below this one.
                profile.exact_below = 0
            if sample.cost_is_lower_bound:
                profile.exact_below = min(profile.exact_below, ratio)
            else:
                profile.weights[ratio] += 1 / len(rows)
    return dict(profiles)


def draw_profiles(profiles: dict[str, Profile], models: Sequence[str], file_type: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.5, 3))
        axes = figure.subplots()
        least, most = _range_of(profiles.values())
        _lay_out(axes, least, most)
        handles = [
            _draw(axes, profiles[model], least, most, colour, marker)
            for model, colour, marker in zip(models, cycle(_COLOURS), cycle(_MARKERS))
        ]
        labels = [one_line(model)[:_LONGEST_LABEL] for model in models]
        if any(profile.exact_below < most for profile in profiles.values()):
            handles += axes.plot([], [], color="grey", linestyle="--")
            labels.append("at least (runs were cut off)")
        columns = 2 if max(map(len, labels)) < _LONGEST_LABEL / 2 else 1
        axes.legend(handles, labels, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=columns)
        figure.savefig(file, format=file_type, dpi=300, bbox_inches="tight", metadata=_NO_DATES[file_type])
    return file.getvalue()


def _range_of(profiles: Iterable[Profile]) -> tuple[float, float]:
    """Whole powers of ten on both sides of 1."""
    ratios = [ratio for profile in profiles for ratio in profile.weights]
    least, most = max(min([0.5, *ratios]), 1 / _WIDEST_FACTOR), min(max([2, *ratios]), _WIDEST_FACTOR)
    return 10.0 ** math.floor(math.log10(least)), 10.0 ** math.ceil(math.log10(most))


def _lay_out(axes: "Axes", least: float, most: float) -> None:
    axes.set(xscale="log", xlim=(least, most), ylim=(0, 102), ylabel="Tasks solved (%)")
    axes.set_xlabel("Within this factor of the reference's cost")
    axes.xaxis.set_major_formatter(lambda factor, _: f"{factor:g}×")
    axes.xaxis.set_minor_formatter(lambda factor, _: "")
    axes.axvline(1, color="black", linewidth=0.6)
    axes.grid(alpha=0.25, linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)


def _draw(axes: "Axes", profile: Profile, least: float, most: float, colour: str, marker: str) -> "Line2D":
    edge = min(max(profile.exact_below, least), most)
    for start, end, style in ((least, edge, "-"), (edge, most, "--")):
        steps = sorted(ratio for ratio in profile.weights if start < ratio <= end)
        gains = (profile.weights[ratio] / profile.tasks for ratio in steps)
        shares = [100 * share for share in accumulate(gains, initial=profile.share_within(start))]
        axes.step([start, *steps, end], [*shares, shares[-1]], where="post", color=colour, linestyle=style, lw=1.3)
    # Each model's markers stand at other places, so that curves which coincide still show them all.
    shift = (_MARKERS.index(marker) * 0.37 + 0.3) % 1
    places = [least * (most / least) ** ((number + shift) / _MARKS) for number in range(_MARKS)]
    look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4}
    axes.plot(places, [100 * profile.share_within(place) for place in places], linestyle="none", **look)
    return axes.plot([], [], linewidth=1.3, **look)[0]
