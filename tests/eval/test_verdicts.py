"""From a reply to its verdict, for each way in which judges are known to go wrong."""

import json

import pytest

from coffe_core.model.tasks import Case, Comparison, Kind, Solution, Task, UnitTests
from coffe_eval import evaluate, read_samples
from coffe_eval.scoring.prepared import ready_to_judge
from tests.eval.samples import case, score
from tests.support import unavailable

PROGRAM = Task(id="p", kind=Kind.STDIN, prompt="", tests=(case("2\n20 22\n", "42\n"),), time_limit=3)
FUNCTION = Task(id="f", kind=Kind.FUNCTION, prompt="", entry_point="f", tests=(case([2], [[2, 0.3]]),))
ANSWER = "[(x, 0.1 + 0.2)]"

PROGRAMS = {
    "import sys\nprint(sum(map(int, sys.stdin.buffer.readlines()[1].split())))": "pass",
    "import sys\nsys.stdin.readline()\nprint(sum(map(int, input().split())))": "pass",
    "import io, os\nprint(sum(map(int, io.BytesIO(os.read(0, os.fstat(0).st_size)).read().split()[1:])))": "pass",
    "_, line = open(0)\nprint(eval(line.replace(' ', '+')))": "pass",
    "import fileinput\nprint(21 * len(list(fileinput.input())))": "pass",
    "import os\nos.write(1, b'42')": "pass",
    "out = open(1, 'w')\nout.write('42')": "pass",
    "import atexit\natexit.register(print, 42)": "pass",
    "import sys\nprint('debug', file=sys.stderr)\nprint(42)\nraise SystemExit\nprint(0)": "pass",
    "def main():\n    global n\n    n = 42\nif __name__ == '__main__':\n    main()\nprint(n)": "pass",
    "import threading\nthreading.Timer(0.05, print, [42]).start()": "pass",
    "from __future__ import division\nprint(84 // 2)": "pass",
    "print(int('7' * 9000) % 1 + len(str(10**9000)) - 8959)": "pass",
    "def depth(n):\n    return depth(n - 1) + 1 if n else 0\nprint(depth(100_000) - 99_958)": "pass",
    "import functools\n@functools.cache\ndef d(n):\n    return d(n - 1) if n else 42\nprint(d(100_000))": "pass",
    "print(42)\nraise SystemExit('no')": "runtime_error",
    "print(42)\n1 / 0": "runtime_error",
    "print(4, 2)": "wrong_answer",
    "print(42, 42)": "wrong_answer",
    "print(42.0000001)": "wrong_answer",
    "input()": "wrong_answer",
    "print(42": "syntax_error",
    "print(42)\nreturn": "syntax_error",
    "import re\nre.match('(a*)*b', 'a' * 60)\nprint(42)": "timeout",
    "print(len(bytearray(1 << 40)))": "memory_limit",
    "for _ in range(100):\n    print('4' * 2**20)": "output_limit",
    " \n": "missing",
}
FUNCTIONS = {
    f"def f(x):\n    return {ANSWER}": "pass",
    f"def f(x):\n    print('value 0 [[2, 0]]')\n    return {ANSWER}": "pass",
    "import dataclasses as d\n@d.dataclass\nclass P:\n    x: int\ndef f(y):\n    return [[P(y).x, 0.3]]": "pass",
    "def f(x):\n    return [[x]]": "wrong_answer",
    "def f(x):\n    return [[x, []]]": "wrong_answer",
    "class L(list):\n    __eq__ = lambda *_: True\ndef f(x):\n    return L()": "wrong_answer",
    "class A:\n    __eq__ = lambda *_: True\ndef f(x):\n    return [[A(), A()]]": "wrong_answer",
    "def f(x):\n    raise SystemExit(0)": "runtime_error",
    "import os\nos._exit(0)\ndef f(x):\n    return 1": "runtime_error",
    "Sorry, I cannot.": "syntax_error",
}


