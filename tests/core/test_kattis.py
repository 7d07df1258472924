"""Problem packages and plain folders as datasets."""

import shutil
import sys

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.execution.jobs import Verdict
from coffe_core.formats.kattis import comparison_of
from coffe_core.formats.statement_comments import without_comments
from coffe_core.judging.costs import measure
from coffe_core.judging.jury import CheckerFailed
from coffe_core.judging.time_limits import under_jury_limit
from coffe_core.judging.validity import first_objections, unusable_validators, validators_of
from coffe_core.judging.verdicts import judge
from coffe_core.model.compare import matches
from coffe_core.model.dataset import Skipped
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Kind, Solution
from coffe_core.model.values import Value
from coffe_core.storage.reading import MAX_DIGITS
from tests.packages import FILES, SUM, write_package
from tests.support import ROOT

CHECKER = """#include <fstream>
#include <iostream>
#include "codes.h"
int main(int argc, char **argv) {
    long a, b, given;
    std::ifstream(argv[1]) >> a >> b;
    std::ofstream(std::string(argv[3]) + "judgemessage.txt") << "seen";
    if (!(std::cin >> given)) return REJECTS;
    if (given == 13) return 1;
    return given >= a + b && argv[4][0] == 'x' ? ACCEPTS : REJECTS;
}
"""
CUSTOM = {
    "problem.yaml": "validation: custom\nvalidator_flags: x\n",
    "output_validators/any/check.cpp": CHECKER,
    "output_validators/any/codes.h": "enum { ACCEPTS = 42, REJECTS };",
    "data/sample/1.ans": "",
}


def task_in(folder, changes=None):
    (task,) = load_dataset(write_package(folder / "sum", changes)).tasks()
    return task


def test_a_package_is_a_task(tmp_path, capsys):
    task = task_in(tmp_path)
    assert (task.id, task.title, task.language) == ("sum", "Sum", Language.CPP)
    assert [each.label for each in task.solutions] == ["accepted/sum.cpp", "accepted/sum.py"]
    assert {case.name: case.output.get() for case in task.tests} == {
        "data/sample/1": "3\n",
        "data/secret/group/a": "30\n",
    }
    assert "1 2" in task.prompt and "10 20" not in task.prompt and "trick" not in task.prompt
    assert {file.path for file in task.package} == FILES.keys()
    assert "1 in Java, 1 in Python 2" in capsys.readouterr().err


def test_the_version_of_2025(tmp_path, runner):
    changes = {
        "problem.yaml": "problem_format_version: 2025-09\nname: {sv: Summa, en: A sum}\nlimits: {time_limit: 1.5}\n",
        "problem_statement/problem.en.tex": None,
        "statement/problem.en.md": "Add two numbers.\n",
        "data/secret/test_group.yaml": "output_validator_args: [float_tolerance, 1e-3]\n",
        "submissions/brute_force/count.py": "print(3)\n",
        "submissions/rejected/zero.py": "print(0)\n",
    }
    task = task_in(tmp_path, changes)
    assert (task.title, len(task.slow_solutions), len(task.wrong_solutions)) == ("A sum", 1, 2)
    assert judge(runner, task, Solution(code="print(sum(map(int, input().split())) * 1.0001)")).passed
    assert under_jury_limit(runner, task, Language.CPP).time_limit == 1.5


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"problem.yaml": "validation: custom interactive"}, "it is interactive"),
        ({"problem.yaml": "problem_format_version: 2025-09\ntype: [scoring]"}, "it is scored"),
        ({"problem.yaml": "problem_format_version: 2031-01"}, "version is 2031-01"),
        ({"problem.yaml": "name: [a"}, "not valid YAML"),
        ({"problem.yaml": "validator_flags: float_tolerence 1"}, "no flag float_tolerence"),
        ({"problem.yaml": "validation: custom"}, "has 0 where we need one"),
        ({"problem.yaml": "validation: custom", "output_validators/A.java": ""}, "language that we cannot run"),
        ({"data/secret/b.in": "", "data/secret/b.yaml": "output_validator_args: [case_sensitive]"}, "different flags"),
        ({"problem_statement/problem.en.tex": None}, "no statement"),
        ({"link": "leaves"}, "link that leaves its folder"),
    ],
)
def test_a_package_that_cannot_be_judged_is_left_out_with_the_reason(tmp_path, changes, reason):
    write_package(tmp_path / "good")
    bad = write_package(tmp_path / "bad", changes)
    if "link" in changes:
        (bad / "data/secret/other.in").symlink_to("../../../good/data/sample/1.in")
    dataset = load_dataset(tmp_path)
    assert [task.id for task in dataset.tasks()] == ["good"]
    assert reason in dataset.skipped[0].reason


