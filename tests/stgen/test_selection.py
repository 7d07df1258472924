import itertools
import random

from coffe_core.model.values import Value
from stgen.search.bench import Trial
from stgen.search.selection import select, suite_spread


def trials(*rows):
    return [Trial(None, 10**9, Value.of(at), costs=dict(zip("abc", row, strict=False))) for at, row in enumerate(rows)]


def test_selection_comes_close_to_brute_force():
    rng = random.Random(0)
    for _ in range(40):
        options = trials(*([int(10 ** rng.uniform(4, 9)) for _ in range(3)] for _ in range(7)))
        widest = max(map(suite_spread, itertools.combinations(options, 3)))
        assert suite_spread(select(options, 3, "a")) >= 0.97 * widest


def test_the_costliest_case_is_included_when_it_does_little_harm():
    options = trials((10**6, 10**9), (10**6, 10**9), (1_100_000, 10**9))
    assert options[2] in select(options, 2, "a")


def test_it_is_left_out_when_it_would_wreck_the_spread():
    options = trials((10**6, 10**9), (10**6, 10**9), (10**9, 10**9))
    assert options[2] not in select(options, 2, "a")


def test_a_single_solution_gets_its_dearest_inputs():
    options = trials((5,), (900,), (70,))
    assert select(options, 2, "a") == [options[1], options[2]]
