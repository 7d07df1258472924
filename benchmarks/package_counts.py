"""What counting C++ costs, and how well counts rank C++ programs, on Kattis packages. Needs an idle machine.

    python benchmarks/package_counts.py PACKAGES

Each accepted C++ program is counted and timed on one test of its package: of the five largest, the one on which the
first program takes longest. Times are CPU seconds of the run's process, the least of three native runs.
"""

import sys
from statistics import median

from speed_accuracy import print_ranking

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import Limits
from coffe_core.judging.verdicts import job_for
from coffe_core.model.languages import Language
from coffe_core.runner import RunOptions, open_runner

LIMITS = Limits(instructions=10**11)
# Below this, a native run is mostly the kernel starting a process, which no count includes.
LEAST_SECONDS = 0.01


def run(runner, task, solution, given, counted=False):
    job = job_for(task, solution, (given,), limits=LIMITS, keep_output=False, counted=counted)
    return runner.run(job, cache=False)


def measured(runner, task):
    """For each program: its count, its native seconds and its counted seconds."""
    programs = [each for each in task.solutions if each.language is Language.CPP]
    largest = sorted((case.input for case in task.tests), key=lambda each: -each.size)[:5]
    given = max(largest, key=lambda each: run(runner, task, programs[0], each).process_seconds) if programs else None
    for program in programs:
        native = min(run(runner, task, program, given).process_seconds for _ in range(3))
        counted = run(runner, task, program, given, counted=True)
        print(task.id, program.label, counted.cost, f"{native:.4f} s, counted {counted.process_seconds:.4f} s")
        if counted.cost:
            yield counted.cost, native, counted.process_seconds


def print_overhead(title, groups):
    by_package = [median(counted / native for _, native, counted in group) for group in groups if group]
    spread = f"from {min(by_package):.1f} to {max(by_package):.1f}"
    print(f"{title}: median over {len(by_package)} packages {median(by_package):.2f} times native, {spread}")


def main(packages):
    with open_runner(RunOptions(workers=1)) as runner:
        groups = [list(measured(runner, task)) for task in load_dataset(packages).tasks()]
    print_overhead("all programs", groups)
    for least in (LEAST_SECONDS, 10 * LEAST_SECONDS):
        print_overhead(f"from {least} s", [[each for each in group if each[1] >= least] for group in groups])
    native, counted = (sum(each[column] for group in groups for each in group) for column in (1, 2))
    print(f"in all: {native:.1f} s native, {counted:.1f} s counted")
    timed = [[(cost, native) for cost, native, _ in group if native >= LEAST_SECONDS] for group in groups]
    print_ranking([group for group in timed if group])


if __name__ == "__main__":
    main(sys.argv[1])
