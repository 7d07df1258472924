"""What the search finds, with real counts."""

from dataclasses import replace

import pytest

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Doubt
from coffe_core.judging.costs import measure
from coffe_core.judging.drawing import input_of
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import Case, Comparison, Recipe, Solution, StressCase
from stgen.references import Prediction
from stgen.search.generators import from_source
from stgen.search.trials import Rejection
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
    assert "False" in [test.answer for test in evidence.tests] and evidence.solutions[1].factor >= 2
    assert evidence.spread_after > 0.1 > evidence.spread_before
    assert evidence.funnel.proposed == evidence.funnel.valid + sum(evidence.funnel.reasons.values())
    assert evidence.review.quality == "separates"


def test_each_test_has_its_output_and_a_recipe_that_rebuilds_it(runner, found):
    assert len({test.input for test in found.task.stress_tests}) == 2
    for test in found.task.stress_tests:
        (items,) = test.input.get()
        assert test.output.get() == (len(set(items)) < len(items))
        assert input_of(runner, found.task, StressCase(recipe=test.recipe)) == test.input


def test_the_same_seed_gives_the_same_suite_and_another_seed_another(runner, found):
    effort = replace(TINY, screenings=7)
    assert run(runner.uncached(), function_task(), effort=effort) == found
    assert run(runner, function_task(), seed=1).task.stress_tests[0].input != found.task.stress_tests[0].input


def test_a_single_solution_is_grown_to_the_budget(runner):
    code = "def f(a):\n    return sum(i < j for i in a for j in a)"
    evidence = run(runner, function_task(code)).evidence
    assert all(TINY.budget / 4 < test.best_cost < TINY.budget for test in evidence.tests)
    assert evidence.solutions[0].exponent == pytest.approx(2, abs=0.15) and evidence.review.quality == "unmeasured"


def test_correct_predictions_join_the_pool_and_wrong_ones_do_not(runner):
    extras = [Solution(code=QUADRATIC, label="slow"), Solution(code="def f(a): return True", label="wrong")]
    evidence = run(runner, function_task(LINEAR), extras).evidence
    assert [each.name for each in evidence.solutions] == ["ground truth 0", "slow"]
    assert evidence.review.quality == "separates"


def test_a_task_whose_cost_cannot_grow_is_flat(runner):
    task = function_task("def f(x): return x * x", calls=[[3], [10]])
    result = run(runner, task, effort=replace(TINY, max_size=10**6))
    assert result.evidence.status == "flat" and result.task.stress_tests[0].input.get()[0] > 500_000
    assert [each.kind for each in result.findings] == ["flat"]


def test_so_is_a_program_that_answers_at_once(runner):
    task = stdin_task("An integer n (1 ≤ n ≤ 10^9).", "5\n", "7\n", codes=["print(int(input()) + 1)"])
    assert run(runner, task, count=1).evidence.status == "flat"


def test_a_persons_specification_is_used_and_a_disagreement_is_told(runner):
    task = stdin_task("An integer n (1 ≤ n ≤ 100).", "5\n", "7\n", codes=["print(sum(range(int(input()))))"])
    result = run(runner, task, specification="version 1\nn: int(1..9000)\n", count=1)
    assert int(result.task.stress_tests[0].input.get()) > 100 and result.evidence.review.quality == "unmeasured"
    assert [each.kind for each in result.findings] == ["disputed_generator"]


def test_predictions_do_not_agree_by_repeating_the_samples(runner):
    description = (
        "The number of test cases t (1 ≤ t ≤ 99). Each has an integer n (1 ≤ n ≤ 9), then n integers a_1, …, a_n "
        "(0 ≤ a_i ≤ 9). It is guaranteed that some value is a majority."
    )
    codes = [f"for _ in range(int(input())): input(); print({pick}(input().split()))" for pick in ("sorted", "list")]
    task = with_outputs(runner, stdin_task(description, "2\n3\n1 1 2\n1\n4\n", codes=codes[:1]))
    result = run(runner, task.replace(solutions=()), references=predictions(*codes))
    assert not result.task.solutions and "no input to compare" in result.evidence.reason


def test_cheap_inputs_below_an_unknown_bound_do_not_make_a_task_flat(runner):
    task = stdin_task(
        "A line has a number of steps, and the next the steps.", "2\n4 5\n", "3\n1 1 2\n", codes=["print(1)"]
    )
    evidence = run(runner, task).evidence
    assert evidence.status == "none" and "larger ones may exist" in evidence.reason


