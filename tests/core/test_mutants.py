import ast

import pytest

from coffe_core.judging.mutants import MOST_MUTANTS, described_mutants

PROGRAM = """\
import sys
sys.setrecursionlimit(10**6)
def unused(a):
    return a + 77
def main():
    n, k = map(int, input().split())
    items = sorted(map(int, input().split()))
    if n == 1:
        return print("é", 0)
    best = 10**18
    for i in range(n - k + 1):
        if i > 0 and items[i] == items[i - 1]:
            continue
        best = min(best, abs(items[i + k - 1] - items[i]) // 2)
    print(best)
if __name__ == "__main__":
    main()
"""


def mutants(code):
    return [mutant.code for mutant in described_mutants(code)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("i > 0", "i >= 0"),
        ("if n == 1", "if False"),
        ("i > 0 and items[i] == items[i - 1]", "i > 0"),
        ("range(n - k + 1)", "range(n - k)"),
        ("range(n - k + 1)", "range(1, n - k + 1)"),
        ("10**18", "100"),
        ('"é", 0', '"é", 1'),
        ("min(", "max("),
        ("sorted(map(int, input().split()))", "map(int, input().split())"),
        ("continue", "break"),
        ("i + k - 1", "i + n - 1"),
        ("// 2", "% 2"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_common_mistakes_are_among_them(old, new, line_end):
    made = {ast.unparse(ast.parse(code)) for code in mutants(PROGRAM.replace("\n", line_end))}
    assert ast.unparse(ast.parse(PROGRAM.replace(old, new))) in made


def test_they_are_distinct_repeatable_and_leave_plumbing_alone():
    made = mutants(PROGRAM)
    assert made == mutants(PROGRAM)
    assert len({PROGRAM, *made}) == len(made) + 1
    for kept in ("setrecursionlimit(10**6)", "return a + 77", '__name__ == "__main__"'):
        assert all(kept in code for code in made)


def test_a_short_prefix_is_spread_over_the_code():
    assert len({mutant.line for mutant in described_mutants(PROGRAM)[:12]}) >= 5


def test_a_function_that_nothing_calls_is_the_solution_itself():
    assert "def f(a):\n    return (a <= 2)\n" in mutants("def f(a):\n    return a < 2\n")


def test_odd_sources_give_a_bounded_list():
    assert mutants("print 1") == []
    assert len(mutants("x = 0\n" + "x += x * 2 - 1\n" * 40)) == MOST_MUTANTS
