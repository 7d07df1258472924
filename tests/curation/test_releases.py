import os
import shutil
import signal
import subprocess
import sys
from datetime import date

import pytest

from coffe_core.errors import InputError
from coffe_core.formats import open_path
from coffe_core.model.tasks import GENERATED, StressCase, Validity
from coffe_core.model.values import Value
from curation.publishing.diffs import diff
from curation.publishing.releases import release
from curation.publishing.verification import verify
from curation.validity import invalid_stress_tests
from tests.curation.samples import (
    QUICK,
    SLOW,
    SPECIFICATION,
    WRONG,
    case,
    dataset_of,
    files_of,
    folder_of,
    function_task,
    stress,
)
from tests.packages import write_package
from tests.support import command

WRONG_WHEN_LARGE = "def total(numbers):\n    return sum(numbers[:100])\n"


def source():
    tests = [case([[1, 2]], 3), case([[4, 4]])]
    suite = [stress("[list(range(3000))]"), stress("[1 / 0]"), stress("[None]")]
    task = function_task("total", WRONG, SLOW, QUICK, WRONG_WHEN_LARGE, tests=tests, stress_tests=suite)
    return dataset_of(task, licence="MIT", credit="Some <b>people</b> | others")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    out = tmp_path_factory.mktemp("release") / "1.0.0"
    release(source(), "1.0.0", out)
    return out


@pytest.fixture
def copy(released, tmp_path):
    return shutil.copytree(released, tmp_path / "copy")


def test_a_release_keeps_what_is_sound_and_builds_what_is_open(released):
    dataset = open_path(released)
    (task,) = dataset.tasks()
    assert [solution.code for solution in task.solutions] == [SLOW, QUICK]
    assert [test.output.get() for test in task.tests] == [3, 8]
    assert [(test.input.get(), test.output.get()) for test in task.stress_tests] == [([list(range(3000))], 4498500)]
    assert task.reference.solution == 1 and task.reference.costs[0] > 3000
    assert task.reference.fingerprint["counter"].startswith("valgrind")
    assert dataset.info.verified and dataset.info.version == "1.0.0"
    assert sorted((item.kind, item.reason.split()[1]) for item in dataset.info.left_out) == [
        ("ground_truth", "0"),
        ("ground_truth", "3"),
        ("stress_test", "1"),
        ("stress_test", "2"),
    ]


def test_the_card_gives_licence_and_credit_as_text(released):
    card = (released / "README.md").read_text()
    assert "| Licence | MIT |" in card and r"Some \<b\>people\</b\> \| others" in card
    assert "ZeroDivisionError" in (released / "CHANGES.md").read_text()


def test_the_same_inputs_give_the_same_bytes_with_an_empty_cache(released, tmp_path, monkeypatch):
    shutil.copytree(os.path.join(os.environ["COFFE_CACHE"], "tools"), tmp_path / "cache" / "tools")
    monkeypatch.setenv("COFFE_CACHE", str(tmp_path / "cache"))
    release(source(), "1.0.0", tmp_path / "elsewhere")
    assert files_of(tmp_path / "elsewhere") == files_of(released)


def test_a_release_is_never_overwritten_or_added_to(copy):
    before = files_of(copy)
    with pytest.raises(InputError, match="never overwritten"):
        release(source(), "1.0.1", copy)
    with pytest.raises(InputError, match="is a release"):
        release(source(), "1.0.1", copy / "inner")
    assert "never overwritten" in command("curate", "apply-patches", "demo", "--out", copy, "--force", status=2).stderr
    assert files_of(copy) == before


def test_losing_the_last_ground_truth_needs_a_reason(tmp_path):
    dataset = dataset_of(function_task("sound"), function_task("broken", WRONG))
    with pytest.raises(InputError, match=r"broken: its ground truth fails test 0 \(wrong_answer\)"):
        release(dataset, "1.0.0", tmp_path / "out")
    with pytest.raises(InputError, match="needs a reason"):
        release(dataset, "1.0.0", tmp_path / "out", exclude={"broken": " "})
    with pytest.raises(InputError, match="needs a reason"):
        release(dataset, "1.0.0", tmp_path / "out", exclude_failing=" ")
    with pytest.raises(InputError, match="names brokn"):
        release(dataset, "1.0.0", tmp_path / "out", exclude={"brokn": "typo"})
    assert not list(tmp_path.iterdir())
    for name, way in {"one": {"exclude": {"BROKEN": "it is wrong"}}, "all": {"exclude_failing": "it is wrong"}}.items():
        manifest = release(dataset, "1.0.0", tmp_path / name, **way)
        assert manifest.task_count == 1 and manifest.dataset.left_out[0].reason.startswith("it is wrong")


