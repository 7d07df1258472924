"""The settings, validators, checker and submissions of a new package, in the version `legacy`."""

import inspect
import re
import uuid
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from coffe_core.execution.jobs import Verdict
from coffe_core.formats.kattis import SETTINGS, comparison_of
from coffe_core.formats.records import standalone_code
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import specified
from coffe_core.judging.answers import several_answers
from coffe_core.judging.contracts import objections, standalone_source
from coffe_core.judging.racing import EXAMINED
from coffe_core.judging.time_limits import under_jury_limit
from coffe_core.judging.validity import unusable_validators, validators_of
from coffe_core.judging.verdicts import judge
from coffe_core.messages import warn
from coffe_core.model import tokens
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Comparison, JuryLimits, JuryProgram, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

Files = dict[str, Value]

_TIME_MULTIPLIER, _SAFETY_MARGIN, _USUAL_OUTPUT_MIB = 5, 2, 8
_MOST_TRIED = 3 * EXAMINED
_REJECTED = {Verdict.WRONG_ANSWER: "wrong_answer", Verdict.RUNTIME_ERROR: "run_time_error"}
_VALIDATOR = """\
#!/usr/bin/env python3
# An input validator. It exits with 42 if its standard input is valid.
{source}

import sys

try:
    is_valid = contract(sys.stdin.buffer.read().decode()) is not False
except Exception as error:
    print(error, file=sys.stderr)
    is_valid = False
sys.exit(42 if is_valid else 43)
"""
_CHECKER = """\
#!/usr/bin/env python3
# A checker. It is called with the input and the answer, and exits with 42 if the output that it reads is right.
{source}


def _exit_status():
    import sys
    import types

    # `check` is asked only about an output that differs by these rules.
    comparison, rules = types.SimpleNamespace(**{comparison}), {{}}
    exec(r'''
{rules}''', rules)
    given, expected = (open(name, encoding="utf-8").read() for name in sys.argv[1:3])
    actual = sys.stdin.buffer.read().decode(errors="replace")
    try:
        return 42 if rules["same_text"](expected, actual, comparison) or check(given, expected, actual) else 43
    except Exception:
        return 43


raise SystemExit(_exit_status())
"""


def judging_files(runner: Runner, task: Task) -> tuple[Files, Task]:
    """And the task as Kattis will judge it."""
    if evidence := several_answers(runner, task):
        warn(f"{task.id} seems to have several right answers, and its package has no checker: {evidence}.")
    checker, flags = checker_and_flags(task.comparison)
    limits = task.jury_limits or JuryLimits(multiplier=_TIME_MULTIPLIER)
    settings = _settings(task, flags, checker is not None, limits)
    files = {SETTINGS: yaml_file(settings)}
    files |= validator_files(runner, task)
    files |= program_files("output_validators", checker.name, checker) if checker else {}
    comparison = Comparison(jury_checker=checker) if checker else comparison_of(flags)
    return files, task.replace(comparison=comparison, jury_limits=limits, time_limit=None)


def checker_and_flags(comparison: Comparison) -> tuple[JuryProgram | None, list[str]]:
    """A comparison as Kattis states it."""
    if comparison.jury_checker:
        return comparison.jury_checker, list(comparison.jury_checker.arguments)
    if comparison.checker:
        settings = comparison.model_dump(exclude={"checker"}) | {"allowed_errors": comparison.allowed_errors}
        code = _CHECKER.format(source=comparison.checker, comparison=settings, rules=inspect.getsource(tokens))
        return JuryProgram(name="checker.py", code=code, language=Language.PYTHON), []
    return None, _flags(comparison)


def validator_files(runner: Runner, task: Task) -> Files:
    """The task's own where they work, and else one that is made from its specification."""
    faults, files = unusable_validators(runner, task), Files()
    for fault in faults.values():
        warn(f"{task.id}: an input validator is left out, since {fault}.")
    usable = [each for each in task.input_validators if each not in faults]
    validators = usable or list(_validator_from_rules(runner, task))
    stems = [PurePosixPath(each.name).stem for each in validators]
    for number, (validator, stem) in enumerate(zip(validators, stems, strict=True), start=1):
        name = f"{number}_{validator.name}" if stems.count(stem) > 1 else validator.name
        files |= program_files("input_validators", name, validator)
    return files


