"""The two pages of a release: its dataset card and its list of changes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import groupby
from pathlib import Path
from statistics import median

from coffe_core.formats.findings import SEVERAL_ANSWERS
from coffe_core.messages import printable
from coffe_core.model.dataset import SELECTION
from coffe_core.model.info import DatasetInfo, PatchNote, Runtime
from coffe_core.model.reviews import Quality
from curation.publishing.census import GROUND_TRUTHS, UNCHECKED, Census
from curation.publishing.diffs import Diff

CARD = "README.md"
CHANGES = "CHANGES.md"
FOLDER_USAGE = (
    "To check this folder, and to score on it:\n\n```\ncurate verify .\ncoffe-eval pipe . ../scores -p PREDICTIONS\n```"
)
_VERIFIED = (
    "Verified: when the release was cut, {} passed its task's correctness tests, and none "
    "contradicted a stress test's answer. That does not show that the statements are right, or that the source's own "
    "tests keep to them."
)
_VALIDITY = (
    "A `validated` input is accepted by a validator that a person, the dataset or a model wrote, and a sample that is "
    "wrong on it fails. For a `corroborated` one, every constraint was read by rule, and two independent solutions "
    "agree. Nothing has shown an `unchecked` one to be valid. A wrong answer on a stress test of those two kinds is "
    "reported, and does not lower pass@k."
)
_CHANGES_ON_THE_CARD = 30
_ORIGINS = {
    "": "the source",
    "imported": "the source",
    "inferred": "inferred by stgen",
    "user": "the maintainer, or their generator or specification",
}
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


@dataclass(frozen=True)
class History:
    """How a release differs from the one before it."""

    previous: DatasetInfo
    diff: Diff


def write_cards(folder: Path, info: DatasetInfo, census: Census, digest: str, history: History | None = None) -> None:
    for name, blocks in ((CARD, _card(info, census, digest, history)), (CHANGES, _changes(info, history))):
        (folder / name).write_text("\n\n".join(filter(None, blocks)) + "\n", encoding="utf-8")


def _status(info: DatasetInfo, census: Census) -> str:
    if info.version is None:
        return "**Not a release.** `curate release` has not checked these tasks as they stand."
    if info.verified:
        unchecked = census.counts[UNCHECKED]
        checked = f"each of the {census.counts[GROUND_TRUTHS] - unchecked:,} ground truths that it checked"
        rest = f" The other {unchecked:,} come last in their tasks, and none is a reference." if unchecked else ""
        return _VERIFIED.format(checked if unchecked else "every ground truth in it") + rest
    status = "**Unverified.**"
    if census.without_ground_truth:
        status += (
            f" {census.without_ground_truth} of its tasks have no ground truth, so nothing was run on their tests."
        )
    if open_ended := _text(", ".join(quirk.task for quirk in info.quirks if quirk.kind == SEVERAL_ANSWERS)):
        status += f" These tasks have several right answers and no checker, so right solutions can fail: {open_ended}."
    return status


def _card(info: DatasetInfo, census: Census, digest: str, history: History | None) -> list[str]:
    facts = [
        ("Licence", info.licence or "not stated by the source"),
        ("Credit", info.credit or "not stated by the source"),
        *(("Other tasks of the source", item.reason) for item in info.left_out if item.kind == SELECTION),
        ("From", info.start_date),
        ("Until, inclusive", info.end_date),
        *((name, f"{count:,}") for name, count in census.counts.items() if count),
        ("Highest cap that a task needs, in instructions", f"{census.cap:,}" if census.cap else None),
        ("Patches applied", len(info.patches)),
        ("Content digest", digest),
    ]
    settings = Counter((each.toolkit, each.effort, each.seed, each.model or "none") for each in census.reviews)
    counts = sorted(census.origins.items())
    origins = [(part, _origin(origin), validity, f"{count:,}") for (part, origin, validity), count in counts]
    credits = Counter(note.credit or "not stated" for note in info.patches if note.kind == SEVERAL_ANSWERS)
    origins += [("Patches for several right answers", credit, "", str(count)) for credit, count in credits.items()]
    environment = info.environment
    return [
        f"# {_title(info)}",
        _status(info, census),
        _table(("Fact", "Value"), [fact for fact in facts if fact[1] is not None]),
        f"[{CHANGES}]({CHANGES}) lists how it differs from its sources. {FOLDER_USAGE}",
        *_history(history, _CHANGES_ON_THE_CARD),
        _section("Quality of the stress tests", ("Figure", "Value"), _quality(census)),
        _section("Flagged tasks", ("Task", "Verdict", "Why"), map(astuple, census.flagged())),
        _section(
            "How the stress tests were made",
            ("coffe-toolkit", "Effort", "Seed", "Model", "Tasks"),
            [(*setting, count) for setting, count in settings.items()],
        ),
        _section("Where the parts came from", ("Part", "Origin", "Validity", "Number"), origins),
        _VALIDITY if any(validity for _, _, validity in census.origins) else "",
        _section("Sources", ("Layout", "Origin", "Revision"), [(s.format, s.origin, s.revision) for s in info.sources]),
        _section("Fingerprint of the reference costs", ("Part", "Value"), census.fingerprint.items()),
        where_costs_hold(census.fingerprint),
        _section("Environment", ("Package",), [(pin,) for pin in environment.packages] if environment else []),
        _section("Known quirks", ("Task", "Kind", "Quirk"), [(q.task, q.kind, q.reason) for q in info.quirks]),
        _citation(info, digest),
    ]


def where_costs_hold(fingerprint: dict[str, str]) -> str:
    if not fingerprint:
        return ""
    if fingerprint.get("runtime") == Runtime.PINNED and fingerprint["counter"].startswith("valgrind"):
        return (
            "The reference costs hold on every x86-64 Linux machine with AVX2, under the pinned runtime of this "
            "version of coffe-toolkit."
        )
    return (
        "The reference costs hold only on a machine with the same fingerprint. Elsewhere they are counted again, and "
        "scores may differ a little. A release that is cut with `--runtime pinned` has costs that hold everywhere."
    )


def _title(info: DatasetInfo) -> str:
    return _text(f"{info.name} {info.version or ''}")


def _origin(origin: str) -> str:
    return f"model-written ({origin[4:]})" if origin.startswith("llm:") else _ORIGINS.get(origin, origin)


def _quality(census: Census) -> Iterator[tuple[str, str]]:
    reviews = census.reviews
    if not reviews:
        return
    verdicts = Counter(review.quality for review in reviews)
    yield "Tasks whose tests separate solutions", f"{verdicts[Quality.SEPARATES]} of {census.tasks}"
    for verdict, count in Counter(flag.verdict for flag in census.flagged()).items():
        yield f"Flagged: {verdict}", str(count)
    if spreads := [review.spread for review in reviews if review.spread is not None]:
        meaning = "standard deviation of log10 cost, on the tests that all solutions finished"
        yield f"Median spread ({meaning}), of {len(spreads)}", f"{median(spreads):.2f}"
    if reaches := [review.reach for review in reviews if review.reach is not None]:
        yield (
            f"Median share that a suite reaches of the limit on size that it is furthest from, of {len(reaches)}",
            f"{median(reaches):.0%}",
        )
    if census.slow_solutions:
        exposed = sum(review.slow_exposed for review in reviews)
        yield "Known slow solutions exposed", f"{exposed} of {census.slow_solutions}"


def _history(history: History | None, most: int | None = None) -> list[str]:
    if history is None:
        return []
    diff = history.diff
    rows = [
        *((change.task_id, f"changed: {', '.join(change.fields)}", change.effect) for change in diff.changed),
        *((task_id, "added", "all scores") for task_id in diff.added),
        *((task_id, "removed", "all scores") for task_id in diff.removed),
    ]
    more = len(rows) - len(rows[:most])
    return [
        f"## Changes since {_title(history.previous)}",
        "\n".join(f"- {_text(line)}" for line in diff.summary()),
        _table(("Task", "Change", "Affects"), rows[:most]) if rows else "",
        f"[{CHANGES}]({CHANGES}) lists {more} more." if more else "",
    ]


def _citation(info: DatasetInfo, digest: str) -> str:
    entry = {
        "title": info.name,
        "version": info.version,
        "note": f"Made with coffe-toolkit. Content digest {digest}",
    }
    fields = "".join(f"  {key} = {{{_bibtex(text)}}},\n" for key, text in entry.items() if text)
    key = re.sub(r"[^A-Za-z0-9.]+", "-", f"{info.name} {info.version or ''}").strip("-")
    source = f"Cite the source of its tasks too: {_text(info.credit)}" if info.credit else ""
    return f"## Citation\n\n```bibtex\n@misc{{{key},\n{fields}}}\n```\n\n{source}".rstrip()


def _bibtex(text: str) -> str:
    plain = re.sub(r"[\\{}`^~]", "", printable(" ".join(text.split())))
    return re.sub(r"[&%$#_]", r"\\\g<0>", plain)


def _changes(info: DatasetInfo, history: History | None) -> list[str]:
    headings = ("Patch", "Task", "Defect", "Changes", "Reason", "Credit")
    by_version = groupby(sorted(info.patches, key=lambda note: note.version), lambda note: note.version)
    sections = [
        *(_section(f"Patches, version {version}", headings, map(_patch_row, notes)) for version, notes in by_version),
        _section(
            "Left out", ("Task", "What", "Why"), [(r.task, r.kind.replace("_", " "), r.reason) for r in info.left_out]
        ),
    ]
    return [
        f"# Changes in {_title(info)}",
        f"Licence: {_text(info.licence or 'not stated')}. Credit: {_text(info.credit or 'not stated')}",
        *(sections if any(sections) else ["No patch was applied, and nothing was left out."]),
        *_history(history),
    ]


def scope(note: PatchNote) -> str:
    admissions = {"weakens a test": note.weakens_test, "changes the prompt": note.changes_prompt}
    return ", ".join([note.touches, *(text for text, holds in admissions.items() if holds)])


def _patch_row(note: PatchNote) -> Sequence[str]:
    return note.id, note.task, note.kind, scope(note), note.reason, note.credit


def _section(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    listed = list(rows)
    return f"## {title}\n\n{_table(headings, listed)}" if listed else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(content: object) -> str:
    """One line that Markdown shows as it is."""
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(" ".join(str(content).split())))
