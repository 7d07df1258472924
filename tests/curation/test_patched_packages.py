"""A patch to a problem package takes effect, both in our judging and in the package that we export."""

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import Solution
from curation.patches.applying import apply_patches
from curation.patches.series import read_series
from curation.publishing.kattis.packages import write_packages
from tests.curation.samples import files_of, series_of
from tests.packages import FILES, write_package

STATEMENT = "problem_statement/problem.en.tex"
LEGACY = {"data/secret/testdata.yaml": "output_validator_flags: float_tolerance 1e-9\non_reject: continue\n"}
LATER = {
    "problem.yaml": "name: Sum\nproblem_format_version: 2025-09\nlimits: {time_limit: 1}\n",
    "data/secret/group/test_group.yaml": "output_validator_args: [float_tolerance, 1e-9]\n",
}
REJECTS_ALL = "raise SystemExit(43)\n"
LEGACY_CHECKER = {"problem.yaml": "name: Sum\nvalidation: custom\n", "output_validators/no.py": REJECTS_ALL}
LATER_CHECKER = LATER | {"output_validator/no.py": REJECTS_ALL}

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
