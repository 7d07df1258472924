import pytest

from coffe_core.errors import TaskError
from coffe_core.formats.comparisons import with_comparison
from coffe_core.judging.verdicts import accepts, judge, with_outputs
from coffe_core.model.compare import matches
from coffe_core.model.tasks import Case, Comparison, Kind, Solution, Task
from coffe_core.model.values import Opaque, Value

NAN, INF = float("nan"), float("inf")


def read(statement, *outputs, kind=Kind.STDIN):
    tests = [Case(input=Value.of("1\n"), output=Value.of(output)) for output in outputs]
    return with_comparison(Task(id="t", kind=kind, prompt=statement, entry_point="f", tests=tests))


def stated_comparison(statement, kind):
    return read(statement, kind=kind).comparison


def is_right(task, actual):
    return matches(task.kind, task.comparison, task.tests[0].output, Value.of(actual))


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ("1 2\n3\n", "1\t2 3  \r\n\n", True),
        ("12 3", "1 23", False),
        ("1 2", "1 2 0", False),
        ("1 2", "1", False),
        ("0.666667", "0.6666666666666666", True),
        ("0.666667", "0.6667", False),
        ("2000000.5", "2000001", True),
        ("0.0000001", "1e-07", True),
        ("0.5", "nan", False),
        ("3", "3.000", True),
        ("3", "3.0000001", False),
        ("7", "007", False),
        (str(10**17), str(10**17 + 1), False),
        (str(10**17 + 1), "1e17", False),
        ("9" * 5000, "9" * 4999 + "8", False),
        ("YES", "yes", False),
    ],
)
def test_tokens(expected, actual, same):
    assert matches(Kind.STDIN, Comparison(), Value.of(expected), Value.of(actual)) is same


@pytest.mark.parametrize(
    ("other_answer", "expected", "actual", "same"),
    [
        ("0.500000000", "2", "1.999999996041879", True),
        ("5", "2", "1.999999996041879", False),
        ("0.5", "2", "1.9999", False),
        ("0.5", "1000000007", "1000000008.0", False),
        ("0.5", str(10**17 + 1), f"{10**17}.0", False),
    ],
)
def test_an_expected_integer_among_real_answers_gets_the_tolerance(other_answer, expected, actual, same):
    assert is_right(read("Print the mean.", expected, other_answer), actual) is same


@pytest.mark.parametrize(
    ("statement", "expected", "actual", "same"),
    [
        ("Its absolute error must not exceed 10^{-4}.", "1000000.00000", "1000000.00005", True),
        ("Its absolute error must not exceed 10^{-4}.", "1000000.00000", "1000050.0", False),
        ("Its relative error must not exceed 10^{-4}.", "0.0010000", "0.00105", False),
        ("Its absolute or relative error must not exceed 10 - 4.", "1000000.00000", "1000050.0", True),
        ("An answer within 0.01 of the true one is accepted.", "2.500", "2.509", True),
        ("Print it with at least 3 digits after the point.", "2.5000", "2.5009", True),
        ("Print the price.", "1000000.25", "1000000.26", False),
        ("A sensor has an error of 0.5.\nOutput\nAn error of 10^-6 is fine.", "2.333333333", "2.7", False),
        ("Input\nIt has a precision of 0.01.\nOutput\nAn error of 1e-9 is fine.", "0.3333333333", "0.34", False),
        ("The relative error must be at most 0.1%.", "100.0", "109.0", False),
        ("The relative error must be at most 0.1%.", "100.0", "100.09", True),
        ("The absolute (not relative) error must be at most 10^-3.", "31415.9265", "31400.0", False),
        ("The absolute error must not exceed 0.002.", "1.5", "1.5019", True),
        ("Your answer a is right if |a-b|/max(1,|b|) ≤ 10^{-4}.", "0.000001", "0.00005", True),
        ("Print First or Second. Letter case does not matter.", "First", "FIRST", True),
        ("Print a pyramid of stars.", "  *\n ***\n*****\n", "*\n***\n*****\n", False),
        ("Print the price.", "1000000.25", "1000000.250", True),
        ("Print the mean.", "0.666667", "0.6666666666", True),
        ("Print First or Second. You may print each letter in any case.", "First", "FIRST", True),
        ("Print First or Second.", "First", "FIRST", False),
        ("Draw the pyramid.", "  *\n ***\n*****\n", "*\n***\n*****\n", False),
        ("Draw the pyramid.", "  *\n ***\n*****\n", "  *  \r\n *** \r\n*****", True),
        ("Print the rows.", "  1\n 2 3\n", "1\n2 3\n", True),
    ],
)
def test_a_statement_decides_how_answers_are_compared(statement, expected, actual, same):
    assert is_right(read(statement, expected), actual) is same


def test_a_verdict_does_not_depend_on_which_other_tests_are_judged():
    task = read("Print the mean.", "2", "0.500000000")
    assert is_right(task.replace(tests=task.tests[:1]), "1.999999996")


def test_accepted_programs_refute_a_reading_that_is_too_strict(runner):
    accepted = Solution(code="print(0.333336)")
    task = read("Print the ratio.", "0.333333333").replace(solutions=[accepted])
    assert not is_right(task, "0.333336") and judge(runner, with_outputs(runner, task), accepted).passed


def test_an_interactive_task_is_not_judged(runner):
    with pytest.raises(TaskError, match="interactive"):
        with_outputs(runner, read("This is an interactive problem. Guess the number.", "? 5"))


