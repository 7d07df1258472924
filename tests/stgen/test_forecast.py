"""Costs beyond what was counted, from growth."""

import pytest

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.costs import Measurement
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import Solution
from stgen.preparation import Plan, prepare
from stgen.search.forecast import Forecast
from stgen.search.generators import Candidate, Generator
from stgen.search.trials import Trial
from tests.stgen.examples import TINY, function_task

MEMBER = Member("m", Solution(code=""), Role.TRUSTED)
DEFAULT = Candidate(Generator("g", "user"))
SORTED = Candidate(DEFAULT.generator, (("shape", "sorted"),))


@pytest.fixture
def forecast(runner):
    return Forecast(prepare(runner, with_outputs(runner, function_task()), Plan(TINY, 1, 0)))


def add(forecast, costs, cap=10**18, candidate=DEFAULT):
    for size, cost in costs.items():
        cell = Measurement(Verdict.PASS, cost) if cost <= cap else Measurement(Verdict.TIMEOUT, cap)
        forecast.add(Trial(candidate, size, cells={MEMBER: cell}))


def quadratic(*sizes, fixed=0):
    return {size: fixed + 100 * size**2 for size in sizes}


@pytest.mark.parametrize(("cap", "fixed"), [(10**18, 0), (10**7, 0), (10**18, 10**9)])
def test_neither_a_cut_nor_a_fixed_cost_flattens_the_growth(forecast, cap, fixed):
    add(forecast, quadratic(1, 20, 100, 500, fixed=fixed), cap)
    assert forecast.cost(DEFAULT, MEMBER, 10**5) == pytest.approx(10**12, rel=0.1)


def test_a_cut_that_comes_sooner_than_foretold_is_a_lower_bound(forecast):
    add(forecast, {1: 100, 20: 2000, 100: 10_000, 500: 10**9}, cap=10**7)
    assert forecast.cost(DEFAULT, MEMBER, 500) > 10**7


def test_a_setting_costs_what_the_default_does_until_it_is_counted(forecast):
    add(forecast, {size: 100 * size for size in (1, 100, 500)})
    assert forecast.cost(SORTED, MEMBER, 10**5) == pytest.approx(10**7, rel=0.1)
    add(forecast, quadratic(500), candidate=SORTED)
    assert forecast.cost(SORTED, MEMBER, 10**5) == pytest.approx(10**12, rel=0.1)
