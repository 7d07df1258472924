import random

import pytest

from coffe_core.inputs.harnesses import shapes
from coffe_core.inputs.harnesses.checks import is_prime
from coffe_core.inputs.inference import infer
from coffe_core.model.tasks import Kind
from tests.inputs.examples import contract, function_task, samples

CASES = {
    "signs": ("", [[[3, 1, 9]], [[2, 2]], [[8, 5, 6, 1]]], lambda a: all(type(x) is int and x > 0 for x in a)),
    "sorted": ("The list is sorted.", [[[1, 4, 9], 4], [[-2, 0, 7, 8], 3]], lambda a, x: a == sorted(a)),
    "sorted unsaid": ("", [[[1, 4, 9, 12, 30, 31, 77, 90]], [[2, 5, 7, 18, 40, 41, 60, 88]]], lambda a: a == sorted(a)),
    "equal lengths": ("", [[[5, 2], [7, 1]], [[9, 4, 4], [0, 3, 1]]], lambda a, b: len(a) == len(b)),
    "length": ("", [[[9, 8, 30], 3], [[70, 2], 2], [[5, 51, 1, 9], 4]], lambda a, n: n == len(a)),
    "index": ("", [[[90, 80, 30], 2], [[70, 20], 0], [[50, 51, 10, 90], 1]], lambda a, i: 0 <= i < len(a)),
    "permutation": ("", [[[2, 0, 1]], [[1, 3, 0, 2]], [[4, 0, 2, 1, 3]]], lambda p: sorted(p) == list(range(len(p)))),
    "alphabet": ("", [["0110"], ["1"], ["10001"]], lambda s: set(s) <= set("01")),
    "ordered pair": ("", [[2, 9], [5, 6], [10, 40]], lambda a, b: a < b),
    "composite": ("n is not a prime.", [[15], [27], [330]], lambda n: n > 1 and not is_prime(n)),
    "a bound and a form": ("Assume n > 9 and is not a prime.", [[15], [27]], lambda n: n > 9 and not is_prime(n)),
    "stated bounds": (
        "Constraints:\n1 <= a.length <= 50\n-5 <= a[i] <= 5",
        [[[1, -2, 3]], [[0]]],
        lambda a: 1 <= len(a) <= 50 and all(-5 <= x <= 5 for x in a),
    ),
    "starter code after the bounds": (
        "Constraints:\n1 <= a.length <= 50\n\nclass Solution:\n    def f(self, a: List[int]) -> int:\n",
        [[[1, -2, 3]], [[0]]],
        lambda a: 1 <= len(a) <= 50,
    ),
    "an order in pairs": (
        "Constraints:\n1 <= a.length <= 50\na[i] < a[j] for 1 <= i < j <= a.length",
        [[[1, 5, 9]], [[4]]],
        lambda a: a == sorted(set(a)),
    ),
    "records": (
        "",
        [[[("ann", 3), ("bo", 1)]], [[("cy", 7)]]],
        lambda rows: all(type(row) is tuple and list(map(type, row)) == [str, int] for row in rows),
    ),
    "square": ("", [[[[1, 2, 0], [3, 4, 1], [5, 1, 1]]], [[[7]]]], lambda m: all(len(row) == len(m) for row in m)),
    "dict of sets": (
        "",
        [[{"a": {1, 5, 9}, "bc": {2}}], [{"d": {4, 8}}]],
        lambda d: all(type(key) is str and type(value) is set for key, value in d.items()),
    ),
    "one type a list": ("", [[[3, 1, 7]], [["b", "a"]], [[5, 9, 2]]], lambda a: len(set(map(type, a))) == 1),
    "bound after examples": (
        "Example 1:\nf(3) is 4\nNote:\n1. 1 <= num <= 10^3",
        [[3], [12]],
        lambda n: 1 <= n <= 1000,
    ),
    "bound in words": ("The base b is less than 10.", [[8, 3], [234, 2], [3, 7]], lambda a, b: b < 10),
    "named words": (
        "Of 'one', 'two' and 'six'.",
        [["one two"], ["six"]],
        lambda s: {*s.split()} <= {"one", "two", "six"},
    ),
    "intervals": ("Two intervals.", [[(1, 2), (2, 3)], [(-1, 1), (0, 4)], [(3, 9), (5, 5)]], lambda a, b: b[0] <= b[1]),
    "brackets": ("", [["(())"], ["()()"]], lambda s: s.count("(") == s.count(")") and s.startswith("(")),
}


