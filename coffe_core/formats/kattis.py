"""Reading Kattis problem packages, in the versions `legacy` and `2025-09`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from coffe_core.errors import InputError
from coffe_core.formats.problem_files import ProblemFiles
from coffe_core.formats.records import describe
from coffe_core.formats.statement_comments import without_comments
from coffe_core.model.dataset import LEFT_OUT, Dataset, Skipped, convert
from coffe_core.model.tasks import Case, Comparison, JuryLimits, JuryProgram, Kind, Solution, Task
from coffe_core.storage.reading import visible

SETTINGS = "problem.yaml"
LATEX = "statement_is_latex"
"""A key of a task's metadata."""
MARKDOWN = "statement_is_markdown"
"""Likewise, for a plain folder's statement in Markdown."""
FIRST_SAMPLE = "\n\nSample Input 1\n\n"
"""Where the statement ends in a prompt."""
NEW_TEST = "data/secret/"
"""Stands for the name of a test that we add."""
FLAG_KEYS = "output_validator_flags", "output_validator_args"
"""Of a test or a group, in `legacy` and later."""
ROLES = {
    "solutions": ("accepted",),
    "slow_solutions": ("time_limit_exceeded", "brute_force"),
    "wrong_solutions": ("wrong_answer", "run_time_error", "rejected"),
}
_LEGACY_VERSIONS, _LATER_VERSIONS = ("legacy", "legacy-icpc"), ("2023-07-draft", "2023-07", "2025-09")
_STATEMENT = re.compile(r"(?:problem_)?statement/problem(?:\.([\w-]+))?\.(?:tex|md)")
_TOLERANCES = {
    "float_tolerance": ("absolute_tolerance", "relative_tolerance"),
    "float_absolute_tolerance": ("absolute_tolerance",),
    "float_relative_tolerance": ("relative_tolerance",),
}
_LONGEST_SAMPLE = 3000


def open_dataset(path: Path, first_record: dict[str, Any]) -> Dataset | None:
    """One package, or a folder of them."""
    is_one = (path / SETTINGS).is_file()
    packages = [path] if is_one else [file.parent for file in visible(path, f"[!.]*/{SETTINGS}")]

    def read() -> Iterator[Task | Skipped]:
        for folder in [] if is_one else visible(path, "*/"):
            if folder not in packages and any((folder / name).is_dir() for name in ("submissions", "data")):
                yield Skipped(str(folder), f"it has no {SETTINGS}")
        yield from (convert(str(folder), _task, folder) for folder in packages)

    return Dataset(describe(path, "kattis"), read, path, packages) if packages else None


def comparison_of(flags: Sequence[str]) -> Comparison:
    """What the default checker does with these arguments."""
    settings: dict[str, Any] = {"as_kattis": True, "ignore_case": True}
    words = iter(flags)
    for word in words:
        if word in _TOLERANCES:
            settings |= dict.fromkeys(_TOLERANCES[word], next(words, ""))
        elif word == "case_sensitive":
            settings["ignore_case"] = False
        elif word == "space_change_sensitive":
            settings["exact_spaces"] = True
        else:
            raise InputError(f"the default checker has no flag {word}")
    return Comparison.checked(settings, "its checker's flags are not valid")


def title_in(statement: str) -> str:
    found = re.search(r"\\problemname\{([^{}\n]+)\}|\A\s*# +(.+)", statement)
    return (found[1] or found[2]).strip() if found else ""


def _task(folder: Path) -> Task:
    files = ProblemFiles(folder)
    settings = mapping_in(files, SETTINGS)
    if (version := _version(settings)) not in (*_LEGACY_VERSIONS, *_LATER_VERSIONS):
        raise InputError(f"its format version is {version}, and we read legacy and 2025-09")
    _require_pass_fail(files, settings)
    tests = [
        files.test(name, group, answer if (answer := f"{name[:-3]}.ans") in files.names else None)
        for group in ("sample", "secret")
        for name in files.below(f"data/{group}")
        if name.endswith(".in") and ".files/" not in name
    ]
    statement, is_latex = statement_in(files), statement_name(files).endswith(".tex")
    roles = {field: _submissions(files, folders) for field, folders in ROLES.items()}
    metadata = {"title": _title(settings) or title_in(statement), LATEX: is_latex, LEFT_OUT: dict(files.left_out)}
    return Task(
        id=folder.resolve().name if folder.name in ("", "..") else folder.name,
        kind=Kind.STDIN,
        prompt=statement + _examples(tests),
        tests=tuple(tests),
        comparison=comparison_in(files, settings, deciding_tests(tests)),
        input_validators=tuple(_input_validators(files)),
        jury_limits=_limits(files, settings),
        package=tuple(files.package()),
        metadata={key: value for key, value in metadata.items() if value},
        **roles,  # type: ignore[arg-type]
    )


def _submissions(files: ProblemFiles, folders: Sequence[str]) -> list[Solution]:
    return files.solutions((each for name in folders for each in files.entries(f"submissions/{name}")), "submissions/")


def _require_pass_fail(files: ProblemFiles, settings: dict[str, Any]) -> None:
    kinds = {*_words(settings.get("type")), *_words(settings.get("validation"))}
    reasons = {
        "it is interactive, which stored inputs and outputs cannot judge": kinds & {"interactive", "multi-pass"},
        "it is scored, and we judge only pass or fail": kinds & {"scoring", "score"},
        "its submissions are answers, and not programs": "submit-answer" in kinds,
        "its submissions are built together with the files in include/": files.below("include"),
        "its tests give programs arguments or files": any(".files/" in name for name in files.below("data"))
        or any(mapping_in(files, name).get("args") for name in files.below("data") if name.endswith(".yaml")),
    }
    if reason := next((reason for reason, holds in reasons.items() if holds), None):
        raise InputError(reason)


