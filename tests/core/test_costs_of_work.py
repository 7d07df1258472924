"""All the work that an answer needs is counted, and nothing else moves a count."""

import sys
from dataclasses import replace
from textwrap import dedent

import pytest

from coffe_core.errors import InputError
from coffe_core.execution.jobs import Cause, Verdict
from coffe_core.judging.consensus import ground_truths
from coffe_core.judging.costs import count_contenders, counted_run
from coffe_core.model.tasks import Case, Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from tests.core.running import LOOP, answer, call, cost, program

WORK = "def work(*ignored):\n    T[:] = [sum(i * i for i in range(9000))]\n    return T[0]\nT = []\n"
LEAST = 2_000_000
ANSWER = [sum(i * i for i in range(9000))]
RETURN = "\ndef f(): return T"
IN_THE_MODULE = {
    "statement": "work()" + RETURN,
    "default": "def f(table=work()): return T",
    "decorator": "@work\ndef unused(): pass" + RETURN,
    "class body": "class A:\n    x = work()" + RETURN,
    "base": "class A:\n    def __init_subclass__(cls): work()\nclass B(A): pass" + RETURN,
    "enum": "import enum\nclass A(enum.Enum):\n    X = 1\n    def __init__(self, value): work()" + RETURN,
    "import": "def __getattr__(name): return work()\nfrom solution import anything" + RETURN,
    "hook": "import builtins\nold = __import__\nbuiltins.__import__ = lambda *a: work() and old(*a)\nimport os\n"
    "def f(): return os and T",
    "rebinding": "class A:\n    def __del__(self): work()\nf = A()" + RETURN,
}
if sys.version_info < (3, 14):  # Later versions work out an annotation only when it is asked for.
    IN_THE_MODULE |= {
        "annotation": "def f() -> work(): return T",
        "subscript": "from collections import defaultdict\nD = defaultdict(work)\ndef f() -> D[0]: return T",
        "generic": "class A:\n    def __class_getitem__(cls, key): work()\ndef f() -> A[0]: return T",
    }
