"""A setter's way: audit a package, add tests, and export it. Kattis's own tool judges what we write."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.judging.verdicts import accepts
from coffe_core.model.tasks import Case, Comparison, Task
from coffe_core.model.values import Value
from curation.audit.examples import examples_in
from curation.publishing.kattis.programs import checker_and_flags
from curation.publishing.kattis.statements import statement_file
from tests.eval.samples import write_dataset
from tests.packages import FILES, write_package
from tests.support import command, unavailable

SLOW = "a, b = map(int, input().split())\nfor _ in range(b * 1000):\n    a += 1\nprint(a - b * 999)\n"
WRONG = "a, b = map(int, input().split())\nprint(a + b if a else 1)\n"


def verify_problem(package, tmp_path):
    program = Path(sys.executable).with_name("verifyproblem")
    if not program.exists():
        unavailable("install problemtools")
    (tmp_path / "problemtools").mkdir(exist_ok=True)
    python = {"compile": f"{sys.executable} -m py_compile {{files}}", "run": f'{sys.executable} "{{mainfile}}"'}
    (tmp_path / "problemtools/languages.yaml").write_text(json.dumps({"python3": python}))
    arguments = [program, package, "-p", "config", "validators", "data", "submissions"]
    environment = {"XDG_CONFIG_HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(arguments, capture_output=True, text=True, env=environment, timeout=400)
    assert done.returncode == 0 and " 0 errors" in done.stdout, done.stdout + done.stderr
    return done.stdout


CHECKER_WITH_GLOBALS = """\
rules = types = sys = given = {"1": "one"}
def check(_, expected, actual):
    return all(each.get(expected) == actual for each in (rules, types, sys, given))
