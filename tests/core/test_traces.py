"""The Valgrind tool joins hot blocks into traces. That must change nothing but its speed."""

import platform
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest

from coffe_core.execution.counters.valgrind import Valgrind
from tests.core.running import LOOP, log_of_our_tool, program, runner_with

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="traces are built only on x86-64")

NEVER, EAGERLY, AS_SHIPPED = "--sample-every=0", "--sample-every=1", "--sample-every=1000000"
PROGRAMS = {
    "integers": LOOP + "print(f(200_000), pow(7, 20_000) // pow(3, 9_000) % 10**50, hash(str(11**9_000)))",
    "floats": """
        import cmath, math
        values = [math.sin(n) * n**0.5 / 3 + math.exp(n % 7) + abs(cmath.sqrt(-n)) for n in range(30_000)]
        print(math.fsum(values), sum(round(x, 3) for x in values), hash(repr(sorted(values))))
    """,
    "containers": """
        import collections, heapq, random
        pairs = [(random.randrange(999), str(random.random())) for _ in range(15_000)]
        heapq.heapify(pairs)
        print(collections.Counter(heapq.heappop(pairs)[0] for _ in range(9_000)).most_common(9), len(dict(pairs)))
    """,
    "text": """
        import json, re
        text = " ".join(f"w{n * n:x}\\xe9\\u20ac"[: n % 9] for n in range(30_000))
        print(hash(re.sub(r"(\\w)\\d+", r"\\1", text).upper()), hash(json.dumps(json.loads(json.dumps(text.split())))))
    """,
    "libraries": """
        import decimal, fractions, hashlib, zlib
        data = repr([decimal.Decimal(n).sqrt() for n in range(2_000)]).encode() * 9
        print(hashlib.sha256(zlib.compress(data)).hexdigest(), sum(fractions.Fraction(1, n) for n in range(1, 500)))
    """,
    "vectors": """
        import numpy
        values = numpy.arange(20_000, dtype="float32")
        for _ in range(60):
            values = numpy.sort(numpy.sqrt(values * 3 + 1) + values.astype("int16").cumsum() % 7).astype("float32")
        print(values.sum(), (values[:900].reshape(30, 30) @ values[:30]).max())
    """,
    "a growing stack": """
        import functools
        @functools.cache
        def depth(n): return n and depth(n - 1) + 1
        print(depth(40_000))
    """,
    "exceptions and signals": """
        import signal
        caught = []
        signal.signal(signal.SIGUSR1, lambda *_: caught.append(1))
        for n in range(30_000):
            try: 1 // (n % 3)
            except ZeroDivisionError: n % 100 or signal.raise_signal(signal.SIGUSR1)
        print(len(caught))
    """,
}
REPLACED_CODE = """
import ctypes, mmap
libc = ctypes.CDLL(None)
libc.mmap.restype, libc.mmap.argtypes = ctypes.c_void_p, [ctypes.c_void_p, *[ctypes.c_long] * 5]
libc.munmap.argtypes, libc.mremap.argtypes = [ctypes.c_long] * 2, [ctypes.c_long] * 5
MAP_FIXED, MREMAP_MAYMOVE_AND_FIXED, address = 0x10, 3, None
def load(number, place):
    with open(str(number), "w+b", buffering=0) as file:
        file.write(bytes([0xB8, number, 0, 0, 0, 0xC3]))  # mov eax, number; ret
        flags = mmap.MAP_PRIVATE | (MAP_FIXED if place else 0)
        return libc.mmap(place, 4096, mmap.PROT_READ | mmap.PROT_EXEC, flags, file.fileno(), 0)
for number in (1, 2, 3, 4):
    if number == 3:
        libc.munmap(address, 4096)
    if number == 4:
        libc.mremap(load(number, None), 4096, 4096, MREMAP_MAYMOVE_AND_FIXED, address)
    else:
        address = load(number, address)
    function = ctypes.PYFUNCTYPE(ctypes.c_int)(address)
    print(sum(function() for _ in range(300_000)))
"""


class Sampling(Valgrind):
    def __init__(self, option):
        super().__init__()
        self.option = option

    def launch(self, tools):
        launch = super().launch(tools)
        return replace(launch, prefix=(*launch.prefix, self.option))


@pytest.fixture(scope="module")
def runners():
    with ExitStack() as stack:
        yield {option: stack.enter_context(runner_with(Sampling(option))) for option in (NEVER, EAGERLY, AS_SHIPPED)}


@pytest.mark.parametrize("name", PROGRAMS)
def test_traces_change_no_count_and_no_output(runners, name):
    plain, *traced = (runner.run(program(PROGRAMS[name], counted=True), cache=False) for runner in runners.values())
    assert plain.cost > 10**7, plain
    assert [(each.cost, each.outputs) for each in traced] == [(plain.cost, plain.outputs)] * 2


def test_a_trace_does_not_outlive_its_code(runners):
    outcome = runners[AS_SHIPPED].run(program(REPLACED_CODE, counted=True), cache=False)
    assert outcome.ok, outcome
    assert outcome.outputs[0].get().split() == ["300000", "600000", "900000", "1200000"]


def test_a_hot_loop_gets_traces_unless_they_are_turned_off(runners):
    def traces(*options):
        return int(re.search(r"^traces (\d+)", log_of_our_tool(LOOP + "f(100_000)", *options), re.MULTILINE)[1])

    assert traces(NEVER) == 0 < traces() < traces(EAGERLY)
