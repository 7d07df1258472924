"""Import, export and import again loses nothing."""

import gzip
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.formats import open_path
from coffe_core.model.tasks import Case, Comparison, Kind, Recipe, Reference, Solution, StressCase, Task
from coffe_core.model.values import Value
from curation.publishing.exports import export
from tests.curation.samples import QUICK, case, class_task, dataset_of, folder_of, function_task, review
from tests.packages import WITH_EVERY_PART, write_package
from tests.support import command

TEXT = some.text(max_size=12)
KEYS = some.one_of(some.integers(), TEXT, some.tuples(some.integers()))
ATOMS = some.one_of(KEYS, some.none(), some.booleans(), some.floats(), some.complex_numbers(), some.binary(max_size=3))
DATA = some.recursive(
    ATOMS | some.just(7**6000) | some.sets(KEYS, max_size=3),
    lambda inner: (
        some.lists(inner, max_size=3) | some.tuples(inner, inner) | some.dictionaries(KEYS, inner, max_size=2)
    ),
    max_leaves=6,
)
JSON = some.recursive(TEXT | some.integers() | some.none(), lambda inner: some.lists(inner, max_size=2), max_leaves=3)


@some.composite
def tasks(draw, kinds):
    kind = draw(some.sampled_from(kinds))
    inputs, outputs = (TEXT, TEXT) if kind is Kind.STDIN else (some.lists(DATA, max_size=2), DATA)
    pair = {"input": inputs.map(Value.of), "output": outputs.map(Value.of)}
    recipes = some.none() | some.builds(Recipe, kind=some.just("generator"), source=TEXT, seed=some.integers(0, 9))
    solutions = some.builds(
        Solution, code=TEXT, entry_point=some.sampled_from([None, "other"]), label=TEXT, origin=TEXT
    )
    return Task(
        id=draw(TEXT),
        kind=kind,
        prompt=draw(TEXT),
        entry_point=None if kind is Kind.STDIN else draw(some.sampled_from(["f", "solution", "Solution.f"])),
        preamble=draw(TEXT),
        solutions=draw(some.lists(solutions, min_size=1, max_size=3)),
        tests=draw(some.lists(some.builds(Case, **pair, group=some.sampled_from(["", "plus", "private"])), max_size=3)),
        stress_tests=draw(some.lists(some.builds(StressCase, **pair, recipe=recipes), max_size=2)),
        comparison=Comparison(tolerance=draw(some.sampled_from([0, 1e-6, 0.5])), checker=draw(some.none() | TEXT)),
        slow_solutions=draw(some.lists(solutions, max_size=1)),
        wrong_solutions=draw(some.lists(solutions, max_size=1)),
        generators=draw(some.dictionaries(TEXT, TEXT, max_size=2)),
        specification=draw(some.none() | TEXT),
        specification_origin=draw(TEXT),
        cap=draw(some.sampled_from([None, 10**11])),
        review=draw(some.sampled_from([None, review("weak", spread=0.25)])),
        contract=draw(some.none() | TEXT),
        time_limit=draw(some.sampled_from([None, 6, 0.5])),
        reference=draw(some.sampled_from([None, Reference(solution=0, costs=(5,), fingerprint={"counter": "c"})])),
        metadata=draw(some.dictionaries(some.sampled_from(["date", "source", "title", "x"]), JSON, max_size=2)),
    )


def round_trip(dataset, layout, folder):
    assert not export(dataset, layout, folder / "export").skipped
    return list(open_path(folder / "export").tasks())


@pytest.mark.parametrize("layout", ["coffe", "evalplus", "livecodebench", "apps", "parquet", "hub", "folder"])
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(data=some.data())
def test_any_task_comes_back_the_same(tmp_path_factory, layout, data):
    kinds = [Kind.FUNCTION] if layout == "evalplus" else [Kind.FUNCTION, Kind.STDIN]
    distinct = (lambda task: task.id, lambda task: task.prompt)
    originals = data.draw(some.lists(tasks(kinds), min_size=1, max_size=3, unique_by=distinct))
    folder = tmp_path_factory.mktemp(layout)
    if layout == "folder":
        assert list(open_path(folder_of(folder / "export", *originals)).tasks()) == originals
    else:
        assert round_trip(dataset_of(*originals), layout, folder) == originals


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(text=TEXT, lines=some.lists(TEXT, max_size=3), methods=some.lists(some.dictionaries(TEXT, JSON), max_size=2))
def test_any_classeval_record_comes_back_the_same(tmp_path_factory, text, lines, methods):
    record = {
        **dict.fromkeys(
            ["task_id", "skeleton", "test", "solution_code", "class_description", "class_constructor"], text
        ),
        **dict.fromkeys(["import_statement", "test_classes", "fields"], lines),
        "class_name": "C",
        "methods_info": methods,
    }
    folder = tmp_path_factory.mktemp("classeval")
    (folder / "source.json").write_text(json.dumps([record]))
    source = open_path(folder / "source.json")
    assert round_trip(source, "classeval", folder) == list(source.tasks())
    assert json.loads((folder / "export").read_text()) == [record]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("function", "coffe"),
        ("deepmind/code_contests", "coffe"),
        ("mbpp-plus", "evalplus"),
        ("livecodebench", "livecodebench"),
        ("classeval", "classeval"),
        ("classeval", "parquet"),
        ("apps", "parquet"),
        ("apps", "apps"),
        ("apps", "hub"),
    ],
)
def test_the_real_files_come_back_the_same(data, tmp_path, name, layout):
    dataset = load_dataset(name).select(limit=120)
    assert round_trip(dataset, layout, tmp_path) == list(dataset.tasks())


