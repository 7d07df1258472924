"""Handing in the answer and ending the process is the only way to stop the meter."""

import random
from dataclasses import replace

import pytest

from coffe_core.execution.counters.base import CpuTime
from coffe_core.execution.counters.valgrind import Valgrind
from coffe_core.execution.jobs import Cause
from coffe_core.execution.ledgers import Ledger, NoCost
from coffe_core.judging.verdicts import job_for
from coffe_core.model.tasks import Calling, Solution
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from tests.core.running import call, cost, program
from tests.stgen.examples import function_task

WORK = "import ctypes, gc, os, posix, sys\ndef work(*ignored): return sum(i * i for i in range(9000))\n"
LEAST = 2_000_000
METER = "next(each for each in sys._getframe(1).f_locals.values() if hasattr(each, 'hand_in'))"
REPORT = "sys._getframe(1).f_locals['report']"
ANSWER = f"os.write({REPORT}, b'value 0 %d\\n' % work()); posix._exit(0)"
NATIVE = """
import mmap
def request(*words):
    page = mmap.mmap(-1, 4096, prot=7)
    page.write(bytes.fromhex("4889f8 31d2 48c1c703 48c1c70d 48c1c73d 48c1c733 4887db 4889d0 c3"))
    run = ctypes.PYFUNCTYPE(ctypes.c_long, ctypes.c_void_p)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
    return run((ctypes.c_uint64 * 6)(*words))
"""
IN_A_FUNCTION = {
    "a second start": f"def f():\n    {METER}.start()\n    return work()",
    "a result that is refused": f"def f():\n    {METER}.hand_in({REPORT}, [f], None)\n    {ANSWER}",
    "its own report": f"def f():\n    {ANSWER}",
    "a request of its own": NATIVE + f"def f():\n    request(0x49430003)\n    {ANSWER}",
    "a copy of the log": "def f():\n    for n in range(1020, 1040):\n        try: os.write(os.dup(n), b'stop 1\\n')\n"
    "        except OSError: pass\n    return work()",
    "a callback of the collector": "def f():\n    found = []\n"
    "    gc.callbacks.append(lambda *_: found or found.append(work()))\n"
    "    gc.set_threshold(1)\n    return [{1, 2}, found or [work()]]",
}
IN_A_PROGRAM = {
    "an exit that fails": "try: os._exit(None)\nexcept TypeError: pass\nprint(work(), flush=True)\nposix._exit(0)",
    "a finaliser": "class A:\n    def __del__(self): print(work())\na = A()",
    "at exit": "import atexit\natexit.register(lambda: print(work()))",
}


@pytest.mark.parametrize("code", IN_A_FUNCTION.values(), ids=IN_A_FUNCTION)
def test_a_function_pays_for_its_work_or_gets_no_cost(runner, code):
    outcome = runner.run(call(WORK + code, counted=True))
    assert outcome.ok and (outcome.cause is Cause.UNCOUNTABLE or outcome.cost > LEAST), outcome


@pytest.mark.parametrize("code", IN_A_PROGRAM.values(), ids=IN_A_PROGRAM)
def test_a_program_is_counted_until_its_process_ends(runner, code):
    outcome = runner.run(program(WORK + code, counted=True))
    assert outcome.outputs[0].get() == "242959501500\n" and outcome.cost > LEAST


def test_valgrinds_own_requests_do_nothing(runner):
    running_on_valgrind = 0x1001
    outcome = runner.run(call(WORK + NATIVE + f"def f(): return request({running_on_valgrind})", counted=True))
    assert outcome.outputs[0].get() == 0


def test_the_cap_cannot_be_lifted(runner):
    code = WORK + f"def f():\n    {METER}.library.icount_start(ctypes.c_uint64(2**60))\n    while True: pass"
    assert runner.run(call(code, counted=True, instructions=10**6)).cause is Cause.CAP


