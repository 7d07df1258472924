"""One task as a folder of plain files, to edit by hand and make a patch from."""

import json
import re
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from coffe_core.errors import InputError
from coffe_core.formats.problems import spelled_test
from coffe_core.model.languages import language_of_file
from coffe_core.model.tasks import Case, Kind, Recipe, Solution, StressCase, Task
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_json, read_text, read_toml
from coffe_core.storage.records import explain, require_version
from curation.parts import spelling, texts, with_texts
from curation.patches.series import SETTABLE

SETTINGS = "settings.json"
FORMAT_VERSION = 3
"""Version 1 has no files for tests, generators, the specification, and known slow and wrong solutions.

Version 2 has only `tolerance` and `any_case` of a comparison.
"""
_TEXTS = {"prompt": "prompt.txt", "preamble": "preamble.py", "test": "test.py", "contract": "contract.py"}
_SOLUTIONS = {"solutions": "solution", "slow_solutions": "slow_solution", "wrong_solutions": "wrong_solution"}
_CHECKER, _SPECIFICATION, _TESTS = "checker.py", "specification.txt", "tests.toml"
_LONGEST_TEST_SHOWN = 2000


def unpack_task(task: Task, out: Path) -> None:
    settings = {
        "format_version": FORMAT_VERSION,
        "id": task.id,
        **task.model_dump(mode="json", include={"entry_point", "time_limit", "metadata"}),
        "comparison": task.comparison.model_dump(include=set(SETTABLE)),
        "test_classes": texts(task, "test_classes"),
        "recipes": [recipe.model_dump(exclude_defaults=True) for recipe in _listed_recipes(task)],
    }
    files = {name: "".join(texts(task, field)) for field, name in _TEXTS.items()}
    for field, stem in _SOLUTIONS.items():
        files |= {name: each.code for name, each in _solution_files(getattr(task, field), stem).items()}
    files |= {file: recipe.source for file, recipe in _recipe_files(task).values()}
    files |= {file: task.generators[name] for name, file in _generator_files(task).items()}
    files |= {_CHECKER: task.comparison.checker or "", _SPECIFICATION: task.specification or ""}
    files[_TESTS] = "\n".join(f"[[tests]]\n{tomli_w.dumps(test)}" for test in _shown_tests(task).values())
    files = {name: text for name, text in files.items() if text} | {SETTINGS: json.dumps(settings, indent=2) + "\n"}
    Output(out, list(files), exclusive=True).write(*files.values())


def _shown_tests(task: Task) -> dict[int, dict[str, str]]:
    small = {
        number: case
        for number, case in enumerate(task.tests)
        if not case.guess and case.input.size + (case.output.size if case.output else 0) <= _LONGEST_TEST_SHOWN
    }
    return {number: spelled for number, case in small.items() if (spelled := spelling(task, case))}


def _listed_recipes(task: Task) -> list[Recipe]:
    """Those whose source the task holds."""
    return [test.recipe for test in task.stress_tests if test.recipe and not test.recipe.source]


def _recipe_files(task: Task) -> dict[int, tuple[str, Recipe]]:
    """For the stress tests that hold their own source, by their numbers."""
    recipes = [(number, test.recipe) for number, test in enumerate(task.stress_tests) if test.recipe]
    return {number: (f"stress_{at}.py", recipe) for at, (number, recipe) in enumerate(recipes) if recipe.source}


def _generator_files(task: Task) -> dict[str, str]:
    files: dict[str, str] = {}
    for name in task.generators:
        stem = "generator_" + re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:80]
        while f"{stem}.py".casefold() in map(str.casefold, files.values()):
            stem += "_"
        files[name] = f"{stem}.py"
    return files


def unpacked_id(folder: Path) -> str:
    settings = read_json(folder / SETTINGS)
    if not isinstance(settings, dict) or not isinstance(settings.get("id"), str):
        raise InputError(f"{folder / SETTINGS} does not name its task. Unpack the task again.")
    require_version(settings, FORMAT_VERSION, folder / SETTINGS)
    return str(settings["id"])


