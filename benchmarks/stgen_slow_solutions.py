"""Are the known slow solutions that `stgen` calls exposed by their growth really that slow? This times them natively.

    python benchmarks/stgen_slow_solutions.py FOLDER    # written by `stgen generate --model`

Each runs on the task's stress tests until it has taken three times the best ground truth's CPU time.
"""

import math
import sys
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import Limits, Verdict
from coffe_core.judging.verdicts import job_for
from coffe_core.model.tasks import Solution
from coffe_core.runner import RunOptions, open_runner
from stgen.reporting.evidence import read_evidence
from stgen.search.objective import EXPOSED


def seconds(runner, task, code, enough):
    """A run that is out of time or memory counts as `enough`."""
    total = 0
    for test in task.stress_tests:
        limits = Limits(cpu_seconds=math.ceil(enough - total))
        outcome = runner.run(job_for(task, Solution(code=code), (test.input,), limits=limits, keep_output=False))
        total += enough if outcome.verdict in (Verdict.TIMEOUT, Verdict.MEMORY_LIMIT) else sum(outcome.seconds)
        if total >= enough:
            break
    return total


def main(folder):
    dataset, tally = load_dataset(folder), Counter()
    with open_runner(RunOptions(workers=1), dataset.info) as runner:
        for task, evidence in zip(dataset.tasks(), read_evidence(folder), strict=True):
            slow = [each for each in evidence.solutions if each.exposed is not None]
            estimated = [each for each in slow if each.exposed and each.factor < EXPOSED]
            tally.update(slow=len(slow), counted=sum(each.exposed for each in slow) - len(estimated))
            best = next((each.code for each in evidence.solutions if each.name == evidence.best), "")
            bar = EXPOSED * seconds(runner, task, best, 60) if estimated else 0
            for each in estimated:
                taken = seconds(runner, task, each.code, bar)
                tally["confirmed" if taken >= bar else "not confirmed"] += 1
                if taken < bar:
                    print(f"{task.id}, {each.name}: {EXPOSED * taken / bar:.1f} times the best")
    print(dict(tally))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
