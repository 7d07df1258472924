"""Cutting a release: a folder in our format that is versioned, verified and never changed again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.formats.findings import SEVERAL_ANSWERS
from coffe_core.formats.folder import Manifest, folder_output, read_tasks, write_manifest, write_tasks
from coffe_core.formats.patching import unapplied_patches
from coffe_core.messages import note, progress, warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo, Remark
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.outputs import Output
from curation.blame import blames_in
from curation.publishing.cards import CARD, CHANGES, History, where_costs_hold, write_cards
from curation.publishing.census import GROUND_TRUTHS, UNCHECKED, Census, flag_of
from curation.publishing.diffs import diff
from curation.publishing.finalising import FinalTask, finalise, repeatable
from curation.wording import some

_VERSION = re.compile(r"[0-9]+\.[0-9]+\.[0-9]+(?:[-+][0-9A-Za-z.+-]+)?")
_FAILURES_SHOWN = 20


@dataclass
class _Cut:
    """Decides, task by task, what goes in, and remembers what did not."""

    dataset: Dataset
    exclude: Mapping[str, str]
    exclude_failing: str | None
    only_separating: bool
    only_verified: bool
    all_ground_truths: bool
    census: Census = field(default_factory=Census)
    left_out: list[Remark] = field(default_factory=list)
    several_answers: list[Remark] = field(default_factory=list)
    task_ids: set[str] = field(default_factory=set)

    def tasks(self, runner: Runner) -> Iterator[Task]:
        unseen, failures = list(self.exclude), []

        listed = {quirk.task: quirk.reason for quirk in self.dataset.info.quirks if quirk.kind == SEVERAL_ANSWERS}
        blames = blames_in(self.dataset)

        def prepare(task: Task) -> FinalTask:
            if self._exclusion(FinalTask(task)):
                return FinalTask(task)
            return finalise(runner, task, listed.get(task.id), self.all_ground_truths, blames.get(task.id, ()))

        prepared = runner.map_tasks(prepare, self.dataset.tasks())
        for item in progress(prepared, "Checking ground truths", self.dataset.size):
            task = item.task
            unseen = [name for name in unseen if not self._means(name, task)]
            if reason := self._exclusion(item):
                self.left_out.append(Remark(task=task.id, kind="task", reason=reason))
            elif item.failure:
                failures.append(f"{task.id}: {item.failure}")
            elif not failures:
                self._admit(item)
                yield task
        if unseen:
            raise InputError(f"--exclude names {', '.join(unseen)}, which is not among the selected tasks.")
        if failures:
            raise InputError(_refusal(failures))
        self.left_out += self.dataset.skipped_remarks()

    def _means(self, name: str, task: Task) -> bool:
        """Another letter case counts, unless a task has exactly that id."""
        return name == task.id or (name.casefold() == task.id.casefold() and name not in self.dataset.all_ids)

    def _exclusion(self, item: FinalTask) -> str | None:
        task = item.task
        if reasons := [reason for name, reason in self.exclude.items() if self._means(name, task)]:
            return reasons[-1]
        if not task.tests and task.unit_tests is None:
            return "it has no correctness tests"
        if self.only_separating and (flag := flag_of(task)):
            return f"{flag.verdict}: {flag.reason}"
        if self.only_verified and not task.solutions:
            return "it has no ground truth"
        if self.only_verified and item.several_answers:
            return item.several_answers
        if item.failure and self.exclude_failing:
            return f"{self.exclude_failing} ({repeatable(item.failure)})"
        return None

    def _admit(self, item: FinalTask) -> None:
        self.left_out += item.left_out
        self.census.add(item.task)
        self.task_ids.add(item.task.id)
        if item.several_answers:
            self.several_answers.append(Remark(task=item.task.id, kind=SEVERAL_ANSWERS, reason=item.several_answers))


def release(
    dataset: Dataset,
    version: str,
    out: Path,
    *,
    exclude: Mapping[str, str] | None = None,
    exclude_failing: str | None = None,
    start_date: date | None = None,
    end_date: date | None = None,
    only_separating: bool = False,
    only_verified: bool = False,
    all_ground_truths: bool = False,
    previous: Dataset | None = None,
    run: RunOptions = RunOptions(),
) -> Manifest:
    """`exclude` gives the reason for each task to leave out; `exclude_failing`, that for all that cannot stay."""
    output = release_output(dataset, version, out, exclude or {}, exclude_failing, previous)
    dataset = dataset.between(start_date, end_date)
    cut = _Cut(dataset, exclude or {}, exclude_failing, only_separating, only_verified, all_ground_truths)
    source = dataset.info
    with open_runner(run, source) as runner, output.draft() as draft:
        count, digest = write_tasks(draft, cut.tasks(runner))
        if not count:
            raise InputError(_nothing_left(source.name, cut.left_out))
        _warn_of_doubts(source, cut)
        if unchecked := cut.census.counts[UNCHECKED]:
            examined = cut.census.counts[GROUND_TRUTHS] - unchecked
            note(f"{examined:,} ground truths were checked, and {unchecked:,} not. --all-ground-truths checks all.")
        if holding := where_costs_hold(cut.census.fingerprint):
            note(holding)
        info = source.replace(
            version=version,
            runtime=runner.runtime,
            verified=not (cut.census.without_ground_truth or cut.several_answers),
            quirks=(*(quirk for quirk in source.quirks if quirk.kind != SEVERAL_ANSWERS), *cut.several_answers),
            left_out=(*source.left_out, *cut.left_out),
            start_date=max(filter(None, [start_date, source.start_date]), default=None),
            end_date=min(filter(None, [end_date, source.end_date]), default=None),
        )
        written = Dataset(info, lambda: read_tasks(draft))
        history = History(previous.info, diff(previous, written)) if previous else None
        write_cards(draft, info, cut.census, digest, history)
        return write_manifest(draft, info, count, digest)


def release_output(
    dataset: Dataset,
    version: str,
    out: Path,
    exclude: Mapping[str, str],
    exclude_failing: str | None,
    previous: Dataset | None,
) -> Output:
    """Raises InputError for all that can be seen to be wrong before the work."""
    if not _VERSION.fullmatch(version):
        raise InputError(f"--version {version} is not of the form X.Y.Z, such as 1.0.0.")
    if unexplained := [name for name, reason in exclude.items() if not reason.strip()]:
        raise InputError(f"--exclude needs a reason, as in --exclude '{unexplained[0]}=why it cannot stay'.")
    if exclude_failing is not None and not exclude_failing.strip():
        raise InputError("--exclude-failing needs a reason, which goes into the list of changes.")
    if previous and (previous.info.name, previous.info.version) == (dataset.info.name, version):
        raise InputError(f"--previous is version {version} already. Give the new release another --version.")
    return folder_output(dataset, out, (CARD, CHANGES), exclusive=True)


def _warn_of_doubts(source: DatasetInfo, cut: _Cut) -> None:
    if waiting := unapplied_patches(source, cut.task_ids):
        warn(f"it has not had our patches {some(waiting)}. `curate apply-patches` applies them.")
    if unchecked := [remark.task for remark in cut.several_answers]:
        warn(
            f"these tasks have several right answers and no checker, so right solutions can fail them: "
            f"{', '.join(unchecked)}. Add checkers with patches, or pass --only-verified to leave them out."
        )
    if flagged := [f"{flag.task_id} ({flag.verdict})" for flag in cut.census.flagged()]:
        warn(
            f"stress tests are not known to separate the solutions of {some(flagged)}. "
            "The card flags them, and --only-separating leaves them out."
        )


def _nothing_left(name: str, left_out: list[Remark]) -> str:
    reasons = some([f"{remark.task} ({remark.reason})" for remark in left_out], "; ")
    return f"no task of {name} is left to release: {reasons}. Nothing was written."


def _refusal(failures: list[str]) -> str:
    more = [f"and {len(failures) - _FAILURES_SHOWN} more"] if len(failures) > _FAILURES_SHOWN else []
    return (
        "these tasks would be left with no sound ground truth:\n"
        + "".join(f"  {line}\n" for line in failures[:_FAILURES_SHOWN] + more)
        + "Fix them with patches, or leave them out: one with --exclude 'ID=REASON', all with "
        "--exclude-failing REASON. Nothing was written."
    )