def submission_files(runner: Runner, task: Task) -> Files:
    """Each in the folder of the verdict that it gets here. A slow or wrong one that passes goes into `unexposed`."""
    tried = (each for each in task.solutions[:_MOST_TRIED] if judge(runner, task, each).passed)
    accepted = list(tried if len(task.solutions) <= _MOST_TRIED and _are_files(task) else islice(tried, EXAMINED))
    if not accepted:
        warn(f"{task.id}: no ground truth passes all its tests, so its package has no accepted submission.")
    elif _are_files(task) and (failing := [each.label for each in task.solutions if each not in accepted]):
        warn(f"{task.id}: left out {', '.join(failing)}, which fail some test. `curate audit` says which.")
    task = task.replace(solutions=accepted)
    placed = [("submissions/accepted", each) for each in accepted]
    placed += [(_folder_of(runner, task, each), each) for each in (*task.slow_solutions, *task.wrong_solutions)]
    if unexposed := sum(folder == "unexposed" for folder, _ in placed):
        warn(f"{task.id}: {unexposed} slow or wrong solutions do not clearly fail here, and are in unexposed/.")
    files: Files = {}
    for number, (folder, solution) in enumerate(placed, start=1):
        stem = re.sub(r"[^A-Za-z0-9]+", "_", PurePosixPath(solution.label).stem).strip("_")[:40] or "solution"
        code = standalone_code(task, solution, None)
        program = JuryProgram(name=stem, code=code, language=solution.language, files=solution.files)
        files |= program_files(folder, f"{number:02}_{stem}", program)
    return files


def _are_files(task: Task) -> bool:
    """Whether its solutions are a setter's own few files, and not a dataset's many."""
    return all(PurePosixPath(each.label).suffix in each.language.row.suffixes for each in task.solutions)


def _folder_of(runner: Runner, task: Task, solution: Solution) -> str:
    """To be too slow it must miss twice the limit, since the machine that verifies the package is another."""
    limit = under_jury_limit(runner, task, solution.language).time_limit
    judgement = judge(runner, task.replace(time_limit=limit and limit * _SAFETY_MARGIN), solution)
    if judgement.verdict is Verdict.TIMEOUT:
        return "submissions/time_limit_exceeded"
    is_clear = judgement.verdict in _REJECTED and (limit is None or judgement.slowest_seconds < limit)
    return f"submissions/{_REJECTED[judgement.verdict]}" if is_clear else "unexposed"


def _settings(task: Task, flags: Sequence[str], has_checker: bool, limits: JuryLimits) -> dict[str, Any]:
    longest = max(case.output.size for case in task.tests if case.output) >> 20
    stated = {
        "time_multiplier": limits.multiplier if limits.multiplier != _TIME_MULTIPLIER else None,
        "output": 2 * (longest + 1) if 2 * longest >= _USUAL_OUTPUT_MIB else None,
    }
    settings = {
        "name": task.title or task.id,
        "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{task.id}\n{task.prompt}")),
        "validation": "custom" if has_checker else "default",
        "validator_flags": " ".join(flags),
        "limits": {name: value for name, value in stated.items() if value},
    }
    return {name: value for name, value in settings.items() if value}


def _flags(comparison: Comparison) -> list[str]:
    flags = [] if comparison.ignore_case or comparison.any_case else ["case_sensitive"]
    flags += ["space_change_sensitive"] if comparison.exact_spaces else []
    if comparison.reals or comparison.absolute_tolerance is not None or comparison.relative_tolerance is not None:
        absolute, relative = comparison.allowed_errors
        flags += ["float_absolute_tolerance", f"{absolute:g}", "float_relative_tolerance", f"{relative:g}"]
    return flags


def _validator_from_rules(runner: Runner, task: Task) -> Iterator[JuryProgram]:
    """The first that accepts all the tests. Our own reading of the statement comes last."""
    programs = [validator.program for validator in validators_of(runner, task)]
    programs += [specified(text) for text in (infer(task).stated, task.specification) if text]
    inputs, objection = [case.input for case in task.tests], "no specification says which inputs are valid"
    for program in programs:
        if not (found := list(filter(None, objections(runner, Kind.STDIN, program, inputs)))):
            code = _VALIDATOR.format(source=standalone_source(program, Kind.STDIN))
            yield JuryProgram(name="validate.py", code=code, language=Language.PYTHON)
            return
        objection = f"its specification rejects {len(found)} of its own tests ({found[0]})"
    warn(f"{task.id}: its package has no input validator, since {objection}. `stgen generate --spec` gives it one.")


def program_files(folder: str, name: str, program: JuryProgram) -> Files:
    """One file, or a folder where it has several."""
    if not isinstance(program.language, Language):
        return {f"{folder}/{PurePosixPath(name).name}": Value.of(program.code)} if program.code else {}
    stem, suffix = PurePosixPath(name).stem, program.language.row.suffixes[0]
    if not program.files:
        return {f"{folder}/{stem}{suffix}": Value.of(program.code)}
    texts = {f"main{suffix}": program.code} | {each.name: each.text for each in program.files}
    return {f"{folder}/{stem}/{file}": Value.of(text) for file, text in texts.items()}


def yaml_file(settings: dict[str, Any]) -> Value:
    return Value.of(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))


def write_files(folder: Path, files: Files) -> None:
    for name, value in files.items():
        path, content = folder / name, value.get()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