def test_a_wrong_ground_truth_is_recorded_with_a_small_counterexample(runner):
    result = run(runner, function_task(*SUMS, "def f(a): return sum(a[:8])"))
    (wrong,) = result.evidence.wrong_ground_truths
    assert (wrong.solution, wrong.size) == ("ground truth 4", 9) and wrong.expected != wrong.actual
    assert all(test.output.get() == sum(test.input.get()[0]) for test in result.task.stress_tests)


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
    assert result.task.stress_tests == () and result.evidence.funnel.reasons == {Rejection.UNREPEATABLE: 1}


def test_imported_tests_are_validated_again(runner):
    sources = "[list(range(900))]", "[list(range(900))]", "[list(range(-900, 0))]", "[1 / 0]"
    task = function_task(
        stress_tests=tuple(StressCase(recipe=Recipe(kind="expression", source=source)) for source in sources),
        contract="def contract(a):\n    assert min(a) >= 0",
    )
    result = run(runner, task, proposers=("imported",))
    assert [test.recipe.source for test in result.task.stress_tests] == [sources[0], sources[3]]
    assert result.evidence.funnel.reasons == {Rejection.CONTRACT: 1, Rejection.GENERATOR_FAILED: 1}


def test_a_task_that_cannot_be_worked_on_gets_a_reason(runner):
    evidence = run(runner, function_task("def f(a): return 1 / 0")).evidence
    assert evidence.status == "none" and "ZeroDivisionError" in evidence.reason


REPEATS = "The first line has an integer n (1 ≤ n ≤ 20000). The second has n integers a_i (1 ≤ a_i ≤ 10^9)."
READ = "input()\na = list(map(int, input().split()))\n"
FAST = READ + "print('YES' if len(set(a)) < len(a) else 'NO')"
SLOW = READ + "print('YES' if any(x in a[:i] for i, x in enumerate(a)) else 'NO')"


def repeats_task(*codes, **fields):
    return stdin_task(REPEATS, "3\n4 1 4\n", "4\n7 2 9 5\n", codes=codes).replace(**fields)


def test_most_tests_reach_the_limits_although_a_solution_is_cut_off_long_before(runner):
    result = run(runner, repeats_task(FAST, SLOW), count=5, effort=replace(TINY, screenings=8))
    *large, small = [int(test.input.get().split()[0]) for test in result.task.stress_tests]
    assert large == [20000] * 4 and small < 5000
    assert {test.output.get() for test in result.task.stress_tests} == {"YES\n", "NO\n"}
    assert len({str(test.parameters) for test in result.evidence.tests[:4]}) == 4
    slow = result.evidence.solutions[1]
    assert slow.capped and result.task.review.reach == 1 and str(result.task.review.limits[0]) == "n: 20,000 of 20,000"


def test_quick_effort_puts_one_test_at_the_limits(runner):
    effort = replace(TINY, suite_budget=0, budget=4 * 10**6)
    first, second = run(runner, repeats_task(FAST), effort=effort).evidence.tests
    assert first.size == first.limit > second.size


def test_the_limits_are_reached_only_as_far_as_the_best_can_be_counted(runner):
    evidence = run(runner, repeats_task(SLOW), count=1).evidence
    assert TINY.cap / 5 < evidence.tests[0].best_cost <= TINY.cap
    assert evidence.review.quality == "unmeasured" and "short of the limits (n: " in evidence.concerns[0]


def test_a_known_slow_solution_is_counted_until_it_is_exposed(runner):
    task = repeats_task(FAST, slow_solutions=[Solution(code=SLOW), Solution(code=FAST + " # no slower")])
    evidence = run(runner, task).evidence
    assert [(each.exposed, each.factor >= 3) for each in evidence.solutions[1:]] == [(True, True), (False, False)]
    assert "not exposed: slow 2" in evidence.review.reason


def test_a_slow_solution_whose_growth_hides_on_small_inputs_is_counted_on_large_ones(runner):
    loop = "total = 1\nfor _ in range(int(input())):\n    total = total * 2 {}\nprint(total % 1009)"
    task = stdin_task("An integer n (1 <= n <= 400000).", "3\n", "12\n", codes=[loop.format("% 1009")])
    task = task.replace(slow_solutions=[Solution(code=loop.format(""))])
    slow = run(runner, task, effort=replace(TINY, budget=10**7), count=1).evidence.solutions[1]
    assert slow.exposed and slow.cost > 3 * 10**7