def test_a_classeval_export_is_upstreams_file(data, tmp_path):
    export(load_dataset("classeval"), "classeval", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == json.loads(
        (data / "classeval/ClassEval_data.json").read_text()
    )


def test_a_coffe_export_works_without_us(tmp_path):
    generator = Recipe(
        kind="generator", source="def generate(rng, size):\n    return [[rng.randrange(9)] * size]", size=3000
    )
    helper = (
        "def solution(x):\n    return fsum(x)\nclass Sums:\n    def total(self, x):\n        return int(solution(x))\n"
    )
    task = function_task(
        "total", helper, entry_point="Sums.total", preamble="from math import fsum", tests=[case([(1, 2)])],
        stress_tests=[StressCase(recipe=generator)],
    )  # fmt: skip
    export(dataset_of(task, class_task("class", "pass", "pass")), "coffe", tmp_path / "out")

    def entry(name):
        (only,) = json.loads((tmp_path / "out" / f"{name}.json").read_text()).values()
        return only

    scope = {}
    exec(entry("best_solutions")[0], scope)
    (arguments,) = (eval(test["input"], {}) for test in entry("stressful_testcases"))
    assert entry("testcases") == [{"input": [[1, 2]], "output": [3]}]
    assert len(arguments[0]) == 3000 and scope["solution"](*arguments) == sum(arguments[0])


def test_an_edit_to_an_export_wins_over_its_extras(tmp_path, capsys):
    export(dataset_of(function_task("total", QUICK, QUICK + "\n")), "evalplus", tmp_path / "out.jsonl")
    path = tmp_path / "out.jsonl"
    path.write_text(path.read_text().replace("sum(", "max(", 1))
    (task,) = open_path(path).tasks()
    assert "max(" in task.solutions[0].code and "edited after its export" in capsys.readouterr().err


@pytest.mark.parametrize("layout", ["coffe", "livecodebench", "apps", "parquet", "hub"])
def test_a_task_from_a_package_keeps_its_languages_and_files(layout, tmp_path):
    without_its_checker = {} if layout in ("parquet", "hub") else {"problem.yaml": "name: Sum\n"}
    dataset = open_path(write_package(tmp_path / "sum", WITH_EVERY_PART | without_its_checker))
    assert round_trip(dataset, layout, tmp_path) == list(dataset.tasks())


def test_hugging_faces_datasets_loads_the_parquet_export(tmp_path):
    command("curate", "export", "demo", "--format", "parquet", "--out", tmp_path / "demo.parquet")
    program = "import datasets; rows = datasets.load_dataset('parquet', data_files='demo.parquet')['train']; "
    program += "print(len(rows), rows[0]['task_id']); rows.to_parquet('saved.parquet')"
    environment = {**os.environ, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    demo = list(load_dataset("demo").tasks())
    assert done.stdout.split() == [str(len(demo)), demo[0].id], done.stderr
    assert list(open_path(tmp_path / "saved.parquet").tasks()) == demo


def test_nothing_is_overwritten_unasked_or_written_empty(tmp_path):
    dataset, out = dataset_of(function_task()), tmp_path / "out"
    with pytest.raises(InputError, match="can hold no task"):
        export(dataset, "classeval", out)
    with pytest.raises(InputError, match="Choose from"):
        export(dataset, "csv", out)
    out.write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        export(dataset, "parquet", out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    export(dataset, "parquet", out, force=True)
    with pytest.raises(InputError, match="this command reads"):
        export(open_path(out), "parquet", out, force=True)


def test_a_name_that_ends_in_gz_gets_gzip(tmp_path):
    export(dataset_of(function_task()), "evalplus", tmp_path / "out.jsonl.gz")
    assert json.loads(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()))["task_id"] == "total"
    assert list(open_path(tmp_path / "out.jsonl.gz").tasks()) == [function_task()]


def test_text_that_parquet_cannot_hold_comes_back_from_the_hub(tmp_path):
    task = function_task(kind=Kind.STDIN, entry_point=None, tests=[case("a\udc80", "b")])
    assert round_trip(dataset_of(task), "hub", tmp_path) == [task]
