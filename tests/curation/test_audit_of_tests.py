"""Findings about a task's tests, examples and answers, each beside a sound twin."""

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.model.tasks import Kind, Solution
from curation.audit.auditing import AuditOptions, audit_dataset
from tests.curation.samples import (
    QUICK,
    SLOW,
    SPECIFICATION,
    WRONG,
    case,
    class_task,
    dataset_of,
    function_task,
    several_answers_task,
    stress,
)

CHECKS = AuditOptions(checks=["run", "bounds", "answers", "examples", "precision", "assertions", "mutants"])
CLAMP = "def total(x):\n    if x < 3:\n        return 3\n    if x > 10:\n        return 10\n    return x\n"
SQUARE = "The only line of the input contains one integer n (5 ≤ n ≤ 100). Print n squared.\n"
TRIANGLE = "def total(n):\n    return {}\n"


def clamp(name, *inputs):
    tests = [case([x], min(10, max(3, x))) for x in inputs]
    return function_task(name, CLAMP, prompt="Clamp x to 3..10.\nConstraints: 0 <= x <= 100", tests=tests)


def square(name, *inputs, example="", **fields):
    tests = [case(f"{n}\n", f"{n * n}\n") for n in inputs]
    usual = {"kind": Kind.STDIN, "entry_point": None, "prompt": SQUARE + example, "tests": tests}
    return function_task(name, "print(int(input()) ** 2)", **usual | fields)


def showing(name, example):
    return function_task(name, prompt=f"def total(numbers):\n    {example}\n")


def triangle(name, formula):
    return function_task(name, TRIANGLE.format(formula), tests=[case([n]) for n in (3, 4, 10**9 + 9)])


def counter(name, tests):
    methods = "n = 0\ndef add(self):\n    self.n += 1\ndef get(self):\n    return self.n"
    return class_task(name, methods, tests, prompt="class Thing:\n    def add(self): ...\n    def get(self): ...")


SAMPLE = "\n-----Example-----\nInput\n6\n\nOutput\n{}\n\n-----Note-----\nSix sixes.\n"
ADDS = "def test(self):\n    thing = Thing()\n    thing.add()\n"
OF_A_MODEL = {"specification": SPECIFICATION, "specification_origin": "llm:m"}
FAULTY = [
    (clamp("middle", 5, 6), "weak_tests", "wrong mutants"),
    (
        function_task("known", tests=[case([[1]], 1)], wrong_solutions=[Solution(code=WRONG)]),
        "weak_tests",
        "known wrong",
    ),
    (counter("unused", "def test(self):\n    assert Thing().get() == 0"), "weak_tests", "does nothing: add"),
    (counter("idle", ADDS + "    self.assertTrue(True)"), "weak_tests", "assert nothing: Tests.test"),
    (square("beyond", 5, 104), "invalid_test", "104, above 100"),
    (square("twice", 5, 104, 9, 1), "invalid_test", "1, below 5"),
    (
        function_task(
            "cut off",
            "print(3)",
            kind=Kind.STDIN,
            entry_point=None,
            prompt="The first line has n (1 <= n <= 1000). The second has n integers.",
            tests=[case("2\n1 2\n", "3\n"), case("500\n" + "7 " * 120 + "7...", "3\n")],
        ),
        "invalid_test",
        "bounds: test 1 ",
    ),
    (clamp("call", 0, 2, 3, 4, 9, 10, 11, 500), "invalid_test", "500, above 100"),
    (square("huge", 5, 9, stress_tests=[stress("'101'")]), "invalid_stress_test", "101, above 100"),
    (
        function_task("stored", tests=[case([[10, 2]], 12)], specification=SPECIFICATION),
        "invalid_test",
        "its specification",
    ),
    (
        function_task("modelled", tests=[case([[10, 2]], 12), case([[1, 2]], 3)], **OF_A_MODEL),
        "invalid_test",
        "its model-written specification",
    ),
    (square("sample", 5, 9, example=SAMPLE.format(35)), "wrong_example", "says '35'"),
    (showing("doctest", ">>> total([2, 2])\n    5"), "wrong_example", "says 5, and the ground truth gives 4"),
    (showing("arrow", "total([2, 2]) ➞ 5"), "wrong_example", "says 5"),
    (showing("labelled", "Input: numbers = [2,2]\n    Output: 5"), "wrong_example", "says 5"),
    (showing("crash", "assert total(['a']) == 'a'"), "wrong_example", "crashes"),
    (triangle("divided", "n * (n + 1) * (n + 2) / 6"), "loses_precision", "test 2"),
    (triangle("cast", "int(n * (n + 1) * (n + 2) / 6)"), "loses_precision", "test 2"),
    (triangle("root", "int((n**2 - 1) ** 0.5)"), "loses_precision", "1000000008"),
    (several_answers_task(), "several_answers", "Print any"),
    (several_answers_task("unsaid", "min", "max", "sum", prompt="A divisor."), "several_answers", "2 of 3"),
]
SOUND = [
    clamp("thorough", 0, 2, 3, 4, 9, 10, 11, 50),
    function_task("exposed", QUICK, SLOW, wrong_solutions=[Solution(code=WRONG)]),
    counter("helped", ADDS + "    self.expect(thing)\ndef expect(self, thing):\n    self.assertEqual(thing.get(), 1)"),
    square("within", 5, 100, example=SAMPLE.format("36\n\nSix sixes.")),
    showing(
        "right",
        ">>> total([2, 2])\n    4\n    >>> total([1 / 3]) == 9\n    total([0.333]) => 0.33\n    len(total([1])) == 7",
    ),
    function_task("misread", tests=[case([[10, 2]], 12), case([[10, 3]], 13)], **OF_A_MODEL),
    triangle("exact", "n * (n + 1) * (n + 2) // 6"),
    triangle("real", "n**3 / 7"),
]


@pytest.fixture(scope="module")
def findings():
    return audit_dataset(dataset_of(*(task for task, *_ in FAULTY), *SOUND), CHECKS).findings


@pytest.mark.parametrize(("task", "kind", "words"), FAULTY, ids=[task.id for task, *_ in FAULTY])
def test_a_fault_gets_its_kind_and_no_other(findings, task, kind, words):
    found = [finding for finding in findings if finding.task_id == task.id]
    assert {finding.kind for finding in found} == {kind} and any(words in each.evidence for each in found), found


def test_sound_twins_get_no_finding(findings):
    assert [finding for finding in findings if finding.task_id in {task.id for task in SOUND}] == []


def test_the_rest_of_the_demo_is_sound():
    """`test_audit.py` has its first six tasks."""
    ids = [task.id for task in load_dataset("demo").tasks()][6:]
    assert audit_dataset(load_dataset("demo").select(ids), CHECKS).findings == []
