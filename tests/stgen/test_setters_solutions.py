"""Right solutions that the counter or a one-sided checker could make look wrong, and wrong ones right."""

import json
import platform

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.costs import measure
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import Case, Comparison, Solution, Task
from coffe_core.model.values import Value
from tests.support import command

ROOT_IN_FLOATS = """#include <cmath>
#include <cstdio>
int main() { long n; scanf("%ld", &n); printf("%ld\\n", (long)sqrtl((1000000000L - n) * (1000000000L - n) - 1)); }
"""
ROOT_BY_THOUGHT = '#include <cstdio>\nint main() { long n; scanf("%ld", &n); printf("%ld\\n", 999999999 - n); }\n'
ROOTS = {
    "statement.md": "Print a root.\n\n## Input\nAn integer n (1 <= n <= 100).\n",
    "a.cpp": ROOT_IN_FLOATS,
    "b.cpp": ROOT_BY_THOUGHT,
    "1.in": "1\n",
    "1.ans": "999999998\n",
}
THIRD_BY_BISECTION = """#include <cstdio>
int main() {
    long n; scanf("%ld", &n);
    long double low = 0, high = n;
    while (high - low > 1e-9L) { long double middle = (low + high) / 2; (3 * middle < n ? low : high) = middle; }
    printf("%ld\\n", (long)low);
}
"""
THIRD_BY_COUNTING = """#include <cstdio>
int main() { long double n; scanf("%Lf", &n); long k = 0; while (3 * (k + 100) < n) k += 100; printf("%ld", k + 33); }
"""
AT_LEAST_AS_GOOD = """import sys
numbers = list(map(int, open(sys.argv[1]).read().split()[1:]))
raise SystemExit(42 if numbers[int(input()) - 1] >= numbers[int(open(sys.argv[2]).read()) - 1] else 43)
"""
PICKS = {
    "statement.md": "Print where a largest number is.\n\n## Input\n"
    "An integer n (2 <= n <= 9). The next line has n integers a_i (1 <= a_i <= 9).\n",
    "a.py": "input()\na = list(map(int, input().split()))[:-1]\nprint(a.index(max(a)) + 1)\n",
    "b.py": "input()\na = list(map(int, input().split()))\nprint(a.index(max(a)) + 1)\n",
    "checker.py": AT_LEAST_AS_GOOD,
    "1.in": "3\n1 5 2\n",
    "1.ans": "2\n",
    "2.in": "2\n7 2\n",
    "2.ans": "1\n",
}
with_x87 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has a long double of 80 bits")


def folder_of(tmp_path, files):
    (tmp_path / "task").mkdir()
    for name, text in files.items():
        (tmp_path / "task" / name).write_text(text)
    return tmp_path / "task"


@with_x87
def test_a_program_that_needs_all_of_long_double_is_right_and_has_no_cost(tmp_path, runner):
    (task,) = load_dataset(folder_of(tmp_path, ROOTS)).tasks()
    cell = measure(runner, task, task.solutions[0], task.tests[0])
    assert (cell.verdict, cell.cost) == (Verdict.PASS, None)
    wrong = Case(input=Value.of("1\n"), output=Value.of("7\n"))
    assert measure(runner, task, task.solutions[0], wrong).verdict is Verdict.WRONG_ANSWER


@with_x87
def test_generate_blames_no_such_program_and_names_what_it_could_not_use(tmp_path):
    folder = folder_of(tmp_path, ROOTS | {"broken.py": "print(0)\n", "val.py": "exit(0)\n"})
    command("stgen", "generate", "--dataset", folder, "--effort", "quick", "--num", 1, "--out", tmp_path / "made")
    found = {row["kind"]: row["evidence"] for row in json.loads((tmp_path / "made/findings.json").read_text())}
    assert "wrong_ground_truth" not in found and "broken.py" in found["fails"] and "val.py" in found["unused_validator"]
    (test,) = next(load_dataset(tmp_path / "made").tasks()).stress_tests
    assert int(test.input.get()) + int(test.output.get()) == 999_999_999


def test_a_worse_answer_does_not_agree_with_a_better_one(tmp_path, runner):
    folder = folder_of(tmp_path, PICKS)
    (task,) = load_dataset(folder).tasks()
    assert settle(runner, task, Value.of("2\n3 4\n")).doubt
    command("stgen", "harden", "--dataset", folder, "--out", tmp_path / "hard")
    (hardened,) = load_dataset(tmp_path / "hard").tasks()
    for case in hardened.tests[2:]:
        numbers = list(map(int, case.input.get().split()[1:]))
        assert numbers[int(case.output.get()) - 1] == max(numbers)
    assert hardened.tests[2:]


@with_x87
@pytest.mark.parametrize(
    ("code", "verdict", "cost"), [(THIRD_BY_BISECTION, Verdict.PASS, None), (THIRD_BY_COUNTING, Verdict.TIMEOUT, 10**6)]
)
def test_only_its_own_work_takes_a_program_to_its_cap(runner, code, verdict, cost):
    case = Case(input=Value.of("1000000000\n"), output=Value.of("333333333\n"))
    task, solution = Task(id="t", kind="stdin", prompt=""), Solution(code=code, language="cpp")
    cell = measure(runner, task, solution, case, Limits(instructions=10**6))
    assert (cell.verdict, cell.cost) == (verdict, cost)


def test_a_wrong_answer_stays_one_where_the_counter_cannot_load_the_program(runner):
    code = '#include <cstdio>\nchar a[1600000000];\nint main() { scanf("%s", a); puts(a); }\n'
    case = Case(input=Value.of("1\n"), output=Value.of("2\n"))
    cell = measure(runner, Task(id="t", kind="stdin", prompt=""), Solution(code=code, language="cpp"), case)
    assert cell.verdict is Verdict.WRONG_ANSWER


@pytest.mark.parametrize(("twin", "answer", "blamed"), [("a.py", None, []), ("b.py", "2\n", ["a.py"])])
def test_the_better_answer_is_never_the_one_blamed(tmp_path, runner, twin, answer, blamed):
    (task,) = load_dataset(folder_of(tmp_path, PICKS | {"c.py": PICKS[twin] + "pass\n"})).tasks()
    consensus = settle(runner, task, Value.of("2\n3 4\n"))
    assert (consensus.output and consensus.output.get()) == answer
    assert [member.solution.label for member in consensus.blamed] == blamed


def test_a_test_with_no_answer_file_gets_the_better_answer(tmp_path, runner):
    (task,) = load_dataset(folder_of(tmp_path, PICKS | {"3.in": "2\n3 4\n"})).tasks()
    assert with_outputs(runner, task).tests[-1].output.get() == "2\n"


def test_a_tolerance_need_not_hold_both_ways(runner):
    solutions = [Solution(code=f"print('{form}' % (int(input()) / 4))") for form in ("%.9f", "%.10g")]
    tests = [Case(input=Value.of("1\n"), output=Value.of("0.250000000\n"))]
    task = Task(id="t", kind="stdin", prompt="", solutions=solutions, tests=tests, comparison=Comparison(reals=True))
    assert len(settle(runner, task, Value.of("4938271561\n")).agreeing) == 2