def test_a_shape_that_is_cheap_for_all_makes_a_larger_test(runner):
    """Short words hide that one reverses a word far faster than the other."""
    codes = "def f(a): return [w[::-1] for w in a]", "def f(a): return [''.join(reversed(w)) for w in a]"
    task = function_task(*codes, calls=[[["ab", "cde"]], [["xyz"]], [["q", "rs", "tu"]]], prompt="Reverse each word.")
    (test,) = run(runner, task, effort=replace(TINY, max_size=300_000, screenings=20), count=1).evidence.tests
    fast, slow = (test.costs | test.lower_bounds).values()
    assert test.size > 50_000 and slow > 2 * fast


def test_a_suite_has_a_second_kind_of_answer_although_early_exits_spread_more(runner):
    early = "def f(a):\n    seen = set()\n    return any(x in seen or seen.add(x) for x in a)"
    effort = replace(TINY, max_size=100_000, screenings=12)
    tests = run(runner, function_task(LINEAR, early), effort=effort, count=4).evidence.tests
    assert any(test.answer == "False" and test.size > 5000 for test in tests)


def test_a_wrong_prediction_counts_in_no_spread_and_costs_no_test(runner):
    cheat = Solution(code="def f(a): return sum(a) if len(a) < 9 else 0", label="cheat")
    evidence = run(runner, function_task(*SUMS[:1], SUMS[0] + " "), [cheat]).evidence
    assert len(evidence.tests) == 2 and evidence.spread_after is None and evidence.solutions[-1].cost is None


def test_tests_that_all_return_at_once_need_a_look(runner):
    codes = [
        "def f(a):\n    if len(a) > 9:\n        return 0\n    x = sum(a)\n    y = x * x\n    z = y + x\n    return z",
        "def f(a):\n    x = sum(i for i in a for _ in range(9))\n    return 0 if len(a) > 9 else x // 9 * (x // 9 + 1)",
    ]
    result = run(runner, function_task(*codes))
    assert [row.kind for row in result.findings] == ["one_answer"] and "answer 0" in result.evidence.concerns[0]


def test_every_cost_in_the_evidence_is_a_count_or_a_lower_bound(runner):
    result = run(runner, repeats_task(FAST, SLOW), count=3)
    codes = {each.name: Solution(code=each.code) for each in result.evidence.solutions}
    for test, kept in zip(result.task.stress_tests, result.evidence.tests, strict=True):
        case = Case(input=test.input, output=test.output)
        for name, cost in kept.costs.items():
            assert measure(runner.uncached(), result.task, codes[name], case).cost == cost
        for name, bound in kept.lower_bounds.items():
            assert measure(runner.uncached(), result.task, codes[name], case, Limits(instructions=bound - 1)).capped
    assert any(kept.lower_bounds for kept in result.evidence.tests) and "at least" in result.task.review.reason


@pytest.mark.parametrize(
    ("codes", "specification", "level"),
    [
        ([FAST], None, "unchecked"),
        ([FAST, FAST.replace("a ", "b ").replace("(a)", "(b)") + " # the same"], None, "unchecked"),
        ([FAST, SLOW], None, "corroborated"),
        ([FAST], "version 1\nn: int(1..900)\na: list(n, int(1..99))", "validated"),
    ],
)
def test_each_test_says_how_we_know_that_it_is_valid(runner, codes, specification, level):
    task = repeats_task(*codes).replace(prompt=repeats_task(FAST).prompt.replace("20000", "900"))
    assert [test.validity for test in run(runner, task, count=1, specification=specification).task.stress_tests] == [
        level
    ]


def test_a_promise_that_was_not_read_stops_inference(runner):
    prompt = "Return the majority.\n\nConstraints:\n1 <= len(a) <= 1000\nMore than half of a is one value."
    result = run(runner, function_task("def f(a): return sorted(a)[len(a) // 2]", prompt=prompt))
    assert not result.task.stress_tests and "--spec" in result.evidence.reason
    assert [row.kind for row in result.findings] == ["unread_promise"]


def test_our_reading_warns_of_a_persons_generator_and_does_not_overrule_it(runner):
    source = "MAX_SIZE = 3 * int('10000')\ndef generate(rng, size):\n    return f'{size}\\n' + '7 ' * size"
    mine = from_source(runner, source, "user", "mine")
    result = run(runner, repeats_task(FAST), count=1, proposers=(), generators=(mine,))
    assert result.task.stress_tests[0].input.get().startswith("30000\n")
    assert "disputed_generator" in [row.kind for row in result.findings]


