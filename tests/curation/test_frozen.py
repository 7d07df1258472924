"""Samples of what format versions 2 and 3 store. They must always open whole."""

from pathlib import Path

import pytest

from coffe_core.formats import open_path
from coffe_core.model.tasks import Shape
from curation.patches.applying import Patching
from curation.patches.scaffolding import Details, new_patch
from curation.patches.series import read_series
from curation.publishing.verification import verify
from tests.curation.samples import GENERATOR, SLOW, SPECIFICATION, WRONG

FROZEN, FROZEN_V3 = (Path(__file__).parent / f"frozen_v{version}" for version in (2, 3))


def test_the_folder_keeps_its_digest_and_its_fields():
    assert verify(FROZEN / "folder").faults == []
    task, tree = open_path(FROZEN / "folder").tasks()
    assert (task.generators, task.specification, task.cap) == ({"all sevens": GENERATOR}, SPECIFICATION, 10**11)
    assert (task.slow_solutions[0].code, task.wrong_solutions[0].code, task.review.reach) == (SLOW, WRONG, 1.0)
    assert (task.tests[2].guess.outputs[0].get(), task.grader, tree.calling.arguments) == (4, "apps", (Shape.TREE,))


def test_a_folder_of_version_3_keeps_its_digest_and_its_fields():
    assert verify(FROZEN_V3 / "folder").faults == []
    dataset = open_path(FROZEN_V3 / "folder")
    (task,) = dataset.tasks()
    assert (dataset.info.runtime, task.unchecked_solutions, len(task.spare_stress_tests)) == ("pinned", 1, 1)
    assert (task.tests[-1].validity, task.stress_tests[0].validity) == ("corroborated", "validated")
    assert (task.comparison.allowed_errors, str(task.review.limits[0])) == ((1e-4, 1e-9), "len(numbers): 10 of 10")


def test_a_package_of_version_3_keeps_its_programs_and_files():
    assert verify(FROZEN_V3 / "package").faults == []
    (task,) = open_path(FROZEN_V3 / "package").tasks()
    assert [(each.language, len(each.files)) for each in task.solutions] == [("cpp", 1), ("cpp", 0), ("python", 0)]
    assert task.input_validators and task.comparison.jury_checker and task.jury_limits.memory == 512
    assert len(task.package) == 16 and list(open_path(FROZEN_V3 / "package.parquet").tasks()) == [task]


@pytest.mark.parametrize("frozen", [FROZEN, FROZEN_V3], ids=["v2", "v3"])
@pytest.mark.parametrize(
    "name", ["tasks.parquet", "hub", "apps.jsonl", "evalplus.jsonl", "livecodebench.jsonl", "coffe"]
)
def test_an_export(frozen, name):
    count = 2 if name in ("tasks.parquet", "hub") else 1
    assert list(open_path(frozen / name).tasks()) == list(open_path(frozen / "folder").tasks())[:count]


def test_the_series_applies_and_keeps_its_checksum():
    patching = Patching(open_path(FROZEN / "folder"), read_series(FROZEN / "series"))
    (_, task, _), _ = patching.histories()
    assert "[8]" in task.generators["all sevens"] and "0..8" in task.specification and task.comparison.checker
    assert (task.tests[-1].output.get(), task.wrong_solutions) == (8, ())
    assert patching.applied[0].sha256.startswith("e1fe19420bbb91fb")


def test_the_findings_and_the_unpacked_task_make_the_same_patches(tmp_path):
    dataset = open_path(FROZEN / "folder")
    new_patch(dataset, tmp_path, edited=FROZEN / "task", details=Details("weak_tests", "why"))
    new_patch(dataset, tmp_path, findings=FROZEN / "findings.json", details=Details("several_answers"))
    made, frozen = ([patch for _, patch in read_series(folder).patches] for folder in (tmp_path, FROZEN / "series"))
    assert made == frozen


def test_the_finding_and_the_unpacked_task_of_version_3_change_the_comparison(tmp_path):
    dataset = open_path(FROZEN_V3 / "folder")
    new_patch(dataset, tmp_path, findings=FROZEN_V3 / "findings.json", details=Details())
    assert read_series(tmp_path).patches[0][1] == read_series(FROZEN_V3 / "series").patches[0][1]
    new_patch(dataset, tmp_path, edited=FROZEN_V3 / "task", details=Details("comparison", "why"))
    ((_, task, _),) = Patching(dataset, read_series(tmp_path)).histories()
    assert task.comparison.allowed_errors == (0.01, 1e-7)
