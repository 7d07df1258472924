"""Costs beyond what was counted, from growth."""

import pytest

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import Measurement
from coffe_core.model.tasks import Solution
from stgen.search.generators import Generator
from stgen.search.series import Series, Trial

MEMBER = Member("m", Solution(code=""), Role.TRUSTED)


def series_of(costs, cap=10**18, relative=None):
    series = Series(Generator("g", "user"), (), 0, 10**6, relative)
    for size, cost in costs.items():
        cell = Measurement(Verdict.PASS, cost) if cost <= cap else Measurement(Verdict.TIMEOUT, cap)
        series.add(Trial(size, cells={MEMBER: cell}))
    return series


def quadratic(*sizes, fixed=0):
    return {size: fixed + 100 * size**2 for size in sizes}


@pytest.mark.parametrize("cap", [10**18, 10**7])
def test_a_run_that_was_cut_off_does_not_flatten_the_growth(cap):
    assert series_of(quadratic(1, 20, 100, 500), cap).cost(MEMBER, 10**5) == pytest.approx(10**12, rel=0.1)


def test_a_cut_that_comes_sooner_than_foretold_is_a_lower_bound():
    assert series_of({1: 100, 20: 2000, 100: 10_000, 500: 10**9}, cap=10**7).cost(MEMBER, 500) > 10**7


def test_a_fixed_cost_does_not_hide_the_growth():
    assert series_of(quadratic(1, 100, 500, fixed=10**9)).exponent(MEMBER) == pytest.approx(2, abs=0.01)


def test_close_sizes_show_no_growth():
    assert series_of({2000: 10**8, 2500: 9 * 10**8}).exponent(MEMBER) is None


def test_a_setting_that_costs_more_than_the_default_is_taken_to_grow_faster():
    linear = series_of({size: 100 * size for size in (1, 100, 500)})
    assert series_of(quadratic(500), relative=linear).cost(MEMBER, 10**5) == pytest.approx(10**12, rel=0.1)


def test_a_solution_that_was_not_counted_on_a_setting_follows_the_one_most_like_it():
    alike, slow = (Member(name, Solution(code=name), Role.TRUSTED) for name in ("alike", "slow"))

    def add(series, size, costs):
        series.add(Trial(size, cells={member: Measurement(Verdict.PASS, cost) for member, cost in costs.items()}))

    default = series_of({})
    for size in (100, 500):
        add(default, size, {MEMBER: 1000 * size, alike: 1500 * size, slow: 1000 * size**2})
    early_exit = series_of({}, relative=default)
    assert early_exit.cost(alike, 500) == 750_000
    add(early_exit, 500, {MEMBER: 5000, slow: 1000 * 500**2})
    assert early_exit.cost(alike, 500) == pytest.approx(7500)


def test_estimates_follow_what_a_relative_learns_later():
    default = series_of({size: 100 * size for size in (1, 100, 500)})
    copy = default.reseeded()
    assert copy.cost(MEMBER, 10**4) == pytest.approx(10**6, rel=0.1)
    default.add(Trial(10**4, cells={MEMBER: Measurement(Verdict.PASS, 10**8)}))
    assert copy.cost(MEMBER, 10**4) == 10**8


def test_any_number_of_seeds_go_by_the_first():
    first = series = series_of(quadratic(1, 10, 100))
    for _ in range(2000):
        series = series.reseeded()
    assert series.seed == 2000 and series.cost(MEMBER, 1000) == first.cost(MEMBER, 1000)
