"""COFFE's protocol as a baseline: 12 native runs of each test, each in a new process that rebuilds the input.

`speed.py` runs this in a sandbox, as `speed_baseline.py TESTS WORKERS`. It prints the seconds that each test took.
No counter is read, which flatters the baseline.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPETITIONS = 12
RUN = """
import collections, itertools, json, math, random, re, signal, string, sys
code, entry_point, expression = sys.argv[1:]
signal.setitimer(signal.ITIMER_PROF, 5)
random.seed(1024)
arguments = eval(expression.strip())
exec(code, scope := {})
scope[entry_point](*arguments)
"""


def seconds_for(test):
    """A test that fails, or needs more than five seconds, is not repeated."""
    started = time.monotonic()
    for _ in range(REPETITIONS):
        if subprocess.run([sys.executable, "-S", "-c", RUN, *test], capture_output=True).returncode:
            break
    return time.monotonic() - started


if __name__ == "__main__":
    with ThreadPoolExecutor(int(sys.argv[2])) as threads:
        print(json.dumps(list(threads.map(seconds_for, json.loads(Path(sys.argv[1]).read_text())))))