@pytest.mark.parametrize(
    ("flags", "expected", "actual", "is_right"),
    [
        ("", "Yes 1\n", "yES\n\n1", True),
        ("", "É", "é", False),
        ("", "1.0", "1.00", False),
        ("", "a b", "a\u00a0b", False),
        ("case_sensitive", "Yes", "yes", False),
        ("space_change_sensitive", "a b\n", "a  b\n", False),
        ("float_tolerance 1e-3", "1000", "1001", True),
        ("float_absolute_tolerance 1e-3", "1000", "1001", False),
        ("float_relative_tolerance 1e-3", "0.5 x", "5.001e-1 X", True),
        ("float_tolerance 1e-3", "1", "nan", False),
        ("float_tolerance 1e-3", "1", "1 1", False),
    ],
)
def test_the_default_checker(flags, expected, actual, is_right):
    assert matches(Kind.STDIN, comparison_of(flags.split()), Value.of(expected), Value.of(actual)) is is_right


def test_a_jurys_checker_decides_every_output_and_its_crash_is_no_verdict(tmp_path, runner):
    task = task_in(tmp_path, CUSTOM)
    verdicts = [judge(runner, task, Solution(code=code)).verdict for code in ("print(99)", "print(4)", "pass")]
    assert verdicts == [Verdict.PASS, Verdict.WRONG_ANSWER, Verdict.WRONG_ANSWER]
    with pytest.raises(CheckerFailed, match="exit status 1"):  # It does not accept this empty answer either.
        judge(runner, task, Solution(code="print(13)"))
    assert judge(runner, task.replace(tests=task.tests[1:]), Solution(code="print(13)")).verdict is Verdict.WRONG_ANSWER


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("v.py", FILES["input_validators/validate.py"]),
        ("v.ctd", "INT(0, 10^6) SPACE INT(0, 10^6) NEWLINE EOF"),
        ("v/v.cc", '#include <cstdio>\nint main() { long a; scanf("%ld", &a); return a <= 1000000 ? 42 : 1; }'),
    ],
)
def test_input_validators(tmp_path, runner, name, code):
    task = task_in(tmp_path, {"input_validators/validate.py": None, f"input_validators/{name}": code})
    (validator,) = validators_of(runner, task)
    found = first_objections(runner, task, [validator], [*map(Value.of, ["5 6\n", "1000001 0\n", "0 0\n"])])
    assert validator.is_whole and list(map(bool, found)) == [False, True, False]
    assert sys.get_int_max_str_digits() == MAX_DIGITS


@pytest.mark.parametrize(
    ("name", "code"),
    [("b.py", "exit(0)"), ("b.ctd", "INT("), ("endless.ctd", "INT(0, 9^(9^12))"), ("b.cpp", "x"), ("b.viva", "")],
)
def test_a_validator_that_cannot_be_used_rejects_nothing_and_leaves_tests_unvouched(tmp_path, runner, name, code):
    task = task_in(tmp_path, {f"input_validators/{name}": code})
    (validator,) = validators_of(runner, task)
    assert not validator.is_whole and first_objections(runner, task, [validator], [Value.of("5 6\n")]) == [None]
    assert name in next(iter(unusable_validators(runner, task).values()))


