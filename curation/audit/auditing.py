"""Putting every task of a dataset through the checks."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from coffe_core.errors import InputError, MachineError, TaskError, one_task
from coffe_core.judging.answers import several_answers
from coffe_core.judging.racing import FROM_THE_SOURCE
from coffe_core.judging.verdicts import with_outputs
from coffe_core.messages import LINE_SECONDS, note, progress, warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from curation.audit.answers import check_answers, check_blame
from curation.audit.bounds import check_bounds
from curation.audit.examples import check_examples
from curation.audit.findings import VARIED_TRUTHS, Auditor, Finding
from curation.audit.inputs import check_checker, check_contract, check_stress
from curation.audit.inspections import Duplicates, check_imports, check_metadata
from curation.audit.precision import check_precision
from curation.audit.subjects import Subject
from curation.audit.submissions import check_submissions
from curation.audit.unit_tests import check_assertions
from curation.audit.variations import VARIATIONS, vary, version_of
from curation.audit.weakness import check_mutants
from curation.blame import blames_in, suspects_of

_TASK_CHECKS = {
    "metadata": check_metadata,
    "imports": check_imports,
    "contract": check_contract,
    "bounds": check_bounds,
    "checker": check_checker,
    "answers": check_answers,
    "examples": check_examples,
    "precision": check_precision,
    "assertions": check_assertions,
    "mutants": check_mutants,
    "submissions": check_submissions,
    "blame": check_blame,
    "stress": check_stress,
}
CHECKS = ("run", *VARIATIONS, *_TASK_CHECKS, "duplicates")
_FOR_PYTHON = {"hash_seed", "clock", "time_zone", "host", "interpreter", "precision", "mutants"}
_OTHER_VERSIONS = (sys.version_info.minor, 13, 12, 11, 14)


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    checks: Collection[str] = CHECKS
    seeds: int = 100
    """Random seeds for code that draws random numbers."""
    ground_truths: int | None = None
    """How many of each task's ground truths to run. By default three, whose runs a release uses again."""
    all_ground_truths: bool = False
    second_python: str | None = None
    """By default, another version of CPython that can be found."""
    language: str | None = None
    """What the dataset was opened with, for the command that reproduces a finding."""


@dataclass
class Audit:
    findings: list[Finding] = field(default_factory=list)
    tasks: int = 0
    without_ground_truth: int = 0
    second_python: str | None = None
    """The second interpreter, if there was one."""
    run: int = 0
    not_run: int = 0
    compiled: int = 0
    """Ground truths."""
    is_whole: bool = False

    @property
    def faults(self) -> list[Finding]:
        """The findings that are not known quirks."""
        return [finding for finding in self.findings if not finding.known]


def audit_dataset(
    dataset: Dataset,
    options: AuditOptions | None = None,
    run: RunOptions = RunOptions(),
    *,
    into: Audit | None = None,
    so_far: Callable[[Audit], None] = lambda result: None,
) -> Audit:
    """`into` is filled as the audit goes, and so keeps its findings if it is stopped. `so_far` sees it now and then."""
    options, result, duplicates = options or AuditOptions(), into or Audit(), Duplicates()
    quirks = {(quirk.task, quirk.kind) for quirk in dataset.info.quirks}
    places: dict[str, int] = {}
    shown_at = time.monotonic()

    def add(findings: Iterable[Finding]) -> None:
        nonlocal shown_at
        result.findings += (replace(item, known=(item.task_id, item.kind) in quirks) for item in findings)
        if time.monotonic() - shown_at > LINE_SECONDS:
            shown_at = time.monotonic()
            so_far(result)

    with open_auditor(dataset, options, run) as auditor:
        result.second_python, is_stressed = auditor.second_python, False
        for task, findings in _examined(auditor, dataset, {*auditor.checks} - {"stress"}, "Auditing"):
            places[task.id] = result.tasks
            result.tasks += 1
            result.without_ground_truth += not task.solutions
            examined = auditor.examined(task)
            result.run += len(examined)
            result.not_run += len(task.solutions) - len(examined)
            if _FOR_PYTHON & {*auditor.checks}:
                result.compiled += sum(each.language.row.is_compiled for each in examined)
            is_stressed = is_stressed or bool(task.stress_tests)
            add([*findings, *(duplicates.check(task) if "duplicates" in auditor.checks else ())])
        # Apart, because each new hash seed can cost a worker its warm counter.
        if is_stressed and "stress" in auditor.checks:
            for _, findings in _examined(auditor, dataset, {"stress"}, "Auditing stress tests"):
                add(findings)
    result.findings.sort(key=lambda finding: places[finding.task_id])
    unread = dataset.skipped_remarks() if "metadata" in options.checks else ()
    add(Finding(item.task, "metadata", f"it cannot be read: {item.reason}", "reading") for item in unread)
    result.is_whole = True
    return result


