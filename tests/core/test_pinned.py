"""The pinned runtime gives the same counts on every machine. A change that moves one must say so.

To write `pinned_counts.json` anew, run this with REWRITE_COUNTS=1, and note in CHANGELOG.md that costs have moved.
"""

import json
import os
from pathlib import Path

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.execution.runtime.choice import chosen_runtime
from coffe_core.model.info import Runtime
from tests.core.running import LOOP, answer, call, cost, cpp, open_or_skip, program
from tests.core.test_traces import PROGRAMS
from tests.support import command

FROZEN = Path(__file__).with_name("pinned_counts.json")
NUMBERS = [n * n % 10_007 for n in range(5000)]
WORDS = [f"w{n:x}" * (n % 5) for n in NUMBERS]
FUNCTIONS = {
    "nothing": ("def f(x): return 0", 0),
    "a loop": (LOOP, 20_000),
    "a sort": ("def f(a): return sorted(a)", NUMBERS),
    "a set of words": ("def f(a): return len(set(a))", WORDS),
    "a set of objects": ("def f(n): return len({object() for _ in range(n)})", 3000),
    "a counter": ("from collections import Counter\ndef f(a): return Counter(a)", WORDS),
    "joining": ("def f(a): return ' '.join(a).upper().split()", WORDS),
    "copies": ("def f(a):\n    while a: a = a[37:]", NUMBERS),
    "a large allocation": ("def f(n): return len(bytearray(n) + b'x')", 10**7),
    "long integers": ("def f(n): return str(7**n)", 9000),
    "floats as text": ("def f(a): return [f'{x / 7:.5f}' for x in a]", NUMBERS),
    "a pattern": ("import re\ndef f(a): return re.findall(r'(\\d)[a-f]+', ''.join(a))", WORDS),
    "a table in the module": ("T = [i * i for i in range(9999)]\ndef f(n): return T[n]", 5),
    "an array": ("import numpy\ndef f(a): return numpy.cumsum(a)", NUMBERS),
    "random numbers": ("import random\ndef f(a): return random.sample(a, 999)", NUMBERS),
}
OTHER_PROGRAMS = {
    "no statement": "",
    "reading": "print(sum(map(int, input().split())))",
    "reading bytes": "import sys\nprint(len(sys.stdin.buffer.read().split()))",
    "reading by number": "print(len(open(0).read()))",
    "printing": "for word in input().split(): print(word)",
    "imports": "import dataclasses, json, pprint\nprint(dataclasses, json, pprint)",
    "a child": "import os\nif os.fork(): os.wait()\nelse: print(sum(range(9999)))",
}
CPP = """#include <iostream>
#include <random>
#include <set>
int main() {
    std::set<long> seen{std::random_device()()};
    for (long number; std::cin >> number;) seen.insert(number);
    for (long number : seen) std::cout << number / 7.0 << ' ';
}
"""
JOBS = {
    **{name: call(code, given, counted=True) for name, (code, given) in FUNCTIONS.items()},
    **{name: program(code, " ".join(map(str, NUMBERS)), counted=True) for name, code in OTHER_PROGRAMS.items()},
    **{name: program(code, counted=True) for name, code in PROGRAMS.items()},
    "C++": cpp(CPP, " ".join(map(str, NUMBERS)), counted=True),
}


@pytest.fixture(scope="module")
def pinned():
    with open_or_skip(runtime="pinned", workers=2) as runner:
        yield runner


def test_the_counts_are_those_of_every_other_machine(pinned):
    counts = dict(zip(JOBS, pinned.map_tasks(lambda job: cost(pinned, job), JOBS.values()), strict=True))
    found = {"fingerprint": pinned.fingerprint(), "counts": counts}
    if os.environ.get("REWRITE_COUNTS"):
        FROZEN.write_text(json.dumps(found, indent=2) + "\n")
    assert found == json.loads(FROZEN.read_text())


def test_a_run_sees_nothing_of_the_host(pinned):
    code = "import os\nprint(sorted(os.listdir('/')), os.readlink('/usr'), os.readlink('/lib64'))"
    listing, *links = answer(pinned, program(code)).rsplit(maxsplit=2)
    assert listing == str(["coffe", "dev", "lib64", "proc", "run", "tmp", "usr"])
    assert all(link.startswith("/coffe/runtime/") for link in links)


def test_a_counted_run_is_told_the_same_of_files_and_the_kernel_everywhere(pinned):
    code = """
        import os
        for name in "qzab": open(name, "w")
        print(os.listdir(), os.stat("a").st_mtime, os.uname().release, os.sched_getaffinity(0))
    """
    assert answer(pinned, program(code, counted=True)) == "['a', 'b', 'q', 'z'] 1000000000.0 6.1.0 {0}\n"


def test_a_dataset_names_it_and_needs_no_program_of_the_host(pinned, tmp_path):
    made, release, nothing = tmp_path / "made", tmp_path / "release", {"PATH": tmp_path}
    flags = "--tasks", "demo/count-primes", "--effort", "quick", "--num", 1, "--runtime", "pinned"
    command("stgen", "generate", "--dataset", "demo", "--out", made, *flags, **nothing)
    done = command("curate", "release", made, "--version", "1.0.0", "--out", release, **nothing)
    assert load_dataset(release).info.runtime is Runtime.PINNED and "hold on every" in done.stderr
    assert next(load_dataset(release).tasks()).reference.fingerprint == pinned.fingerprint()


def test_which_runtime_is_chosen(monkeypatch):
    assert chosen_runtime(None, None) is chosen_runtime("system", Runtime.PINNED) is Runtime.SYSTEM
    assert chosen_runtime(None, Runtime.PINNED, "-x") is Runtime.SYSTEM
    monkeypatch.setenv("COFFE_RUNTIME", "pinned")
    assert chosen_runtime(None, Runtime.SYSTEM) is Runtime.PINNED
    for flag, obstacle in ("conda", ""), ("pinned", "--python"):
        with pytest.raises(InputError, match=f"--runtime {flag}"):
            chosen_runtime(flag, None, obstacle)
