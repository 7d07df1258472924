"""Cutting a release: a folder in our format that is versioned, verified and never changed again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.formats.folder import Manifest, folder_output, write_manifest, write_tasks
from coffe_core.formats.patching import unapplied_patches
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Remark, Task
from coffe_core.runner import Runner, RunOptions, open_runner
from curation.publishing.cards import CARD, CHANGES, Census, write_cards
from curation.publishing.grounding import Grounded, ground, repeatable
from curation.wording import some

_VERSION = re.compile(r"[0-9]+\.[0-9]+\.[0-9]+(?:[-+][0-9A-Za-z.+-]+)?")
_FAILURES_SHOWN = 20


@dataclass
class _Cut:
    """Decides, task by task, what goes in, and remembers what did not."""

    exclude: Mapping[str, str]
    exclude_failing: str | None
    census: Census = field(default_factory=Census)
    left_out: list[Remark] = field(default_factory=list)
    task_ids: set[str] = field(default_factory=set)

    def tasks(self, runner: Runner, dataset: Dataset) -> Iterator[Task]:
        reasons = {name.casefold(): reason for name, reason in self.exclude.items()}
        unseen, failures = {name.casefold(): name for name in self.exclude}, []

        def prepare(task: Task) -> Grounded:
            return Grounded(task) if task.id.casefold() in reasons or _untested(task) else ground(runner, task)

        for item in progress(runner.map_tasks(prepare, dataset.tasks()), "Checking ground truths"):
            task = item.task
            if unseen.pop(task.id.casefold(), None):
                self._leave_out(task.id, reasons[task.id.casefold()])
            elif _untested(task):
                self._leave_out(task.id, "it has no correctness tests")
            elif item.failure and self.exclude_failing:
                self._leave_out(task.id, f"{self.exclude_failing} ({repeatable(item.failure)})")
            elif item.failure:
                failures.append(f"{task.id}: {item.failure}")
            elif not failures:
                self.left_out += item.left_out
                self.census.add(task)
                self.task_ids.add(task.id)
                yield task
        if unseen:
            raise InputError(f"--exclude names {', '.join(unseen.values())}, which is not among the selected tasks.")
        if failures:
            raise InputError(_refusal(failures))
        self.left_out += dataset.skipped_remarks()

    def _leave_out(self, task_id: str, reason: str) -> None:
        self.left_out.append(Remark(task=task_id, kind="task", reason=reason))


def release(
    dataset: Dataset,
    version: str,
    out: Path,
    *,
    exclude: Mapping[str, str] | None = None,
    exclude_failing: str | None = None,
    start_date: date | None = None,
    end_date: date | None = None,
    run: RunOptions = RunOptions(),
) -> Manifest:
    """`exclude` gives the reason for each task to leave out; `exclude_failing`, that for all that cannot stay."""
    if not _VERSION.fullmatch(version):
        raise InputError(f"--version {version} is not of the form X.Y.Z, such as 1.0.0.")
    if unexplained := [name for name, reason in (exclude or {}).items() if not reason.strip()]:
        raise InputError(f"--exclude needs a reason, as in --exclude '{unexplained[0]}=why it cannot stay'.")
    if exclude_failing is not None and not exclude_failing.strip():
        raise InputError("--exclude-failing needs a reason, which goes into the list of changes.")
    output = folder_output(dataset, out, (CARD, CHANGES), exclusive=True)
    dataset = dataset.between(start_date, end_date)
    cut, source = _Cut(exclude or {}, exclude_failing), dataset.info
    with open_runner(run, source) as runner, output.draft() as draft:
        count, digest = write_tasks(draft, cut.tasks(runner, dataset))
        if not count:
            raise InputError(f"no task of {source.name} is left to release. Nothing was written.")
        if waiting := unapplied_patches(source, cut.task_ids):
            warn(f"it has not had our patches {some(waiting)}. `curate apply-patches` gives a mended source.")
        info = source.replace(
            version=version,
            verified=not cut.census.unverified,
            left_out=(*source.left_out, *cut.left_out),
            start_date=max(filter(None, [start_date, source.start_date]), default=None),
            end_date=min(filter(None, [end_date, source.end_date]), default=None),
        )
        write_cards(draft, info, cut.census, digest)
        return write_manifest(draft, info, count, digest)


def _untested(task: Task) -> bool:
    return not task.tests and task.unit_tests is None


def _refusal(failures: list[str]) -> str:
    more = [f"and {len(failures) - _FAILURES_SHOWN} more"] if len(failures) > _FAILURES_SHOWN else []
    return (
        "these tasks would be left with no sound ground truth:\n"
        + "".join(f"  {line}\n" for line in failures[:_FAILURES_SHOWN] + more)
        + "Mend them with patches, or leave them out: one with --exclude 'ID=REASON', all with "
        "--exclude-failing REASON. Nothing was written."
    )
