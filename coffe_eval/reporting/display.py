"""A summary in words and tables, for the terminal and the report alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from coffe_core.model.languages import Language
from coffe_core.model.tasks import GENERATED
from coffe_core.terminal.printing import say, show_table
from coffe_eval.results.rows import Bound, SampleResult
from coffe_eval.results.summary import FASTER, ModelSummary, PairedComparison, Scores, ScoresWithIntervals, Summary

_TASKS_SHOWN = 5
_SIGNS = {Bound.AT_MOST: "≤ ", Bound.AT_LEAST: "≥ ", Bound.UNDECIDED: "≈ "}
BOUNDS_NOTE = (
    "The cap decided the marked scores. ≤: a sample was cut off. ≥: a reference was. ≈: both, so it is no bound."
)
_RATIOS = {"speedup": "speedup", "geometric_speedup": "geo. speedup"}
_RANKS = {"dps": "DPS", "dps_norm": "DPS_norm"}
_STRESS_REMARKS = {
    "wrong_output": "correct samples that gave a wrong output on a stress test (not efficient, not in the speedup)",
    "crashed": "correct samples that crashed on a stress test (not efficient, not in the speedup)",
    "uncounted": "correct samples that could not be counted (not efficient, not in the speedup)",
    "capped": "correct samples that were cut off where the reference was not (not efficient)",
    "tie": "samples that cost just what the reference does (not efficient)",
}
_COUNT_REMARKS = {
    "tasks_without_prediction": "tasks with no prediction (they fail)",
    "failed_on_stress_tests": "samples that are wrong on a validated stress test (they fail)",
    "capped_runs": "runs that reached the cap (each is charged the cap, so the speedup is a bound)",
    "without_a_reference": "correct samples with no ground truth in their language (no cost, not efficient)",
    "within_1_percent": "samples within 1% of the reference",
    "dps_tasks": "tasks with a DPS, which is EvalPerf's rank among the ground truths",
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def print_summary(summary: Summary, memory: Mapping[str, Any]) -> None:
    for line in provenance(summary):
        say(line)
    boards = [_turned(board) for board in leaderboards(summary)]
    boards[0] = _with_memory(boards[0], memory)
    for table in [*boards, *details(summary)]:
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
        cap = f"{summary.cap:g}" + (f",{summary.cap_multiple:g}x" if summary.cap_multiple else "")
        yield f"Costs are in {summary.unit}, from {counter}, with --cap {cap} and --margin {summary.margin:g}."


def leaderboards(summary: Summary) -> list[Table]:
    """Best first. Each cell holds a score and its interval."""
    models, names = {model: summary.models[model] for model in ranked_models(summary)}, score_names(summary)

    def board(title: str, results: Mapping[str, ScoresWithIntervals]) -> Table:
        rows = [[model, str(each.tasks), *(cell_text(each, name) for name in names)] for model, each in results.items()]
        return Table(title, ["model", "tasks", *map(heading_of, names)], rows)

    boards = [board("Scores, with 95% intervals", models)]
    if lenient := {model: each.without_generated for model, each in models.items() if each.without_generated}:
        boards.append(board("The same, with pass or fail decided by the source's own tests alone", lenient))
    by_language = {
        f"{model}, {Language(language).row.title}": scores
        for model, each in models.items()
        for language, scores in each.by_language.items()
    }
    if by_language:
        boards.append(board("By language (a task with no sample in it fails)", by_language))
    return boards


def details(summary: Summary) -> Iterator[Table]:
    if "counter" in summary.fingerprint:
        yield _against_the_reference(summary)
    # A docstring can decide strict efficient@k, so a p-value for it would mislead. summary.json has one.
    if compared := [row for row in summary.comparisons if not row.score.startswith("efficient@")]:
        headings = ["first", "second", "score", "first - second, in points", "p", "tasks won:lost"]
        yield Table(
            "Models compared task by task (p below 0.05 says that the gap is hardly chance)",
            headings,
            [_comparison(row) for row in compared],
        )
    names = [name for name in score_names(summary) if name.endswith("@1") or name == "speedup"]
    for breakdown in ("difficulty", "month"):
        rows = [
            [label, model, str(result.tasks), *(score_text(result, name) for name in names)]
            for model in ranked_models(summary)
            for label, result in getattr(summary.models[model], f"by_{breakdown}").items()
        ]
        if rows:
            yield Table(f"By {breakdown}", [breakdown, "model", "tasks", *names], rows)


def remarks(summary: Summary) -> Iterator[str]:
    """All that a reader should know before quoting a score."""
    for model, result in summary.models.items():
        yield f"{model}: " + ", ".join(f"{count} {verdict}" for verdict, count in result.verdicts.items())
        yield from _model_remarks(summary, result)
    if any(result.bounds for result in summary.models.values()):
        yield BOUNDS_NOTE
    yield from _dataset_remarks(summary)


def _model_remarks(summary: Summary, result: ModelSummary) -> Iterator[str]:
    if count := result.unmatched_predictions:
        # The rest of the dataset is not read, so an id outside the selection looks like an unknown one.
        if summary.dataset.selection.keys() - {"language"} and not result.tasks_without_prediction:
            yield f"  predictions for ids outside the selection: {count}"
        else:
            task = "selected task" if summary.dataset.selection else "task"
            yield f"  predictions that match no {task}: {count}, such as {result.unmatched_examples[0]}"
        if result.tasks_without_prediction == result.tasks:
            yield "  no scored task has a prediction. Check that the file is for this dataset."
    if packages := result.missing_packages:
        yield f"  samples that import what is not installed: {sum(packages.values())} ({', '.join(packages)})"
    if (costliest := result.costliest_task) and costliest.speedup_without:
        yield (
            f"  the speedup depends most on {costliest.task_id} ({costliest.share_of_reference_cost:.0%} of "
            f"the references' cost, {costliest.share_of_cost:.0%} of the samples'); "
            f"without it, it is {sign_of(result.bounds.get('speedup'))}"
            f"{format_score('speedup', costliest.speedup_without)}"
        )
    if len(set(sizes := result.samples_per_task)) > 1:
        yield f"  samples a task: from {sizes[0]} to {sizes[1]}"
    yield from (f"  {text}: {count}" for name, text in _COUNT_REMARKS.items() if (count := getattr(result, name)))
    yield from (f"  {text}: {result.stress[name]}" for name, text in _STRESS_REMARKS.items() if name in result.stress)


def _dataset_remarks(summary: Summary) -> Iterator[str]:
    if set(summary.test_groups) - {GENERATED} == {"public"}:
        yield "This copy of the dataset has only the public tests, so pass@k is higher than on all of them."
    if summary.unchecked_tests:
        yield (
            f"Generated correctness tests that nothing has validated (a right sample may fail one): "
            f"{summary.unchecked_tests}. Run `stgen harden` again."
        )
    stress, tasks = summary.stress_tests, next(iter(summary.models.values())).tasks
    if stress.tasks_without == tasks:
        yield "No task has a usable stress test, so there are no costs. `stgen generate` makes such tests."
    elif stress.tasks_without:
        yield f"Tasks with no usable stress test (no sample of theirs is efficient): {stress.tasks_without}"
    if stress.unusable:
        yield f"Stress tests left out (tasks.jsonl says why): {stress.unusable}"
    if stress.references_at_the_cap:
        yield f"Tasks whose reference reached the cap (see --cap): {stress.references_at_the_cap}"
    if stress.tasks_with_own_cap:
        yield f"Tasks that have a higher cap of their own: {stress.tasks_with_own_cap}"
    if summary.cap_multiple == 1 and "counter" in summary.fingerprint:
        yield "There is no speedup or DPS: --cap 1x, or any multiple with -f efficient_at_1, stops samples that lose."
    title = "Tasks that seem to have several right answers and no checker (a right one may fail)"
    yield from _listing(title, summary.several_answers.items())
    title = "Tasks that their own ground truths fail (scored all the same, as in the published figures)"
    yield from _listing(title, summary.unpassable.items())
    yield from _listing("Skipped, and in no score", [(each.place, each.reason) for each in summary.skipped])


def _listing(title: str, reasons: Collection[tuple[str, str]]) -> Iterator[str]:
    if reasons:
        yield f"{title}: {len(reasons)}" + (" (summary.json lists all)" if len(reasons) > _TASKS_SHOWN else "")
        yield from (f"  {task}: {reason}" for task, reason in islice(reasons, _TASKS_SHOWN))


def sign_of(bound: Bound | None) -> str:
    return _SIGNS[bound] if bound else ""


def cost_text(cost: int | None, is_lower_bound: bool) -> str:
    return "-" if cost is None else f"{sign_of(Bound.of(is_lower_bound, False))}{cost:,}"


def ratio_text(sample: SampleResult) -> str:
    """Its cost as a multiple of the reference's."""
    bound = Bound.of(sample.cost_is_lower_bound, sample.reference_cost_is_lower_bound)
    return f"{sign_of(bound)}{float(f'{sample.cost_ratio:.3g}'):,.10g}×" if sample.cost_ratio else ""


