"""A whole series on a whole dataset: all or nothing."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.findings import SEVERAL_ANSWERS
from coffe_core.formats.folder import CHECKSUMS, folder_output, write_manifest, write_tasks
from coffe_core.formats.patching import shipped_series
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo, PatchNote, Remark
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.outputs import Output
from coffe_core.storage.paths import cache_folder
from curation.companions import Companions, companion_files
from curation.patches.changes import apply_patch
from curation.patches.rebuilding import needs_rebuilding, rebuild
from curation.patches.series import Patch, Series, read_series
from curation.publishing.verification import verify


@dataclass(frozen=True)
class Step:
    patch: Patch
    before: Task
    after: Task | None


@dataclass
class Patching:
    """Applies a series as the tasks stream by. Its lists are complete once `histories` has been read to its end."""

    dataset: Dataset
    series: Series
    is_selection: bool = False
    applied: list[PatchNote] = field(default_factory=list)
    repeated: list[PatchNote] = field(default_factory=list)
    """Those that the dataset had already."""
    absent: list[PatchNote] = field(default_factory=list)
    """Those whose task the dataset does not have."""
    dropped: list[Remark] = field(default_factory=list)
    task_ids: set[str] = field(default_factory=set)
    rebuilt: int = 0
    """Stress tests that a changed or added generator has built."""

    def histories(self) -> Iterator[tuple[Task, Task | None, list[Step]]]:
        """Each task of the source, what is left of it, and how it came to that."""
        pending, done = self._pending(), set()
        for task in self.dataset.tasks():
            steps: list[Step] = []
            current: Task | None = task
            for path, patch in pending.get(task.id, ()):
                if current is None:
                    raise InputError(
                        f"{path} patches {task.id}, which {steps[-1].patch.id} drops. Nothing was written."
                    )
                steps.append(Step(patch, current, apply_patch(path, patch, current)))
                current = steps[-1].after
                done.add(patch.id)
            if current is None:
                self.dropped.append(Remark(task=task.id, kind="task", reason=steps[-1].patch.reason))
            else:
                self.task_ids.add(task.id)
            yield task, current, steps
        for path, patch in self.series.patches:
            if patch.id in done:
                self.applied.append(patch.note())
            elif (path, patch) in pending.get(patch.task, ()):
                self._note_absence(path, patch)

    def info(self) -> DatasetInfo:
        source = self.dataset.info
        quirks = (quirk for quirk in self.series.quirks if quirk.task in self.task_ids)
        solved = {(note.task, note.kind) for note in self.applied if note.kind == SEVERAL_ANSWERS}
        return source.unreleased().replace(
            patches=(*source.patches, *self.applied),
            quirks=tuple(dict.fromkeys([*(q for q in source.quirks if (q.task, q.kind) not in solved), *quirks])),
            left_out=(*source.left_out, *self.dropped, *self.dataset.skipped_remarks()),
        )

    def _pending(self) -> dict[str, list[tuple[Path, Patch]]]:
        had = {note.id: note for note in self.dataset.info.patches}
        pending: dict[str, list[tuple[Path, Patch]]] = {}
        for path, patch in self.series.patches:
            if patch.id not in had:
                pending.setdefault(patch.task, []).append((path, patch))
            elif had[patch.id].sha256 == patch.note().sha256:
                self.repeated.append(had[patch.id])
            else:
                raise InputError(
                    f"{path} differs from the patch {patch.id} that {self.dataset.info.name} has had. "
                    "Start from the unpatched source, or make the change a new patch. Nothing was written."
                )
        return pending

    def _note_absence(self, path: Path, patch: Patch) -> None:
        if not (self.series.partial or self.is_selection):
            raise InputError(
                f"{path} patches {patch.task}, which {self.dataset.info.name} does not have. "
                "If the series serves other datasets too, put `partial = true` in its series.toml. Nothing was written."
            )
        self.absent.append(patch.note())


def series_for(dataset: Dataset, patches: Path | None = None, up_to: int | None = None) -> Series:
    """The series in the folder `patches`, or else the one that we ship for the dataset, which may be empty."""
    folder = patches or shipped_series(dataset.info)
    return read_series(folder, up_to) if folder else Series()


def default_folder(dataset: Dataset) -> Path:
    """In the working folder, whatever the dataset calls itself."""
    return Path(re.sub(r"[^\w-]+", "_", dataset.info.name).lstrip("-") + "-patched")


def check_output(dataset: Dataset, out: Path, series: Series, force: bool) -> None:
    """An earlier output is refused only later, once it is known to differ."""
    _output(dataset, out, series, force or (out / CHECKSUMS).is_file())


def _output(dataset: Dataset, out: Path, series: Series, force: bool) -> Output:
    companions = companion_files(dataset)
    inputs = [*(path for path, _ in series.patches), *companions]
    return folder_output(dataset, out, [path.name for path in companions], inputs=inputs, force=force)


def apply_patches(
    dataset: Dataset,
    out: Path,
    series: Series | None = None,
    *,
    force: bool = False,
    is_selection: bool = False,
    run: RunOptions = RunOptions(),
) -> Patching:
    """Write the patched dataset to `out`. If `out` holds just that already, it is left alone.

    Code runs only for a task whose generators or specification have changed.
    """
    patching = Patching(dataset, series_for(dataset) if series is None else series, is_selection)
    check_output(dataset, out, patching.series, force)
    if not force and (out / CHECKSUMS).is_file():
        # The same command again is no error, but only the result can show that it is the same.
        with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
            _write(patching, Path(scratch), run)
            if (Path(scratch) / CHECKSUMS).read_bytes() == (out / CHECKSUMS).read_bytes() and not verify(out).faults:
                return patching
    with _output(dataset, out, patching.series, force).draft() as draft:
        _write(patching, draft, run)
    return patching


def _write(patching: Patching, folder: Path, run: RunOptions) -> None:
    dataset = patching.dataset
    source, companions = Companions.of(dataset), Companions()

    def finished(runner: Callable[[], Runner]) -> Iterator[Task]:
        for original, task, steps in patching.histories():
            if task and steps and needs_rebuilding(original, task):
                task = _rebuilt(patching, runner(), original, task)
            if task:
                companions.take(source, original, task)
                yield task

    with ExitStack() as stack:
        count, digest = write_tasks(
            folder, finished(cache(lambda: stack.enter_context(open_runner(run, dataset.info))))
        )
    if not count:
        raise InputError(f"the patches drop every task of {dataset.info.name}. Nothing was written.")
    companions.write(folder, [path.name for path in companion_files(dataset)])
    write_manifest(folder, patching.info(), count, digest)


def _rebuilt(patching: Patching, runner: Runner, original: Task, task: Task) -> Task:
    try:
        result = rebuild(runner, original, task)
    except TaskError as error:
        raise InputError(f"after its patches, {task.id} is not usable: {error}. Nothing was written.") from error
    patching.rebuilt += result.built
    for number, reason in result.rejected.items():
        warn(f"{task.id}: stress test {number} is left out, since {reason}")
        patching.dropped.append(Remark(task=task.id, kind="stress_test", reason=f"number {number}: {reason}"))
    return result.task
