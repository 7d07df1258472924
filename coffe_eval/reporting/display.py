"""A summary in words and tables, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coffe_core.terminal.printing import say, show_table
from coffe_eval.results.summary import ModelSummary, PairedComparison, Summary

_SKIPPED_SHOWN = 5
_RATIOS = {"speedup": "speedup", "geometric_speedup": "geo. speedup"}
_RANKS = {"dps": "DPS", "dps_norm": "DPS_norm"}
_STRESS_REMARKS = {
    "wrong_output": "correct samples that gave a wrong output on a stress test (not efficient, not in the speedup)",
    "crashed": "correct samples that crashed on a stress test (not efficient, not in the speedup)",
    "uncounted": "correct samples that could not be counted (not efficient, not in the speedup)",
    "capped": "correct samples that reached the cap where the reference did not (not efficient)",
    "tie": "samples that tie with the reference (not efficient)",
}
_COUNT_REMARKS = {
    "tasks_without_prediction": "tasks with no prediction (they fail)",
    "capped_runs": "runs that reached the cap (each is charged the cap)",
    "within_1_percent": "samples within 1% of the reference",
    "efficient_through_setup": "samples that are efficient only because they work in the module body",
    "dps_tasks": "tasks with a DPS",
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def print_summary(summary: Summary, memory: Mapping[str, Any]) -> None:
    for line in provenance(summary):
        say(line)
    for table in [_terminal_board(summary, memory), *details(summary)]:
        say()
        show_table(table.headings, table.rows, table.title)
    say()
    for line in remarks(summary):
        say(line)


def provenance(summary: Summary) -> Iterator[str]:
    dataset = summary.dataset
    state = f"release {dataset.version}" if dataset.version else "not a release"
    patches = f"patches: {', '.join(dataset.patches)}" if dataset.patches else "unpatched"
    chosen = "".join(f"; --{name.replace('_', '-')} {value}" for name, value in dataset.selection.items())
    yield f"{dataset.name} ({state}, {patches}{chosen}), digest {summary.digest[:12]}"
    if waiting := len(dataset.unapplied_patches):
        yield f"hint: patches exist for these tasks ({waiting}). `curate apply-patches` gives a mended copy."
    if counter := summary.fingerprint.get("counter"):
        yield f"Costs are in {summary.unit}, from {counter}, with --cap {summary.cap:g}."


def leaderboard(summary: Summary) -> Table:
    """Best first. Each cell holds a score and its interval."""
    models, names = summary.models, _score_names(summary)
    rows = [
        [model, str(models[model].tasks), *(_cell(models[model], name) for name in names)] for model in _ranked(summary)
    ]
    return Table("Scores, with 95% intervals", ["model", "tasks", *map(_heading, names)], rows)


def details(summary: Summary) -> Iterator[Table]:
    if summary.comparisons:
        headings = ["first", "second", "score", "first - second, in points", "p", "tasks won:lost"]
        yield Table("Paired comparison", headings, [_comparison(row) for row in summary.comparisons])
    names = [name for name in _score_names(summary) if name.endswith("@1") or name == "speedup"]
    for breakdown in ("difficulty", "month"):
        rows = [
            [label, model, str(result.tasks), *(format_score(name, result.scores.get(name)) for name in names)]
            for model in _ranked(summary)
            for label, result in getattr(summary.models[model], f"by_{breakdown}").items()
        ]
        if rows:
            yield Table(f"By {breakdown}", [breakdown, "model", "tasks", *names], rows)


def remarks(summary: Summary) -> Iterator[str]:
    """All that a reader should know before quoting a score."""
    for model, result in summary.models.items():
        yield f"{model}: " + ", ".join(f"{count} {verdict}" for verdict, count in result.verdicts.items())
        if count := result.unmatched_predictions:
            # The rest of the dataset is not read, so an id outside the selection looks like an unknown one.
            task = "selected task" if summary.dataset.selection else "task"
            yield f"  predictions that match no {task}: {count}, such as {result.unmatched_examples[0]}"
            if result.tasks_without_prediction == result.tasks:
                yield "  no scored task has a prediction. Check that the file is for this dataset."
        if packages := result.missing_packages:
            yield f"  samples that import what is not installed: {sum(packages.values())} ({', '.join(packages)})"
        if len(set(sizes := result.samples_per_task)) > 1:
            yield f"  samples a task: from {sizes[0]} to {sizes[1]}"
        yield from (f"  {text}: {count}" for name, text in _COUNT_REMARKS.items() if (count := getattr(result, name)))
        yield from (
            f"  {text}: {result.stress[name]}" for name, text in _STRESS_REMARKS.items() if name in result.stress
        )
    if summary.test_groups == ("public",):
        yield "This copy of the dataset has only the public tests, so pass@k is higher than on all of them."
    stress, tasks = summary.stress_tests, next(iter(summary.models.values())).tasks
    if stress.tasks_without == tasks:
        yield "No task has a usable stress test, so there are no costs. `stgen generate` makes such tests."
    elif stress.tasks_without:
        yield f"Tasks with no usable stress test (no sample of theirs is efficient): {stress.tasks_without}"
    if stress.unusable:
        yield f"Stress tests left out (tasks.jsonl says why): {stress.unusable}"
    if stress.references_at_the_cap:
        yield f"Tasks whose reference reached the cap (see --cap): {stress.references_at_the_cap}"
    if skipped := summary.skipped:
        yield f"Skipped, and in no score (summary.json lists all): {len(skipped)}"
        yield from (f"  {each.place}: {each.reason}" for each in skipped[:_SKIPPED_SHOWN])


def format_score(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name in _RATIOS:
        return f"{value:,.2f}" if value >= 0.1 else f"{value:.2g}"
    return f"{value:.1f}" if name in _RANKS else f"{100 * value:.2f}%"


def format_bytes(amount: int | None) -> str:
    return f"{amount / 2**20:,.0f} MiB" if amount else "-"


def _terminal_board(summary: Summary, memory: Mapping[str, Any]) -> Table:
    """A column for each model, since a terminal is too narrow for one for each score."""
    board = leaderboard(summary)
    headings, *rows = zip(board.headings, *board.rows, strict=True)
    peaks = [memory.get(model, {}) for model in headings[1:]]
    if any(each.get("max") for each in peaks):
        cells = (f"{format_bytes(each.get('median'))}, at most {format_bytes(each.get('max'))}" for each in peaks)
        rows.append(("peak memory", *cells))
    return Table(board.title, ["", *headings[1:]], rows)


def _ranked(summary: Summary) -> list[str]:
    models = summary.models
    return sorted(
        models, key=lambda model: (-(models[model].scores["efficient@1"] or 0), -(models[model].scores["pass@1"] or 0))
    )


def _score_names(summary: Summary) -> list[str]:
    names = [name for result in summary.models.values() for name in result.scores if "@" in name]
    kinds = [name.partition("@")[0] for name in names]
    ordered = sorted(set(names), key=lambda name: (kinds.index(name.partition("@")[0]), int(name.rpartition("@")[2])))
    known = {name for result in summary.models.values() for name, value in result.scores.items() if value is not None}
    return [name for name in [*ordered, *_RATIOS, *_RANKS] if name in known or name in ("efficient@1", "speedup")]


def _heading(name: str) -> str:
    return {**_RATIOS, **_RANKS}.get(name, name)


def _cell(result: ModelSummary, name: str) -> str:
    ends = [format_score(name, end).removesuffix("%") for end in result.intervals.get(name, ())]
    return format_score(name, result.scores.get(name)) + (f" [{', '.join(ends)}]" if ends else "")


def _comparison(row: PairedComparison) -> list[str]:
    low, high = row.interval
    gap = f"{100 * row.difference:+.2f} [{100 * low:+.2f}, {100 * high:+.2f}]"
    return [*row.models, row.score, gap, f"{row.p_value:.2g}", f"{row.wins}:{row.losses}"]
