"""The shipped patches, on the public data."""

import sys

import pytest

import curation
from coffe_core.catalogue import load_dataset
from coffe_core.formats import open_path
from coffe_core.judging.verdicts import judge
from coffe_core.runner import RunOptions, open_runner
from curation.patches.applying import Patching, series_for
from curation.patches.proving import prove_patches
from tests.manual import follow


def test_classeval_is_mended_and_no_skeleton_changes(data, tmp_path):
    source = load_dataset("classeval")
    assert len(curation.apply_patches(source, tmp_path / "out").applied) == 12
    patched = open_path(tmp_path / "out")
    assert [task.prompt for task in patched.tasks()] == [task.prompt for task in source.tasks()]
    changed = [change.task_id for change in curation.diff(source, patched).changed]
    broken = (17, 31, 48, 51) if sys.version_info >= (3, 12) else (17, 48, 51)
    with open_runner(RunOptions(), patched.info) as runner:

        def failing(dataset):
            return [task.id for task in dataset.tasks() if not judge(runner, task, task.solutions[0]).passed]

        assert failing(source.select(set(changed) - {"ClassEval_35"})) == [f"ClassEval_{number}" for number in broken]
        assert failing(patched.select([*changed, "ClassEval_44", "ClassEval_50", "ClassEval_52"])) == []


def test_classeval_patches_are_proven(data):
    source = load_dataset("classeval").select([f"ClassEval_{number}" for number in (17, 25, 48, 69, 97)])
    proofs = prove_patches(Patching(source, series_for(source), is_selection=True))
    assert [proof.status for proof in proofs] == ["proven"] * 5


def test_livecodebenchs_checkers_accept_the_expected_outputs(data):
    source = load_dataset("livecodebench")
    tasks = [
        task for _, task, _ in Patching(source, series_for(source)).histories() if task and task.comparison.checker
    ]
    assert len(tasks) == 11
    for task in tasks:
        scope = {}
        exec(task.comparison.checker, scope)  # Our own code.
        for number, case in enumerate(task.tests):
            given, answer = case.input.get(), case.output.get()
            if (task.id, number) == ("abc333_e", 2):
                # The stored plan lacks a potion for the last monster. The statement's own sample is right.
                with pytest.raises(AssertionError):
                    scope["check"](given, answer, answer)
                answer = task.prompt.rpartition("Sample Output 3")[2]
            assert scope["check"](given, case.output.get(), answer)


def test_the_commands_that_make_a_patch(data, tmp_path):
    assert "1 proven" in follow("reference/patches.md", tmp_path)
    assert "random.sample" in next(open_path(tmp_path / "patched").tasks()).solutions[0].code


@pytest.mark.parametrize("name", ["function", "mbpp", "openai_humaneval", "file", "deepmind/code_contests"])
def test_coffes_series_fits_each_of_its_folders(data, name):
    source = load_dataset(name)
    for before, after, steps in Patching(source, series_for(source)).histories():
        assert after.tests == before.tests and (len(after.stress_tests) < len(before.stress_tests)) == bool(steps)
