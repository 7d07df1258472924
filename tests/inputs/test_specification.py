import re
from itertools import pairwise
from pathlib import Path

import pytest

from coffe_core.errors import InputError
from coffe_core.inputs.programs import InputProgram, generator_space, specified
from coffe_core.inputs.rendering import render
from coffe_core.inputs.specification import LANGUAGE, parse
from coffe_core.judging.contracts import objections
from coffe_core.judging.drawing import input_of, near_misses
from coffe_core.model.tasks import Kind, Recipe, StressCase
from coffe_core.model.values import Value
from tests.inputs.examples import contract, largest, samples, stdin_task

EVERYTHING = LANGUAGE.split("\n\n")[1]
KNAPSACK = "n: int(1..100); W: int(1..10^9)\nrepeat n:\n    w: int(1..W); v: int(1..1000)"
CASES = "t: int(1..100)\ncases t:\n    n: int(1..5000)\n    a: list(n, int(1..10^9))\n    total(n) <= 5000"


def numbers(text):
    return [list(map(int, line.split())) for line in text.splitlines()]


def test_the_examples_in_the_manual_and_the_prompt_are_valid():
    manual = (Path(__file__).parents[2] / "docs/reference/specification.md").read_text()
    stdin, arguments = re.findall(r"```\n(version 1\n.*?)```", manual, re.DOTALL)
    for text, kind in ((stdin, Kind.STDIN), (EVERYTHING, Kind.STDIN), (arguments, Kind.FUNCTION)):
        spec = parse(text, kind)
        assert str(spec) == text and parse(render(spec.body), kind) == spec
        assert len(set(map(repr, samples(text, kind, sizes=(1, 30), settings=4)))) > 10


