"""Our own stored formats. The frozen samples were written by version 1, and must always open."""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest

from coffe_core.errors import InputError
from coffe_core.formats import open_path
from coffe_core.formats.folder import read_manifest
from coffe_core.model.dataset import ContentDigest, task_date

FROZEN = Path(__file__).parent / "frozen_folder"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FROZEN / "v1", tmp_path / "copy")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_frozen_folder_opens_with_its_values_and_digest():
    dataset, digest = open_path(FROZEN / "v1"), ContentDigest()
    function, program, unit = tasks = list(dataset.tasks())
    for task in tasks:
        digest.add(task)
    assert digest.hexdigest() == read_manifest(FROZEN / "v1").digest
    assert repr(function.tests[0].input.get()) == repr([(1, {2}), {3: float("nan")}, 10**400])
    assert function.stress_tests[0].input.get() == [list(range(1000)), 0, 0] and function.reference.costs == (123,)
    assert (program.tests[0].output.get(), unit.unit_tests.classes) == ("é\n", ("Tests",))
    assert (dataset.info.version, dataset.info.patches[0].id) == ("1.0.0", "first")


@pytest.mark.parametrize(
    ("name", "count"), [("v1.parquet", 3), ("v1-evalplus.jsonl", 1), ("v1-livecodebench.jsonl", 1), ("v1-coffe", 1)]
)
def test_the_frozen_exports_open(name, count):
    assert list(open_path(FROZEN / name).tasks()) == list(open_path(FROZEN / "v1").tasks())[:count]


@pytest.mark.parametrize(("version", "complaint"), [(4, "Upgrade"), ("2", "a number such as 1"), (0, "such as 1")])
def test_a_later_or_impossible_format_is_refused(folder, version, complaint):
    edit_manifest(folder, format_version=version)
    with pytest.raises(InputError, match=complaint):
        open_path(folder)


@pytest.mark.parametrize("name", ["../outside", "/outside", "blobs/../../outside", "a\nb"])
def test_no_path_in_a_manifest_leaves_its_folder(folder, name):
    edit_manifest(folder, files={name: "0" * 64})
    with pytest.raises(InputError, match="not a path within the folder"):
        open_path(folder)


@pytest.mark.parametrize("name", ["manifest.json", "tasks.jsonl", "blobs"])
def test_no_link_leaves_the_folder(folder, tmp_path, name):
    shutil.move(folder / name, tmp_path / name)
    (folder / name).symlink_to(tmp_path / name)
    with pytest.raises(InputError, match="leaves its folder"):
        next(open_path(folder).tasks()).stress_tests[0].input.get()


def test_changed_content_is_never_read_as_if_it_were_right(folder):
    next((folder / "blobs").iterdir()).write_text("[[1], 0, 0]")
    with pytest.raises(InputError, match="has been changed"):
        next(open_path(folder).tasks()).stress_tests[0].input.get()
    (folder / "tasks.jsonl").write_text((folder / "tasks.jsonl").read_text().partition("\n")[2])
    with pytest.raises(InputError, match="does not match"):
        open_path(folder)


@pytest.mark.parametrize("part", ["", "problems", "problems/total.toml"])
def test_the_frozen_problem_opens_by_any_of_its_paths(part):
    (task,) = open_path(FROZEN / "v1-problems" / part).tasks()
    assert [(case.input.get(), case.output and case.output.get()) for case in task.tests] == [
        ([(4, 5), 2], 9),
        ([[7], 1], None),
    ]
    assert task.stress_tests[0].input.get() == [[1, 2]] and task.stress_tests[1].recipe.source == "[[1] * 9, 9]"
    assert task_date(task) == date(2024, 2, 29)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("format_version = 1", "format_version = 99", "Upgrade"),
        ("date =", "time_limit = 1\ndate =", "below [metadata]"),
    ],
)
def test_a_problem_that_would_be_misread_is_reported(tmp_path, old, new, complaint):
    file = shutil.copytree(FROZEN / "v1-problems", tmp_path / "copy") / "problems" / "total.toml"
    file.write_text(file.read_text().replace(old, new))
    file.with_name("._total.toml").write_bytes(b"\x00\x05\x16\x07")
    (item,) = open_path(tmp_path / "copy").read()
    assert complaint in item.reason
