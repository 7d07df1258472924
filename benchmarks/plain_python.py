"""Does every ground truth get the verdict through us that it gets as `python prog.py`?

    python benchmarks/plain_python.py DATASET LOG [--tests 2] [--python PYTHON] [--runtime pinned] [--uncounted]

Each program of a stdin task is run on the task's first tests in three ways: by a fresh interpreter, by our worker, and
by our worker under the counter. The fresh interpreter is started inside our sandbox, with the same packages and hash
seed. The three must end alike and print the same. LOG gets a line for each task, so a second call resumes.
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Job, Limits
from coffe_core.judging.costs import counted_run
from coffe_core.judging.verdicts import accepts, job_for
from coffe_core.model.tasks import Kind
from coffe_core.runner import RunOptions, open_runner

FRESH = """
import os, sys
with open("prog.py", "w", errors="replace") as file:
    file.write({code!r})
packages = ":".join(path for path in sys.path if path.startswith("/coffe/packages"))
os.execve(sys.executable, [sys.executable, "prog.py"], {{**os.environ, "PYTHONPATH": packages}})
"""
ALLOWANCES = {
    "RecursionError": "we allow deeper recursion",
    "for integer string conversion": "we allow integers of any length as text",
}


def ending(outcome):
    return outcome.outputs[0] if outcome.ok else "too costly" if outcome.cause in OUT_OF_ROOM else "fails"


def explanation(runner, job, fresh, ours):
    if allowed := next((text for words, text in ALLOWANCES.items() if words in fresh.error), None):
        return allowed
    if ours.cause is Cause.CAP:
        return "it reaches the cap"
    if "random" in job.code and ours.ok and fresh.ok:
        return "it draws random numbers, whose seed we fix"
    again = runner.run(replace(job, conditions=replace(job.conditions, attempt=1)))
    return "it differs from itself under plain Python" if ending(again) != ending(fresh) else None


def compare(runner, task, tests, is_counted):
    tally, unexplained = Counter(), []
    for number, solution in enumerate(task.solutions):
        tally["programs"] += 1
        passes = True
        for case in task.tests[:tests]:
            job = job_for(task, solution, (case.input,))
            plain = Job(FRESH.format(code=f"{job.preamble}\n{job.code}"), None, job.inputs, limits=job.limits)
            fresh, ways = runner.run(plain), {"uncounted": runner.run(job)}
            if is_counted:
                counted = replace(job, counted=True, limits=Limits(instructions=2 * 10**9))
                ways["counted"] = counted_run(runner, counted, lambda output, fresh=fresh: output == ending(fresh))
                tally["counted as written"] += ending(runner.run(counted)) != ending(ways["counted"])
            ours = ways["uncounted"]
            passes &= ours.ok and (case.output is None or accepts(runner, task, case, ours.outputs[0]))
            for way, outcome in ways.items():
                is_alike = ending(outcome) == ending(fresh) and outcome.cause not in (Cause.UNREAD, Cause.UNCOUNTABLE)
                cause = "alike" if is_alike else explanation(runner, plain, fresh, outcome)
                tally[f"{way}: {cause or 'UNEXPLAINED'}"] += 1
                if cause is None:
                    unexplained.append(f"{task.id}, {number}, {way}: {outcome.error!r}, plainly {fresh.error!r}")
        tally["programs that pass"] += passes
    return {"task": task.id, "tally": tally, "unexplained": unexplained}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("log", type=Path)
    parser.add_argument("--tests", type=int, default=2)
    parser.add_argument("--python")
    parser.add_argument("--runtime")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--uncounted", action="store_true")
    given = parser.parse_args()
    given.log.touch()
    rows = [json.loads(line) for line in given.log.read_text().splitlines()]
    dataset, done = load_dataset(given.dataset), {row["task"] for row in rows}
    tasks = (task for task in dataset.tasks() if task.kind is Kind.STDIN and task.id not in done)
    options = RunOptions(workers=given.workers, python=given.python, runtime=given.runtime)
    with open_runner(options, dataset.info) as runner, given.log.open("a") as log:
        for row in runner.map_tasks(lambda task: compare(runner, task, given.tests, not given.uncounted), tasks):
            print(json.dumps(row), file=log, flush=True)
            rows.append(row)
    print(*(line for row in rows for line in row["unexplained"]), sep="\n")
    print(json.dumps(sum((Counter(row["tally"]) for row in rows), Counter()), indent=1, sort_keys=True))


if __name__ == "__main__":
    main()