IN_THE_RESULT = {
    "int": "class A(int):\n    def __int__(self): return work()\n    def __eq__(self, other): return True\n"
    "def f(): return [A()]",
    "dict": "class A(dict):\n    def items(self): return [(0, work())]\ndef f(): return A()",
    "instance": "class A(dict): pass\ndef f():\n    a = A()\n    a.items = lambda: [(0, work())]\n    return a",
    "set": "class A(set):\n    def __iter__(self): yield work()\ndef f(): return ({1: A()},)",
    "numpy": "class A:\n    __module__ = 'numpy'\n    def tolist(self): return [work()]\ndef f(): return A()",
    "metaclass": "class M(type):\n    def __hash__(cls): return hash(int)\n    def __eq__(cls, other): return True\n"
    "class A(int, metaclass=M):\n    def __repr__(self): return str(work())\ndef f(): return [A()]",
    "finaliser": "import gc\nclass A:\n    def __del__(self): work()\n"
    "def f():\n    a = A()\n    a.a = a\n    gc.set_threshold(9)\n    return [[{} for _ in 'ab'], T]",
    "builtin": "import builtins\ndef f():\n    builtins.repr = lambda value: str(work())\n    return [0]",
    "json": "import json\ndef f():\n    json.JSONEncoder.iterencode = lambda *a, **k: [str(work())]\n    return {}",
    "audit": "import sys\ndef f():\n    sys.addaudithook(lambda name, _: name == 'builtins.id' and (T or work()))\n"
    "    return T",
    "profile": "import sys\ndef hook(frame, *rest):\n    if frame.f_code.co_name == 'encode': work()\n"
    "def f():\n    sys.setprofile(hook)\n    return T",
}
PLAIN = """
import re, math
LIMIT = 10**9 + 7
def helper(words, sum=0):
    return {word: len(word) + sum for word in words}
def f(n):
    table = helper([str(i) * 2 for i in range(n)])
    return math.isqrt(len([key for key in table if re.match("1", key)])) % LIMIT
"""
DRESSED = """
'''A module.'''
from __future__ import annotations
from typing import *
import math, heapq
import numpy as np
import re
import math

MODULUS: int = 10**9 + 7
UNUSED = "constant"
Words = List[str]
class Unused:
    def method(self): return heapq
def lengths_by_word(given: Words, extra: Optional[int] = 0) -> Dict[str, np.int64]:
    '''A helper.'''
    return {each: len(each) + extra for each in given}

def entry(count: "int") -> int | None:
    import os
    lengths: Dict[str, int] = lengths_by_word(
        [str(number) * 2 for number in range(count)]
    )
    pass
    return math.isqrt(len([text for text in lengths if re.match("1", text)])) % MODULUS

if __name__ == "__main__":
    print(entry(3))
"""
TRICKY = """
import collections, dataclasses, functools
from math import *
from operator import *
sum = sum([1, 2])
size = 4
if size < 0:
    max = min
@dataclasses.dataclass
class Point:
    x: int
    y: int = 2
class Box:
    size = size + 1
    __hidden = 7
    def get(self, scale=1): return self.__hidden * scale * size
def outer(a, /, *rest, key):
    total: int
    def inner():
        nonlocal total
        global made
        total = made = a + key
    inner()
    found = [last := x for x in rest for x in [x + 1]]
    try: 1 / 0
    except ZeroDivisionError as error: found.append(type(error) is ZeroDivisionError)
    match found:
        case [first, *others]: return total, made, last, first, others, (lambda a=a: a)()
def f():
    return sum, max(1, 2), Point(1).y, Box.size, Box().get(scale=2), outer(1, 2, 3, key=4), pow(2, 3), f"{size=}"
"""
REFLECTIVE = [
    "import math\ndef f():\n    x = 4\n    return eval('math.sqrt(x)')",
    "def g(): pass\ndef f():\n    x = 1\n    return sorted(locals()), 'g' in globals()",
    "def g():\n    'Doc.'\ndef f(): return g.__doc__, g.__name__",
    "def g(a=0, b=0): return a - b\ndef f(): return g(**{'b': 1})",
    "import functools\n@functools.singledispatch\ndef g(x): return 0\n@g.register\ndef _(x: int): return 1\n"
    "def f(): return g(1)",
    "class A: pass\nclass B(A): pass\ndef f(): return len(A.__subclasses__())",
    "old = len\ndef len(x): return 9\ndef f(): return old([]), len([])",
]


@pytest.mark.parametrize("code", IN_THE_MODULE.values(), ids=IN_THE_MODULE)
def test_work_in_the_module_body_is_counted(runner, code):
    outcome = runner.run(call(WORK + code, counted=True))
    assert outcome.outputs[0].get() == ANSWER
    assert LEAST < outcome.setup_cost < outcome.cost < outcome.setup_cost + 30_000


def test_the_constructor_is_counted(runner):
    code = WORK + "class A:\n    def __init__(self): work()\n    def f(self): return T"
    assert cost(runner, replace(call(code, counted=True), entry_point="A.f")) > LEAST


@pytest.mark.parametrize("code", IN_THE_RESULT.values(), ids=IN_THE_RESULT)
def test_work_while_the_result_is_read_is_counted_or_never_done(runner, code):
    job = call(WORK + code, counted=True)
    outcome = runner.run(job)
    assert outcome.cost > LEAST or str(ANSWER[0]) not in outcome.outputs[0].encoded
    assert cost(runner, replace(job, keep_output=False)) == outcome.cost


@pytest.mark.parametrize("result", ["Counter(x)", "[OrderedDict(a=x), defaultdict(int, a=x)]", "Pair(x, {(1,): x})"])
def test_reading_plain_data_is_free(runner, result):
    code = f"from collections import *\nPair = namedtuple('Pair', 'a b')\ndef f(x): return {result}"
    outcome = runner.run(call(code, dict.fromkeys(range(3000), 1), counted=True))
    assert outcome.cost - outcome.setup_cost < 1_000_000


