import random
from pathlib import Path

import pytest

from coffe_core.errors import InputError
from coffe_core.formats import open_path
from coffe_core.formats.findings import mark
from coffe_core.formats.patching import unapplied_patches
from coffe_core.model.info import Source
from coffe_core.model.tasks import Solution
from coffe_core.storage.paths import bundled
from curation.patches.applying import Patching, apply_patches
from curation.patches.changes import changed
from curation.patches.deriving import changes_between
from curation.patches.proving import prove_patches
from curation.patches.scaffolding import Details, new_patch
from curation.patches.series import Patch, read_series
from curation.patches.workbench import unpack_task
from tests.curation.samples import (
    QUICK,
    SLOW,
    WRONG,
    case,
    class_task,
    dataset_of,
    files_of,
    folder_of,
    function_task,
    series_of,
    stress,
)
from tests.support import command

FROZEN = Path(__file__).parent / "frozen_v1"
MEND = {"edit": [{"old": "len(", "new": "sum(", "matches": {"solutions": 1}}], "touches": "reference"}


def edit(old, new, leave=(), **matches):
    return {"edit": [{"old": old, "new": new, "matches": matches, "leave": list(leave)}]}


def patched(tmp_path, tasks, *patches, **settings):
    apply_patches(
        dataset_of(*tasks), tmp_path / "out", read_series(series_of(tmp_path / "series", *patches, **settings))
    )
    return open_path(tmp_path / "out")


def test_each_kind_of_change(tmp_path):
    task = function_task("total", WRONG, SLOW, stress_tests=[stress("[[1]]")] * 3, metadata={"copies": [WRONG]})
    repeats = {"what": "stress_test", "which": mark(task.stress_tests[0]), "matches": 3, "keep_first": True}
    dataset = patched(
        tmp_path,
        [task, function_task("other")],
        edit("len(", "sum(", solutions=1, metadata=1),
        {"set": [{"field": "metadata.difficulty", "value": "easy"}, {"field": "time_limit", "value": 2}]},
        {"checker": "def check(given, expected, actual):\n    return False\n"},
        {"drop": [{"what": "test", "which": mark(task.tests[1])}], "weakens_test": True},
        {"drop": [repeats, {"what": "ground_truth", "which": mark(task.solutions[1])}]},
        {"task": "other", "drop": [{"what": "task"}], "reason": "it is hopeless"},
        quirk=[{"tasks": ["total", "elsewhere"], "kind": "flaky", "reason": "known"}],
    )
    (result,) = dataset.tasks()
    assert result.solutions == (Solution(code=QUICK),) and result.metadata == {"copies": [QUICK], "difficulty": "easy"}
    assert (result.time_limit, len(result.tests), len(result.stress_tests)) == (2, 2, 1) and result.comparison.checker
    assert [note.id for note in dataset.info.patches] == [f"patch-{number}" for number in range(1, 7)]
    assert [(item.task, item.reason) for item in dataset.info.left_out] == [("other", "it is hopeless")]
    assert [quirk.task for quirk in dataset.info.quirks] == ["total"]


