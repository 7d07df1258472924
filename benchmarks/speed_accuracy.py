"""What a count is worth, on real solutions to COFFE's CodeContests tasks. Needs $COFFE_DATA.

python benchmarks/speed_accuracy.py cachegrind|ranking [--tasks N]
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from itertools import combinations, islice
from pathlib import Path

import numpy
from speed import confined, run

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.execution.sandbox.base import ENVIRONMENT
from coffe_core.judging.costs import measure
from coffe_core.judging.drawing import build
from coffe_core.model.tasks import Case
from coffe_core.runner import RunOptions, open_runner
from coffe_core.storage.paths import cache_folder
from coffe_core.worker.run import PRELOADED

LIMITS = Limits(instructions=10**9)
SOLUTIONS_A_TASK = 6
# The program runs in a grandchild, whose count our tool prints. Cachegrind's includes that of its ancestors.
DRIVER = f"""
import {", ".join(PRELOADED)}, gc, os, site, sys
site.setquit(); sys.setrecursionlimit({LIMITS.recursion}); gc.collect(); gc.freeze()
code, scope = compile(open("program.py").read(), "program.py", "exec"), {{"__name__": "__main__"}}
if os.fork() or os.fork():
    os.wait(); os._exit(0)
try:
    exec(code, scope)
finally:
    scope.clear(); gc.collect(); sys.stdout.flush(); os._exit(0)
"""


def workloads(runner, least):
    """Each task with its first stress test, if the best solution spends at least this much on it."""
    for task in load_dataset("deepmind/code_contests").tasks():
        try:
            case = Case(input=build(runner, task.kind, task.stress_tests[0].recipe).input)
        except (TaskError, IndexError):
            continue
        best = measure(runner, task, task.solutions[0], case, LIMITS)
        if best.verdict == "pass" and (best.cost or 0) >= least:
            yield task, case, best.cost


def cachegrind(runner, scratch, tasks):
    """Both tools on the very same process, and then the cost from a worker, whose heap has another history."""

    def readings(prefix, variables, pattern):
        bwrap, *options = confined(scratch)
        command = shutil.which(bwrap), *options, *prefix, sys.executable, "-S", "-c", DRIVER
        with (scratch / "input").open() as given:
            done = run(*command, stdin=given, cwd=scratch, env=ENVIRONMENT | variables)
        return [int(number.replace(",", "")) for number in re.findall(pattern, done.stderr)]

    our_tool = runner.counter.launch(str(cache_folder("tools")))
    their_tool = shutil.which("valgrind"), "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"
    # NumPy is not on the path of an interpreter that runs without its site.
    plain = (each for each in workloads(runner, 5 * 10**7) if "numpy" not in each[0].solutions[0].code)
    for task, case, cost in islice(plain, tasks):
        (scratch / "program.py").write_text(task.solutions[0].code)
        (scratch / "input").write_text(case.input.get())
        (ours,) = readings(our_tool.prefix, our_tool.environment, r"child (\d+)")
        grandchild, child, _ = readings(their_tool, {}, r"I\s+refs:\s+([\d,]+)")
        theirs = grandchild - child
        differences = f"our tool {ours / theirs - 1:+.3%}, a worker {cost / theirs - 1:+.2%}"
        print(f"{task.id}: Cachegrind {theirs:,}; {differences}", flush=True)


def ranking(runner, scratch, tasks):
    groups = []
    with open_runner(RunOptions(counter="time", workers=1)) as timer:
        for task, case, _ in islice(workloads(runner, 10**7), tasks):
            counts = {each: measure(runner, task, each, case, LIMITS) for each in task.solutions[:SOLUTIONS_A_TASK]}
            counted = [each for each, result in counts.items() if result.verdict == "pass" and result.cost]
            groups.append([(counts[each].cost, measure(timer, task, each, case).cost) for each in counted])
    print_ranking(groups)


def print_ranking(groups):
    """Each group has the count and the CPU time of each solution of one task."""
    points = numpy.log([point for group in groups for point in group])
    correlation = numpy.corrcoef(points.T)[0, 1]
    print(f"{len(points)} solutions of {len(groups)} tasks; correlation of the logarithms {correlation:.3f}")
    pairs = [sorted(pair) for group in groups for pair in combinations(group, 2)]
    for low, high in (1, 1.1), (1.1, 1.5), (1.5, numpy.inf):
        agree = [cheap[1] < dear[1] for cheap, dear in pairs if low < dear[0] / cheap[0] <= high]
        print(f"counts {low} to {high} times apart: CPU time has the same order in {sum(agree)} of {len(agree)} pairs")


def main():
    checks = {"cachegrind": cachegrind, "ranking": ranking}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--tasks", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COFFE_CACHE"] = f"{scratch}/cache"
        with open_runner(RunOptions(workers=1)) as runner:
            checks[options.check](runner, Path(scratch), options.tasks)


if __name__ == "__main__":
    main()
