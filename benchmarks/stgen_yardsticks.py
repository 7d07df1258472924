"""Generate suites, score them with a judge that imports nothing from the toolkit, and time the generation.

    python benchmarks/stgen_yardsticks.py contests SET OUT --judge PYTHON contests.py [-- FLAGS]
    python benchmarks/stgen_yardsticks.py spread TASKS OUT --judge PYTHON spread.py [-- FLAGS]

SET holds `tasks.jsonl` and `pools.jsonl`. TASKS holds `dataset/`, `seen.jsonl`, `pools.jsonl` and `coffe_suite.json`.
Only the judge is given `pools.jsonl`. FLAGS go to `stgen generate`: `--effort quick`, or `--model NAME --replies FILE`.
For the CPU time of a first run, point $COFFE_CACHE to an empty folder.
"""

import argparse
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from stgen.reporting.evidence import read_evidence
from stgen.reporting.review import short_of


def command(name, *arguments):
    subprocess.run([Path(sys.executable).with_name(name), *map(str, arguments)], check=True)


def describe(folder, seconds):
    evidence = list(read_evidence(folder))
    tested = [each for each in evidence if each.tests]
    print(f"{seconds / len(evidence):.1f} CPU seconds a task; {seconds / len(tested):.1f} a task that got tests")
    print("verdicts:", dict(Counter(str(each.review.quality) for each in evidence)))
    short = sum(bool(short_of(each.review.limits)) for each in tested)
    print(f"suites that stay short of a stated limit: {short} of {len(tested)}")
    print("validity:", dict(Counter(str(test.validity) for each in tested for test in each.tests)))
    if rounds := max(len(each.exposed_by_round) for each in evidence):
        slow = sum(solution.exposed is not None for each in evidence for solution in each.solutions)
        for number in range(rounds):
            exposed = sum(each.exposed_by_round[: number + 1][-1] for each in evidence if each.exposed_by_round)
            print(f"known slow solutions exposed after round {number}: {exposed} of {slow}")
        print(f"{fmean(each.tokens for each in evidence):,.0f} tokens a task", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", choices=["contests", "spread"])
    parser.add_argument("tasks", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--judge", nargs=2, required=True)
    parser.add_argument("--with-coffe", action="store_true", help="score COFFE's own suite too")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    given, flags = parser.parse_args(words[:split]), words[split + 1 :]
    made, exported = given.out / "made", given.out / "coffe"
    if given.yardstick == "contests":
        source, suites = [given.tasks / "tasks.jsonl"], [exported]
    else:
        source = [given.tasks / "dataset", "--solutions", given.tasks / "seen.jsonl"]
        suites = [given.tasks / "coffe_suite.json"] if given.with_coffe else []
        suites.append(exported / "stressful_testcases.json")
    command("stgen", "generate", "--dataset", *source, "--out", made, "--force", *flags)
    describe(made, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    command("curate", "export", made, "--format", "coffe", "--out", exported, "--force")
    subprocess.run([*given.judge, given.tasks / "pools.jsonl", *suites], check=True)


if __name__ == "__main__":
    main()
