"""Changing one thing: a generator, a specification, a test, a solution or a task's whole run."""

import json

import pytest

from coffe_core.errors import InputError
from coffe_core.formats import open_path
from coffe_core.formats.findings import FindingRow, Witness, findings_text, read_findings, wrong_ground_truth
from coffe_core.model.info import Remark
from coffe_core.model.tasks import Recipe, Solution, StressCase
from coffe_core.model.values import Value
from curation.merging import merge
from curation.patches.applying import Patching, apply_patches
from curation.patches.proving import prove_patches
from curation.patches.scaffolding import Details, new_patch
from curation.patches.series import read_series
from curation.patches.workbench import unpack_task
from curation.publishing.diffs import diff
from curation.publishing.releases import release
from tests.curation.samples import (
    GENERATOR,
    QUICK,
    SLOW,
    SPECIFICATION,
    WRONG,
    case,
    dataset_of,
    folder_of,
    function_task,
    generated_task,
    series_of,
    several_answers_task,
)
from tests.support import command


def edited(tmp_path, task, changes, kind="weak_tests"):
    """Unpack, replace (old, new) in each file or write or delete it, and make a patch."""
    unpack_task(task, tmp_path / "task")
    for name, change in changes.items():
        path = tmp_path / "task" / name
        if change is None:
            path.unlink()
        else:
            path.write_text(change if isinstance(change, str) else path.read_text().replace(*change))
    new_patch(dataset_of(task), tmp_path / "series", edited=tmp_path / "task", details=Details(kind, "why"))
    return read_series(tmp_path / "series")


def applied(tmp_path, dataset, series):
    apply_patches(dataset, tmp_path / "out", series)
    return next(open_path(tmp_path / "out").tasks())


def proof(dataset, series):
    (only,) = prove_patches(Patching(dataset, series))
    return only.status, only.detail


@pytest.mark.parametrize(("inline", "file"), [(False, "generator_all_sevens.py"), (True, "stress_1.py")])
def test_an_edited_generator_rebuilds_all_its_tests(tmp_path, inline, file):
    task = generated_task(inline=inline)
    series = edited(tmp_path, task, {file: ("[7]", "[8]")})
    ((_, patch),) = series.patches
    assert [edit.matches for edit in patch.edit] == [{"recipes": 3} if inline else {"generators": 1}]
    assert patch.format_version == (1 if inline else 2) and not (patch.add or patch.drop)
    result = applied(tmp_path, dataset_of(task), series)
    assert [(test.input.get(), test.output.get()) for test in result.stress_tests] == [
        ([[8] * size], 8 * size) for size in (10, 100, 1000)
    ]
    assert result.review is None
    changes = diff(dataset_of(task), dataset_of(result))
    assert not changes.obstacles(efficiency=False) and changes.obstacles(efficiency=True)


def test_a_generator_that_fails_is_refused(tmp_path):
    series = edited(tmp_path, generated_task(), {"generator_all_sevens.py": ("[7]", "[1 / 0]")})
    with pytest.raises(InputError, match=r"stress test 0: it cannot be built.*ZeroDivisionError"):
        applied(tmp_path, dataset_of(generated_task()), series)
    assert not (tmp_path / "out").exists()
    assert proof(dataset_of(generated_task()), series)[0] == "failed"


def test_copies_of_a_generator_cannot_be_edited_in_two_ways(tmp_path):
    with pytest.raises(InputError, match="different edits"):
        edited(tmp_path, generated_task(inline=True), {"stress_0.py": ("7", "8"), "stress_1.py": ("7", "9")})


def test_parts_are_added_and_dropped_through_their_files(tmp_path):
    task = generated_task("total", QUICK, WRONG)
    changes = {
        "solution_1.py": None,
        "solution_2.py": SLOW,
        "slow_solution_0.py": SLOW + "# slower\n",
        "tests.toml": ('"[5]"\noutput = "5"', '"(5, 1)"\noutput = "6"'),
        "generator_ones.py": GENERATOR.replace("7", "1"),
        "settings.json": ('"all sevens",\n      "size": 10,', '"ones",\n      "size": 20,'),
    }
    result = applied(tmp_path, dataset_of(task), edited(tmp_path, task, changes))
    assert [(each.code, each.origin) for each in result.solutions] == [
        (QUICK, ""),
        (SLOW, "patch 0001-total-weak-tests"),
    ]
    assert result.tests == (*task.tests[:2], case([(5, 1)], 6)) and len(result.slow_solutions) == 1
    assert [test.output.get() for test in result.stress_tests] == [700, 7000, 20]


