"""Counts again, past the cache, every cost that `stgen generate` published. None may be contradicted.

    python benchmarks/stgen_recount.py FOLDER [TASK ...]

A count must repeat exactly, and a run with a lower bound as its cap must reach that cap. The totals, factors and
verdicts must follow from those.
"""

import sys
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import Limits
from coffe_core.judging.costs import measure
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import Case, Solution
from coffe_core.runner import RunOptions, open_runner
from stgen.reporting.evidence import read_evidence
from stgen.reporting.review import verdict
from stgen.search.objective import EXPOSED


def claims(runner, task, evidence):
    """Each as its kind, its place and whether it holds."""
    known = {each.code: each for each in (*task.solutions, *task.slow_solutions)}
    solutions = {each.name: known.get(each.code, Solution(code=each.code)) for each in evidence.solutions}
    stored = {test.input.digest: Case(input=test.input, output=test.output) for test in task.stress_tests if test.input}
    totals = Counter()
    for number, test in enumerate(evidence.tests):
        # The task lacks that checker until it is patched, and an answer that seems wrong is counted in another form.
        case = stored[test.digest].replace(output=None) if evidence.has_proposed_checker else stored[test.digest]
        for name, cost in test.costs.items():
            again = measure(runner, task, solutions[name], case, Limits(instructions=2 * cost))
            yield "counts", f"test {number}, {name}: {cost}, now {again.cost}", again.cost == cost
        for name, bound in test.lower_bounds.items():
            again = measure(runner, task, solutions[name], case, Limits(instructions=bound - 1))
            yield "lower bounds", f"test {number}, {name}: {bound}, now {again.cost}", again.capped
        totals.update(test.costs | test.lower_bounds)
    for each in (each for each in evidence.solutions if each.cost is not None):
        is_whole = all(each.name in test.costs for test in evidence.tests)
        factor = totals[each.name] / totals[evidence.best]
        holds = (each.cost, each.capped, each.factor) == (totals[each.name], not is_whole, factor)
        yield "totals", each.name, holds and each.exposed in (None, factor >= EXPOSED)
    yield "verdicts", evidence.review.reason, verdict(evidence) == (task.review.quality, task.review.reason)


def main(folder, wanted):
    dataset, tally = load_dataset(folder), Counter()
    with open_runner(RunOptions(), dataset.info) as runner:

        def check(pair):
            task, evidence = pair
            return task.id, list(claims(runner.uncached(), with_outputs(runner, task), evidence))

        pairs = (pair for pair in zip(dataset.tasks(), read_evidence(folder), strict=True) if pair[1].tests)
        pairs = (pair for pair in pairs if pair[0].id in wanted or not wanted)
        for task_id, found in runner.map_tasks(check, pairs):
            tally["tasks"] += 1
            for kind, place, holds in found:
                tally[kind if holds else "CONTRADICTED"] += 1
                if not holds:
                    print(f"{task_id}: {place}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