def test_importing_and_defining_are_free_wherever_they_stand(runner):
    code = "T = []\nclass A: pass\nclass B(A):\n    N = 2**9\n"
    code += "def f():\n    import dataclasses\n    return [dataclasses, B] and T"
    assert cost(runner, call(code, counted=True)) < 15_000


def test_the_cap_is_on_the_whole_cost(runner):
    job = call(WORK + "work()\ndef f(): return work()", counted=True)
    whole = runner.run(job).cost
    assert runner.run(replace(job, limits=replace(job.limits, instructions=whole * 3 // 4))).cause is Cause.CAP


def test_looks_and_limits_move_no_count(runner):
    expected = cost(runner, call(PLAIN, 300, counted=True))
    assert cost(runner, replace(call(DRESSED, 300, counted=True), entry_point="entry")) == expected
    for limits in {"instructions": expected}, {"instructions": 10**20}, {"memory_bytes": 200 << 20}:
        assert cost(runner, call(PLAIN, 300, counted=True, **limits)) == expected


def test_looks_move_no_count_of_a_program(runner):
    plain = "import sys\ninput = sys.stdin.readline\nt = 0\nfor i in range(int(input())): t += i\nprint(t)"
    dressed = "import json, sys\nread = sys.stdin.readline\ns: int = 0\nfor k in range(int(read())):\n s += k\nprint(s)"
    assert cost(runner, program(plain, "999", counted=True)) == cost(runner, program(dressed, "999", counted=True))


@pytest.mark.parametrize("code", [TRICKY, *REFLECTIVE])
def test_the_normal_form_means_the_same(runner, code):
    assert answer(runner, call(code, counted=True)) == answer(runner, call(code))


def test_an_error_in_a_counted_run_has_the_solutions_own_names_and_lines(runner):
    code = dedent("""\
        def f():
            if not f: total = 0
            return total""")
    error = counted_run(runner, call(code, counted=True), bool).error
    assert "'total'" in error and "(line 3)" in error


def test_a_run_does_not_see_the_loaders_cache(runner):
    code = "import os, sqlite3, zlib, numpy\nprint(os.path.exists('/etc/ld.so.cache'))"
    assert answer(runner, program(code)) == "False\n"


def test_the_memory_limit_is_a_setting_and_part_of_the_cache_key(runner):
    job = program("print(len(bytes(300 << 20)))")
    assert runner.run(job).ok
    with open_runner(RunOptions(workers=1, memory_limit=200)) as small:
        assert small.run(job).verdict is Verdict.MEMORY_LIMIT
        assert small.run(program("x = b'x' * (190 << 20)\nimport time; time.sleep(0.3)", counted=True)).ok
    with open_runner(RunOptions(workers=1, memory_limit=4096)) as large:
        assert large.run(program("print(len(bytes(3 << 30)))")).ok
    with pytest.raises(InputError, match="--memory-limit is in MiB"):
        open_runner(RunOptions(memory_limit=2))


def test_contenders_have_the_same_best_in_any_order_and_a_loser_is_cut_short(runner, monkeypatch):
    codes = "while True: pass", LOOP, LOOP.replace("total", "tie"), LOOP.replace("i * i", "i * i * i // max(i, 1)")
    task = Task(id="t", kind=Kind.FUNCTION, prompt="", entry_point="f", solutions=[{"code": code} for code in codes])
    members, cases = ground_truths(task), {0: Case(input=Value.of([999])), 1: Case(input=Value.of([99]))}
    caps, run = [], runner.run
    monkeypatch.setattr(runner, "run", lambda job: caps.append(job.limits.instructions) or run(job))
    for order in (3, 2, 1, 0), (1, 0, 2, 3):
        assert count_contenders(runner, task, [members[at] for at in order], cases).best() == members[1]
    assert sorted(caps)[-5] < 10**7
