"""A patch to a problem package takes effect, both in our judging and in the package that we export."""

import json

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.formats.findings import ground_truth_drop, mark
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import GENERATED, Case, Solution
from coffe_core.model.values import Value
from curation.merging import merge
from curation.patches.applying import apply_patches
from curation.patches.changes import reach
from curation.patches.deriving import changes_between
from curation.patches.series import read_series
from curation.publishing.diffs import diff
from curation.publishing.kattis.packages import write_packages
from curation.publishing.kattis.patched import patched_files
from tests.curation.samples import dataset_of, files_of, series_of
from tests.packages import FILES, VALIDATOR, write_package
from tests.support import command

STATEMENT, IN_PYTHON = "problem_statement/problem.en.tex", "submissions/accepted/sum.py"
LEGACY = {"data/secret/testdata.yaml": "output_validator_flags: float_tolerance 1e-9\non_reject: continue\n"}
LATER = {
    "problem.yaml": "name: Sum\nproblem_format_version: 2025-09\nlimits: {time_limit: 1}\n",
    "data/secret/group/test_group.yaml": "output_validator_args: [float_tolerance, 1e-9]\n",
}
REJECTS_ALL = "raise SystemExit(43)\n"
LEGACY_CHECKER = {"problem.yaml": "name: Sum\nvalidation: custom\n", "output_validators/no.py": REJECTS_ALL}
LATER_CHECKER = LATER | {"output_validator/no.py": REJECTS_ALL}
MAIN = "from helper import join\nfor line in [input()]:\n    print(join(*map(int, line.split())))\n"
TWINS = {
    "submissions/accepted/plus/main.py": MAIN,
    "submissions/accepted/plus/helper.py": "def join(a, b):\n    return a + b\n",
    "submissions/accepted/times/main.py": MAIN,
    "submissions/accepted/times/helper.py": "def join(a, b):\n    return a * b\n",
}

TOLERANCE = {"set": [{"field": "comparison.tolerance", "value": 0.01}]}
CHECKER = {"checker": "def check(given, expected, actual):\n    return abs(float(expected) - float(actual)) < 0.01\n"}


def patch_and_export(tmp_path, runner, changes, patch):
    """The task after its patch, and as its exported package has it."""
    package = load_dataset(write_package(tmp_path / "sum", changes))
    apply_patches(package, tmp_path / "patched", read_series(series_of(tmp_path / "series", {"task": "sum"} | patch)))
    (patched,) = write_packages(runner, load_dataset(tmp_path / "patched"), tmp_path / "out", force=False)
    (exported,) = load_dataset(tmp_path / "out/sum").tasks()
    return patched, exported


def off_by(error):
    return Solution(code=f"print(sum(map(int, input().split())) + {error})")


@pytest.mark.parametrize(
    ("changes", "patch"),
    [
        ({}, TOLERANCE),
        (LEGACY, TOLERANCE),
        (LATER, TOLERANCE),
        (LEGACY, CHECKER),
        (LEGACY_CHECKER, CHECKER),
        (LATER_CHECKER, CHECKER),
    ],
)
def test_a_comparison(tmp_path, runner, changes, patch):
    for task in patch_and_export(tmp_path, runner, changes, patch):
        assert [judge(runner, task, off_by(error)).passed for error in (0.001, 1)] == [True, False]


@pytest.mark.parametrize("changes", [LEGACY, LATER])
def test_a_time_limit(tmp_path, runner, changes):
    _, exported = patch_and_export(tmp_path, runner, changes, {"set": [{"field": "time_limit", "value": 2.5}]})
    assert exported.jury_limits.seconds == 2.5


def test_a_statement_keeps_its_comments_and_nothing_else_changes(tmp_path, runner):
    statement = FILES[STATEMENT].replace("Their sum.", "Their sum. % It fits.") + "% The end."
    edit = {"old": "Add two", "new": "Add\nthe two", "matches": {"prompt": 1}}
    patch = {"edit": [edit], "changes_prompt": True}
    patched, exported = patch_and_export(tmp_path, runner, {STATEMENT: statement}, patch)
    assert exported.prompt == patched.prompt
    given, written = files_of(tmp_path / "sum"), files_of(tmp_path / "out/sum")
    assert all(comment in written[STATEMENT] for comment in (b"% The trick is to add.", b"% It fits.", b"% The end."))
    assert [name for name in given | written if given[name] != written[name]] == [STATEMENT]


@pytest.mark.parametrize(
    ("changes", "patch"),
    [(LEGACY_CHECKER, TOLERANCE), ({}, {"set": [{"field": "comparison.any_case", "value": True}]})],
)
def test_a_setting_that_would_have_no_effect_is_refused(tmp_path, runner, changes, patch):
    with pytest.raises(InputError, match="would have no effect"):
        patch_and_export(tmp_path, runner, changes, patch)


def test_a_patched_checker_is_asked_only_about_what_the_tolerance_rejects(tmp_path, runner):
    changes = {"problem.yaml": "name: Sum\nvalidator_flags: float_tolerance 1e-3\n"}
    patch = {"checker": "def check(given, expected, actual):\n    return False\n"}
    for task in patch_and_export(tmp_path, runner, changes, patch):
        assert [judge(runner, task, off_by(error)).passed for error in (1e-5, 1)] == [True, False]


