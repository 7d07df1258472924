"""Small tasks for the tests of `curate`."""

import textwrap

import tomli_w

from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.model.dataset import Dataset
from coffe_core.model.info import DatasetInfo
from coffe_core.model.reviews import Review
from coffe_core.model.tasks import Case, Kind, Recipe, Solution, StressCase, Task, UnitTests
from coffe_core.model.values import Value
from coffe_core.storage.writing import atomic_folder

QUICK = "def total(numbers):\n    return sum(numbers)\n"
SLOW = "def total(numbers):\n    result = 0\n    for number in numbers:\n        result += number\n    return result\n"
WRONG = "def total(numbers):\n    return len(numbers)\n"


def case(arguments, *output):
    return Case(input=Value.of(arguments), output=Value.of(*output) if output else None)


def stress(expression):
    return StressCase(recipe=Recipe(kind="expression", source=expression))


def function_task(name="total", *codes, **fields):
    usual = {
        "id": name,
        "kind": Kind.FUNCTION,
        "prompt": f"Add up the numbers ({name}).",
        "entry_point": "total",
        "solutions": [Solution(code=code) for code in codes or [QUICK]],
        "tests": [case([[1, 2]], 3), case([[]], 0), case([[5]], 5)],
    }
    return Task(**usual | fields)


def class_task(name, methods, tests, imports="", **fields):
    """A class `Thing` with these methods, and one test class `Tests` with these."""

    def body(source):
        return textwrap.indent(textwrap.dedent(source).strip("\n"), "    ") + "\n"

    usual = {
        "id": name,
        "kind": Kind.CLASS,
        "prompt": f'class Thing:\n    """{name}"""\n',
        "entry_point": "Thing",
        "preamble": imports,
        "solutions": [Solution(code=f"class Thing:\n{body(methods)}")],
        "unit_tests": UnitTests(
            code=f"import unittest\nclass Tests(unittest.TestCase):\n{body(tests)}", classes=["Tests"]
        ),
    }
    return Task(**usual | fields)


def dataset_of(*tasks, **info):
    return Dataset(DatasetInfo(name="sample", **info), lambda: tasks)


def folder_of(path, *tasks, **info):
    with atomic_folder(path) as draft:
        write_manifest(draft, DatasetInfo(name="sample", **info), *write_tasks(draft, tasks))
    return path


def series_of(folder, *patches, **settings):
    folder.mkdir(exist_ok=True)
    for number, patch in enumerate(patches, start=1):
        usual = {"id": f"patch-{number}", "version": 1, "task": "total", "kind": "fails", "touches": "tests"}
        (folder / f"{number:04}.toml").write_text(tomli_w.dumps(usual | {"reason": "why", "credit": "us"} | patch))
    if settings:
        (folder / "series.toml").write_text(tomli_w.dumps(settings))
    return folder


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


GENERATOR = "def generate(rng, size):\n    return [[7] * size]\n"
SPECIFICATION = "version 1\nnumbers: list(0..1000, int(0..9))\n"


def review(quality="separates", **fields):
    made = {"counted": True, "toolkit": "1.0", "effort": "quick", "seed": 3}
    return Review(**{"quality": quality, "reason": f"it is {quality}"} | made | fields)


def generated_task(name="total", *codes, inline=False, **fields):
    """As stgen leaves it. With `inline`, as format version 1 stores it: a copy of the generator in each recipe."""
    source = {"source": GENERATOR} if inline else {"generator": "all sevens"}
    tests = [
        StressCase(
            input=Value.of([[7] * size]),
            output=Value.of(7 * size),
            recipe=Recipe(kind="generator", size=size, origin="llm:some-model", **source),
        )
        for size in (10, 100, 1000)
    ]
    usual = {} if inline else {"generators": {"all sevens": GENERATOR}, "review": review()}
    return function_task(name, *codes, **{"stress_tests": tests, **usual} | fields)


def several_answers_task(name="divisor", *picks, **fields):
    codes = [
        f"n = int(input())\nprint({pick}(d for d in range(2, n) if n % d == 0))" for pick in picks or ("min", "max")
    ]
    usual = {"kind": Kind.STDIN, "entry_point": None, "prompt": f"Print any proper {name}.", "tests": [case("12", "2")]}
    return function_task(name, *codes, **usual | fields)