@pytest.mark.parametrize(
    ("statement", "is_interactive"),
    [
        ("The problem is interactive.", True),
        ("Interactive problem. Guess the number.", True),
        ("This is not an interactive problem, so there is no need to flush the output.", False),
    ],
)
def test_which_tasks_are_interactive(statement, is_interactive):
    assert read(statement, "5").comparison.interactive is is_interactive


def test_a_checker_that_does_not_finish_is_the_judges_error(runner):
    checker = "def check(given, expected, actual):\n    return actual == 2 or len(bytearray(1 << 33))"
    task = Task(id="t", kind=Kind.FUNCTION, prompt="", entry_point="f", comparison=Comparison(checker=checker))
    with pytest.raises(TaskError, match="did not finish"):
        accepts(runner, task, Case(input=Value.of([6]), output=Value.of(2)), Value.of(3))


def test_only_yes_and_no_may_change_case():
    def same(expected, actual):
        return matches(Kind.STDIN, Comparison(any_case=True), Value.of(expected), Value.of(actual))

    assert same("YES\nNo", "yEs NO")
    assert not same("YES", "no")
    assert not same("YES abc", "yes ABC")


@pytest.mark.parametrize(
    ("statement", "allowed"),
    [
        ("You may print each letter in any case.", True),
        ("You can output the answer in any letter case (upper or lower).", True),
        ("The judge is case-insensitive.", True),
        ("You may print each letter in any\r\ncase.", True),
        ('If so, print "Yes" (without quotes, case-insensitive).', True),
        ("You can print each character in either uppercase or lowercase.", True),
        ("Each letter may be printed in upper or lower case.", True),
        ("You can choose the case (upper or lower) for each letter arbitrarily.", True),
        ("If so, print YES (case-sensitive). S is in uppercase or lowercase.", False),
        ("Print YES or NO.\n\nIn any case, the sum of n is small.", False),
        ("Print YES or NO for each test case.", False),
        ("In any case, the sum of n is small. Print YES or NO.", False),
    ],
)
def test_what_a_statement_allows(statement, allowed):
    assert stated_comparison(statement, Kind.STDIN).any_case is allowed


@pytest.mark.parametrize(
    ("statement", "tolerance"),
    [
        ("It counts if its absolute or relative error is no more than 10^{ - 4}.", 1e-4),
        ("Keep the relative error\nfrom the truth below $10 ^ {-9}$.", 1e-9),
        ("An absolute error of 10<sup>-3</sup> is fine.", 1e-3),
        ("An absolute error of 10^{\N{MINUS SIGN}2} is fine.", 1e-2),
        ("An absolute error up to 1e-05 is fine.", 1e-5),
        ("A result within 10^-5 of the actual answer passes.", 1e-5),
        ("Print the absolute difference of a and b, where 10-3 is an example.", 1e-6),
        ("Print the relative error. Each value is at least 10^{-3}.", 1e-6),
    ],
)
def test_a_stated_tolerance(statement, tolerance):
    assert max(stated_comparison(statement, Kind.FUNCTION).allowed_errors) == tolerance


@pytest.mark.parametrize(
    ("statement", "actual", "same"),
    [
        ("Truncate the root of 2 to N decimal places.", "1.41421356237309504880", True),
        ("Truncate the root of 2 to N decimal places.", "1.41421356237309514547", False),
        ("Print it truncated to N digits after the point.", "1.41421356237309514547", False),
        ("Truncate it to 20 decimal places. An absolute error of 1e-9 is fine.", "1.41421356237309514547", True),
        ("Truncate the list. Print 20 decimal places.", "1.41421356237309514547", True),
    ],
)
def test_truncated_digits_must_all_be_right(statement, actual, same):
    comparison = stated_comparison(statement, Kind.STDIN)
    assert matches(Kind.STDIN, comparison, Value.of("1.41421356237309504880"), Value.of(actual)) is same


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ([0.3], [0.1 + 0.2], True),
        ({"a": [[1, 0.3]]}, {"a": [(1, 0.1 + 0.2)]}, True),
        ({0.3, 1.5}, {1.5, 0.1 + 0.2}, True),
        ({0.3, 1.5}, {0.3, 1.6}, False),
        (0.5, [], False),
        (0.5, "0.5", False),
        (0.0, None, False),
        ([1, 2], [2, 1], False),
        ([1], [1, 1], False),
        ([1], {1}, False),
        ({1: 2}, {"1": 2}, False),
        (10**30, 10**30 + 1, False),
        (10**7, 10**7 + 0.5, False),
        (1.5, 10**400, False),
        ([NAN, INF], (NAN, INF), True),
        (INF, 1e308, False),
        (1.0, NAN, False),
        (Opaque("A"), Opaque("A"), False),
    ],
)
def test_structures(expected, actual, same):
    assert matches(Kind.FUNCTION, Comparison(), Value.of(expected), Value.of(actual)) is same


def test_a_checker_decides_and_is_at_fault_only_if_it_fails_on_the_expected_output(runner):
    checker = "def check(given, expected, actual):\n    assert actual\n    return given[0] % actual == 0"
    task = Task(id="t", kind=Kind.FUNCTION, prompt="", entry_point="f", comparison=Comparison(checker=checker))
    case = Case(input=Value.of([6]), output=Value.of(2))
    assert [accepts(runner, task, case, Value.of(answer)) for answer in (3, 4, 0)] == [True, False, False]
    assert not accepts(runner, task, case, Value.of("three"))
    for expected in ("two", 4):
        with pytest.raises(TaskError, match="checker failed"):
            accepts(runner, task, case.replace(output=Value.of(expected)), Value.of("three"))
