"""A small benchmark with stress tests, scored by the real command, for the tests of faults and of the cluster."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from tests.support import command

TASKS = 6
PROBLEM = """
id = "t{number}"
kind = "function"
entry_point = "f"
prompt = "Add {number} to the sum of the numbers below n."
tests = [{{ input = "4", output = "{answer}" }}]
solutions = [{{ code = "def f(n): return sum(range(n)) + {number}" }}]
stress_tests = [{{ recipe = {{ kind = "expression", source = "[50_000]" }} }}]
"""
SAMPLES = ["n * (n - 1) // 2 + {number}", "sum(i for i in range(n)) + {number}", "-{number}"]


class Workload:
    def __init__(self, folder):
        self.dataset, self.predictions = folder / "dataset", folder / "model.jsonl"
        (self.dataset / "problems").mkdir(parents=True)
        rows = []
        for number in range(TASKS):
            (self.dataset / f"problems/{number}.toml").write_text(PROBLEM.format(number=number, answer=6 + number))
            codes = (f"def f(n): return {sample.format(number=number)}" for sample in SAMPLES)
            rows += [json.dumps({"task_id": f"t{number}", "solution": code}) for code in codes]
        self.predictions.write_text("\n".join(rows) + "\n")

    def arguments(self, out, *flags):
        program = Path(sys.executable).with_name("coffe-eval")
        return list(map(str, [program, "pipe", self.dataset, out, "-p", self.predictions, *flags]))

    def score(self, out, cache, *flags):
        command("coffe-eval", *self.arguments(out, *flags)[1:], COFFE_CACHE=cache)
        return results(out)

    def start(self, out, cache, *flags):
        environment = {**os.environ, "COFFE_CACHE": str(cache)}
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(self.arguments(out, *flags), env=environment, start_new_session=True, **streams)


def results(out):
    rows = map(json.loads, (out / "samples.jsonl").read_text().splitlines())
    return [[row[key] for key in ("task_id", "sample", "verdict", "cost", "reference_cost")] for row in rows]


def finished_work(cache):
    """Work that is done a second time is stored a second time, under a new row id."""
    for path in cache.glob("results-*.sqlite"):
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
            return set(connection.execute("SELECT rowid, key FROM entries"))
    return set()