def _examined(auditor: Auditor, dataset: Dataset, checks: set[str], title: str) -> Iterator[tuple[Task, list[Finding]]]:
    auditor = replace(auditor, checks=checks)
    examined = auditor.runner.map_tasks(lambda task: (task, examine(auditor, task)), dataset.tasks())
    return progress(examined, title, dataset.size)


def examine(auditor: Auditor, task: Task) -> list[Finding]:
    """All that the checks find in one task by itself."""
    if task.comparison.interactive:  # No run can say anything about it.
        return list(check_metadata(auditor, task)) if "metadata" in auditor.checks else []
    findings: list[Finding] = []
    for name, check in {"run": _run_ground_truths, **_TASK_CHECKS}.items():
        try:
            with one_task():
                findings += check(auditor, task) if name in auditor.checks or name == "run" else ()
        except TaskError as error:
            # A broken checker or contract stops these too, and has been reported.
            if not (findings and name in ("answers", "examples", "precision", "mutants", "submissions", "blame")):
                findings.append(Finding(task.id, "fails", str(error), name))
    return findings


def _run_ground_truths(auditor: Auditor, task: Task) -> Iterator[Finding]:
    has_tests = task.tests or (task.unit_tests and task.unit_tests.classes)
    if not (task.solutions and has_tests and {"run", *VARIATIONS} & {*auditor.checks}):
        return
    task = with_outputs(auditor.runner, task)
    blamed = {member.number for member in suspects_of(task, auditor.blames.get(task.id, ()))}
    for number in range(len(task.solutions)):
        is_blamed = number in blamed
        if not is_blamed and number >= len(auditor.examined(task)):
            continue
        subject = Subject(auditor, task, number)
        if subject.usual.is_wrong_answer and several_answers(auditor.runner, task):
            continue  # Its answer may be right. The check `answers` reports the task.
        yield from vary(subject, auditor.checks if number < VARIED_TRUTHS or is_blamed else ())


@contextmanager
def open_auditor(dataset: Dataset, options: AuditOptions, run: RunOptions) -> Iterator[Auditor]:
    if unknown := [name for name in options.checks if name not in CHECKS]:
        raise InputError(f"--checks {', '.join(unknown)} is unknown. Choose from {', '.join(CHECKS)}.")
    if options.ground_truths and options.all_ground_truths:
        raise InputError("--ground-truths and --all-ground-truths contradict each other. Give one of them.")
    info, blames = dataset.info, blames_in(dataset)
    with ExitStack() as stack:
        runner = stack.enter_context(open_runner(run, info))
        today = datetime.now(UTC).date()
        most = None if options.all_ground_truths else options.ground_truths or FROM_THE_SOURCE
        auditor = Auditor(runner, None, None, options.checks, today, options.seeds, most, blames)
        if "interpreter" in options.checks and (found := _second_runner(info, options, run, runner)):
            auditor = replace(auditor, second_python=found[0], second=stack.enter_context(found[1]))
        yield auditor


def _second_runner(
    info: DatasetInfo, options: AuditOptions, run: RunOptions, first: Runner
) -> tuple[str, Runner] | None:
    def opened(python: str) -> tuple[str, Runner]:
        return python, open_runner(replace(run, python=python, cluster=None, runtime="system"), info)

    if options.second_python:
        try:
            return opened(options.second_python)
        except InputError as error:
            raise InputError(str(error).replace("--python", "--second-python", 1)) from error
    others = (minor for minor in _OTHER_VERSIONS if not version_of(first).startswith(f"CPython 3.{minor}."))
    python = next(filter(None, map(installed_python, others)), None) if run.sandbox != "docker" else None
    try:
        if python:
            return opened(python)
        note("No other version of CPython was found, so the interpreter is not varied. --second-python names one.")
    except (InputError, MachineError) as error:
        warn(f"the interpreter is not varied, since {python} cannot be used: {error}")
    return None


def installed_python(minor: int) -> str | None:
    if minor == sys.version_info.minor:
        return os.path.realpath(sys.executable)
    if not (command := shutil.which(f"python3.{minor}")):
        return None
    # pyenv's stand-ins are on the path for every version, but run only the one that is asked for.
    environment = {**os.environ, "PYENV_VERSION": f"3.{minor}"}
    question = [command, "-I", "-c", "import sys; print(sys.executable)"]
    answer = subprocess.run(question, capture_output=True, text=True, env=environment, check=False)
    return answer.stdout.strip() if answer.returncode == 0 else None