def repacked(task: Task, folder: Path) -> Task:
    """`task` as the folder has it now. A deleted file drops its solution or its stress tests, and a new one adds."""
    settings = read_json(folder / SETTINGS)
    has_all_parts = settings.pop("format_version", 1) > 1
    for field, name in _TEXTS.items():
        task = with_texts(task, field, lambda text: _edited_text(folder / name, text))  # noqa: B023 (called at once)
    checker = _edited_text(folder / _CHECKER, task.comparison.checker or "") or None
    parts: dict[str, Any] = {
        "contract": task.contract or _edited_text(folder / _TEXTS["contract"], "") or None,
        "specification": _edited_text(folder / _SPECIFICATION, task.specification or "") or None,
        "tests": _tests(task, folder / _TESTS),
        "generators": _generators(task, folder) if has_all_parts else task.generators,
    }
    for field in _SOLUTIONS if has_all_parts else ["solutions"]:
        parts[field] = _solutions(getattr(task, field), folder, _SOLUTIONS[field])
    try:
        classes = settings.pop("test_classes")
        recipes = list(map(Recipe.model_validate, settings.pop("recipes"))) if has_all_parts else _listed_recipes(task)
        gone = task.generators.keys() - parts["generators"].keys()
        return task.replace(
            **settings | parts | {"comparison": task.comparison.replace(**settings["comparison"], checker=checker)},
            unit_tests=task.unit_tests and task.unit_tests.replace(classes=classes),
            stress_tests=_stress_tests(task, folder, [each for each in recipes if each.generator not in gone]),
        )
    except ValidationError as error:
        raise InputError(f"{folder / SETTINGS} is not valid: {explain(error)}.") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / SETTINGS} must keep the keys that it was written with ({error}).") from error


def _solution_files(solutions: tuple[Solution, ...], stem: str) -> dict[str, Solution]:
    return {f"{stem}_{number}{each.language.row.suffixes[0]}": each for number, each in enumerate(solutions)}


def _solutions(known: tuple[Solution, ...], folder: Path, stem: str) -> list[Solution]:
    paths = {folder / name: solution for name, solution in _solution_files(known, stem).items()}
    kept = [each.replace(code=_edited_text(path, each.code)) for path, each in paths.items() if path.exists()]
    added = {path: language_of_file(path.name) for path in sorted({*folder.glob(f"{stem}_*")} - {*paths})}
    return kept + [
        Solution(code=read_text(path), origin=path.name, language=language)
        for path, language in added.items()
        if language
    ]


def _generators(task: Task, folder: Path) -> dict[str, str]:
    names = {file: name for name, file in _generator_files(task).items()}
    paths = {names.get(path.name, path.stem.removeprefix("generator_")): path for path in folder.glob("generator_*.py")}
    return {name: _edited_text(paths[name], task.generators.get(name, "")) for name in sorted(paths)}


def _stress_tests(task: Task, folder: Path, listed: list[Recipe]) -> list[StressCase]:
    files = _recipe_files(task)
    if strays := sorted({*folder.glob("stress_[0-9]*.py")} - {folder / file for file, _ in files.values()}):
        raise InputError(
            f"{strays[0]} is a part that {task.id} does not have. "
            f"To add a stress test, write a generator_NAME.py, and name it under `recipes` in {SETTINGS}."
        )
    # Datasets of format version 1 hold a copy of a generator for each test that it built. An edit to one is to all.
    edits: dict[str, str] = {}
    for file, recipe in files.values():
        text = _edited_text(folder / file, recipe.source)
        if recipe.kind == "generator" and text != recipe.source and edits.setdefault(recipe.source, text) != text:
            raise InputError(f"{folder / file} and another copy of its generator have different edits. Edit only one.")
    tests = []
    for number, test in enumerate(task.stress_tests):
        if number not in files:
            tests += [test] if test.recipe is None or test.recipe in listed else []
        elif (folder / (file := files[number][0])).exists():
            recipe = files[number][1]
            source = edits.get(recipe.source) or _edited_text(folder / file, recipe.source)
            tests.append(test if source == recipe.source else StressCase(recipe=recipe.replace(source=source)))
    return tests + [StressCase(recipe=recipe) for recipe in listed if recipe not in _listed_recipes(task)]


def _tests(task: Task, path: Path) -> list[Case]:
    """Those that the file never showed stay."""
    if not path.exists():
        return list(task.tests)
    document = read_toml(path)
    try:
        spelled = [spelled_test(test, task.kind is Kind.STDIN) for test in document.pop("tests", [])]
    except (InputError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not valid: {error}.") from error
    if document:
        raise InputError(f"{path} has the key {next(iter(document))}. Each test stands under a line [[tests]].")
    shown = _shown_tests(task)
    hidden = [case for number, case in enumerate(task.tests) if number not in shown]
    return [*(Case.checked(test, f"{path} is not valid") for test in spelled), *hidden]


def _edited_text(path: Path, original: str) -> str:
    """What an editor does by itself, to line ends and to the end of a file, is no edit."""
    if not path.exists():
        return original
    text = read_text(path)
    text = text.replace("\n", "\r\n") if "\r\n" in original else text
    ending = original[len(original.rstrip("\r\n")) :] if original else "\n"
    return original if text.splitlines() == original.splitlines() else text.rstrip("\r\n") + ending
