"""Checking that a release is what was cut, and that its ground truths still pass."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from coffe_core.errors import InputError, TaskError
from coffe_core.execution.jobs import Verdict
from coffe_core.formats import open_path
from coffe_core.formats.findings import SEVERAL_ANSWERS
from coffe_core.formats.folder import CHECKSUMS, MANIFEST, TASKS, Manifest, checksum_list, read_manifest
from coffe_core.formats.hub import DESCRIPTION as HUB_DESCRIPTION
from coffe_core.judging.costs import count_row
from coffe_core.judging.stress import build_suite
from coffe_core.judging.verdicts import judge, with_outputs
from coffe_core.messages import progress
from coffe_core.model.dataset import ContentDigest, Dataset
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.reading import file_sha256
from curation.publishing.finalising import describe_failure, limits_of
from curation.validity import invalid_stress_tests


@dataclass
class Verification:
    manifest: Manifest | None = None
    faults: list[str] = field(default_factory=list)
    seal: str = ""
    """The SHA-256 of the manifest. It stands for every byte of the release, so it is the one hash to publish."""
    costs_compared: int = 0
    costs_not_compared: int = 0
    """Tasks whose reference costs have another fingerprint than this machine's, or come from an inexact counter."""


def verify(
    folder: Path,
    *,
    seal: str | None = None,
    rerun: bool = False,
    tasks: tuple[str, ...] = (),
    limit: int | None = None,
    run: RunOptions = RunOptions(),
) -> Verification:
    """`rerun` also runs the ground truths, of the selected tasks, past the cache."""
    if not any(os.path.lexists(folder / name) for name in (MANIFEST, CHECKSUMS, TASKS)):
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        cause = "it is a file, and a release is a folder" if folder.is_file() else cause
        if (folder / HUB_DESCRIPTION).is_file():
            cause = "it is an export for the Hub, which every command checks on opening. Verify the release itself"
        raise InputError(f"{folder} is not a release: {cause}.")
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        return Verification(faults=[str(error)])
    result = Verification(manifest, list(_file_faults(folder, manifest)), file_sha256(folder / MANIFEST))
    if seal is not None and seal.lower() != result.seal:
        result.faults.append(f"the seal is {result.seal}, not {seal}: this is not the release that you expect")
    if not result.faults:
        result.faults += _content_faults(open_path(folder), manifest)
    if rerun and not result.faults:
        dataset = open_path(folder).select(tasks, limit)
        with open_runner(run, dataset.info) as runner:
            _rerun(runner.uncached(), dataset, result)
    return result


def _file_faults(folder: Path, manifest: Manifest) -> Iterator[str]:
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if not _is_folder(path)}
    for name in sorted({*found, *manifest.files, CHECKSUMS} - {MANIFEST}):
        if name not in found:
            yield f"missing: {name}"
        elif name not in manifest.files and name != CHECKSUMS:
            yield f"added: {name}"
        elif found[name].is_symlink() or not found[name].is_file():
            yield f"changed: {name} is not a regular file"
        elif name == CHECKSUMS:
            if found[name].read_bytes() != checksum_list(folder, manifest).encode():
                yield f"changed: {MANIFEST} or {CHECKSUMS}, which no longer agree"
        elif file_sha256(found[name]) != manifest.files[name]:
            yield f"changed: {name}"


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _content_faults(dataset: Dataset, manifest: Manifest) -> Iterator[str]:
    digest, count = ContentDigest(), 0
    for task in dataset.tasks():
        digest.add(task)
        count += 1
    yield from (f"unreadable: {item.place}: {item.reason}" for item in dataset.skipped)
    if (count, digest.hexdigest()) != (manifest.task_count, manifest.digest):
        yield f"changed: the tasks do not have the number and the digest that {MANIFEST} gives"


def _rerun(runner: Runner, dataset: Dataset, result: Verification) -> None:
    unchecked = {quirk.task for quirk in dataset.info.quirks if quirk.kind == SEVERAL_ANSWERS}

    def check(task: Task) -> tuple[Task, list[str]]:
        try:
            invalid = [f"stress test {at}: {reason}" for at, reason in invalid_stress_tests(runner, task).items()]
            return task, [*_failing_truths(runner, task, task.id in unchecked), *invalid, *_changed_costs(runner, task)]
        except TaskError as error:
            return task, [str(error)]

    for task, faults in progress(runner.map_tasks(check, dataset.tasks()), "Running ground truths", dataset.size):
        result.faults += (f"{task.id}: {fault}" for fault in faults)
        if task.reference:
            comparable = _comparable(runner, task)
            result.costs_compared += comparable
            result.costs_not_compared += not comparable


def _failing_truths(runner: Runner, task: Task, has_several_answers: bool) -> Iterator[str]:
    task = with_outputs(runner, task)
    for number, solution in enumerate(task.checked_solutions):
        judgement = judge(runner, task, solution)
        may_differ = has_several_answers and not (task.reference and task.reference.solution == number)
        if not (judgement.passed or (may_differ and judgement.verdict is Verdict.WRONG_ANSWER)):
            yield f"ground truth {number} {describe_failure(judgement)}"


def _changed_costs(runner: Runner, task: Task) -> Iterator[str]:
    if task.reference is None:
        return
    best = task.solutions[task.reference.solution]
    row = count_row(runner, task, best, build_suite(runner, task).cases, limits_of(task))
    for (number, reading), cost in zip(row.cells.items(), task.reference.costs, strict=True):
        if reading.verdict is not Verdict.PASS:
            yield f"the best ground truth fails stress test {number} ({reading.verdict})"
        elif _comparable(runner, task) and reading.cost != cost:
            yield f"stress test {number} now costs {reading.cost}, not {cost}"


def _comparable(runner: Runner, task: Task) -> bool:
    is_exact = runner.counter.repetitions == 1
    return bool(is_exact and task.reference and task.reference.fingerprint == runner.fingerprint(True, task.language))
