"""Score an inferred suite on solutions that its search never saw, and measure the CPU time that it took.

    python benchmarks/stgen_spread.py TASKS --judge spread.py [--effort quick] [--search random]

TASKS holds `dataset/`, `seen.jsonl`, `pools.jsonl` and `coffe_suite.json`. Only the judge is given `pools.jsonl`.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import stgen
from coffe_core.catalogue import load_dataset
from coffe_core.formats.coffe_stress import stress_entry
from coffe_core.runner import RunOptions


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--judge", type=Path, required=True)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--search", default="guided")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--with-coffe", action="store_true", help="score COFFE's own suite too")
    parser.add_argument("--out", type=Path, help="keep the generated dataset here")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COFFE_CACHE"] = f"{scratch}/cache"
        out = given.out or Path(scratch, "dataset")
        options = stgen.GenerateOptions(
            effort=given.effort, search=given.search, solutions=(given.tasks / "seen.jsonl",)
        )
        started = cpu_seconds()
        evidence = stgen.generate(given.tasks / "dataset", out, options, RunOptions(workers=given.workers))
        print(f"{(cpu_seconds() - started) / len(evidence):.1f} CPU seconds a task, from an empty cache", flush=True)

        suite = Path(scratch, f"{given.effort}-{given.search}.json")
        entries = {
            task.prompt: [stress_entry(task.kind, test) for test in task.stress_tests]
            for task in load_dataset(out).tasks()
        }
        suite.write_text(json.dumps(entries))
        suites = [given.tasks / "coffe_suite.json"] * given.with_coffe + [suite]
        subprocess.run([sys.executable, given.judge, given.tasks / "pools.jsonl", *suites], check=True)


if __name__ == "__main__":
    main()
