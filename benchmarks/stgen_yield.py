"""How many tasks of a dataset get validated stress tests from inference alone.

    python benchmarks/stgen_yield.py DATASET OUT [--effort quick] [--num 5]

The dataset's own stress tests are left out, so that they cannot count as ours.
For the CPU time of a first run, point $COFFE_CACHE to an empty folder.
"""

import argparse
from collections import Counter

from cpu_time import cpu_seconds

import stgen
from coffe_core.runner import RunOptions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("out")
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--num", type=int, default=5)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()

    options = stgen.GenerateOptions(effort=given.effort, num=given.num, proposers=("inferred",))
    evidence = stgen.generate(given.dataset, given.out, options, RunOptions(workers=given.workers))
    for each in evidence:
        if each.status == "none":
            print(f"{each.task_id}: {each.reason}")
    kinds = Counter(
        f"{each.status} ({each.tests[0].generator})" if each.status == "tests" else each.status for each in evidence
    )
    for kind, count in sorted(kinds.items()):
        print(f"{kind}: {count} of {len(evidence)} ({count / len(evidence):.0%})")
    shares = [each.review.reach for each in evidence if each.review.reach is not None]
    print(f"at every stated limit on size: {shares.count(1)} of the {len(shares)} whose limits are known")
    print(f"ground truths shown wrong: {sum(len(each.wrong_ground_truths) for each in evidence)}")
    seconds = cpu_seconds()
    print(f"{seconds:.0f} CPU seconds, {seconds / len(evidence):.1f} a task")


if __name__ == "__main__":
    main()