def test_a_file_may_have_a_mark_other_line_ends_tabs_and_comments():
    typed = "\ufeff# Knapsack\r\n\r\n" + KNAPSACK.replace("\n    ", "  # items\r\n\t").replace("..", " .. ")
    assert parse(typed, Kind.STDIN) == parse(KNAPSACK, Kind.STDIN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version 2\nn: int", "line 1: it has version 2"),
        ("", "no field"),
        ("n: int(1..m)", "line 1: m is not a field"),
        ("n: int\nn: int", "line 2: the name n is taken"),
        ("n: integer(1..5)", "integer is not a type"),
        ("n: int(1, 5)", r"write int\(LOW..HIGH\)"),
        ("n: int(5..1)", "is empty"),
        ("n: int(1..9^9^9)", "a power is out of range"),
        ("n: int(1..__import__('os').getpid())", "a bound cannot hold"),
        ("n: int(1..5, distinct)", "distinct does not apply"),
        ("n: int\n  m: int", "line 2: its indentation"),
        ("n: int\nrepeat n\n", "line 2: a block starts with"),
        ("n: int\nrepeat n:\nm: int", "line 2: this block has no"),
        ("repeat 1..5:\n  m: int", "needs `until end`"),
        ("n: int\ndistinct(n)", "a rule belongs inside"),
        ("s: str\nn: int(1..s)", r"write len\(s\)"),
        ("a: list(1..5, int); n: int", "a takes the rest"),
        ("a: set(3, int)", "cannot be printed"),
        ("n: int\nassert m > 1", "line 2: m is not a field"),
        ("n: int\n" * 20_000, "longer than 100,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=f"my.spec.*{message}"):
        parse(text, Kind.STDIN, "my.spec")


@pytest.mark.parametrize(
    ("text", "valid", "invalid"),
    [
        ('repeat 1..2 until "0":\n  n: int(1..9)', ["3\n0\n", "3\n4\n0"], ["3\n", "0\n", "1\n2\n3\n0\n", "3\n0\n4\n"]),
        ("repeat 1..2 until end:\n  n: int(1..9)", ["3\n", "3\n4\n"], ["", "1\n2\n3\n"]),
        (
            'repeat 2:\n  | "add"; x: int(1..9)\n  | "pop"',
            ["add 3\npop\n"],
            ["add\npop\n", "pop 3\npop\n", "add 0\npop\n"],
        ),
        ("repeat 2:\n  n: int(0..3)\n  a: list(n, int)", ["0\n\n2\n5 6\n", "1\n4\n0\n"], ["0\n5\n1\n5\n"]),
        ("p: real(0..1, decimals=2)", ["0.25\n", "1\n"], ["0.125\n", "1.01\n", "nan\n"]),
        ('s: str(1..5, "a-c ")', ["a b c\n"], ["a b d\n", "ab abc\n"]),
        ('repeat 2:\n  s: str(2, ".", once="SG")', ["S.\n.G\n"], ["S.\nSG\n", "S.\n..\n"]),
        ("a: list(3, int(0..index), total=2)", ["0 1 1\n"], ["1 1 0\n", "0 1 2\n"]),
        (
            "repeat 3:\n  u: int(1..3); v: int(1..3)\n  graph(3, u, v, acyclic)",
            ["1 2\n2 3\n1 3\n"],
            ["1 2\n2 3\n3 1\n"],
        ),
        ("repeat 2:\n  n: int(1..9)\nassert sum(n) == 9", ["4\n5\n"], ["4\n4\n"]),
    ],
)
def test_the_validator_and_the_generator_agree_with_each_construct(text, valid, invalid):
    for given in [*valid, *samples(text, sizes=(1, 9), settings=3)]:
        contract(text)(given)
    for given in invalid:
        with pytest.raises(AssertionError):
            contract(text)(given)


def test_the_largest_input_is_at_every_limit_and_smaller_ones_grow_towards_it():
    assert numbers(largest(KNAPSACK))[0] == [100, 10**9] and largest("n: int(1..10^12)") == f"{10**12}\n"
    heads = [numbers(text)[0] for text in list(samples(KNAPSACK, sizes=(10, 100, 500), settings=1))[:3]]
    assert all(small[at] < large[at] for small, large in pairwise(heads) for at in (0, 1))


def test_counts_share_a_total_or_a_product():
    assert numbers(largest(CASES))[:2] == [[1], [5000]]
    assert numbers(largest(CASES, cases="many"))[:2] == [[100], [50]]
    grid = 'n: int(1..10^4); m: int(1..10^4 // n)\nrepeat n:\n    s: str(m, ".#")'
    assert largest(grid).startswith("100 100\n") and largest(grid, n="low").startswith("2 5000\n")


def test_a_graph_is_as_large_as_its_rules_allow():
    graph = "n: int(1..40); m: int(0..10^5)\nrepeat m:\n    u: int(1..n); v: int(1..n)\n    graph(n, u, v, simple)"
    assert numbers(largest(graph))[0] == [40, 780]


def test_parameters_reach_the_ends_of_a_range():
    assert set(numbers(largest(CASES, shape="all_max"))[2]) == set(numbers(largest(CASES, variety=0.0))[2]) == {10**9}
    assert set(numbers(largest(CASES, shape="all_min"))[2]) == {1}
    assert 30_000 < max(numbers(largest(CASES, magnitude=0.5))[2]) < 32_000


def test_limits_are_claimed_only_where_they_are_stated():
    texts = [CASES, "n: int(1..9, guessed)\na: list(n, int(1..5))", "s: str(1..)"]
    assert [generator_space(text, Kind.STDIN).has_limits for text in texts] == [True, False, False]


def test_a_specification_that_allows_no_input_says_so():
    with pytest.raises(AssertionError, match="no input that meets the specification"):
        largest("n: int(1..9)\nassert n > 9")


def test_a_recipe_builds_from_the_tasks_specification_in_the_sandbox(runner):
    task = stdin_task("", "1\n").replace(specification="n: int(1..50)\nassert n % 7 == 0")
    built = input_of(runner, task, StressCase(recipe=Recipe(kind="specification", size=50)))
    assert int(built.get()) % 7 == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a0: int(1..9)\n" + "".join(f"a{n + 1}: int(1..a{n} * a{n})\n" for n in range(40)), "too long a chain"),
        ("".join(f"a{n}: int(1..9)\n" for n in range(3000)), "more than 100 fields"),
        ("n: " + '"\\' * 45_000, "longer than 20,000"),
        ("n: " + '"\\' * 9000, "cannot be read"),
        ("n: int(1..5)\nassert " + "n < " * 2000 + "n", "assertion is longer"),
    ],
    ids=["a chain", "many fields", "a long line", "open quotes", "a long assertion"],
)
@pytest.mark.parametrize("kind", [Kind.STDIN, Kind.FUNCTION])
def test_a_specification_that_would_take_hours_is_refused(text, cause, kind):
    with pytest.raises(InputError, match=cause):
        generator_space(text, kind)


def test_near_misses_find_a_contract_that_forgets_upper_bounds(runner):
    careless = "def contract(text):\n    (n,), a = [[*map(int, x.split())] for x in text.splitlines()]\n"
    careless += "    assert 1 <= n == len(a) and min(a) >= 1"
    misses = near_misses(runner, Kind.STDIN, specified("n: int(1..50)\na: list(n, int(1..99))"))
    verdicts = objections(runner, Kind.STDIN, InputProgram(careless), [Value.of("1\n5\n"), *misses])
    _, *accepted = [
        numbers(given.get()) for given, why in zip([Value.of("1\n5\n"), *misses], verdicts, strict=True) if not why
    ]
    assert [(n > 50, max(a) > 99) for (n,), a in accepted] == [(True, False), (False, True)]
