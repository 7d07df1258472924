"""What the search finds, with real counts."""

from dataclasses import replace

import pytest

from coffe_core.judging.consensus import Doubt
from coffe_core.judging.stress import build_input
from coffe_core.model.tasks import Comparison, Kind, Recipe, Solution, StressCase
from stgen.search.growth import credible_exponent
from stgen.search.rejections import Rejection
from tests.stgen.examples import LINEAR, QUADRATIC, TINY, function_task, run, stdin_task

SUMS = (
    "def f(a): return sum(a)",
    "def f(a): return sum(x for x in a)",
    "def f(a): return sum(sorted(a))",
    "def f(a): return sum(a[::-1])",
)


@pytest.fixture(scope="module")
def found(runner):
    return run(runner, function_task(), effort=replace(TINY, screenings=7))


def test_it_finds_inputs_with_no_early_exit(found):
    evidence = found.evidence
    assert evidence.status == "tests" and evidence.best == "ground truth 0"
    assert evidence.spread_after > 1 > 0.1 > evidence.spread_before
    assert evidence.funnel.proposed == evidence.funnel.valid + sum(evidence.funnel.reasons.values())
    assert (evidence.lines_reached, evidence.lines) == (2, 2)


def test_each_test_has_its_output_and_a_recipe_that_rebuilds_it(runner, found):
    assert len({test.input for test in found.stress_tests}) == 2
    for test in found.stress_tests:
        (items,) = test.input.get()
        assert test.output.get() == (len(set(items)) < len(items))
        assert build_input(runner, Kind.FUNCTION, test.recipe) == test.input


def test_the_same_seed_gives_the_same_suite_and_another_seed_another(runner, found):
    effort = replace(TINY, screenings=7)
    assert run(runner.uncached(), function_task(), effort=effort) == found
    assert run(runner, function_task(), seed=1).stress_tests[0].input != found.stress_tests[0].input


def test_a_single_solution_is_grown_to_the_budget(runner):
    code = "def f(a):\n    return sum(i < j for i in a for j in a)"
    evidence = run(runner, function_task(code)).evidence
    assert all(TINY.cap / 4 < test.best_cost < TINY.cap for test in evidence.tests)
    assert evidence.solutions[0].exponent == pytest.approx(2, abs=0.15)


def test_correct_predictions_join_the_pool_and_wrong_ones_do_not(runner):
    extras = [Solution(code=QUADRATIC, label="slow"), Solution(code="def f(a): return True", label="wrong")]
    evidence = run(runner, function_task(LINEAR), extras).evidence
    assert [each.name for each in evidence.solutions] == ["ground truth 0", "slow"]
    assert evidence.spread_after > 0.5


def test_a_task_whose_cost_cannot_grow_is_flat(runner):
    assert run(runner, function_task("def f(x): return x * x", calls=[[3], [10]])).evidence.status == "flat"


def test_cheap_inputs_below_an_unknown_bound_do_not_make_a_task_flat(runner):
    task = stdin_task("A number of steps, then the steps.", "2\n4 5\n", "3\n1 1 2\n", codes=["print(1)"])
    evidence = run(runner, task).evidence
    assert evidence.status == "none" and "larger ones may exist" in evidence.reason


def test_a_wrong_ground_truth_is_recorded_with_a_small_counterexample(runner):
    result = run(runner, function_task(*SUMS, "def f(a): return sum(a[:8])"))
    (wrong,) = result.evidence.wrong_ground_truths
    assert (wrong.solution, wrong.size) == ("ground truth 4", 9) and wrong.expected != wrong.actual
    assert all(test.output.get() == sum(test.input.get()[0]) for test in result.stress_tests)


def test_when_half_of_the_ground_truths_dissent_the_input_is_blamed(runner):
    evidence = run(
        runner, function_task(*SUMS[:2], "def f(a): return sum(a[:8])", "def f(a): return sum(a[:9])")
    ).evidence
    assert evidence.funnel.reasons[Doubt.SPLIT] > 0 and evidence.wrong_ground_truths == ()


ANY_LARGEST = {
    "prompt": "Return the index of a largest item. If there are several answers, return any of them.",
    "calls": [[[1, 9, 3]], [[7, 2]], [[1, 1, 2, 5]]],
    "stress_tests": (StressCase(recipe=Recipe(kind="expression", source="[[5] * 999]")),),
}
FIRST_AND_LAST = "def f(a): return a.index(max(a))", "def f(a): return max(range(len(a)), key=lambda i: (a[i], i))"


def test_several_right_answers_are_told_from_a_wrong_ground_truth(runner):
    evidence = run(runner, function_task(*FIRST_AND_LAST, **ANY_LARGEST), proposers=("imported",)).evidence
    assert evidence.funnel.reasons == {Doubt.SEVERAL_ANSWERS: 1} and evidence.wrong_ground_truths == ()


def test_a_checker_settles_them(runner):
    comparison = Comparison(checker="def check(given, expected, actual): return given[0][actual] == max(given[0])")
    task = function_task(*FIRST_AND_LAST, **ANY_LARGEST, comparison=comparison)
    assert run(runner, task, proposers=("imported",)).evidence.funnel.kept == 1


def test_an_output_that_depends_on_the_hash_seed_is_not_kept(runner):
    stress = (StressCase(recipe=Recipe(kind="expression", source="[[str(i) for i in range(900)]]")),)
    task = function_task("def f(a): return list(set(a))", calls=[[["a", "a"]]], stress_tests=stress)
    result = run(runner, task, proposers=("imported",))
    assert result.stress_tests == () and result.evidence.funnel.reasons == {Rejection.UNREPEATABLE: 1}


def test_imported_tests_are_validated_again(runner):
    sources = "[list(range(900))]", "[list(range(900))]", "[list(range(-900, 0))]", "[1 / 0]"
    task = function_task(
        stress_tests=tuple(StressCase(recipe=Recipe(kind="expression", source=source)) for source in sources),
        contract="def contract(a):\n    assert min(a) >= 0",
    )
    result = run(runner, task, proposers=("imported",))
    assert [test.input.get() for test in result.stress_tests] == [[list(range(900))]]
    assert result.evidence.funnel.reasons == {
        Rejection.REPEATED: 1,
        Rejection.CONTRACT: 1,
        Rejection.GENERATOR_FAILED: 1,
    }


def test_a_task_that_cannot_be_worked_on_gets_a_reason(runner):
    evidence = run(runner, function_task("def f(a): return 1 / 0")).evidence
    assert evidence.status == "none" and "ZeroDivisionError" in evidence.reason


@pytest.mark.parametrize(
    ("points", "growth"),
    [
        ([(1000, 10**7), (10_000, 10**9)], pytest.approx(2, abs=0.01)),
        ([(1000, 10**7), (10_000, 10**7 - 99)], 0),
        ([(2000, 10**8), (2880, 9 * 10**8)], None),
        ([(1000, 10**8), (10_000, 10**7)], None),
        ([(1000, 10**7)], None),
    ],
)
def test_growth_is_reported_only_where_the_points_show_it(points, growth):
    assert credible_exponent(points) == growth