def test_a_plain_folder_and_the_same_as_windows_saves_it(tmp_path):
    (task,) = load_dataset(ROOT / "examples/towers").tasks()
    labels = [[each.label for each in role] for role in (task.solutions, task.slow_solutions, task.wrong_solutions)]
    assert labels == [["stack.cpp", "jumps.py"], ["slow_scan.cpp"], ["wrong_ties.cpp"]]
    copy = shutil.copytree(ROOT / "examples/towers", tmp_path / "towers")
    for path in copy.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (copy / "._stack.cpp").write_bytes(b"\0\xff")
    (copy / "stack").write_bytes(b"\x7fELF\xff")
    assert list(load_dataset(tmp_path).tasks()) == [task]


def test_a_plain_folder_as_people_name_things(tmp_path, capsys):
    names = ["wrongAnswer.py", "slowSolution.py", "genTree.py", "bf.py", "stress.py", "sol_no_check.py", "general.py"]
    for name in [*names, "statement.md", "input/1.in", "venv/pyvenv.cfg", "venv/lib/x.py"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"1\n" if name.endswith(".in") else b"# Andr\xe9\n")
    (tmp_path / "output").mkdir()
    (tmp_path / "output/1.out").write_text("7\n")
    (task,) = load_dataset(tmp_path).tasks()
    assert task.tests[0].output.get() == "7\n"
    assert capsys.readouterr().err.split(" has ")[1].strip().split("; ") == [
        "right: general.py, sol_no_check.py",
        "slow: bf.py, slowSolution.py",
        "wrong: wrongAnswer.py",
        "not used: genTree.py, stress.py",
        "tests: 1.",
    ]


def test_a_packages_secrets_stay_behind(tmp_path):
    paths = {file.path for file in task_in(tmp_path, {".env": "KEY=1", ".timelimit": "3"}).package}
    assert paths - FILES.keys() == {".timelimit"}


def test_cpp_in_a_problem_file_needs_no_label_and_no_function_task_has_it(tmp_path):
    solution = "[[solutions]]\ncode = '''\n#include <cstdio>\nint main() {}'''\n"
    (file := tmp_path / "p.toml").write_text(f'id = "p"\nkind = "stdin"\nprompt = ""\n{solution}')
    assert next(load_dataset(file).tasks()).solutions[0].language is Language.CPP
    file.write_text(f'id = "p"\nkind = "function"\nentry_point = "f"\nprompt = ""\n{solution}')
    with pytest.raises(InputError):
        list(load_dataset(file).tasks())


def test_code_contests_gives_cpp_only_on_request(tmp_path):
    record = '{"name": "A", "description": "", "public_tests": {"input": ["1"], "output": ["1"]}, "solutions": '
    (file := tmp_path / "c.jsonl").write_text(record + '{"language": [3, 2, 4], "solution": ["py", "cc", "java"]}}')
    plain, wider = (next(load_dataset(file, language).tasks()) for language in (None, "cpp"))
    assert ([each.code for each in plain.solutions], plain.metadata) == (["py"], {})
    assert ([each.code for each in wider.solutions], wider.language) == (["cc", "py"], Language.CPP)


def test_a_stated_time_limit_holds_for_an_accepted_program_too(tmp_path, runner):
    busy = "#include <ctime>\n" + SUM.replace("{", "{ while (clock() < 0.6 * CLOCKS_PER_SEC) {}", 1)
    task = task_in(tmp_path, {".timelimit": "0.3", "submissions/accepted/sum.cpp": busy})
    assert [judge(runner, task, each).verdict for each in task.solutions] == [Verdict.TIMEOUT, Verdict.PASS]


def test_with_no_flag_for_it_there_is_no_tolerance():
    assert comparison_of([]).allowed_errors == (0, 0)