def test_a_stored_test_that_cannot_be_built_here_is_kept(runner):
    huge = StressCase(recipe=Recipe(kind="expression", source="[[0] * 10**10]", origin="imported"))
    result = run(runner, function_task(stress_tests=(huge,)), count=1)
    assert huge in result.task.stress_tests and not result.is_final


def test_an_early_exit_meets_an_input_that_is_uniform_but_for_its_end(runner):
    linear = "def f(a):\n    return len(set(a)) > 1"
    quadratic = "def f(a):\n    return any(x != y for x in a[:-1] for y in a[:-1]) or a[0] != a[-1]"
    task = function_task(linear, slow_solutions=[Solution(code=quadratic)], calls=[[[4, 1, 4]], [[7, 7]], [[3, 8, 1]]])
    assert run(runner, task, effort=replace(TINY, screenings=12)).evidence.solutions[-1].exposed


def test_with_several_answers_and_one_ground_truth_no_answer_is_sure(runner):
    result = run(runner, function_task(FIRST_AND_LAST[0], **{**ANY_LARGEST, "stress_tests": ()}))
    assert result.task.stress_tests == () and [row.kind for row in result.findings] == ["several_answers"]


def predictions(*codes, verdict=None):
    return [Prediction(Solution(code=code, origin="m"), verdict) for code in codes]


@pytest.mark.parametrize(
    ("offered", "taken"),
    [
        (predictions(SUMS[0], verdict=True) + predictions(SUMS[1]), [SUMS[0]]),
        (predictions(SUMS[0], SUMS[1], verdict=False), []),
        (predictions("def f(a): return 0", verdict=True), []),
        (predictions(SUMS[0]), []),
        (predictions("def f(a): return sum(a[:5])", *SUMS[:2]), [*SUMS[:2]]),
    ],
)
def test_predictions_become_ground_truths_if_they_pass_officially_or_agree(runner, offered, taken):
    task = with_outputs(runner, function_task(SUMS[0])).replace(solutions=())
    made = run(runner, task, references=offered, count=1).task
    assert [each.code for each in made.solutions] == taken and len(made.stress_tests) == bool(taken)
    assert all(each.origin.startswith("a prediction of m") for each in made.solutions)


def test_predictions_that_were_compared_on_no_input_do_not_become_ground_truths(runner):
    prompt = "Add them up.\n\nConstraints:\nThe items form a valid heap."
    task = with_outputs(runner, function_task(SUMS[0], prompt=prompt)).replace(solutions=())
    result = run(runner, task, references=predictions(*SUMS), count=1)
    assert not result.task.solutions and "no input to compare" in result.evidence.reason


def test_a_heavy_existing_test_competes_with_the_generators(runner):
    """Only the existing test costs anything: no inferred input holds the word."""
    codes = [f"def f(a): return sum(range({work} * a.count('xyzzy')))" for work in (900, 2000)]
    codes = [code.replace("return", "return 0 *") for code in codes]
    heavy = StressCase(recipe=Recipe(kind="expression", source="[['xyzzy'] * 200]", origin="imported"))
    task = function_task(*codes, calls=[[["a", "b"]], [["c"]]], prompt="Count.", stress_tests=(heavy,))
    result = run(runner, task)
    assert heavy.recipe in [test.recipe for test in result.task.stress_tests]
    assert Doubt.TOO_COSTLY not in result.evidence.funnel.reasons


def test_a_persons_generator_gives_a_test_though_others_spread_more(runner):
    dull = from_source(runner, "def generate(rng, size): return [[7] * size]", "user", "dull")
    tests = run(runner, function_task(), generators=(dull,)).evidence.tests
    assert [test.generator for test in tests] == ["dull", "inferred"]


def test_a_test_beyond_our_reading_does_not_make_the_suite_short(runner):
    source = "MAX_SIZE = 600\ndef generate(rng, size): return [list(range(size))]"
    task = function_task(prompt="Any repeats?\nConstraints:\n1 <= a.length <= 300")
    result = run(runner, task, generators=(from_source(runner, source, "user", "long"),), proposers=(), count=3)
    assert [row.kind for row in result.findings if row.kind != "one_answer"] == ["disputed_generator"]