@pytest.mark.parametrize(
    ("patch", "complaint"),
    [
        (edit("len(", "sum(", solutions=2, metadata=1), r"expects 2 matches in total\.solutions, found 1"),
        (edit("len(", "sum(", solutions=1), r"total\.metadata repeats"),
        (edit("Add up", "Sum", prompt=1), "changes the prompt"),
        (edit("starter", "begin", metadata=1), "changes the prompt"),
        (edit("len(", "sum(", solutions=1, metadata=1) | {"touches": "metadata"}, "changes the reference"),
        (edit("len(", "len(", solutions=1, metadata=1), "changes nothing"),
        ({"set": [{"field": "time_limit", "value": 1}], "touches": "reference"}, "changes the tests"),
        ({"set": [{"field": "time_limit", "value": -1}]}, "makes total invalid"),
        ({"set": [{"field": "metadata.copy", "was": "x", "value": "y"}]}, "to be 'x'"),
        ({"set": [{"field": "metadata.absent.deeper", "value": "y"}]}, "no such place"),
        ({"set": [{"field": "prompt", "value": "y"}]}, "not valid: set.0.field"),
        ({"drop": [{"what": "test", "which": mark(case([[]], 0))}]}, "weakens_test"),
        ({"drop": [{"what": "test", "which": "0123"}]}, "found 0"),
        ({"drop": [{"what": "ground_truth", "which": mark(Solution(code=WRONG))}]}, "drops the last"),
        ({"checker": "def verify(): ..."}, "must define check"),
        ({"task": "absent", "drop": [{"what": "task"}]}, "does not have"),
        ({}, "changes nothing"),
        ({"edits": []}, "edits: Extra"),
        ({"format_version": 4}, "Upgrade"),
        ({"add": [{"what": "test", "input": "[1, 2]", "output": "3"}]}, "adds a test that total has"),
        ({"add": [{"what": "test", "input": "numbers"}]}, "not a Python literal"),
        ({"add": [{"what": "test", "code": "pass"}]}, "a test has no code"),
        ({"add": [{"what": "ground_truth"}]}, "needs its code"),
        ({"add": [{"what": "stress_test", "recipe": {"kind": "generator", "generator": "g"}}]}, "has no source"),
        ({"add": [{"what": "slow_solution", "code": SLOW}], "touches": "metadata"}, "changes the reference"),
        ({"id": "patch-1", "drop": [{"what": "task"}]}, "same id"),
    ],
)
def test_a_patch_that_does_not_fit_is_refused_and_nothing_is_written(tmp_path, patch, complaint):
    tasks = [
        function_task("first", WRONG),
        function_task("total", WRONG, metadata={"copy": WRONG, "starter_code": "starter"}),
    ]
    with pytest.raises(InputError, match=complaint):
        patched(tmp_path, tasks, MEND | {"task": "first"}, patch)
    assert [path.name for path in tmp_path.iterdir()] == ["series"]


def test_a_declared_change_of_prompt_is_allowed(tmp_path):
    dataset = patched(tmp_path, [function_task()], edit("Add up", "Sum", prompt=1) | {"changes_prompt": True})
    assert next(dataset.tasks()).prompt.startswith("Sum") and dataset.info.patches[0].changes_prompt


def test_applying_can_be_repeated_and_done_in_stages(tmp_path):
    data = folder_of(tmp_path / "data", function_task("total", WRONG), function_task("other"))
    series = series_of(tmp_path / "series", MEND, {"version": 2, "task": "other", "drop": [{"what": "task"}]})

    def apply(source, *options, status=0):
        return command("curate", "apply-patches", source, "--patches", series, *options, cwd=tmp_path, status=status)

    apply(data)
    whole = files_of(tmp_path / "sample-patched")
    apply(data)
    assert "exists already" in apply(data, "--up-to", 1, status=2).stderr
    apply(data, "--up-to", 1, "--out", "first")
    assert "had 1 patch of the series already" in apply("first", "--out", "second").stdout
    assert files_of(tmp_path / "second") == files_of(tmp_path / "sample-patched") == whole
    series_of(series, edit("len(", "max(", solutions=1))
    assert "differs from the patch" in apply("first", "--out", "third", status=2).stderr


def proofs(tmp_path, tasks, *patches):
    series = read_series(series_of(tmp_path / "series", *patches))
    return [(proof.status, proof.detail) for proof in prove_patches(Patching(dataset_of(*tasks), series))]


def test_a_check_proves_a_real_mend_and_no_other(tmp_path):
    tasks = [
        function_task("total", WRONG),
        function_task("still", WRONG),
        function_task("sound"),
        function_task("other"),
    ]
    results = proofs(
        tmp_path,
        tasks,
        MEND,
        edit("len(numbers)", "-1", solutions=1) | {"task": "still"},
        edit("sum(numbers)", "sum(numbers, 0)", solutions=1) | {"task": "sound"},
        {"task": "other", "kind": "wrong_test", "drop": [{"what": "task"}], "on_trust": "we were told"},
    )
    assert [status for status, _ in results] == ["proven", "failed", "failed", "on trust"]
    assert "shows before" in results[2][1]