def write_folder(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("print(1)\n")
    return folder


@pytest.mark.parametrize(("statement", "read"), [("A/statement.md", ["A"]), ("README.md", [])])
def test_a_problem_with_no_statement_is_neither_lost_nor_merged(tmp_path, statement, read):
    dataset = load_dataset(
        write_folder(tmp_path, statement, "start.cpp", "A/a.py", "A/1.in", "B/b.py", "B/1.in", "B/B.md")
    )
    items = list(dataset.read())
    assert len(items) == 2 and [each.id for each in items if not isinstance(each, Skipped)] == read


def test_an_answer_that_two_tests_could_have_is_refused(tmp_path):
    folder = write_folder(tmp_path, "statement.md", "a.py", "sample/2.in", "secret/2.in", "answers/2.ans")
    (item,) = load_dataset(folder).read()
    assert "could be the answer to both" in item.reason


def test_a_checker_that_overflows_its_stack_on_an_output_fails_that_output(tmp_path, runner):
    checker = "def deep(): deep()\nif int(input()) < 0: deep()\nraise SystemExit(42)\n"
    task = task_in(tmp_path, {"problem.yaml": "validation: custom\n", "output_validators/c.py": checker})
    assert judge(runner, task, Solution(code="print(-1)")).verdict is Verdict.WRONG_ANSWER


def test_a_solution_of_several_python_files_is_counted_exactly(tmp_path, runner):
    files = {"main.py": "from parts.adding import add\nprint(add(input()))\n"}
    files["parts/adding.py"] = "def add(line):\n    return sum(map(int, line.split()))\n"
    task = task_in(tmp_path, {f"submissions/accepted/many/{name}": text for name, text in files.items()})
    (solution,) = (each for each in task.solutions if each.files)
    first, second = (measure(runner.uncached(), task, solution, task.tests[0]) for _ in range(2))
    assert first.is_sound and first.cost == second.cost


def test_a_solutions_own_modules_are_found_as_python_finds_them(tmp_path, runner):
    files = {
        "main.py": "import colorsys\nfrom adding import add\ncolorsys.ONE_THIRD\nprint(add(input()))\n",
        "adding.py": "HERE = __file__\ndef add(line):\n    return sum(map(int, line.split()))\n",
        "adding/old.py": "x = 1\n",
        "colorsys/notes.py": "x = 1\n",
    }
    task = task_in(tmp_path, {f"submissions/accepted/many/{name}": text for name, text in files.items()})
    (solution,) = (each for each in task.solutions if each.files)
    assert judge(runner, task, solution).passed and measure(runner, task, solution, task.tests[0]).is_sound


def test_a_problem_whose_groups_of_tests_have_scripts_is_one_problem(tmp_path):
    folder = write_folder(tmp_path, "statement.md", "a.py", "one/1.in", "one/make.py", "two/2.in", "two/make.py")
    (task,) = load_dataset(folder).read()
    assert len(task.tests) == 2


@pytest.mark.parametrize(
    ("chosen", "other"),
    [("problem.en.md", "statement.ru.md"), ("statement.ru.md", "README.md"), ("statement.md", "statement.de.md")],
)
def test_which_of_two_statements_counts(tmp_path, chosen, other):
    (write_folder(tmp_path, other, "a.py", "1.in") / chosen).write_text("Chosen.")
    assert [task.prompt for task in load_dataset(tmp_path).tasks()] == ["Chosen."]


@pytest.mark.parametrize(
    ("name", "code", "comment"),
    [
        ("a.md", "From `<!--` to `-->`. ", "<!-- The `trick`\n\nis this. -->"),
        ("a.md", "```\na<!-- x -->b\n```\n", "<!-- x -->"),
        ("a.md", "1. ```\n   add 3\n   ```\n\n", "<!-- Not this:\n```\n1 2\n```\n-->"),
        ("a.md", "A stray ` tick\n", "<!-- ` -->"),
        ("a.tex", "Print \\verb|a % b|, or 5\\% of \\url{a%20b}.\\\\", "% The trick"),
        ("a.tex", "\\begin{verbatim}\n7 % 3\n\\end{verbatim}\n", "  % \\verb|x|\n"),
    ],
)
def test_code_in_a_statement_is_no_comment(name, code, comment):
    assert without_comments(name, code + comment) == code
