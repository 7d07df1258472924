"""Which suite is worth more."""

from coffe_core.judging.consensus import Member, Role
from coffe_core.model.tasks import Solution
from stgen.search.generators import Candidate, Generator
from stgen.search.objective import Objective, Option

BEST, OTHER = (Member(name, Solution(code=name), Role.TRUSTED) for name in "ab")


def preferred(role):
    """Between a test that is dear for a third solution, and one that is far dearer for the other ground truth."""
    third, generator = Member("c", Solution(code="c"), role), Generator("g", "user")
    options = {}
    for name, costs in {"third": (1e7, 1e7, 1e8), "other": (1e7, 1e9, 1e7)}.items():
        by_member = dict(zip((BEST, OTHER, third), costs, strict=True))
        options[name] = Option(Candidate(generator, (("shape", name),)), 9, by_member, by_member, "", {})
    objective = Objective(list(options.values()), 1)
    return max(options, key=lambda name: objective.worth([options[name]]))


def test_exposing_a_known_slow_solution_is_worth_more_than_some_spread():
    assert (preferred(Role.SLOW), preferred(Role.CANDIDATE)) == ("third", "other")