def score_text(result: Scores, name: str) -> str:
    return sign_of(result.bounds.get(name)) + format_score(name, result.scores.get(name))


def format_score(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name in _RATIOS:
        return f"{value:,.2f}" if value >= 0.1 else f"{value:.2g}"
    return f"{value:.1f}" if name in _RANKS else f"{100 * value:.2f}%"


def format_bytes(amount: int | None) -> str:
    return f"{amount / 2**20:,.0f} MiB" if amount else "-"


def _turned(board: Table) -> Table:
    """A column for each model, since a terminal is too narrow for one for each score."""
    headings, *rows = zip(board.headings, *board.rows, strict=True)
    return Table(board.title, ["", *headings[1:]], rows)


def _with_memory(board: Table, memory: Mapping[str, Any]) -> Table:
    peaks = [memory.get(model, {}) for model in board.headings[1:]]
    if not any(each.get("max") for each in peaks):
        return board
    cells = (f"{format_bytes(each.get('median'))}, at most {format_bytes(each.get('max'))}" for each in peaks)
    return replace(board, rows=[*board.rows, ("peak memory", *cells)])


def _against_the_reference(summary: Summary) -> Table:
    rows = []
    for model in ranked_models(summary):
        result = summary.models[model]
        shares = (score_text(result, name) for name in FASTER)
        rows.append([model, *map(str, (result.wins, result.ties, result.losses)), *shares])
    headings = ["model", "wins", "ties", "losses", *(f">= {factor:g}x faster" for factor in FASTER.values())]
    tie = f"{100 * summary.margin:g}%"
    title = f"Against each task's cheapest ground truth (a tie is within {tie}; shares are of all samples)"
    return Table(title, headings, rows)


def ranked_models(summary: Summary) -> list[str]:
    def merit(model: str) -> list[float]:
        return [summary.models[model].scores.get(name) or 0 for name in ("clearly_efficient@1", "pass@1")]

    return sorted(summary.models, key=merit, reverse=True)


def score_names(summary: Summary) -> list[str]:
    names = [name for result in summary.models.values() for name in result.scores if "@" in name]
    kinds = [name.partition("@")[0] for name in names]
    ordered = sorted(set(names), key=lambda name: (kinds.index(name.partition("@")[0]), int(name.rpartition("@")[2])))
    known = {name for result in summary.models.values() for name, value in result.scores.items() if value is not None}
    return [name for name in [*ordered, *_RATIOS, *_RANKS] if name in known or name in ("efficient@1", "speedup")]


def heading_of(name: str) -> str:
    return {**_RATIOS, **_RANKS}.get(name, name)


def cell_text(result: ScoresWithIntervals, name: str) -> str:
    ends = [format_score(name, end).removesuffix("%") for end in result.intervals.get(name, ())]
    return score_text(result, name) + (f" [{', '.join(ends)}]" if ends else "")


def _comparison(row: PairedComparison) -> list[str]:
    low, high = row.interval
    gap = f"{100 * row.difference:+.2f} [{100 * low:+.2f}, {100 * high:+.2f}]"
    return [*row.models, row.score, gap, f"{row.p_value:.2g}", f"{row.wins}:{row.losses}"]
