import pytest

from coffe_core.judging.answers import several_answers, stated_several_answers
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value


@pytest.mark.parametrize(
    "statement",
    [
        "If there are several, print any of them.",
        "Your task is to find any suitable permutation.",
        "If multiple solutions exist, any of them will be accepted.",
        "Print the indices 1, ..., k in\nany order.",
        "Find one way to do so.",
        "The order of the output does not matter.",
        "If there is more than one answer, print one of them.",
    ],
)
def test_a_statement_that_allows_several_answers(statement):
    assert stated_several_answers(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "If there are multiple answers, print the smallest. Any input is valid.",
        "Print the total. You may perform the operations in any order.",
        "Return an empty string if you didn't find any vowel.",
        "You can print any letter in any case.",
        "If two are equal, you can remove any of them.",
        "Do not print any extra spaces.",
    ],
)
def test_a_statement_that_does_not(statement):
    assert stated_several_answers(statement) is None


def printing(stored, outputs, group=""):
    solutions = [Solution(code=f"print({output!r})  # {number}") for number, output in enumerate(outputs)]
    tests = [Case(input=Value.of(""), output=Value.of(stored), group=group)]
    return Task(id="t", kind=Kind.STDIN, prompt="Build it.", solutions=solutions, tests=tests)


@pytest.mark.parametrize(
    ("task", "has_several"),
    [
        (printing("2", ["2", "3", "6"]), True),
        (printing("2", ["3", "6"]), True),
        (printing("1 2", ["1 2", "2 1", "1 2"]), True),
        (printing("2", ["2", "3", "2"]), False),
        (printing("2", ["3", "3", "3"]), False),
        (printing("2", ["2", "2.5", "2.5"]), False),
        (printing("YES 1", ["YES 1", "NO", "NO"]), False),
        (printing("1 2", ["2 1", *["1 2"] * 6]), False),
        (printing("2", ["2", "3", "6"], "generated"), False),
        (printing("2", ["2", "3", "6"]).replace(comparison={"checker": "check = max"}), False),
    ],
)
def test_ground_truths_that_differ(runner, task, has_several):
    assert bool(several_answers(runner, task)) == has_several
