"""What a release says of itself, and the folder for the Hub."""

import json
import os
import subprocess
import sys

import pytest
from huggingface_hub import DatasetCard

from coffe_core.errors import InputError
from coffe_core.formats import hub, open_path
from coffe_core.model.tasks import Solution, StressCase
from coffe_core.model.values import Value
from curation.publishing.exports import export
from curation.publishing.releases import release
from curation.publishing.verification import verify
from tests.curation.samples import (
    QUICK,
    SLOW,
    SPECIFICATION,
    case,
    dataset_of,
    folder_of,
    function_task,
    generated_task,
    review,
    several_answers_task,
    stress,
)


def reviewed():
    reference = Solution(code=QUICK, origin="prediction of some-model, officially accepted")
    good = review(spread=0.8, reach=1.0, slow_exposed=1, model="some-model")
    return dataset_of(
        generated_task("good", solutions=[reference], slow_solutions=[Solution(code=SLOW)], review=good),
        generated_task("weak", review=review("weak", spread=0.2)),
        function_task(
            "unseen", kind="stdin", entry_point=None, solutions=[{"code": "print(1)"}], tests=[case("é\n", "1\n")]
        ),
        generated_task("spoilt", stress_tests=[stress("[[1]]"), stress("[None]")]),
        licence="CC BY-NC 4.0",
    )


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    release(reviewed(), "1.0.0", folder / "1", only_separating=True)
    release(reviewed(), "2.0.0", folder / "2", previous=open_path(folder / "1"))
    return folder


def test_only_separating_leaves_out_the_other_tasks_with_reasons(releases):
    dataset = open_path(releases / "1")
    assert [task.id for task in dataset.tasks()] == ["good"]
    assert {remark.task: remark.reason for remark in dataset.info.left_out} == {
        "weak": "weak: it is weak",
        "unseen": "not reviewed: stgen has not measured its stress tests as they stand",
        "spoilt": "unmeasured: the release left out 1 of the 2 stress tests that were reviewed",
    }


@pytest.mark.parametrize(
    "words",
    [
        "| weak | weak | it is weak |",
        "| unseen | not reviewed |",
        "| Tasks whose tests separate solutions | 1 of 4 |",
        "of 2 | 0.50 |",
        "| Known slow solutions exposed | 1 of 1 |",
        "| 1.0 | quick | 3 | some-model | 1 |",
        "| Ground truths | prediction of some-model, officially accepted |  | 1 |",
        "| Stress tests | model-written (some-model) | unchecked | 6 |",
        "## Changes since sample 1.0.0\n\n- 0 changed, 3 added, 0 removed, 1 the same.\n- pass@k: not comparable",
        "| weak | added |",
        "@misc{sample-2.0.0,",
    ],
)
def test_the_card(releases, words):
    assert words in (releases / "2" / "README.md").read_text()


def test_a_version_is_not_released_twice(releases):
    with pytest.raises(InputError, match="another --version"):
        release(reviewed(), "1.0.0", releases / "again", previous=open_path(releases / "1"))


def test_several_answers_without_a_checker_are_named_and_not_verified(tmp_path, capsys):
    suite = [StressCase(input=Value.of(number)) for number in ("1000", "961")]
    task = several_answers_task("divisor", "max", "min", "undefined", stress_tests=suite)
    source = dataset_of(task, several_answers_task("factor", "max"), function_task())
    assert release(source, "1.0.0", tmp_path / "out").dataset.verified is False
    assert "right solutions can fail them: divisor, factor." in " ".join(capsys.readouterr().err.split())
    assert "so right solutions can fail: divisor, factor." in (tmp_path / "out" / "README.md").read_text()
    kept = next(open_path(tmp_path / "out").tasks())
    assert kept.solutions == (task.solutions[1], task.solutions[0]) and kept.reference.solution == 0
    assert [test.output.get() for test in kept.stress_tests] == ["31\n"]
    assert verify(tmp_path / "out", rerun=True, tasks=("divisor", "factor")).faults == []
    manifest = release(open_path(tmp_path / "out"), "1.0.1", tmp_path / "rest", only_verified=True)
    assert (manifest.task_count, manifest.dataset.verified, manifest.dataset.quirks) == (1, True, ())


