import random

import pytest

from coffe_core.inputs.harnesses.tree import Span
from coffe_core.inputs.inference.bounds import Measure, Phrase, phrases, relations, totals
from coffe_core.inputs.inference.statement import Statement


def limits(text, name):
    solved = [each.solved_for(name) for each in relations(Statement(text).text)]
    return [each for each in solved if each]


@pytest.mark.parametrize(
    "text",
    [
        "1 ≤ n ≤ 2·10^5",
        "1 ≤ n ≤ 2 ⋅ 10^5",
        "1 ≦ n ≦ 2×10⁵",
        r"$1 \le n \le 2 \cdot 10^{5}$",
        r"\(1 \leq n \leq 2\times10^5\)",
        r"$1 \leqslant n \leqslant 200\,000$",
        "1 <= n <= 200,000",
        "1 ≤ n ≤ 200 000",
        "`1 <= n <= 2 * 10<sup>5</sup>`",
        "1 <= n <= 2e5",
        "0 < n < 200001",
        "200000 ≥ n ≥ 1",
        "1 ≤ m, n ≤ 200000, m ≠ 5",
        r"n \in \{1, \ldots, 200\,000\}",
    ],
)
def test_every_spelling_gives_the_same_bounds(text):
    assert sorted(limits(f"An integer ({text}) follows.", "n")) == [("high", 200_000), ("low", 1)]


def test_a_chain_bounds_each_of_its_members():
    assert limits("1 ≤ l < r ≤ 100", "l") == [("low", 1), ("high", ("-", "r", 1)), ("high", 99)]


def test_both_bounds_hold_for_two_names_that_differ():
    for name, other in ("ab", "ba"):
        assert sorted(limits(r"$1 \le a \not= b \le n$", name)) == [("differs", other), ("high", "n"), ("low", 1)]


def test_a_comma_ends_a_chain_unless_it_lists_variables():
    text = "1 ≤ p_i ≤ 10^9, 0 ≤ m_{i} < n"
    assert limits(text, "p_i") == [("low", 1), ("high", 10**9)]
    assert limits(text, "m_i") == [("low", 0), ("high", ("-", "n", 1))]


def test_products_and_sums_are_solved_for_a_variable():
    assert limits(r"n \cdot m \le 10^6", "m") == [("high", ("//", 10**6, "n"))]
    assert limits("a + b ≤ n", "b") == [("high", ("-", "n", "a"))]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("It is guaranteed that the sum of $n$ over all test cases does not exceed $2 \\cdot 10^5$.", 200_000),
        ("The sum of n across the test cases doesn't exceed 10^5.", 100_000),
        ("The total sum of n is less than 500.", 499),
    ],
)
def test_sums_over_test_cases(text, limit):
    ((subjects, found),) = [each for each in totals(Statement(text).text) if "n" in each[0]]
    assert "n" in subjects and found == limit


def test_junk_neither_raises_nor_stalls():
    rng = random.Random(0)
    pieces = [*"()|^*+-/,≤<=≠ \n_{}$", "n", "a_i", "10", "999999", "0", "1.5", "min", "sum of", "at most", "\\le", "²"]
    found = 0
    for _ in range(700):
        text = Statement("".join(rng.choices(pieces, k=14))).text
        found += len(relations(text)) + len(list(totals(text)))
    assert found > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n is an integer between 1 and 200000", Phrase(Span(1, 200_000), Measure.VALUE, "n")),
        ("There are integers, each from -5 to n.", Phrase(Span(-5, "n"), Measure.VALUE, None)),
        ("The length of S is at least 1 and at most 10^6.", Phrase(Span(1, 10**6), Measure.LENGTH, "S")),
        ("A string of three uppercase letters.", Phrase(Span(3, 3), Measure.LENGTH, None)),
        ("There are no more than 100 words.", Phrase(Span(None, 100), Measure.COUNT, None)),
    ],
)
def test_bounds_in_words(text, expected):
    assert list(phrases(text)) == [expected]
