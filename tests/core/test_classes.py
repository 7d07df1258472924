import pytest

from coffe_core.errors import TaskError
from coffe_core.judging.classes import require_packages, run_classes
from coffe_core.judging.verdicts import accepts, judge, with_outputs
from coffe_core.model.tasks import Case, Comparison, Kind, Solution, Task, UnitTests
from coffe_core.model.values import Value

TESTS = """
import unittest
class First(unittest.TestCase):
    def test_one(self): self.assertEqual(Box().get(1), 1)
    def test_two(self): self.assertEqual(Box().get(2), 2)
    def test_zero(self): self.assertEqual(Box().get(0), 0)
class Second(unittest.TestCase):
    @classmethod
    def setUpClass(cls): Box().get(3)
    def test_four(self):
        with self.subTest(): self.assertEqual(Box().get(4), math.sqrt(16))
class Fixture(unittest.TestCase): pass
if __name__ == "__main__": unittest.main()
"""
TASK = Task(
    id="box",
    kind=Kind.CLASS,
    prompt="class Box: ...",
    entry_point="Box",
    preamble="import math, os, unittest",
    unit_tests=UnitTests(code=TESTS, classes=["First", " Second", "Fixture"]),
    time_limit=0.3,
)


def box(when, action):
    return Solution(
        code=f"class Box:\n    def get(self, x):\n        if x == {when}:\n            {action}\n        return x\n"
    )


def verdicts(report):
    return [(entry.verdict, *(test.verdict for test in entry.tests)) for entry in report.classes]


PASSED = [("pass",) * 4, ("pass",) * 2, ("pass",)]


@pytest.mark.parametrize(
    ("solution", "first", "second"),
    [
        (box(9, "pass"), PASSED[0], PASSED[1]),
        (Solution(code="class Box:\n    def get(x):\n        return x"), PASSED[0], PASSED[1]),
        (box(2, "return 5"), ("wrong_answer", "pass", "wrong_answer", "pass"), PASSED[1]),
        (box(2, "exit()"), ("runtime_error", "pass", "runtime_error", "pass"), PASSED[1]),
        (box(2, "raise unittest.SkipTest"), ("runtime_error", "pass", "runtime_error", "pass"), PASSED[1]),
        (box(2, "while True: pass"), ("timeout", "pass", "timeout", "timeout"), PASSED[1]),
        (box(2, "os._exit(0)"), ("runtime_error",), PASSED[1]),
        (box(2, "raise KeyboardInterrupt"), ("runtime_error",) * 4, PASSED[1]),
        (box(3, "1 / 0"), PASSED[0], ("runtime_error",) * 2),
        (box(3, "raise unittest.SkipTest"), PASSED[0], ("runtime_error",) * 2),
        (box(4, "return 5"), PASSED[0], ("wrong_answer",) * 2),
    ],
)
def test_a_verdict_for_each_test_and_class(runner, solution, first, second):
    assert verdicts(run_classes(runner, TASK, solution)) == [first, second, ("pass",)]


@pytest.mark.parametrize(
    ("code", "verdict"),
    [("class Box(:", "syntax_error"), ("exit()", "runtime_error"), ("os._exit(0)", "runtime_error")],
)
def test_a_module_that_does_not_load_fails_every_class(runner, code, verdict):
    assert verdicts(run_classes(runner, TASK, Solution(code=code))) == [(verdict,)] * 3


def test_the_judge_names_the_failing_class_and_test(runner):
    judgement = judge(runner, TASK, box(4, "return 5"))
    assert (judgement.verdict, judgement.failed_test) == ("wrong_answer", 1)
    assert judgement.error == "Second.test_four: AssertionError: 5 != 4.0"


def test_a_listed_class_that_is_not_defined_fails(runner):
    task = TASK.replace(unit_tests=UnitTests(code=TESTS, classes=["Third"]))
    assert run_classes(runner, task, box(9, "pass")).error == "the tests define no class Third"


def test_a_missing_package_is_named(runner):
    assert judge(runner, TASK, box(2, "import no_such_thing.inner")).missing_package == "no_such_thing"
    assert judge(runner, TASK, box(2, "from os import no_such_thing")).missing_package == ""
    with pytest.raises(TaskError, match="needs the package no_such_thing"):
        require_packages(runner, TASK.replace(solutions=[Solution(code="import no_such_thing")]))


def test_a_checker_can_judge_objects_that_are_not_plain_data(runner):
    task = Task(
        id="match",
        kind=Kind.FUNCTION,
        prompt="",
        entry_point="f",
        solutions=[Solution(code="import re\nf = lambda text: re.search('a', text)")],
        tests=[Case(input=Value.of(["a"]))],
        comparison=Comparison(checker="def check(given, expected, actual): return bool(expected) == bool(actual)"),
    )
    task = with_outputs(runner, task)
    assert judge(runner, task, task.solutions[0]).passed
    assert [accepts(runner, task, task.tests[0], Value.of(answer)) for answer in (True, None)] == [True, False]