def test_a_checker_that_accepts_too_much_fails_its_witness(tmp_path):
    witness = {"input": [[1]], "expected": 1, "accepted": [-1], "rejected": [2]}
    patch = {"checker": "def check(given, expected, actual):\n    return True\n", "witness": [witness]}
    assert proofs(tmp_path, [function_task()], patch) == [("failed", "the wrong answer 2 is accepted")]


def test_the_shipped_checkers_pass_their_witnesses():
    series = read_series(bundled("patches") / "livecodebench")
    stand_ins = [
        function_task(patch.task, solutions=[], kind="function" if patch.task.isdigit() else "stdin")
        for _, patch in series.patches
        if patch.checker
    ]
    results = prove_patches(Patching(dataset_of(*stand_ins), series))
    assert len(results) == 14
    assert {proof.patch.task: proof.status for proof in results if proof.status != "proven"} == {"abc327_b": "on trust"}


def test_the_core_knows_which_shipped_patches_a_dataset_lacks():
    info = dataset_of(sources=[Source(format="classeval")]).info
    assert unapplied_patches(info, {"ClassEval_51", "ClassEval_0"}) == ["numpy-mat", "float-of-a-matrix"]
    had = [patch.note() for _, patch in read_series(bundled("patches") / "classeval", up_to=1).patches]
    assert len(had) == 6 and unapplied_patches(info.replace(patches=had), {"ClassEval_51"}) == []
    assert unapplied_patches(dataset_of().info, {"ClassEval_51"}) == []


def test_derived_edits_reproduce_any_edit_of_a_text():
    rng = random.Random(4)
    for _ in range(300):
        words = rng.choices(["a", "aa", "total", " ", "\n", "\n", "(", "x = 1\n"], k=rng.randint(1, 40))
        edited = [word for old in words for word in rng.choices([[old], [], [old, "b"], ["\n"]], [12, 1, 1, 1])[0]]
        before, after = (function_task("total", "".join(each)) for each in (words, edited))
        if before != after:
            header = {"id": "p", "version": 1, "task": "total", "kind": "k", "reason": "r", "credit": ""}
            assert changed(Patch(**header, touches="tests", **changes_between(before, after)), before) == after


def test_a_patch_from_an_unpacked_task_is_small_and_says_what_it_does(tmp_path):
    filler = "".join(f"def test_{number}(self):\n    self.assertTrue({number} + 1)\n" for number in range(30))
    task = class_task("Task/1", "size = 2", filler + "def test_size(self):\n    self.assertEqual(Thing.size, 3)\n")
    task = task.replace(metadata={"methods_info": [{"test_code": task.unit_tests.code}], "level": 1})
    unpack_task(task, tmp_path / "task")
    test, settings = tmp_path / "task" / "test.py", tmp_path / "task" / "settings.json"
    test.write_bytes(test.read_bytes().replace(b"size, 3", b"size, 2").replace(b"\n", b"\r\n"))
    settings.write_text(settings.read_text().replace('"level": 1', '"level": 2'))
    made = new_patch(dataset_of(task), tmp_path / "series", edited=tmp_path / "task", details=Details("fails", "why"))
    ((_, patch),) = read_series(tmp_path / "series").patches
    assert made.path.name == "0001-task-1-fails.toml" and patch.touches == "tests" and not patch.changes_prompt
    assert [(len(each.old) < 30, each.matches) for each in patch.edit] == [(True, {"test": 1, "metadata": 1})]
    assert [(each.field, each.was, each.value) for each in patch.set] == [("metadata.level", 1, 2)]


