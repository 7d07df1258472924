from coffe_core.model.tasks import Kind
from coffe_core.model.values import Value
from stgen.search.bench import Candidate, Trial
from stgen.search.generators import Generator
from stgen.search.selection import select
from stgen.search.worth import Worth

GENERATOR = Generator("inferred", "inferred", "", {}, 10**6)


def linear(size, *costs_of_an_item):
    costs = {name: size * cost for name, cost in zip("abc", costs_of_an_item, strict=False)}
    return Trial(Candidate(GENERATOR, (), size, 0), 10**9, Value.of(size), costs=costs)


def test_a_function_suite_leaves_room_below_the_cap_for_a_slower_solution():
    tiny, roomy, huge = (linear(size, 300, 400, 500) for size in (10, 10_000, 1_900_000))
    assert select([tiny, roomy, huge], 1, "a", Worth(Kind.FUNCTION, 1).of_suite) == [roomy]


def test_a_contest_suite_goes_to_the_bounds():
    roomy, huge = (linear(size, 300, 400, 500) for size in (10_000, 1_900_000))
    assert select([roomy, huge], 1, "a", Worth(Kind.STDIN, 1).of_suite) == [huge]


def test_a_size_that_no_solution_feels_earns_nothing():
    felt, unfelt = linear(8000, 300, 400, 500), linear(500_000, 0.3, 0.3, 0.3)
    assert select([felt, unfelt], 1, "a", Worth(Kind.FUNCTION, 1).of_suite) == [felt]