def test_a_stored_stress_output_that_the_ground_truths_contradict_is_left_out(tmp_path):
    task = function_task(stress_tests=[StressCase(input=Value.of([[1] * 50]), output=Value.of(49))])
    manifest = release(dataset_of(task), "1.0.0", tmp_path / "out")
    assert "contradict its stored output" in manifest.dataset.left_out[0].reason
    assert next(open_path(tmp_path / "out").tasks()).stress_tests == ()


def test_a_window_of_a_source_without_ground_truths_is_unverified(tmp_path):
    days = {"early": "2024-01-31T23:00:00", "first": "2024-02-01", "late": "2024-02-29T19:30:00", "next": "2024-03-01"}
    tasks = [function_task(name, solutions=[], metadata={"date": day}) for name, day in days.items()]
    window = {"start_date": date(2024, 2, 1), "end_date": date(2024, 2, 29)}
    manifest = release(dataset_of(*tasks), "2.0.0", tmp_path / "out", **window)
    assert [task.id for task in open_path(tmp_path / "out").tasks()] == ["first", "late"]
    assert manifest.dataset.verified is False and "Unverified" in (tmp_path / "out" / "README.md").read_text()
    flags = "--version", "2.0.0", "--out", tmp_path / "one", "--start-date", "2024-02-02", "--limit", 1
    command("curate", "release", folder_of(tmp_path / "data", *tasks), *flags)
    assert [task.id for task in open_path(tmp_path / "one").tasks()] == ["late"]


def test_a_version_has_three_numbers(tmp_path):
    with pytest.raises(InputError, match=r"X\.Y\.Z"):
        release(source(), "1.0", tmp_path / "out")


def test_verify_detects_a_change_to_any_file_and_its_loss(released, tmp_path):
    assert verify(released).faults == []
    for number, name in enumerate(files_of(released)):
        changed, lacking = (shutil.copytree(released, tmp_path / f"{role}{number}") for role in "ab")
        with (changed / name).open("ab") as file:
            file.write(b" ")
        (lacking / name).unlink()
        assert name in "".join(verify(changed).faults) and name in "".join(verify(lacking).faults)


def test_verify_detects_added_files_and_links(copy, tmp_path):
    (copy / "blobs" / ".hidden").touch()
    shutil.move(copy / "README.md", tmp_path / "outside")
    (copy / "README.md").symlink_to(tmp_path / "outside")
    done = command("curate", "verify", copy, status=1)
    assert "added: blobs/.hidden" in done.stdout and "README.md is not a regular file" in done.stdout
    assert "no such folder" in command("curate", "verify", tmp_path / "absent", status=2).stderr


def test_the_seal_tells_a_release_from_a_consistent_forgery(released, tmp_path):
    seal = verify(released).seal
    forged = folder_of(tmp_path / "forged", function_task(), version="1.0.0")
    assert not verify(released, seal=seal).faults and not verify(forged).faults
    assert "not the release" in verify(forged, seal=seal).faults[0]
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=released, check=True)


def test_a_rerun_repeats_the_costs_and_finds_what_has_changed(released, tmp_path):
    result = verify(released, rerun=True)
    assert (result.faults, result.costs_compared) == ([], 1)
    (task,) = open_path(released).tasks()
    dearer = task.replace(id="dearer", reference=task.reference.replace(costs=(1,)))
    foreign = task.replace(id="foreign", reference=task.reference.replace(costs=(1,), fingerprint={"counter": "other"}))
    result = verify(folder_of(tmp_path / "out", dearer, foreign, function_task("rotten", WRONG)), rerun=True)
    assert [fault.split()[:3] for fault in result.faults] == [
        ["dearer:", "stress", "test"],
        ["rotten:", "ground", "truth"],
    ]
    assert result.costs_not_compared == 1


