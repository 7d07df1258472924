"""Each generator is held to a validator written here from the statement, not to the contract inferred beside it."""

import pytest

from coffe_core.inputs.inference import infer
from tests.inputs.examples import contract, largest, samples, stdin_task


def numbers(text):
    return [list(map(int, line.split())) for line in text.splitlines()]


def array(text):
    (n, k), values = numbers(text)
    assert 1 <= k <= n <= 200_000 and len(values) == n and all(-(10**9) <= value <= 10**9 for value in values)


def permutations(text):
    (t,), *rest = numbers(text)
    assert 1 <= t <= 100 and len(rest) == 2 * t and sum(n for (n,) in rest[::2]) <= 300
    assert all(n >= 2 and sorted(p) == list(range(1, n + 1)) for (n,), p in zip(rest[::2], rest[1::2], strict=True))


def grid(text):
    head, *rows = text.splitlines()
    n, m = map(int, head.split())
    assert 1 <= n <= 50 and 1 <= m <= 30 and len(rows) == n
    assert all(len(row) == m and set(row) <= set(".#") for row in rows)


def connected(n, edges):
    reached = {1}
    for _ in range(n):
        reached |= {end for edge in edges if reached & set(edge[:2]) for end in edge[:2]}
    return reached == set(range(1, n + 1))


def tree(text):
    (n,), *edges = numbers(text)
    assert 2 <= n <= 100 and len(edges) == n - 1 and connected(n, edges)


def graph(text):
    (n, m), *edges = numbers(text)
    assert 2 <= n <= 60 and len(edges) == m <= 200 and connected(n, edges)
    assert len({frozenset(edge[:2]) for edge in edges}) == m and all(u != v and 1 <= w <= 1000 for u, v, w in edges)


def queries(text):
    (n, q), values, *ranges = numbers(text)
    assert len(values) == n and len(ranges) == q and values == sorted(values)
    assert all(1 <= left <= right <= n for left, right in ranges)


def parents(text):
    (n,), values = numbers(text)
    assert len(values) == n - 1 and all(1 <= parent < child for child, parent in enumerate(values, start=2))


def bits(text):
    t, *rest = text.split()
    assert len(rest) == 2 * int(t)
    assert all(len(word) == int(n) and set(word) <= set("01") for n, word in zip(rest[::2], rest[1::2], strict=True))


CASES = {
    array: (
        "The first line has two integers n and k (1 ≤ k ≤ n ≤ 2·10^5). The second line contains n integers "
        "a_1, a_2, …, a_n (|a_i| ≤ 10^9).",
        "3 2\n5 -1 4\n",
        "4 4\n9 2 2 1\n",
    ),
    permutations: (
        "The first line has the number of test cases $t$ ($1 \\le t \\le 100$). Each starts with an integer $n$ "
        "($2 \\le n \\le 300$). Then come $n$ distinct integers $p_1, \\ldots, p_n$ ($1 \\le p_i \\le n$).\n"
        "The sum of $n$ over all test cases does not exceed $300$.",
        "2\n3\n3 1 2\n4\n2 4 1 3\n",
    ),
    grid: (
        "Two integers n and m (1 ≤ n ≤ 50, 1 ≤ m ≤ 30). Each of the next n lines has m characters, '.' or '#'.",
        "2 3\n.#.\n##.\n",
        "3 1\n.\n#\n.\n",
    ),
    tree: (
        "An integer n (2 ≤ n ≤ 100). Each of the next n - 1 lines has integers u and v (1 ≤ u, v ≤ n), an edge. "
        "It is guaranteed that the edges form a tree.",
        "4\n1 2\n2 3\n2 4\n",
    ),
    graph: (
        "Integers n and m (2 ≤ n ≤ 60, n - 1 ≤ m ≤ 200). Each of the next m lines has integers u, v and w "
        "(1 ≤ u, v ≤ n, 1 ≤ w ≤ 1000). It is guaranteed that the graph is connected, with no loops or multiple edges.",
        "4 5\n1 2 7\n2 3 1\n3 4 9\n1 4 2\n1 3 8\n",
    ),
    queries: (
        "Integers n and q (1 ≤ n, q ≤ 10^5). Then n integers a_1, …, a_n (1 ≤ a_i ≤ 10^6) in non-decreasing order. "
        "Each of the next q lines has integers l and r (1 ≤ l ≤ r ≤ n).",
        "4 3\n1 5 5 9\n2 3\n1 4\n3 3\n",
    ),
    parents: ("An integer n (2 ≤ n ≤ 1000). Then n - 1 integers p_2, p_3, …, p_n (1 ≤ p_i < i).", "5\n1 1 3 2\n"),
    bits: (
        "The number of test cases t (1 ≤ t ≤ 50). Each has an integer n (1 ≤ n ≤ 500), then a line of n digits 0 or 1.",
        "3\n3\n101\n5\n11010\n2\n10\n",
    ),
}