@pytest.mark.parametrize(
    "flags", [LEGACY, LATER, {"data/secret/group/testdata.yaml": LEGACY["data/secret/testdata.yaml"]}]
)
def test_new_tests_get_the_flags_of_the_others_and_a_sample_stays_one(tmp_path, runner, flags):
    inputs = {"secret": "2 2\n", "sample": "1 3\n"}
    tests = [{"what": "test", "input": text, "output": "4\n", "group": group} for group, text in inputs.items()]
    patched, exported = patch_and_export(tmp_path, runner, flags, {"add": tests})
    assert exported.comparison == patched.comparison and exported.comparison.allowed_errors == (1e-9, 1e-9)
    assert sorted(case.group for case in exported.tests) == ["sample", "sample", "secret", "secret"]


def test_an_edit_reaches_a_submission_that_is_a_folder_even_if_it_only_indents(tmp_path, runner):
    edit = {"old": "\n    print(", "new": "\nprint(", "matches": {"solutions": 2}}
    patched, exported = patch_and_export(tmp_path, runner, TWINS, {"edit": [edit]})
    assert exported.solutions == patched.solutions


def test_solutions_with_the_same_main_file_are_told_apart(tmp_path):
    (task,) = load_dataset(write_package(tmp_path / "sum", TWINS)).tasks()
    twins = [each for each in task.solutions if each.files]
    assert len(set(map(mark, twins))) == 2 and ground_truth_drop(task, twins[0]).matches == 1


def test_a_layout_for_single_files_gets_no_part_of_a_program(tmp_path):
    package = write_package(tmp_path / "sum", TWINS)
    command("curate", "export", package, "--format", "apps", "--out", tmp_path / "apps.jsonl")
    assert json.loads(json.loads((tmp_path / "apps.jsonl").read_text())["solutions"]) == [FILES[IN_PYTHON]]


def test_dropping_a_ground_truth_can_move_the_time_limit(tmp_path):
    (task,) = load_dataset(write_package(tmp_path / "sum")).tasks()
    fewer = task.replace(solutions=task.solutions[:1])
    assert reach(task, fewer) == "tests" and diff(dataset_of(task), dataset_of(fewer)).obstacles(efficiency=False)
    reordered = task.replace(solutions=task.solutions[::-1])
    assert not diff(dataset_of(task), dataset_of(reordered)).obstacles(efficiency=False)


def test_a_merge_keeps_no_test_that_another_validator_has_let_in(tmp_path):
    (task,) = load_dataset(write_package(tmp_path / "sum")).tasks()
    generated = Case(input=Value.of("1024 1024\n"), output=Value.of("2048\n"), group=GENERATED, validity="validated")
    stricter = task.replace(input_validators=[task.input_validators[0].replace(code=VALIDATOR.replace("10**6", "20"))])
    merge(dataset_of(task.replace(tests=(*task.tests, generated))), [dataset_of(stricter)], tmp_path / "out")
    assert list(load_dataset(tmp_path / "out").tasks()) == [stricter]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (LEGACY_CHECKER, "output validator"),
        ({"input_validators/validate.py": "exit(42)"}, "input validators"),
        ({".timelimit": "3"}, "limits"),
        (TWINS, "further files"),
    ],
)
def test_an_edit_that_no_patch_can_hold_is_refused(tmp_path, changes, named):
    (task,) = load_dataset(write_package(tmp_path / "sum")).tasks()
    (edited,) = load_dataset(write_package(tmp_path / "edited/sum", changes)).tasks()
    with pytest.raises(InputError, match=named):
        changes_between(task, edited)


@pytest.mark.parametrize("name", ["/elsewhere/x", "../x"])
def test_the_name_of_a_test_cannot_leave_its_package(name):
    with pytest.raises(ValueError, match="not a path within"):
        Case(input=Value.of("1\n"), name=name)


def test_a_statement_that_shows_a_sample_itself_stays_whole(tmp_path, runner):
    statement = FILES[STATEMENT] + "\nSample Input 1\n\n1 2\n\nThe end.\n"
    patch_and_export(tmp_path, runner, {STATEMENT: statement}, TOLERANCE)
    assert (tmp_path / "out/sum" / STATEMENT).read_text() == statement


def test_a_patch_that_replaces_the_checker_can_set_the_comparison_too(tmp_path, runner):
    patch = CHECKER | {"set": [{"field": "comparison.tolerance", "value": 0}]}
    patched, _ = patch_and_export(tmp_path, runner, LEGACY_CHECKER, patch)
    assert patched.comparison.allowed_errors == (0, 0)


@pytest.mark.parametrize(("old", "new"), [("two", "both"), ("sum.\n", "sum.\n\nA note.\n"), ("Add", "Hello.\n\nAdd")])
def test_a_comment_of_several_paragraphs_outlasts_a_patch_to_the_statement(tmp_path, old, new):
    name, statement = "problem_statement/problem.en.md", "Add two.\n<!-- Notes\n\nJust add.\n-->\n\nPrint the sum.\n"
    folder = write_package(tmp_path / "sum", {name: statement, STATEMENT: None})
    (task,) = load_dataset(folder).tasks()
    files = patched_files(task.replace(prompt=task.prompt.replace(old, new)))
    assert files[name].get() == statement.replace(old, new)