def test_an_untouched_folder_is_no_edit(tmp_path):
    task = generated_task(slow_solutions=[Solution(code=SLOW)], tests=[case([[float("inf")]], 1), case([{1}], 1)])
    with pytest.raises(InputError, match="is the same as the dataset's"):
        edited(tmp_path, task, {})


def test_a_new_test_is_proven_by_the_wrong_solution_that_it_exposes(tmp_path):
    task = function_task(tests=[case([[1]], 1)])
    changes = {"wrong_solution_0.py": WRONG, "tests.toml": ("[[tests]]", '[[tests]]\ninput = "[4]"\n[[tests]]')}
    assert proof(dataset_of(task), edited(tmp_path, task, changes)) == (
        "proven",
        "wrong solution 0 passed, and now fails test 1 (wrong_answer)",
    )


def run_of(path, *tasks, findings=(), **info):
    """A folder as stgen writes it."""
    folder_of(path, *tasks, **info)
    (path / "evidence.jsonl").write_text("".join(json.dumps({"task_id": t.id, "run": path.name}) + "\n" for t in tasks))
    (path / "findings.json").write_text(findings_text(findings))
    return open_path(path)


def evidence_in(folder):
    return {row["task_id"]: row["run"] for row in map(json.loads, (folder / "evidence.jsonl").read_text().splitlines())}


@pytest.mark.parametrize(
    ("verdict", "status"), [("n % int(actual) == 0 and 1 < int(actual) < n", "proven"), ("True", "failed")]
)
def test_a_checker_that_stgen_proposes_becomes_a_labelled_patch(tmp_path, verdict, status):
    task, text = several_answers_task(), Value.of
    row = FindingRow(
        task_id=task.id,
        kind="several_answers",
        evidence="they differ",
        checker=f"def check(given, expected, actual):\n    n = int(given)\n    return {verdict}\n",
        credit="model-written (some-model)",
        witness=[Witness.of(text("12"), text("2"), [text("6")], [text("5")])],
    )
    made = run_of(tmp_path / "made", task, findings=[row])
    command("curate", "new-patch", "made", "--finding", "made/findings.json", "--credit", "Reviewed", cwd=tmp_path)
    series = read_series(tmp_path / "patches")
    assert series.patches[0][1].credit == "Checker: model-written (some-model); Reviewed"
    assert proof(made, series)[0] == status
    assert applied(tmp_path, made, series).comparison.checker == row.checker
    assert read_findings(tmp_path / "out/findings.json") == [] and evidence_in(tmp_path / "out") == {task.id: "made"}


def test_a_witness_keeps_the_types_that_toml_lacks(tmp_path):
    values = [Value.of(each) for each in ([{1: None}], (1, 2), {3}, None)]
    row = FindingRow(task_id="total", kind="several_answers", evidence="e", checker="def check(*_): ...")
    row = row.replace(witness=[Witness.of(values[0], values[1], values[2:3], values[3:])])
    new_patch(
        run_of(tmp_path / "made", function_task(), findings=[row]), tmp_path / "series", findings=tmp_path / "made"
    )
    (witness,) = read_series(tmp_path / "series").patches[0][1].witness
    assert list(map(witness.value, [witness.input, witness.expected, *witness.accepted, *witness.rejected])) == values


def test_a_blamed_ground_truth_is_dropped_with_proof_from_an_input_that_was_not_kept(tmp_path):
    late = QUICK.replace("sum(numbers)", "sum(numbers[:5000])")
    task = generated_task("total", QUICK, SLOW, QUICK + "\n", late, contract="def contract(numbers): pass")
    recipe = Recipe(kind="generator", generator="all sevens", size=6000)
    made = run_of(tmp_path / "made", task, findings=[wrong_ground_truth(task, task.solutions[3], "outvoted", recipe)])
    (left_out,) = release(made, "1.0.0", tmp_path / "release").dataset.left_out
    assert left_out.reason.startswith("number 3 is wrong: ")
    new_patch(made, tmp_path / "series", findings=tmp_path / "made/findings.json")
    series = read_series(tmp_path / "series")
    status, detail = proof(made, series)
    assert status == "proven" and "gives 35000, and 3 others give 42000" in detail
    result = applied(tmp_path, made, series)
    assert (result.solutions, result.review) == (task.solutions[:3], task.review)
    disguise = edited(tmp_path / "other", task, {"solution_3.py": ("5000", "5001")}, "wrong_ground_truth")
    assert "still there" in proof(made, disguise)[1]


