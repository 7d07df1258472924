"""Compare our suite with a dataset's own, on ground truths that took no part in the search.

    python benchmarks/stgen_held_out.py deepmind/code_contests GENERATED

GENERATED is the output of `stgen_yield.py` for that dataset. The dataset's tests are not held to any contract. A test
counts if most held-out solutions run it, and a solution counts if it crashes on none of those.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import ground_truths
from coffe_core.judging.costs import measure, spread
from coffe_core.judging.stress import build_input
from coffe_core.model.tasks import Case
from coffe_core.runner import RunOptions, open_runner
from stgen.search.pool import Pool


def suite_spread(runner, task, solutions, limits):
    rows = []
    for test in task.stress_tests:
        try:
            case = Case(input=test.input or build_input(runner, task.kind, test.recipe, cache=False))
        except TaskError:
            continue
        row = [measure(runner, task, solution, case, limits).cost for solution in solutions]
        if 2 * row.count(None) < len(row):
            rows.append(row)
    return spread([sum(column) for column in zip(*rows, strict=True) if None not in column])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("generated", type=Path)
    parser.add_argument("--solutions", type=int, default=6, help="held-out ground truths for each task")
    parser.add_argument("--cap", type=float, default=1e9)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()

    ours = {task.id: task for task in load_dataset(given.generated).tasks()}
    evidence = {
        each["task_id"]: each for each in map(json.loads, (given.generated / "evidence.jsonl").read_text().splitlines())
    }
    limits = Limits(instructions=int(given.cap))

    with open_runner(RunOptions(workers=given.workers)) as runner:

        def compare(task):
            found = evidence[task.id]
            if found["status"] == "none":
                return None
            searched = {each["name"] for each in found["solutions"]}
            pool = Pool()
            unseen = [each for each in ground_truths(task, 2 * given.solutions + 1) if each.name not in searched]
            pool.admit(runner, task, unseen, given.solutions)
            solutions = [member.solution for member in pool.members]
            if len(solutions) < given.solutions:
                return None
            return task.id, *(suite_spread(runner, each, solutions, limits) for each in (task, ours[task.id]))

        rows = []
        for row in filter(None, runner.map_tasks(compare, load_dataset(given.dataset).tasks())):
            print("{:24} theirs {:.3f}  ours {:.3f}".format(*row), flush=True)
            rows.append(row)

    summarise("all", rows)
    # Where every solution reaches the cap on their tests, it is our cap that hides their spread.
    summarise("where their spread is above 0.005", [row for row in rows if row[1] > 0.005])


def summarise(title, rows):
    theirs, own = (fmean(row[column] for row in rows) for column in (1, 2))
    gaps = [row[2] - row[1] for row in rows]
    print(f"{title}, {len(rows)} tasks: theirs {theirs:.3f}, ours {own:.3f}, ratio {own / theirs:.2f}")
    print(f"  ours is wider on {sum(gap > 0.02 for gap in gaps)} and narrower on {sum(gap < -0.02 for gap in gaps)}")


if __name__ == "__main__":
    main()