def statement_name(files: ProblemFiles) -> str:
    """In English if there is one."""
    found = [match for name in files.names if (match := _STATEMENT.fullmatch(name))]
    if not found:
        raise InputError("it has no statement in LaTeX or Markdown, such as problem_statement/problem.en.tex")
    return min(found, key=lambda match: (match[1] != "en", match[1] is not None))[0]


def statement_in(files: ProblemFiles) -> str:
    name = statement_name(files)
    return without_comments(name, files.prose(name)).strip() + "\n"


def is_legacy(settings: dict[str, Any]) -> bool:
    return _version(settings) in _LEGACY_VERSIONS


def _version(settings: dict[str, Any]) -> str:
    return str(settings.get("problem_format_version", "legacy"))


def _examples(tests: Sequence[Case]) -> str:
    """A judge's page shows the samples below the statement."""
    short = (case for case in tests if case.group == "sample" and case.input.size <= _LONGEST_SAMPLE)
    samples = ((case.input.get(), case.output.get()) for case in short if case.output)
    return "".join(
        f"\n\nSample Input {number}\n\n{given}\nSample Output {number}\n\n{answer}"
        for number, (given, answer) in enumerate(samples, start=1)
    )


def _title(settings: dict[str, Any]) -> str:
    name = settings.get("name") or ""
    return str(name.get("en") or next(iter(name.values())) if isinstance(name, dict) else name)


def deciding_tests(tests: Sequence[Case]) -> list[str]:
    """Those whose flags hold for the task. The samples only show it, so the secret tests have the word."""
    named = [case for case in tests if case.name]
    return [case.name for case in named if case.group == "secret"] or [case.name for case in named] or [NEW_TEST]


def comparison_in(files: ProblemFiles, settings: dict[str, Any], names: Sequence[str]) -> Comparison:
    """Of the tests with these names."""
    by_test = {tuple(_words(_inherited(files, name, FLAG_KEYS))) for name in names}
    if len(by_test) > 1:
        raise InputError("its groups of tests are compared with different flags, and a task has one comparison")
    flags = [*_words(settings.get("validator_flags")), *by_test.pop()]
    entries = ["output_validator"] if files.below("output_validator") else files.entries("output_validators")
    is_custom = "custom" in _words(settings.get("validation"))
    if not (is_custom or (entries and not is_legacy(settings))):
        return comparison_of(flags)
    checkers = [program for entry in entries if (program := files.program(entry, flags))]
    if len(checkers) != 1:
        raise InputError(f"it asks for a checker of its own, and has {len(checkers)} where we need one")
    if checkers[0].language in (None, "checktestdata"):
        raise InputError(f"its checker {checkers[0].name} is in a language that we cannot run")
    return Comparison(jury_checker=checkers[0])


def _input_validators(files: ProblemFiles) -> Iterator[JuryProgram]:
    """With the arguments that they get for a test in data/secret, where generated tests go."""
    given = _inherited(files, NEW_TEST, ("input_validator_flags", "input_validator_args"))
    for entry in (*files.entries("input_validators"), *files.entries("input_format_validators")):
        path = PurePosixPath(entry)
        own = given.get(path.name, given.get(path.stem)) if isinstance(given, dict) else given
        if program := files.program(entry, _words(own)):
            yield program


def _limits(files: ProblemFiles, settings: dict[str, Any]) -> JuryLimits:
    limits = settings.get("limits") or {}
    multiplier = limits.get("time_multiplier") or (limits.get("time_multipliers") or {}).get("ac_to_time_limit")
    seconds = limits.get("time_limit")
    for name, pattern in ((".timelimit", r"\s*([\d.]+)"), ("domjudge-problem.ini", r"timelimit\s*=\W*([\d.]+)")):
        if not seconds and name in files.all_names and (stated := re.search(pattern, files.text(name))):
            seconds = stated[1]
    stated_limits = {"seconds": seconds, "multiplier": multiplier or (5 if is_legacy(settings) else 2)}
    return JuryLimits.checked(stated_limits | {"memory": limits.get("memory")}, "its limits are not valid")


def _inherited(files: ProblemFiles, test: str, keys: Sequence[str]) -> Any:
    """A setting of a test, from its own file or from the nearest group that has it."""
    groups = PurePosixPath(f"{test}.in").parents
    places = [f"{test}.yaml", *(f"{group}/{name}" for group in groups for name in ("test_group.yaml", "testdata.yaml"))]
    documents = (mapping_in(files, place) for place in places if place in files.names)
    return next((document[key] for document in documents for key in keys if key in document), None)


def mapping_in(files: ProblemFiles, name: str) -> dict[str, Any]:
    try:
        document = yaml.safe_load(files.text(name)) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict):
        raise InputError(f"{name} must hold keys with values")
    return document


def _words(setting: Any) -> list[str]:
    """The later versions have a list where `legacy` has one string."""
    if isinstance(setting, list) and not any(isinstance(word, list | dict) for word in setting):
        return list(map(str, setting))
    if isinstance(setting, list | dict):
        raise InputError("a list of flags must hold only words")
    return str(setting or "").split()
