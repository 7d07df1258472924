"""One task as a folder of plain files, to edit by hand and make a patch from."""

import json
from pathlib import Path

from pydantic import ValidationError

from coffe_core.errors import InputError
from coffe_core.model.tasks import Task
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_json, read_text
from coffe_core.storage.records import explain, require_version
from curation.parts import texts, with_texts

SETTINGS = "settings.json"
FORMAT_VERSION = 1
_FILES = {
    "prompt": "prompt.txt",
    "preamble": "preamble.py",
    "solutions": "solution_{}.py",
    "test": "test.py",
    "contract": "contract.py",
    "recipes": "stress_{}.py",
}
_CHECKER = "checker.py"


def unpack_task(task: Task, out: Path) -> None:
    settings = {
        "format_version": FORMAT_VERSION,
        "id": task.id,
        **task.model_dump(mode="json", include={"entry_point", "time_limit", "metadata"}),
        "comparison": task.comparison.model_dump(exclude={"checker"}),
        "test_classes": texts(task, "test_classes"),
    }
    files = {name.format(n): text for field, name in _FILES.items() for n, text in enumerate(texts(task, field))}
    files |= {_CHECKER: task.comparison.checker or "", SETTINGS: json.dumps(settings, indent=2) + "\n"}
    files = {name: text for name, text in files.items() if text}
    Output(out, list(files), exclusive=True).write(*files.values())


def unpacked_id(folder: Path) -> str:
    settings = read_json(folder / SETTINGS)
    if not isinstance(settings, dict) or not isinstance(settings.get("id"), str):
        raise InputError(f"{folder / SETTINGS} does not name its task. Unpack the task again.")
    require_version(settings, FORMAT_VERSION, folder / SETTINGS)
    return str(settings["id"])


def repacked(task: Task, folder: Path) -> Task:
    """`task` as the folder has it now. Deleting the file of a solution or a stress test drops it."""
    gone: dict[str, set[int]] = {}
    for field, name in _FILES.items():
        paths = [folder / name.format(number) for number in range(len(texts(task, field)))]
        gone[field] = {number for number, path in enumerate(paths) if not path.exists()}
        if added := sorted({*folder.glob(name.format("[0-9]*"))} - {*paths}):
            raise InputError(
                f"{added[0]} is a part that {task.id} does not have, and a patch cannot add it. Remove it."
            )
        task = _refilled(task, field, paths)
    with_recipes = [number for number, test in enumerate(task.stress_tests) if test.recipe]
    dropped = {with_recipes[number] for number in gone["recipes"]}
    settings = {key: item for key, item in read_json(folder / SETTINGS).items() if key != "format_version"}
    try:
        checker = _edited_text(folder / _CHECKER, task.comparison.checker or "") or None
        classes = settings.pop("test_classes")
        return task.replace(
            **settings | {"comparison": {**settings["comparison"], "checker": checker}},
            unit_tests=task.unit_tests and task.unit_tests.replace(classes=classes),
            solutions=[item for number, item in enumerate(task.solutions) if number not in gone["solutions"]],
            stress_tests=[item for number, item in enumerate(task.stress_tests) if number not in dropped],
        )
    except ValidationError as error:
        raise InputError(f"{folder / SETTINGS} is not valid: {explain(error)}.") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / SETTINGS} must keep the keys that it was written with ({error}).") from error


def _refilled(task: Task, field: str, paths: list[Path]) -> Task:
    remaining = iter(paths)
    return with_texts(task, field, lambda text: _edited_text(next(remaining), text))


def _edited_text(path: Path, original: str) -> str:
    """What an editor does by itself, to line ends and to the end of a file, is no edit."""
    if not path.exists():
        return original
    text = read_text(path)
    text = text.replace("\n", "\r\n") if "\r\n" in original else text
    ending = original[len(original.rstrip("\r\n")) :] if original else "\n"
    return original if text.splitlines() == original.splitlines() else text.rstrip("\r\n") + ending
