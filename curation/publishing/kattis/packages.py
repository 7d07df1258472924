"""One folder for each task. A task that came from a package keeps all of its files, and gains the generated tests."""

import glob
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from coffe_core.errors import InputError, TaskError, one_task
from coffe_core.formats.kattis import SETTINGS
from coffe_core.judging.stress import build_suite
from coffe_core.judging.verdicts import with_outputs
from coffe_core.messages import warn
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.tasks import GENERATED, Case, Kind, Task, id_from_prompt
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from coffe_core.storage.outputs import Output
from coffe_core.storage.writing import draft_for
from curation.publishing.kattis.patched import patched_files
from curation.publishing.kattis.programs import (
    Files,
    judging_files,
    submission_files,
    validator_files,
    write_files,
)
from curation.publishing.kattis.statements import statement_file

_STEMS = {"stress": "stress-", GENERATED: "hardened-"}
_SAMPLE = re.compile(r"[\d_.-]*samples?[\d_.-]*", re.IGNORECASE)


def write_packages(runner: Runner, dataset: Dataset, out: Path, force: bool) -> Iterator[Task | Skipped]:
    names = _folder_names(dataset)
    dataset.output(out, [f"{name}/{SETTINGS}" for name in names.values()], force=force)  # A refusal precedes the work.
    for folder in (out / name for name in names.values()):
        if any(folder.glob("*")) and not (folder / SETTINGS).exists():
            raise InputError(f"{folder} holds files, and is not a package. Choose another path. Nothing was written.")
    earlier: list[str] = []
    with draft_for(out) as staged:

        def write(task: Task) -> Task | Skipped:
            try:
                with one_task():
                    files = _package(runner, task)
                    _write_package(staged / names[task.id], task, files)
                    earlier.extend(f"{names[task.id]}/{pattern}" for pattern in _of_an_earlier_export(task, files))
            except TaskError as error:
                return Skipped(task.id, str(error))
            return task

        yield from runner.map_tasks(write, dataset.tasks())
        packages = sorted(path.name for path in staged.iterdir())
        if not packages:
            raise InputError(f"the kattis layout can hold no task of {dataset.info.name}. Nothing was written.")
        files = sorted(path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file())
        with Output(out, files, patterns=earlier, inputs=dataset.files, force=force).draft() as draft:
            for name in packages:
                (staged / name).rename(draft / name)


def _of_an_earlier_export(task: Task, files: Files) -> list[str]:
    """Patterns for the files that `--force` removes where they are not written again."""
    patterns = [f"data/secret/{stem}[0-9]*" for stem in _STEMS.values()]
    if task.package:
        return patterns + [glob.escape(file.path) for file in task.package if file.path not in files]
    programs = ("submissions/*/[0-9][0-9]_*", "unexposed/[0-9][0-9]_*", "input_validators/*", "output_validators/*")
    return [*patterns, "data/*/[0-9][0-9][0-9].*", *(f"{each}{end}" for each in programs for end in (".*", "/*.*"))]


def _folder_names(dataset: Dataset) -> dict[str, str]:
    """A package keeps its own. Kattis allows only lower-case letters and digits in a new one."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for task in dataset.tasks():
        is_own = task.package and re.fullmatch(r"\w[\w .-]*", task.id)
        name = task.id if is_own else re.sub(r"[^a-z0-9]", "", task.id.lower())[:60]
        if not name or name in taken:
            name += id_from_prompt(task.id)[-8:]
        names[task.id] = name
        taken.add(name)
    return names


def _package(runner: Runner, source: Task) -> Files:
    if source.kind is not Kind.STDIN:
        raise TaskError("a problem package holds only a task that reads standard input")
    task = with_outputs(runner, source)
    cases = [*task.tests, *_stress_cases(runner, task)]
    if not cases:
        raise TaskError("it has no tests")
    if task.package:
        files = patched_files(task)
        files |= {} if task.input_validators else validator_files(runner, task.replace(tests=cases))
        return _with_tests(files, task, cases)
    files, judged = judging_files(runner, task.replace(tests=[_with_line_ends(case) for case in cases]))
    return _with_tests(files | statement_file(task) | submission_files(runner, judged), task, judged.tests)


def _stress_cases(runner: Runner, task: Task) -> Iterator[Case]:
    """Each has as its origin the line that describes it."""
    cases = {
        number: Case(input=test.input, output=test.output, validity=test.validity)
        for number, test in enumerate(task.stress_tests)
        if test.input and test.output
    }
    if len(cases) < len(task.stress_tests):
        suite = build_suite(runner, task)
        cases = suite.cases
        for number, reason in suite.unusable.items():
            warn(f"{task.id}: left out stress test {number}: {reason}")
    for number, case in cases.items():
        yield case.replace(group="stress", origin=task.stress_tests[number].description)


def _with_line_ends(case: Case) -> Case:
    """As a judge's files have them. Some sources leave out the last."""

    def ended(value: Value) -> Value:
        text = value.get().replace("\r\n", "\n")
        return Value.of(text if text.endswith("\n") or not text else text + "\n")

    return case.replace(input=ended(case.input), output=case.output and ended(case.output))


def _with_tests(files: Files, task: Task, cases: Iterable[Case]) -> Files:
    """A package's own tests stay as they are, unless a patch has dropped them."""
    cases = list(cases)
    own = {case.name for case in cases if task.package}
    tests = (re.fullmatch(r"(data/(?:sample|secret)/.+)\.in", name) for name in files if "/." not in name)
    dropped = {found[1] for found in tests if found} - own
    files = {name: content for name, content in files.items() if name.rpartition(".")[0] not in dropped}
    for position, case in enumerate(cases):
        assert case.output is not None
        if case.name and case.name in own:
            files.setdefault(f"{case.name}.ans", case.output)
            continue
        must_be_secret = not task.package and position == len(cases) - 1  # Kattis asks for at least one.
        is_a_sample = _is_a_sample(task, case, position) and not must_be_secret
        stem = f"data/{'sample' if is_a_sample else 'secret'}/{_STEMS.get(case.group, '')}"
        name = stem + next(f"{number:03}" for number in count(1) if f"{stem}{number:03}.in" not in files)
        files |= {f"{name}.in": case.input, f"{name}.ans": case.output}
        if case.group in _STEMS:
            files[f"{name}.desc"] = Value.of(f"{' '.join(case.origin.split()) or case.group}; {case.validity}\n")
    return files


def _is_a_sample(task: Task, case: Case, position: int) -> bool:
    """Only what the source or the statement shows already, since a judge shows the samples to everybody."""
    if task.package or case.group in _STEMS:
        return case.group == "sample"
    if case.group in ("sample", "public") or any(map(_SAMPLE.fullmatch, case.name.split("/"))):
        return True
    lines = case.input.get().strip()
    return position < 5 and bool(lines) and f"\n{lines}\n" in task.prompt.replace("\r\n", "\n")


def _write_package(folder: Path, task: Task, files: Files) -> None:
    write_files(folder, files)
    for file in task.package:
        if file.is_executable and file.path in files:
            (folder / file.path).chmod(0o755)