@pytest.mark.parametrize("moment", ["tasks.jsonl", "manifest.json"])
def test_a_kill_leaves_no_release_and_the_same_command_then_succeeds(tmp_path, moment):
    data = folder_of(tmp_path / "data", function_task(solutions=[]))
    arguments = ["release", str(data), "--version", "1.0.0", "--out", str(tmp_path / "out")]
    # The real command, held at its last step so that the kill always finds it at work.
    held = "releases.write_cards" if moment == "tasks.jsonl" else "outputs.move_into"
    program = (
        "import time; from coffe_core.storage import outputs\n"
        "from curation import cli; from curation.publishing import releases\n"
        f"{held} = lambda *_, **__: (print(flush=True), time.sleep(60)); cli.main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGKILL)
    assert list(tmp_path.glob(f".coffe-draft-*/{moment}")) and not (tmp_path / "out").exists()
    command("curate", *arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out"]
    assert not verify(tmp_path / "out").faults


def test_diff_tells_which_scores_stay_comparable():
    old = function_task(stress_tests=[stress("[[1]]")])

    def comparable(*tasks, **info):
        result = diff(dataset_of(old), dataset_of(*tasks, **info))
        return not result.obstacles(efficiency=False), not result.obstacles(efficiency=True)

    assert comparable(old) == comparable(old.replace(metadata={"difficulty": "easy"})) == (True, True)
    assert comparable(old.replace(stress_tests=[stress("[[2]]")])) == (True, False)
    assert comparable(function_task("total", SLOW, stress_tests=old.stress_tests)) == (True, False)
    built = old.stress_tests[0].replace(input=Value.of([[1]]), output=Value.of(1))
    assert comparable(old.replace(stress_tests=[built])) == (True, True)
    for changed in (old.replace(prompt="Other"), old.replace(tests=old.tests[1:]), old.replace(time_limit=1)):
        assert comparable(changed) == (False, False)
    assert (
        comparable(old, function_task("new")) == comparable(old, environment={"packages": ["a==1"]}) == (False, False)
    )


def test_another_ground_truth_changes_open_outputs():
    old, new = (function_task("total", code, tests=[case([[1, 2]])]) for code in (QUICK, WRONG))
    assert diff(dataset_of(old), dataset_of(new)).obstacles(efficiency=False)


def test_diff_shows_the_changed_lines(tmp_path):
    old = folder_of(tmp_path / "old", function_task(), function_task("gone"))
    shown = command("curate", "diff", old, folder_of(tmp_path / "new", function_task("total", WRONG))).stdout
    assert "-    return sum(numbers)" in shown and "+    return len(numbers)" in shown
    assert "Tasks removed: gone" in shown and "pass@k: not comparable (1 task removed)" in shown


def test_a_first_ground_truth_that_the_others_outvote_is_left_out(tmp_path):
    task = function_task("total", WRONG_WHEN_LARGE, SLOW, QUICK, stress_tests=[stress("[[1] * 3000]")])
    manifest = release(dataset_of(task), "1.0.0", tmp_path / "out")
    (kept,) = open_path(tmp_path / "out").tasks()
    assert [solution.code for solution in kept.solutions] == [SLOW, QUICK] and kept.stress_tests[0].output.get() == 3000
    assert [item.reason for item in manifest.dataset.left_out] == ["number 0 fails stress test 0"]


def test_a_release_of_some_tasks_does_not_pass_for_the_whole(tmp_path, capsys):
    tasks = [function_task(name, solutions=[]) for name in ("abc311_c", "other")]
    release(dataset_of(*tasks, sources=[{"format": "livecodebench"}]).select(limit=1), "1.0.0", tmp_path / "out")
    assert all(
        "not selected by --limit 1" in (tmp_path / "out" / page).read_text() for page in ("README.md", "CHANGES.md")
    )
    assert "has not had our patches any-cycle" in capsys.readouterr().err


def test_a_release_holds_tests_to_the_validators_that_outrank_them(tmp_path):
    outside = case([[500]], 500).replace(group=GENERATED, validity=Validity.CORROBORATED)
    task = function_task(
        tests=[*function_task().tests, outside],
        stress_tests=[StressCase(input=Value.of([[500] * 2000]))],
        specification=SPECIFICATION,
        specification_origin="llm:m",
    )
    manifest = release(dataset_of(task), "1.0.0", tmp_path / "out")
    (released,) = open_path(tmp_path / "out").tasks()
    assert released.tests == function_task().tests
    assert [each.kind for each in manifest.dataset.left_out] == ["generated_test"]
    assert [each.validity for each in released.stress_tests] == [Validity.UNCHECKED]


def test_a_jurys_validator_outranks_a_persons_test_whatever_a_model_has_specified(tmp_path, runner):
    (task,) = open_path(write_package(tmp_path / "sum")).tasks()
    tests = [StressCase(input=Value.of(text)) for text in ("5000000 1\n", "500 1\n", "5 1\n")]
    task = task.replace(
        stress_tests=tests, specification="a: int(0..100); b: int(0..100)", specification_origin="llm:m"
    )
    assert list(invalid_stress_tests(runner, task)) == [0]