def test_a_tasks_own_cap_holds_in_release_and_verify(tmp_path, monkeypatch):
    monkeypatch.setattr("curation.publishing.finalising._USUAL_CAP", 100_000)
    tasks = [generated_task(name, SLOW, cap=cap) for name, cap in (("usual", None), ("raised", 10**7))]
    release(dataset_of(*tasks), "1.0.0", tmp_path / "out")
    assert [len(task.stress_tests) for task in open_path(tmp_path / "out").tasks()] == [2, 3]
    assert verify(tmp_path / "out", rerun=True, tasks=("raised",)).faults == []


def test_a_hub_folder_loads_in_datasets_and_comes_back_whole(releases, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "_SHARD_BYTES", 0)
    source, out = open_path(releases / "2"), tmp_path / "hub"
    export(source, "hub", out)
    assert len(list(out.glob("data/*"))) == 4
    assert open_path(out).info == source.info and list(open_path(out).tasks()) == list(source.tasks())
    card = DatasetCard.load(out / "README.md")
    assert card.data.license == "cc-by-nc-4.0" and "Changes since" in card.text and "curate verify" not in card.text
    program = "import datasets, json; print(json.dumps(list(datasets.load_dataset('hub', split='test'))))"
    environment = {**os.environ, "HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    good, _, unseen, _ = json.loads(done.stdout or pytest.fail(done.stderr))
    assert (good["solutions"], good["quality"], len(good["reference_costs"])) == ([QUICK], "separates", 3)
    assert json.loads(good["stress_tests"][0]["input"]) == [[7] * 10]
    assert unseen["tests"] == [{"input": "é\n", "output": "1\n", "group": "", "validity": None}]
    (out / "data/test-00003.parquet").unlink()
    with pytest.raises(InputError, match=r"test-00003\.parquet is missing"):
        open_path(out)


def test_a_part_of_a_release_does_not_go_to_the_hub_as_that_release(releases, tmp_path):
    export(open_path(releases / "2").select(limit=1), "hub", tmp_path)
    assert open_path(tmp_path).info.version is None and "Not a release" in (tmp_path / "README.md").read_text()


def test_an_apps_export_works_without_us(tmp_path):
    task = generated_task("APPS/test/7")
    *checked, unchecked = task.stress_tests
    task = task.replace(stress_tests=[*(test.replace(validity="validated") for test in checked), unchecked])
    export(dataset_of(task, generated_task("APPS/train/7")), "apps", tmp_path / "train.jsonl")
    first, second = map(json.loads, (tmp_path / "train.jsonl").read_text().splitlines())
    tests = json.loads(first["input_output"])
    assert (first["problem_id"], second["problem_id"], json.loads(first["solutions"])) == (7, 10000, [QUICK])
    assert (tests["fn_name"], tests["inputs"][0], tests["outputs"]) == (
        "total",
        [[1, 2]],
        [[3], [0], [5], [70], [700]],
    )
    assert [task.id for task in open_path(tmp_path).tasks()] == ["APPS/test/7", "APPS/train/7"]


def test_release_and_verify_hold_stress_tests_to_the_specification(tmp_path):
    task = generated_task(specification=SPECIFICATION.replace("0..1000", "0..100"))
    manifest = release(dataset_of(task), "1.0.0", tmp_path / "out")
    assert manifest.dataset.left_out[0].reason.startswith("number 2 is unusable: your specification rejects it")
    assert next(open_path(tmp_path / "out").tasks()).stress_tests == tuple(
        test.replace(validity="validated") for test in task.stress_tests[:2]
    )
    (fault,) = verify(folder_of(tmp_path / "unchecked", task), rerun=True).faults
    assert fault.startswith("total: stress test 2: your specification rejects it")


def test_a_maintainers_word_on_several_answers_holds_until_there_is_a_checker(tmp_path):
    tasks = [function_task("open"), function_task("checked", comparison={"checker": "def check(*_): ..."})]
    quirks = [{"task": task.id, "kind": "several_answers", "reason": "we know"} for task in tasks]
    info = release(dataset_of(*tasks, quirks=quirks), "1.0.0", tmp_path / "out").dataset
    assert (info.verified, [quirk.task for quirk in info.quirks]) == (False, ["open"])