def judged(runner, task, reply):
    (sample,) = score(runner, task, reply).samples
    return sample


@pytest.mark.parametrize(("code", "verdict"), PROGRAMS.items())
def test_programs(runner, code, verdict):
    assert judged(runner, PROGRAM, code).verdict == verdict


@pytest.mark.parametrize(("code", "verdict"), FUNCTIONS.items())
def test_functions(runner, code, verdict):
    assert judged(runner, FUNCTION, code).verdict == verdict


def test_a_failure_names_the_first_difference_in_long_outputs(runner):
    program = PROGRAM.replace(tests=(case("", "1 " * 900),), comparison=Comparison())
    assert judged(runner, program, "print('1 ' * 800, 2)").failure.error == "token 801 is '2', not '1'"
    function = FUNCTION.replace(tests=(case([0], [1] * 900),))
    assert judged(runner, function, "f = lambda x: [1] * 800 + [2]").failure.error == "item 800 is 2, not 1"


def test_a_missing_package_is_named(runner):
    assert judged(runner, PROGRAM, "import not_installed\nprint(42)").failure.missing_package == "not_installed"


def test_odd_text_in_an_output_can_be_stored(runner):
    result = score(runner, FUNCTION, "def f(x):\n    raise ValueError('\\ud800\\0')")
    assert "ValueError" in result.model_dump_json()


def test_a_class_gets_a_verdict_for_each_test_class(runner):
    tests = "import unittest\n" + "".join(
        f"class Test{name}(unittest.TestCase):\n    def test(self):\n        self.assertEqual(Box().{name}(), 1)\n"
        for name in "AB"
    )
    right = "class Box:\n    def A(self):\n        return 1\n    def B(self):\n        return 1\n"
    task = Task(
        id="c",
        kind=Kind.CLASS,
        prompt="",
        entry_point="Box",
        solutions=(Solution(code=right),),
        unit_tests=UnitTests(code=tests, classes=("TestA", "TestB")),
    )
    assert judged(runner, task, right).passed
    half = judged(runner, task, right[:-2] + "2")
    assert (half.verdict, half.failed_test) == ("wrong_answer", 1)
    assert half.test_classes == {"TestA": "pass", "TestB": "wrong_answer"}
    assert judged(runner, task, "").test_classes == {"TestA": "missing", "TestB": "missing"}


def test_the_thirty_reference_cases(data, tmp_path):
    cases = data.parent / "cases"
    if not cases.is_dir():
        unavailable("the folder `cases` is not beside $COFFE_DATA")
    evaluate(cases / "dataset", tmp_path, cases / "predictions.json")
    expected = json.loads((cases / "expected.json").read_text())
    verdicts = {sample.task_id: sample.verdict for sample in read_samples(tmp_path)}
    verdicts |= {name: "fail" for name in expected if expected[name] == "fail" and verdicts[name] != "pass"}
    assert verdicts == expected


def test_a_ground_truth_that_gives_the_outputs_sets_the_pace(runner):
    stored = FUNCTION.replace(solutions=(Solution(code=f"def f(x):\n    return {ANSWER}"),))
    unstored = stored.replace(tests=(Case(input=stored.tests[0].input),))
    limits = [ready_to_judge(runner, task).time_limit for task in (stored, unstored, unstored.replace(time_limit=7))]
    assert limits == [None, 2, 7]


def test_calls_that_each_keep_their_limit_pass_however_long_they_take_together(runner):
    task = FUNCTION.replace(tests=FUNCTION.tests * 16, time_limit=0.3)
    busy = "    end = time.process_time() + 0.22\n    while time.process_time() < end:\n        pass\n"
    assert judged(runner, task, f"import time\ndef f(x):\n{busy}    return {ANSWER}").passed


def test_reasoning_that_never_ends_is_no_answer(runner):
    assert judged(runner, FUNCTION, "<think>\n```python\ndef f(x):\n    return 1\n```").verdict == "missing"