@pytest.mark.parametrize("validator", CASES, ids=lambda validator: validator.__name__)
def test_generated_inputs_keep_the_statement(validator):
    description, *examples = CASES[validator]
    inference = infer(stdin_task(description, *examples))
    texts = list(samples(inference.safe))
    for text in [*examples, *texts]:
        validator(text)
        contract(inference.stated)(text)
        contract(inference.safe)(text)
    assert inference.obstacles == ()
    assert max(map(len, texts)) > 10 * len(examples[0])


@pytest.mark.parametrize(
    ("validator", "text", "objection"),
    [
        (array, "3 4\n1 2 3\n", "n is 3, below 4|k is 4, above 3"),
        (array, "3 2\n1 2\n", "too few items"),
        (array, "1 1\n-1000000001\n", "below -1000000000"),
        (permutations, "1\n3\n1 1 2\n", "not distinct"),
        (permutations, "2\n" + f"200\n{' '.join(map(str, range(1, 201)))}\n" * 2, "a total is 400"),
        (tree, "4\n1 2\n2 3\n3 1\n", "not connected"),
        (queries, "2 1\n1 2\n2 1\n", "r is 1, below 2"),
        (grid, "1 2\n.#.\n", "above 2"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_contract_rejects_nearly_valid_inputs(validator, text, objection):
    stated = infer(stdin_task(*CASES[validator])).stated
    with pytest.raises(AssertionError, match=objection):
        contract(stated)(text)


def test_the_largest_size_reaches_the_statements_bound():
    safe = infer(stdin_task(*CASES[parents])).safe
    assert largest(safe).startswith("1000\n")


def test_a_promise_that_cannot_be_enforced_stops_fresh_inputs():
    description, *examples = CASES[array]
    inference = infer(stdin_task(f"{description} It is guaranteed that some k items add up to 0.", *examples))
    assert inference.safe is None
    assert inference.unread == ("It is guaranteed that some k items add up to 0.",)


@pytest.mark.parametrize(
    ("story", "constraint", "is_read"),
    [
        ("If a knows two distinct people b and c, then b and c are also friends.", "", False),
        ("If a knows b and b knows c, then a and c are also friends.", "", False),
        ("All numbers except one are paired.", "", False),
        ("Adjacent numbers are coprime.", "", False),
        ("Some numbers may repeat.", "", True),
        ("Knowing someone is transitive.", "", False),
        ("Knowing someone is not necessarily transitive.", "", True),
        ("", "All values are integers, except for S.", True),
        ("", "All values are positive except H.", False),
        ("", "1 ≤ K ≤ HW - 1", True),
    ],
)
def test_which_sentences_stop_fresh_inputs(story, constraint, is_read):
    statement = FORMAT.format(f"1 ≤ H, W, K ≤ 50\n{constraint}", "H W K")
    assert infer(stdin_task(f"{story}\n{statement}", "3 4 5\n", "6 2 9\n")).is_whole is is_read


@pytest.mark.parametrize("bounds", ["0 = a_1 < a_2 < … < a_n ≤ 99", "0 ≤ a_1 < … < a_n = 99", "0 ≤ a_i ≤ 99, a_1 = 0"])
def test_a_pinned_item_is_not_taken_for_a_bound(bounds):
    description = f"A line has an integer n (1 ≤ n ≤ 9). The next has n integers a_1, …, a_n ({bounds})."
    assert infer(stdin_task(description, "3\n0 4 99\n", "2\n0 99\n")).safe is None


def test_with_such_a_promise_sample_cases_are_repeated_within_the_sum():
    description, example = CASES[permutations]
    safe = infer(stdin_task(f"{description} It is guaranteed that Ann can win.", example)).safe
    for text in samples(safe):
        permutations(text)
        assert set(text.splitlines()[2::2]) <= {"3 1 2", "2 4 1 3"}


def test_an_upper_bound_that_cannot_be_read_is_not_guessed():
    inference = infer(stdin_task("Integers n and k (1 ≤ n ≤ 99, k ≤ √n).", "50 7\n", "9 2\n"))
    assert inference.safe is None and inference.unread == ("the upper bound on k",)


def test_tests_that_break_their_own_layout_do_not_change_it():
    description, example = CASES[permutations]
    inference = infer(stdin_task(description, example, "2\n3\n3 1 7\n4\n2 4 1 1\n", "2\n5\n3 1 2\n4\n2 4 1 3\n"))
    for text in samples(inference.safe):
        permutations(text)


def test_an_equation_that_explains_a_value_is_no_bound():
    description = "An integer n (1 ≤ n ≤ 99), then 2n integers a_1, …, a_{2n} (1 ≤ a_i ≤ 2). Here a_i = 1 means red."
    safe = infer(stdin_task(description, "3\n1 2 2 1 1 2\n")).safe
    assert {value for text in samples(safe) for value in numbers(text)[1]} == {1, 2}


def test_a_set_of_allowed_values_is_not_excused_by_a_graph():
    description, example = CASES[graph]
    inference = infer(stdin_task(f"{description} Each edge has w ∈ {{1, 2, 7, 8, 9}}.", example))
    assert inference.safe is None


@pytest.mark.parametrize(
    ("words", "alphabet"),
    [
        ("capital letters 'A', 'B', 'C'", "ABC"),
        ("capital letters 'A' and 'B'", "AB"),
        ("capital letters from 'A' to 'D'", "ABCD"),
    ],
)
def test_a_range_of_lengths_is_no_range_of_letters(words, alphabet):
    safe = infer(stdin_task(f"The string s consists of {words} and has a length from 1 to 50.", "ABBA\n")).safe
    assert set("".join(samples(safe))) == {*alphabet, "\n"}


def test_a_word_is_as_long_as_the_plainest_count_says():
    description = "Integers n and a (1 ≤ n ≤ 99, 1 ≤ a ≤ 9), then a line of n letters 'w' and 'h'."
    safe = infer(stdin_task(description, "4 2\nwwhw\n")).safe
    assert all(int(text.split()[0]) == len(text.split()[2]) for text in samples(safe))


def test_blank_lines_before_cases_and_a_limit_on_all_cells_are_kept():
    description = (
        "The number of test cases t (1 ≤ t ≤ 9). Each follows a blank line, and has integers n and m (1 ≤ n, m ≤ 40) "
        "and n lines of m characters, '.' or '#'. The sum of the sizes of all boards does not exceed 100."
    )
    safe = infer(stdin_task(description, "2\n\n2 3\n.#.\n##.\n\n1 2\n#.\n")).safe
    for text in samples(safe):
        count, *boards = text.split("\n\n")
        assert len(boards) == int(count) and text.count(".") + text.count("#") <= 100


@pytest.mark.parametrize(
    ("description", "examples", "allowed"),
    [
        ("A string s (1 ≤ |s| ≤ 99) of characters E and/or N.", ("EEN\n", "EFN\n", "FFN\n"), "EN"),
        ("A string s (1 ≤ |s| ≤ 99) of the signs + and - only.", ("++\n", "+-\n"), "+-"),
        ("A string s (1 ≤ |s| ≤ 99) of digits from 1 to 6.", ("1234561\n",), "123456"),
        ("A string s (1 ≤ |s| ≤ 99) of lowercase letters from 'a' to 'g'.", ("abcdef\n", "`a\n"), "abcdefg"),
    ],
)
def test_the_statement_sets_the_alphabet_and_mutated_tests_do_not(description, examples, allowed):
    safe = infer(stdin_task(description, *examples)).safe
    assert set("".join(samples(safe))) == {*allowed, "\n"}


def test_bits_stay_bits_whatever_mutated_tests_hold():
    description = "An integer n (2 ≤ n ≤ 99). The next line has n integers, each of them 0 or 1."
    safe = infer(stdin_task(description, "2\n1 0\n", "3\n1 2 0\n", "4\n3 0 0 1\n")).safe
    assert {value for text in samples(safe) for value in numbers(text)[1]} == {0, 1}


def test_parity_that_is_stated_of_two_numbers_at_once():
    description = "Two integers x and y (2 ≤ x, y ≤ 10^9, both are even)."
    safe = infer(stdin_task(description, "4 10\n")).safe
    assert {value % 2 for text in samples(safe) for value in numbers(text)[0]} == {0}


def test_a_total_does_not_excuse_another_promise_in_its_sentence():
    description = (
        "The number of test cases t (1 ≤ t ≤ 99). Each has an integer n (1 ≤ n ≤ 99), then n integers a_1, …, a_n "
        "(0 ≤ a_i ≤ 9). Each case has at least one zero, and the sum of n over all test cases does not exceed 100."
    )
    safe = infer(stdin_task(description, "2\n3\n3 0 2\n4\n2 4 0 3\n")).safe
    assert "samples(" in safe
    assert all(0 in row for text in samples(safe) for row in numbers(text)[2::2])


FORMAT = "Constraints\n{}\n\nInput\nInput is given from Standard Input in the following format:\n{}\n\nOutput\nIt."


@pytest.mark.parametrize(
    ("prompt", "examples", "expected"),
    [
        (
            FORMAT.format(
                r"- 1 \leq X, Y \leq 1 \ 000" "\n" r"- 0 \le A _ i, B _ i < 50", "X Y\nA_1 \\ldots A_X\nB_1 ... B_Y"
            ),
            ["2 2\n1 2\n3 4\n"],
            "X: int(1..1000); Y: int(1..1000)\nA: list(X, int(0..49))\nB: list(Y, int(0..49))\n",
        ),
        (
            FORMAT.format(
                "N is an integer between 1 and 10 \\ 000 (inclusive).\n"
                "S is a string of length N consisting of o and x.",
                "N\nS",
            ),
            ["3\noxo\n"],
            'N: int(1..10000)\nS: str(N, "ox")\n',
        ),
        (
            FORMAT.format("1 ≤ a, b ≤ 9\ngcd(a, b) = 1", "a b"),
            ["4 9\n"],
            "a: int(1..9); b: int(1..9)\nassert gcd(a, b) == 1\n",
        ),
        (
            "\\problemname{P}\nThe land is full of absurd coincidences. \\includegraphics[width=0.4\\textwidth]{w}\n"
            "\\section*{Input}\nAn integer $n$ ($1 \\le n \\le 5\\,000$), and then $n$ lines, each with a word\nof "
            "at most $20$ lowercase letters.\n\\section*{Output}\nIt.",
            ["3\nab\nhello\nxyz\n"],
            'n: int(1..5000)\nrepeat n:\n    field2: str(1..20, "a-z")\n',
        ),
    ],
)
def test_other_contests_wording(prompt, examples, expected):
    assert infer(stdin_task("", *examples, prompt=prompt)).safe == f"version 1\n{expected}"


def test_a_stated_bound_stands_though_a_later_test_breaks_it():
    inference = infer(stdin_task("An integer n (1 ≤ n ≤ 50).", "7\n", "51\n", "9\n"))
    assert inference.stated == inference.safe == "version 1\nn: int(1..50)\n"


def test_what_only_the_tests_share_is_not_stated():
    inference = infer(stdin_task("A string s (1 ≤ |s| ≤ 99).", "abba\n"))
    contract(inference.stated)("xyz\n")
    assert set("".join(samples(inference.safe))) == set("ab\n")


def test_a_ground_truths_assertion_bounds_what_the_statement_does_not():
    task = stdin_task("An integer n.", "7\n", code="n = int(input())\nassert 1 <= n <= 10**4")
    assert largest(infer(task).safe) == "10000\n"


def test_rows_that_never_repeat_against_the_odds_stay_distinct():
    example = "12\n" + "".join(f"{x} {y}\n" for x in (3, 1, 4, 2) for y in (2, 3, 1))
    safe = infer(stdin_task("An integer n (1 ≤ n ≤ 16), then n lines of integers x, y (1 ≤ x, y ≤ 4).", example)).safe
    assert len(set(largest(safe).splitlines())) == 17


def test_cases_up_to_a_closing_line():
    description = "Several test cases, each with integers a and b (1 ≤ a, b ≤ 99). The input ends with two zeros."
    safe = infer(stdin_task(description, "1 2\n30 4\n5 66\n0 0\n")).safe
    assert all(text.endswith("\n0 0\n") and text.count("0 0\n") == 1 for text in samples(safe, sizes=[2, 9]))


@pytest.mark.parametrize(
    "filler", ["\n" * 12_000, "1 ≤ " * 20_000, "(" * 50_000, "a_1 + " * 9000, "-" * 50_000], ids=len
)
def test_a_huge_statement_neither_raises_nor_stalls(filler):
    description, *examples = CASES[array]
    task = stdin_task(description, *examples)
    assert infer(task.replace(prompt=f"{filler}\n{task.prompt}")).safe == infer(task).safe
    assert infer(stdin_task(f"{filler[:900]} {description}", *examples)).obstacles is not None


def test_as_many_pairs_as_there_can_be_means_that_none_repeats():
    description = (
        "Integers n and m (2 ≤ n ≤ 9, 1 ≤ m ≤ n(n-1)/2). Then m lines with two integers a and b (1 ≤ a, b ≤ n), "
        "the floors that a staircase joins."
    )
    safe = infer(stdin_task(description, "4 3\n1 2\n2 3\n4 1\n", "3 2\n1 3\n2 1\n")).safe
    pairs = [frozenset(row.split()) for row in largest(safe).splitlines()[1:]]
    assert len(set(pairs)) == len(pairs) > 3 and all(len(pair) == 2 for pair in pairs)
    assert infer(stdin_task(description, "4 3\n1 2\n2 1\n4 1\n", "3 2\n1 3\n2 1\n")).unread


@pytest.mark.parametrize(
    ("more", "is_read"), [("", True), (", both integers", True), (", m or n even", False), (", <image>", False)]
)
def test_all_that_stands_in_brackets_beside_a_bound_must_be_read(more, is_read):
    description = f"The first line has the sides n and m of the hive (2 ≤ n, m ≤ 99{more})."
    assert infer(stdin_task(description, "4 6\n", "6 4\n")).is_whole is is_read


def test_a_bound_on_what_somebody_has():
    description = "A line has n (2 ≤ n ≤ 9). The next has n integers. Ann doesn't have more than 10^9 of any kind."
    assert "int(0..10^9)" in infer(stdin_task(description, "3\n1 0 1\n", "2\n0 3\n")).safe