def inferred(name):
    prompt, calls, _ = CASES[name]
    return infer(function_task(calls, prompt))


@pytest.mark.parametrize("name", CASES)
def test_generated_arguments_keep_what_the_tests_share(name):
    _, calls, holds = CASES[name]
    inference = inferred(name)
    made = list(samples(inference.safe, Kind.FUNCTION))
    for arguments in [*calls, *made]:
        assert holds(*arguments), arguments
        contract(inference.stated, Kind.FUNCTION)(*arguments)
    for arguments in [calls[0], *made]:
        contract(inference.safe, Kind.FUNCTION)(*arguments)
    assert max(len(repr(arguments)) for arguments in made) > max(len(repr(call)) for call in calls)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("signs", [[3, -1]]),
        ("sorted", [[4, 1, 9], 4]),
        ("equal lengths", [[1, 2], [1, 2, 3]]),
        ("index", [[1, 2], 2]),
        ("permutation", [[0, 0, 1]]),
        ("alphabet", ["012"]),
        ("stated bounds", [[6]]),
        ("square", [[[1, 2], [3, 4], [5, 6]]]),
    ],
)
def test_the_contract_rejects_nearly_valid_arguments(name, arguments):
    with pytest.raises(AssertionError):
        contract(inferred(name).safe, Kind.FUNCTION)(*arguments)


def test_counting_up_is_not_taken_for_a_promise_of_order():
    inference = infer(function_task([[[1, 2, 3, 4, 5]], [[1, 2, 3]], [[2, 3, 4, 5, 6, 7]]]))
    assert any(a != sorted(a) for (a,) in samples(inference.safe, Kind.FUNCTION))


@pytest.mark.parametrize("shape", shapes.SEQUENCE_SHAPES)
def test_a_shape_keeps_its_length_and_range(shape):
    rng = random.Random(0)
    for _ in range(150):
        low, length = rng.randint(-50, 50), rng.randint(0, 30)
        high = low + rng.choice([0, 1, 5, 1000, 10**19])
        values = shapes.sequence(rng, length, low, high, shape)
        assert len(values) == length and all(low <= value <= high for value in values)


def test_a_late_match_is_the_only_one():
    values = shapes.sequence(random.Random(0), 100, 1, 10**6, "late_match")
    assert len(set(values[:-1])) == 99 and values[-1] in values[:-1]


@pytest.mark.parametrize("shape", shapes.TREE_SHAPES)
@pytest.mark.parametrize("count", [19, 40, 190])
def test_graphs_are_simple_and_connected(shape, count):
    edges = shapes.edges(random.Random(0), 20, count, shape)
    assert len(set(edges)) == count and all(one < other for one, other in edges)
    assert {other for _, other in edges} == set(range(1, 20))


def test_primes_agree_with_trial_division():
    assert all(is_prime(n) == (n > 1 and all(n % d for d in range(2, n))) for n in range(1500))
    assert shapes.number(random.Random(0), 1, 10**9, "prime") == 999_999_937


@pytest.mark.parametrize("promise", ["The majority element always exists.", "There is exactly one such pair."])
def test_a_claim_that_something_exists_stops_the_drawing(promise):
    inference = infer(function_task([[[3, 2, 3]], [[7]]]).replace(prompt=f"Find it. {promise}"))
    assert (inference.safe, inference.unread) == (None, (promise,))


def test_an_order_in_pairs_does_not_hide_what_follows_it():
    prompt = "Constraints:\n1 <= a.length <= 50\na[i] < a[j] for 0 <= i < j < a.length and some gap is prime"
    assert infer(function_task([[[1, 5, 7]], [[4, 6]]], prompt)).safe is None


@pytest.mark.parametrize(
    "prompt",
    [
        "Each value appears three times, as shown below.",
        "Given an array a where every element appears three times except for one, return that one.",
        "Assume that a majority element exists.",
        "It is promised that a pair exists.",
        "You are given a mountain array a.",
        "Given a rotated sorted array, find its least value.",
    ],
)
def test_a_promise_in_the_story_stops_fresh_inputs(prompt):
    assert infer(function_task([[[1, 1, 1]], [[4, 4, 4, 6, 6, 6]]], prompt)).unread == (prompt,)


def test_a_number_that_is_given_as_text_is_not_taken_for_any_digits():
    assert infer(function_task([["120"], ["7"]], "Constraints:\na is a positive integer")).safe is None
