"""Reading a folder as a problem setter has it: a statement, programs, and tests in `.in` and `.ans` files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from coffe_core.errors import InputError
from coffe_core.formats.comparisons import with_comparison
from coffe_core.formats.kattis import LATEX, MARKDOWN, SETTINGS, title_in
from coffe_core.formats.problem_files import ProblemFiles
from coffe_core.formats.records import describe, natural_order
from coffe_core.formats.statement_comments import without_comments
from coffe_core.messages import note
from coffe_core.model.dataset import LEFT_OUT, Dataset, Skipped, convert
from coffe_core.model.languages import language_of_file
from coffe_core.model.tasks import Comparison, JuryLimits, JuryProgram, Kind, Task
from coffe_core.storage.reading import visible

_STATEMENT_NAMES = ("statement", "problem", "task", "description", "readme")
"""Where a folder has several, the first counts."""
_STATEMENTS = re.compile(rf"({'|'.join(_STATEMENT_NAMES)})(?:\.(\w\w))?\.(?:md|txt|tex)", re.IGNORECASE)
_TESTS = ("*.in", "*/*.in", "data/*/*.in")
_GENERATES = re.compile(r"^def generate\(\w+, *size\b", re.MULTILINE)
_ANSWERS = (".ans", ".out")
_SPECIFICATIONS = ("specification.txt", "spec.txt")
_ROLES = {
    "validator": r"val|validat\w*|verif\w*",
    "checker": r"checker",
    "generator": r"gen(?!eral|eric)\w*",
    "tool": r"interactor|stress|tester|script|scripts|tools?",
    "wrong": r"wrong\w*|wa|rte|mle|error|bad|incorrect|rejected",
    "slow": r"slow\w*|tle|bf|brute\w*|naive|exceeded",
}
"""By a word in the path of a program. The first that fits counts, and any other program is a right solution."""


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    """One problem, or a folder of them."""
    if not path.is_dir():
        return None
    folders = [each for each in visible(path, "*") if each.is_dir() and _is_a_problem(each)]
    unstated = [each for each in visible(path, "*/") if each not in folders and _has_tests_and_a_program(each)]
    holds_problems = folders or (len(unstated) > 1 and not _has_its_own_problem(path))
    if _is_a_problem(path) and (_has_tests(path, "*.in") or not holds_problems):
        folders, unstated = [path], []
    if not (folders or (unstated and _is_a_problem(path))):
        return None

    say_once = cache(note)

    def read() -> Iterator[Task | Skipped]:
        yield from (Skipped(str(folder), "it has tests, and no statement.md, .txt or .tex") for folder in unstated)
        yield from (convert(str(folder), _task, folder, say_once) for folder in folders)

    return Dataset(describe(path, "plain_folder"), read, path, _inputs(folders))


def _inputs(folders: list[Path]) -> list[Path]:
    """Files and not their folder, so that the output may go into that, as when it is the current one."""
    return [path for folder in folders for path in visible(folder, "*") if not _is_output(path)]


def _is_output(path: Path) -> bool:
    """Whether it is a folder that one of our commands wrote, or holds such folders."""
    marks = ("manifest.json", "summary.json", SETTINGS)
    return path.is_dir() and any(any(path.glob(f"{above}{mark}")) for above in ("", "*/") for mark in marks)


def _is_a_problem(folder: Path) -> bool:
    return bool(_statements_in(folder)) and _has_tests(folder, *_TESTS)


def _statements_in(folder: Path) -> set[str]:
    """Which of `_STATEMENT_NAMES` it has."""
    return {found[1].lower() for path in folder.iterdir() if (found := _STATEMENTS.fullmatch(path.name))}


def _has_tests_and_a_program(folder: Path) -> bool:
    """As a problem has, and a folder of tests with their generator has not."""
    return not _is_output(folder) and _has_tests(folder, *_TESTS) and _has_a_solution(folder)


def _has_its_own_problem(folder: Path) -> bool:
    """A contest's folder may have a README and a template, which look much the same."""
    return bool(_statements_in(folder) - {"readme"}) and _has_a_solution(folder)


def _has_a_solution(folder: Path) -> bool:
    return any(language_of_file(path.name) and _role_of(path.name) == "right" for path in visible(folder, "*"))


def _has_tests(folder: Path, *patterns: str) -> bool:
    return any(path.name != "MANIFEST.in" for pattern in patterns for path in visible(folder, pattern))