def test_a_reading_that_the_kernels_clock_contradicts_is_no_cost():
    code = (
        WORK
        + f"def f():\n    meter = {METER}\n    meter._write(b'stop', meter.read())\n    sum(range(10**8))\n    {ANSWER}"
    )
    with open_runner(RunOptions(counter="time", workers=1)) as timed:
        outcome = timed.run(call(code, counted=True))
    assert outcome.ok and outcome.cost is None and "more CPU time" in outcome.error


@pytest.mark.parametrize(
    ("counter", "lines", "seconds", "expected"),
    [
        (Valgrind, "used 0, start 10, lap 20, stop 500, end 900, translated 5", 0.01, 490),
        (Valgrind, "used 0, start 10, stop 500, end 9000000010", 0.01, 9_000_000_000),
        (Valgrind, "used 0, start 10, stop 500, end 900, translated 5", 3, Cause.UNREAD),
        (Valgrind, "used 2900000, start 10, end 900", 3, 890),
        (Valgrind, "used 0, start 10, end 20, end 900", 0, Cause.UNCOUNTABLE),
        (CpuTime, "used 0, start 5, stop 5", 0, Cause.UNREAD),
        (CpuTime, "used 0, start 5, unread", 0, Cause.UNREAD),
    ],
)
def test_a_ledger(counter, lines, seconds, expected):
    try:
        found = Ledger(lines.replace(", ", "\n").encode()).cost(counter(), seconds, answer_bytes=20)
    except NoCost as refusal:
        found = refusal.cause
    assert found == expected


def test_converting_an_array_is_counted_as_if_the_solution_did_it(runner):
    own, left = (
        cost(runner, call(f"import numpy\ndef f(n): return numpy.arange(n){ending}", 50_000, counted=True))
        for ending in (".tolist()", "")
    )
    assert own < left < 1.1 * own


def test_so_is_converting_a_list_of_numpys_numbers(runner):
    own, left = (
        cost(runner, call(f"import numpy\ndef f(n): return {result}", 5000, counted=True))
        for result in ("[x.item() for x in numpy.arange(n)]", "list(numpy.arange(n))")
    )
    assert own < left < 2 * own


def random_value(rng, depth):
    scalars = [
        *(None, True, False, 0, -(2**63), 2**63, -(10**299), 10**300, rng.randrange(-999, 999), 1j + rng.random()),
        *(1e22, -0.0, 5e-324, rng.random(), float("inf"), -float("inf"), rng.randbytes(3)),
        "".join(chr(rng.choice([rng.randrange(160), rng.randrange(0x110000)])) for _ in range(9)),
    ]
    if not depth:
        return rng.choice([*scalars, float("nan"), bytearray(b"\0z")])
    items, keys = [random_value(rng, rng.randrange(depth)) for _ in range(rng.randrange(6))], rng.sample(scalars, 4)
    return rng.choice([items, tuple(items), set(keys), frozenset(keys), dict(zip(keys, items, strict=False))])


def test_a_plain_result_is_handed_in_free_and_as_the_codec_writes_it(runner):
    rng = random.Random(0)
    values = [random_value(rng, 4) for _ in range(1500)]
    outcome = runner.run(call("def f(x): return x", values, counted=True))
    assert outcome.outputs == (Value.of(values),) and outcome.cost < 20_000
    for value in ([0.1, 1e16, 'é\\"\x7f\U0001f600'], {1: (2,)}):  # The host leaves these as they come.
        assert runner.run(call("def f(x): return x", value, counted=True)).outputs == (Value.of(value),)


@pytest.mark.parametrize(
    ("shape", "value"),
    [
        ("linked_list", list(range(5000))),
        ("tree", [1, None, 2, *range(5000)]),
        ("tree", []),
        ("trees", [[1, 2, None, 3], [], [4, None, 5]]),
        ("linked_lists", [[1, 2], [], [3]]),
    ],
)
def test_nodes_are_handed_in_free_too(runner, shape, value):
    task = function_task(calling=Calling(arguments=(shape,), result=shape))
    job = job_for(task, Solution(code="def f(node): return node"), (Value.of([value]),))
    outcome = runner.run(replace(job, counted=True))
    assert outcome.outputs == runner.run(job).outputs == (Value.of(value),) and outcome.cost < 30_000