def test_a_merge_takes_the_last_version_of_each_task_with_its_evidence(tmp_path):
    def version(name, number):
        return generated_task(name, QUICK + "#" * number)

    part = [Remark(task="any others", kind="selection", reason="not selected by --tasks")]
    run_of(tmp_path / "base", *(version(name, 0) for name in "abcd"), licence="MIT")
    run_of(tmp_path / "one", version("c", 1), version("b", 1), left_out=part)
    run_of(tmp_path / "two", version("c", 2), version("e", 2), left_out=part)
    folder_of(tmp_path / "bare", version("d", 3), left_out=part)
    done = command("curate", "merge", "base", "one", "two", "bare", "--out", "out", cwd=tmp_path)
    assert "Replaced 3 tasks: b, c, d." in done.stdout and "Added 1 task: e." in done.stdout
    merged = open_path(tmp_path / "out")
    assert list(merged.tasks()) == [version(*pair) for pair in zip("abcde", (0, 1, 2, 3, 2), strict=True)]
    assert evidence_in(tmp_path / "out") == {"a": "base", "b": "one", "c": "two", "e": "two"}
    assert (merged.info.left_out, merged.info.licence) == ((), "MIT")
    command("curate", "verify", tmp_path / "out")
    merge(open_path(tmp_path / "one"), [open_path(tmp_path / "two")], tmp_path / "part")
    assert [remark.kind for remark in open_path(tmp_path / "part").info.left_out] == ["selection"]
    with pytest.raises(InputError, match="this command reads"):
        merge(merged, [open_path(tmp_path / "one")], tmp_path / "one", force=True)


def test_a_merge_does_not_claim_patches_that_the_new_task_lacks_or_bring_a_dropped_one_back(tmp_path, capsys):
    raw = dataset_of(function_task("total", WRONG), function_task("bad"), function_task("other"))
    mend = {"edit": [{"old": "len(", "new": "sum(", "matches": {"solutions": 1}}]}
    series = series_of(tmp_path / "series", mend, {"task": "bad", "drop": [{"what": "task"}]})
    apply_patches(raw, tmp_path / "base", read_series(series))
    merge(open_path(tmp_path / "base"), [raw], tmp_path / "out")
    merged = open_path(tmp_path / "out")
    assert [task.id for task in merged.tasks()] == ["total", "other"]
    assert [note.id for note in merged.info.patches] == ["patch-2"]
    assert "have not had the patches patch-1" in capsys.readouterr().err
    with pytest.raises(InputError, match="another licence"):
        merge(dataset_of(function_task(), licence="A"), [dataset_of(function_task(), licence="B")], tmp_path / "mixed")


def test_a_narrower_specification_removes_the_tests_that_it_rejects(tmp_path):
    task = generated_task(specification=SPECIFICATION, specification_origin="inferred")
    result = applied(tmp_path, dataset_of(task), edited(tmp_path, task, {"specification.txt": ("1000", "100")}))
    assert (result.stress_tests, result.specification_origin, result.review) == (task.stress_tests[:2], "user", None)
    assert "above 100" in open_path(tmp_path / "out").info.left_out[0].reason
    with pytest.raises(InputError, match="specification that is not valid"):
        edited(tmp_path / "typo", task, {"specification.txt": ("list", "lsit")})


def test_what_a_specification_built_is_built_again(tmp_path):
    test = StressCase(input=Value.of([[1]]), output=Value.of(1), recipe=Recipe(kind="specification", size=50))
    task = function_task(specification=SPECIFICATION, stress_tests=[test])
    result = applied(tmp_path, dataset_of(task), edited(tmp_path, task, {"specification.txt": ("0..9", "5..5")}))
    assert [(each.input.get(), each.output.get()) for each in result.stress_tests] == [([[5] * 50], 250)]


def test_an_edited_generator_must_keep_to_the_specification(tmp_path):
    task = generated_task(specification=SPECIFICATION)
    with pytest.raises(InputError, match="your specification rejects it"):
        applied(tmp_path, dataset_of(task), edited(tmp_path, task, {"generator_all_sevens.py": ("7", "70")}))