def test_a_patch_from_a_finding_drops_what_it_blames(tmp_path):
    data = folder_of(tmp_path / "data", function_task("total", QUICK, WRONG), function_task("lone", WRONG))
    command("curate", "audit", data, "--checks", "run", "--json", "found.json", cwd=tmp_path, status=1)
    start = ("curate", "new-patch", data, "--finding", "found.json")
    assert "--task total --kind fails" in command(*start, cwd=tmp_path, status=2).stderr
    command(*start, "--task", "total", cwd=tmp_path)
    assert (
        "1 proven" in command("curate", "apply-patches", data, "--patches", "patches", "--check", cwd=tmp_path).stdout
    )
    assert "fill it in" in command(*start, "--task", "lone", cwd=tmp_path).stdout
    with pytest.raises(InputError, match=r"0002-lone-fails\.toml is not valid: it changes nothing"):
        read_series(tmp_path / "patches")


def test_a_check_is_not_fooled_by_a_patch_that_hides_or_moves_the_defect(tmp_path):
    lucky = "import random\ndef total(numbers):\n    return sum(numbers) + (random.random() < 0.3)\n"
    label = {"set": [{"field": "metadata.note", "value": "seen"}], "touches": "metadata"}
    tasks = [function_task("total", QUICK, lucky), function_task("twin"), function_task("late", SLOW)]
    results = proofs(
        tmp_path,
        tasks,
        edit("random.random() < 0.3", "1", solutions=1) | {"kind": "flaky"},
        label | {"task": "twin", "kind": "duplicate"},
        edit("result = 0", "result = 1", solutions=1) | {"task": "late", "on_trust": "we were told"},
        label | {"task": "late", "on_trust": "we were told"},
    )
    assert [status for status, _ in results] == ["failed", "failed", "on trust", "failed"]
    assert "ground truth 1" in results[0][1] and "still there" in results[1][1]


@pytest.mark.parametrize(
    "change", [{"drop": [{"what": "test_class", "which": "More"}]}, edit("def test_b", "def skip_b", test=1)]
)
def test_losing_a_unit_test_must_be_declared(tmp_path, change):
    task = class_task("total", "pass", "def test_a(self): pass\ndef test_b(self): pass")
    code = task.unit_tests.code + "class More(Tests): pass\nclass Fixture: pass\n"
    task = task.replace(unit_tests=task.unit_tests.replace(code=code, classes=["Tests", "More", "Fixture"]))
    with pytest.raises(InputError, match="weakens_test"):
        patched(tmp_path, [task], change)
    assert patched(tmp_path, [task], {"drop": [{"what": "test_class", "which": "Fixture"}]}).info.patches


def test_a_file_added_to_an_unpacked_task_is_not_ignored(tmp_path):
    unpack_task(function_task(), tmp_path / "task")
    (tmp_path / "task" / "stress_0.py").write_text("[[1]]")
    with pytest.raises(InputError, match=r"stress_0\.py is a part that total does not have"):
        new_patch(dataset_of(function_task()), tmp_path, edited=tmp_path / "task", details=Details("fails", "why"))


def test_the_frozen_series_applies_and_keeps_its_checksum(tmp_path):
    task = function_task("total", WRONG, SLOW)
    apply_patches(dataset_of(task), tmp_path / "out", read_series(FROZEN / "series"))
    dataset = open_path(tmp_path / "out")
    (result,) = dataset.tasks()
    assert (result.solutions, result.time_limit) == ((Solution(code=QUICK),), 2) and result.comparison.checker
    # Datasets that have had a patch recognise it by this.
    assert dataset.info.patches[0].sha256.startswith("f22ac54cddd0490b") and dataset.info.quirks[0].kind == "flaky"


def test_the_frozen_findings_and_unpacked_task_make_patches(tmp_path):
    task = function_task("total", QUICK, WRONG, "total = max")
    new_patch(dataset_of(task), tmp_path, findings=FROZEN / "findings.json")
    new_patch(dataset_of(function_task("total", WRONG)), tmp_path, edited=FROZEN / "task", details=Details("a", "b"))
    (_, dropping), (_, editing) = read_series(tmp_path).patches
    assert changed(dropping, task) == changed(editing, function_task("total", WRONG)) == function_task()
