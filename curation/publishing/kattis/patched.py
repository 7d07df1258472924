"""The files of a package that the user gave, with the changes that patches have made to its task since."""

import re
import tempfile
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import yaml

from coffe_core.formats import kattis
from coffe_core.formats.problem_files import ProblemFiles
from coffe_core.formats.statement_comments import comments_in, without_comments
from coffe_core.model.tasks import JuryProgram, Solution, Task
from coffe_core.model.values import Value
from curation.publishing.kattis.programs import Files, checker_and_flags, program_files, write_files, yaml_file

_CHECKER_FOLDERS = ("output_validator/", "output_validators/")


def patched_files(task: Task) -> Files:
    files = {file.path: file.content for file in task.package}
    with tempfile.TemporaryDirectory() as folder:
        # Our reader says what the files mean as they are. It needs no test for that.
        write_files(Path(folder), {name: each for name, each in files.items() if not name.endswith((".in", ".ans"))})
        given = ProblemFiles(Path(folder))
        settings = kattis.mapping_in(given, kattis.SETTINGS)
        files |= _statement(given, task) | _submissions(given, task)
        # A new test lies outside the package's groups, and so would lack the flags of one.
        has_new_tests = task.stress_tests or not all(case.name for case in task.tests)
        places = [kattis.deciding_tests(task.tests), *([[kattis.NEW_TEST]] if has_new_tests else [])]
        stated = (checker_and_flags(kattis.comparison_in(given, settings, names)) for names in places)
        if any(each != checker_and_flags(task.comparison) for each in stated):
            files |= _flags(given, task, settings)
    if task.comparison.checker and not task.comparison.jury_checker:
        files = _with_checker(files, task, settings)
    return files | _time_limit(files, task.time_limit) if task.time_limit else files


def _statement(given: ProblemFiles, task: Task) -> Files:
    """It keeps its comments, which the prompt lacks."""
    name, statement, prompt = kattis.statement_name(given), kattis.statement_in(given), task.prompt
    if prompt.count(kattis.FIRST_SAMPLE) > statement.count(kattis.FIRST_SAMPLE):  # Its author may show samples too.
        prompt = prompt.rpartition(kattis.FIRST_SAMPLE)[0]
    if prompt == statement:
        return {}
    text = given.prose(name)
    comments = comments_in(name, text)
    starts = _line_starts(text, comments)
    shown, wanted = ([line.rstrip() for line in each.split("\n")] for each in (without_comments(name, text), prompt))
    written = []
    for change, first, last, wanted_first, wanted_last in SequenceMatcher(None, shown, wanted, False).get_opcodes():
        start, end = starts[first], starts[last]
        if change == "equal":
            written.append(text[start : end - 1])
        else:
            written += [each[0].strip() for each in comments if start <= each.start() < end]
            written += wanted[wanted_first:wanted_last]
    return {name: Value.of("\n".join(written).rstrip() + "\n")}


def _line_starts(text: str, comments: list[re.Match[str]]) -> list[int]:
    """Where each line of the prompt starts in the file, and where one more would. No line ends within a comment."""
    commented = {at for each in comments for at in range(*each.span())}
    starts = [newline.end() for newline in re.finditer("\n", text) if newline.start() not in commented]
    return [0, *starts, len(text) + 1]


def _submissions(given: ProblemFiles, task: Task) -> Files:
    """Those whose code a patch has changed, and those that one has added."""
    files: Files = {}
    for field, folders in kattis.ROLES.items():
        for number, solution in enumerate(getattr(task, field), start=1):
            if solution.origin.startswith("llm:"):
                continue
            path = _main_file(given, solution)
            if path and given.prose(path) != solution.code:
                files[path] = Value.of(solution.code)
            elif solution.origin and not path:
                program = JuryProgram(name="", code=solution.code, language=solution.language)
                files |= program_files(f"submissions/{folders[0]}", f"added_{number}", program)
    return files


def _main_file(given: ProblemFiles, solution: Solution) -> str | None:
    entry = f"submissions/{solution.label}"
    return given.main_file(entry) if entry in given.names or given.below(entry) else None


def _flags(given: ProblemFiles, task: Task, settings: dict[str, Any]) -> Files:
    """One list, in the place of all that the package and its groups had."""
    checker, flags = checker_and_flags(task.comparison)
    documents = {name: kattis.mapping_in(given, name) for name in given.below("data") if name.endswith(".yaml")}
    changed = {
        name: {key: value for key, value in document.items() if key not in kattis.FLAG_KEYS}
        for name, document in documents.items()
        if document.keys() & kattis.FLAG_KEYS
    }
    if kattis.is_legacy(settings):
        stated = {"validation": "custom" if checker else "default", "validator_flags": " ".join(flags)}
        changed[kattis.SETTINGS] = settings | stated
    else:
        for name in ("data/sample/test_group.yaml", "data/secret/test_group.yaml"):
            changed[name] = changed.get(name, documents.get(name, {})) | {"output_validator_args": flags}
    return {name: yaml_file(document) for name, document in changed.items()}


def _with_checker(files: Files, task: Task, settings: dict[str, Any]) -> Files:
    """A patch's, in the place of any that the package had."""
    checker, _ = checker_and_flags(task.comparison)
    assert checker is not None
    others = {name: each for name, each in files.items() if not name.startswith(_CHECKER_FOLDERS)}
    folder = "output_validators" if kattis.is_legacy(settings) else "output_validator"
    return others | program_files(folder, checker.name, checker)


def _time_limit(files: Files, seconds: float) -> Files:
    """The version `legacy` has no place for one, but judges read `.timelimit`."""
    settings = yaml.safe_load(files[kattis.SETTINGS].get()) or {}
    limits = settings.get("limits") or {}
    if kattis.is_legacy(settings) and "time_limit" not in limits:
        return {".timelimit": Value.of(f"{seconds:g}\n")}
    return {kattis.SETTINGS: yaml_file(settings | {"limits": limits | {"time_limit": seconds}})}
