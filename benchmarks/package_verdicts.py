"""Our verdict on each submission of some Kattis packages, beside that of `verifyproblem`.

only='\\.(cc|cpp)$|(wrong_answer|run_time_error)/.*\\.py$'
for each in PACKAGES/*; do verifyproblem $each -p submissions -s "$only" > LOGS/$(basename $each).log 2>&1; done
python benchmarks/package_verdicts.py PACKAGES LOGS
"""

import re
import sys
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.judging.time_limits import under_jury_limit
from coffe_core.judging.verdicts import judge, with_outputs
from coffe_core.runner import RunOptions, open_runner

# Kattis has no verdict for memory.
NAMES = {"pass": "AC", "wrong_answer": "WA", "timeout": "TLE", "runtime_error": "RTE", "memory_limit": "RTE"}


def their_verdict(log, label):
    if f"Compile error for {label} " in log:
        return "syntax_error"
    # A warning about the time limit comes before the last word.
    found = re.findall(rf"{re.escape(label)} \(.*?(?:OK:|extra time:|got|->) (AC|WA|TLE|RTE)\b", log)
    return found[-1] if found else "not judged"


def compare(runner, task, logs):
    task, log = with_outputs(runner, task), Path(logs, f"{task.id}.log").read_text(errors="replace")
    roles = {"accepted": task.solutions, "slow": task.slow_solutions, "wrong": task.wrong_solutions}
    tally = Counter()
    for role, solution in ((role, each) for role, solutions in roles.items() for each in solutions):
        limited = under_jury_limit(runner, task, solution.language)
        judgement = judge(runner, limited, solution)
        ours, theirs = NAMES.get(judgement.verdict, str(judgement.verdict)), their_verdict(log, solution.label)
        tally[str(solution.language), role, f"ours {ours}", f"theirs {theirs}"] += 1
        if ours != theirs or (role == "accepted") != judgement.passed:
            times = f"{judgement.slowest_seconds:.2f} s of {limited.time_limit}"
            print(task.id, solution.label, f"ours {ours}, theirs {theirs};", times, judgement.error[:120], flush=True)
    return tally


def main(packages, logs):
    total = Counter()
    with open_runner(RunOptions()) as runner:
        for tally in runner.map_tasks(lambda task: compare(runner, task, logs), load_dataset(packages).tasks()):
            total.update(tally)
    for kind, count in sorted(total.items()):
        print(*kind, count, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