"""


def test_verifyproblem_accepts_a_demo_task(tmp_path):
    selection = "--dataset", "demo", "--tasks", "demo/inversions", "--language", "cpp"
    command("stgen", "generate", *selection, "--effort", "quick", "--num", 1, "--out", tmp_path / "made")
    command("curate", "export", tmp_path / "made", "--format", "kattis", "--out", tmp_path / "out")
    package = tmp_path / "out/demoinversions"
    assert (package / "data/secret/stress-001.in").read_text().startswith("100000\n")
    assert "(C++) OK: AC" in verify_problem(package, tmp_path)


def test_verifyproblem_accepts_an_apps_task(tmp_path, data):
    command("curate", "export", "apps-train", "--limit", 1, "--format", "kattis", "--out", tmp_path / "out")
    (package,) = (tmp_path / "out").iterdir()
    assert "OK: AC" in verify_problem(package, tmp_path)
    (task,) = load_dataset(package).tasks()
    assert len(task.tests) == len(next(load_dataset("apps-train").tasks()).tests) and task.input_validators


def test_a_package_keeps_all_that_it_had_and_its_new_tests_stop_what_it_let_through(tmp_path):
    added = {"submissions/time_limit_exceeded/count.py": SLOW, "submissions/wrong_answer/zero.py": WRONG}
    package = write_package(tmp_path / "sum", added)
    (package / "input_validators/validate.py").chmod(0o755)
    command("curate", "audit", package, "--json", tmp_path / "found.json", status=1)
    slow, wrong = sorted(row["evidence"] for row in json.loads((tmp_path / "found.json").read_text()))
    assert "time_limit_exceeded/count.py" in slow and "wrong_answer/zero.py" in wrong

    command("stgen", "harden", "--dataset", package, "--num", 8, "--out", tmp_path / "hard")
    command("stgen", "generate", "--dataset", tmp_path / "hard", "--effort", "quick", "--out", tmp_path / "made")
    (task,) = load_dataset(tmp_path / "made").tasks()
    assert {test.validity for test in task.stress_tests} == {"validated"}
    command("curate", "export", tmp_path / "made", "--format", "kattis", "--out", tmp_path / "out")
    out = tmp_path / "out/sum"
    for name in {**FILES, **added}:
        assert (out / name).read_bytes() == (package / name).read_bytes()
        assert (out / name).stat().st_mode & 0o100 == (package / name).stat().st_mode & 0o100
    assert list(out.glob("data/secret/stress-*.ans")) and list(out.glob("data/secret/hardened-*.in"))
    command("curate", "audit", out, "--checks", "submissions,contract")
    refusal = command("curate", "export", package, "--format", "kattis", "--out", tmp_path / "out", status=2)
    assert "exists already" in refusal.stderr


@pytest.mark.parametrize("task_id", ["../../escape", "ÅÄÖ"])
def test_an_id_and_a_statement_stay_text(tmp_path, task_id):
    tests = 'tests = [{input = "1", output = "1"}]\n[[solutions]]\ncode = "print(1)"\n'
    (tmp_path / "p.toml").write_text(f'id = "{task_id}"\nkind = "stdin"\nprompt = \'\\input{{x}} 100%\'\n{tests}')
    command("curate", "export", tmp_path / "p.toml", "--format", "kattis", "--out", tmp_path / "out")
    (statement,) = tmp_path.glob("out/*/problem_statement/problem.en.tex")
    assert statement.parts[-3].isalnum() and "\\textbackslash{}input\\{x\\} 100\\%" in statement.read_text()


def test_exporting_again_leaves_nothing_stale_and_never_writes_into_the_source(tmp_path):
    files = {"statement.md": "Print 1.", "a.py": "print(1)", "b.py": "print(1)", "1.in": "1", "2.in": "2", "3.in": "3"}
    (folder := tmp_path / "one").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    export = "curate", "export", folder, "--format", "kattis", "--force", "--out"
    command(*export, tmp_path / "out")
    (folder / "3.in").unlink()
    (folder / "a.py").unlink()
    command(*export, tmp_path / "out")
    assert [path.name for path in tmp_path.glob("out/one/submissions/*/*")] == ["01_b.py"]
    assert len(list(tmp_path.glob("out/one/data/*/*.in"))) == 2
    assert "is not a package" in command(*export, tmp_path, status=2).stderr


def test_a_package_gets_its_patched_code_and_a_validator_if_it_has_none(tmp_path):
    (task,) = load_dataset(write_package(tmp_path / "sum", {"input_validators/validate.py": None})).tasks()
    edited = [each.replace(code=each.code.replace("map(int", "map(eval")) for each in task.solutions]
    write_dataset(tmp_path / "patched", [task.replace(solutions=edited)])
    command("curate", "export", tmp_path / "patched", "--format", "kattis", "--out", tmp_path / "out")
    assert "map(eval" in (tmp_path / "out/sum/submissions/accepted/sum.py").read_text()
    assert (tmp_path / "out/sum/input_validators/validate.py").exists()


def test_a_setters_markdown_is_typeset_and_no_broken_solution_is_lost_or_hidden(tmp_path):
    statement = (
        "# Sum\n\nPay $5 or $6 for **two** numbers $a_1$, `b`.\n\n"
        "## Input\nTwo integers a and b (1 <= a, b <= 2*10^3).\n\n"
        "## Example\nInput:\n```\n1 2\n```\nOutput:\n```\n3\n```\n"
    )
    right = FILES["submissions/accepted/sum.py"]
    programs = {"sum.py": right, "typo.py": "print(", "brute.py": "for", "naive.py": "print(0)"}
    (tmp_path / "sum").mkdir()
    for name, text in {"statement.md": statement, "1.in": "1 2\n", "1.ans": "3\n", **programs}.items():
        (tmp_path / "sum" / name).write_text(text)
    flags = "--effort", "quick", "--num", 1, "--out", tmp_path / "made"
    said = command("stgen", "generate", "--dataset", tmp_path / "sum", *flags).stdout
    assert all(f"{name} (" in said for name in ("typo.py", "brute.py", "naive.py"))
    (task,) = load_dataset(tmp_path / "made").tasks()
    assert [each.label for each in (*task.slow_solutions, *task.wrong_solutions)] == ["brute.py", "naive.py"]
    assert [(each.input.get(), each.outputs[0].get()) for each in examples_in(task)] == [("1 2\n", "3")]
    (latex,) = (value.get() for value in statement_file(task).values())
    assert latex.startswith("\\problemname{Sum}\n\nPay \\$5 or \\$6 for \\textbf{two} numbers $a_1$, \\texttt{b}.")
    assert "\\section*{Input}" in latex and "\\texttt{1~2}" in latex and "`" not in latex


def exported_folder(tmp_path, files):
    for name, text in {"statement.md": "Print 1.", "a.py": "print(1)", "1.in": "1", **files}.items():
        (tmp_path / "one" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "one" / name).write_text(text + "\n")
    command("curate", "export", tmp_path / "one", "--format", "kattis", "--out", tmp_path / "out")
    return tmp_path / "out/one"


def test_what_a_setter_keeps_secret_stays_so_and_no_validator_is_lost(tmp_path):
    files = {
        "statement.md": "Print 1. <!-- The trick\nis to print. -->",
        "description.md": "Notes for testers.",
        "samples/1.in": "2",
        "non_sample/big.in": "3",
        "subsample.in": "4",
        "zz.in": "5",
        "format/val.py": "exit(42)",
        "limits/val.py": "raise SystemExit(42)",
    }
    package = exported_folder(tmp_path, files)
    assert [path.read_text() for path in package.glob("data/sample/*.in")] == ["2\n"]
    assert (package / "problem_statement/problem.en.tex").read_text().split() == ["\\problemname{one}", "Print", "1."]
    assert len(list(package.glob("input_validators/*"))) == 2


@pytest.mark.parametrize(
    ("rules", "expected", "actual"),
    [
        ({"reals": True}, "1000000007 0.5", "1000000008 0.5"),
        ({}, "1", "one"),
        ({"reals": True}, "7 0.5", "7 0.50000001"),
        ({"any_case": True}, "YES abBA", "YES ABba"),
        ({"keep_spaces": True}, "a  b", "a b"),
        ({"keep_spaces": True}, "a  b\n", "a  b "),
        ({"any_case": True}, "YES", "Yes"),
        ({"reals": True}, "3 0.5", "3.000000 0.5"),
        ({"reals": True, "only_rounding": True}, "100.500000", "100.500050"),
        ({"as_kattis": True, "absolute_tolerance": 0.1}, "3", "3.05"),
    ],
)
def test_an_exported_checker_judges_as_the_task_does(runner, rules, expected, actual):
    comparison = Comparison(**rules, checker=CHECKER_WITH_GLOBALS)
    case = Case(input=Value.of(""), output=Value.of(expected))
    versions = comparison, Comparison(jury_checker=checker_and_flags(comparison)[0])
    tasks = (Task(id="t", kind="stdin", prompt="", comparison=each) for each in versions)
    assert len({accepts(runner, task, case, Value.of(actual)) for task in tasks}) == 1