def _task(folder: Path, say: Callable[[str], None]) -> Task:
    files = ProblemFiles(folder, is_foreign=lambda path: _is_output(path) or (path / "pyvenv.cfg").exists())
    name = _statement_name(files)
    statement, entries = without_comments(name, files.prose(name)), _by_role(files)
    inputs = sorted((each for each in files.names if each.endswith(".in")), key=lambda each: natural_order(Path(each)))
    specification = next((files.text(each) for each in _SPECIFICATIONS if each in files.names), None)
    roles = {role: files.solutions(entries[role]) for role in ("right", "slow", "wrong")}
    metadata = {"title": title_in(statement), LATEX: name.endswith(".tex"), LEFT_OUT: dict(files.left_out)}
    metadata[MARKDOWN] = name.lower().endswith(".md")
    task = Task(
        id=folder.resolve().name,
        kind=Kind.STDIN,
        prompt=statement,
        solutions=tuple(roles["right"]),
        slow_solutions=tuple(roles["slow"]),
        wrong_solutions=tuple(roles["wrong"]),
        tests=tuple(files.test(each, "", _answer_of(files, each)) for each in inputs),
        input_validators=tuple(filter(None, map(files.program, entries["validator"]))),
        generators=dict(_generators(files, entries["generator"])),
        specification=specification,
        specification_origin="user" if specification else "",
        jury_limits=JuryLimits(multiplier=5),
        metadata={key: value for key, value in metadata.items() if value},
    )
    checkers = list(filter(None, map(files.program, entries["checker"])))
    say(_roles_in_words(task, files, entries))
    return task.replace(comparison=_with_checker(checkers)) if checkers else with_comparison(task)


def _statement_name(files: ProblemFiles) -> str:
    """In English if there is a choice."""

    def rank(found: re.Match[str]) -> tuple[bool, int, bool]:
        name, language = found[1].lower(), (found[2] or "").lower()
        return language != "en" or name == "readme", _STATEMENT_NAMES.index(name), language not in ("", "en")

    return min(filter(None, map(_STATEMENTS.fullmatch, files.names)), key=rank)[0]


def _answer_of(files: ProblemFiles, test: str) -> str | None:
    """Beside its input, or the only one of that name in another folder."""
    stem = PurePosixPath(test).with_suffix("")
    answers = [path for path in map(PurePosixPath, files.names) if path.suffix in _ANSWERS and path.stem == stem.name]
    beside = [path for path in answers if path.parent == stem.parent]
    orphans = [path for path in answers if str(path.with_suffix(".in")) not in files.names]
    if not beside and len(orphans) > 1:
        raise InputError(f"both {orphans[0]} and {orphans[1]} could be the answer to {test}. Put each beside its input")
    namesakes = (PurePosixPath(name).with_suffix("") for name in files.names if f"/{name}".endswith(f"/{stem.name}.in"))
    answered = {path.with_suffix("") for path in answers}
    if not beside and orphans and (rivals := [each for each in namesakes if each not in {stem, *answered}]):
        raise InputError(f"{orphans[0]} could be the answer to both {test} and {rivals[0]}.in. Put it beside its input")
    return next(map(str, beside or orphans), None)


def _roles_in_words(task: Task, files: ProblemFiles, entries: dict[str, list[str]]) -> str:
    """Roles go by names, so the setter should see what we made of them."""
    programs = {role: [name for name in names if files.program(name)] for role, names in entries.items()}
    unused = [name for name in programs.pop("generator", []) if PurePosixPath(name).stem not in task.generators]
    listed = {**programs, "generator": list(task.generators), "not used": [*unused, *programs.get("tool", [])]}
    order = ("right", "slow", "wrong", "validator", "checker", "generator", "not used")
    parts = [f"{role}: {', '.join(listed[role])}" for role in order if listed.get(role)]
    unanswered = sum(case.output is None for case in task.tests)
    parts.append(f"tests: {len(task.tests)}" + (f", of which {unanswered} have no answer file" if unanswered else ""))
    return f"{task.id} has {'; '.join(parts)}."


def _by_role(files: ProblemFiles) -> dict[str, list[str]]:
    entries = defaultdict(list)
    for name in files.names:
        entries[_role_of(name)].append(name)
    return entries


def _role_of(name: str) -> str:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    fitting = (role for role, pattern in _ROLES.items() if any(re.fullmatch(pattern, word) for word in words))
    role = "validator" if name.endswith(".ctd") else next(fitting, "right")
    is_a_checker = PurePosixPath(name).stem.lower() == "check" or (role == "validator" and "output" in words)
    return "checker" if is_a_checker else role


def _generators(files: ProblemFiles, names: list[str]) -> Iterator[tuple[str, str]]:
    for program in filter(None, map(files.program, names)):
        if _GENERATES.search(program.code):
            yield PurePosixPath(program.name).stem, program.code


def _with_checker(checkers: list[JuryProgram]) -> Comparison:
    checker, *others = checkers
    if others:
        raise InputError(f"it has two checkers, {checker.name} and {others[0].name}")
    if checker.language is None:
        raise InputError(f"its checker {checker.name} is in a language that we cannot run")
    is_a_function = re.search(r"^def check\(", checker.code, re.MULTILINE) and "argv" not in checker.code
    return Comparison(checker=checker.code) if is_a_function else Comparison(jury_checker=checker)
