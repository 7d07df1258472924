"""Runs each pair of `docs/speed.md` side by side and prints the ratios. Needs $COFFE_DATA and an idle machine.

python benchmarks/speed.py [judging] [counting] [loop] [workers] [scale] [--evalplus PYTHON] [--tasks N]
"""

import argparse
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median

from cpu_time import cpu_seconds

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Job, Limits
from coffe_core.execution.sandbox.base import ENVIRONMENT
from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.formats.predictions import read_predictions
from coffe_core.judging.costs import measure
from coffe_core.judging.drawing import build
from coffe_core.model.tasks import Case
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from coffe_core.storage.paths import cache_folder, data_folder

WORKERS = 2
LOOP = "def f(n):\n    total = 0\n    for i in range(n):\n        total += i * i % 7\n    return total\n"
# Prints the peak of the command's own process (its sandboxes hold what the solutions ask for), and the CPU time spent
# inside the solutions' calls, which no judge can save.
PIPE = """
import atexit, sys
from coffe_core.execution.jobs import Cause
from coffe_core.execution.supervision import Worker
from coffe_eval.cli import main

def tallied(worker, job, run=Worker.run):
    outcome = run(worker, job)
    calls.append(sum(outcome.seconds) + (job.limits.cpu_seconds if outcome.cause is Cause.CALL_TIME else 0))
    return outcome

calls, Worker.run = [], tallied
atexit.register(lambda: print(open("/proc/self/status").read(), f"Calls: {sum(calls):f}", file=sys.stderr))
main()
"""


@dataclass
class Use:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_megabytes: float = 0
    call_seconds: float = 0

    def __str__(self):
        return f"{self.seconds:.2f} s (CPU {self.cpu_seconds:.1f} s)"


@contextmanager
def timed():
    use, started, cpu_before = Use(), time.monotonic(), cpu_seconds()
    yield use
    use.seconds, use.cpu_seconds = time.monotonic() - started, cpu_seconds() - cpu_before


def compare(work, ours, beside, theirs):
    print(f"{work}: {ours}; {beside}: {theirs}; ratio {theirs.seconds / ours.seconds:.2f}", flush=True)


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done


def confined(scratch):
    """The baselines run solutions with no sandbox of their own, so each gets one around the whole of it."""
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", scratch, scratch]
    # As the first process it is waited for, so that its CPU time is booked.
    return ["bwrap", *mounts, "--unshare-all", "--as-pid-1", "--cap-drop", "ALL", "--setenv", "TMPDIR", scratch]


def empty_cache():
    """The counter's tool and the interpreter's bytecode are part of the installation, so they stay."""
    for path in cache_folder().glob("*.sqlite*"):
        if not path.name.startswith("interpreters"):
            path.unlink()


def pipe(scratch, dataset, predictions, *flags, workers=WORKERS):
    out = scratch / "out"
    shutil.rmtree(out, ignore_errors=True)
    with timed() as use:
        done = run(sys.executable, "-c", PIPE, "pipe", dataset, out, "-p", predictions, "-n", workers, *flags)
    use.peak_megabytes = int(re.search(r"VmHWM:\s+(\d+)", done.stderr)[1]) / 1024
    use.call_seconds = float(re.search(r"Calls: (\S+)", done.stderr)[1])
    return use


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def judging(scratch, options):
    """Warm is what it is to EvalPlus: the ground truths' outputs are known, and every sample is run."""
    if not options.evalplus:
        print("judging: left out. --evalplus names an interpreter that has the evalplus package.")
        return
    with gzip.open(data_folder() / "evalplus/HumanEvalPlus.jsonl.gz") as file:
        problems = [json.loads(line) for line in file][: options.tasks]
    ids = {problem["task_id"] for problem in problems}
    lines = (data_folder() / "evalplus/samples/starcoder2-15b-instruct_humaneval.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["task_id"] in ids]
    dataset, one = write_lines(scratch / "tasks.jsonl", problems), write_lines(scratch / "samples.jsonl", rows)
    blank = write_lines(scratch / "blank.jsonl", ({"task_id": task_id, "solution": ""} for task_id in ids))
    shutil.rmtree(scratch / "evalplus", ignore_errors=True)
    ten = write_lines(scratch / "ten.jsonl", ten_samples(options.tasks))
    for state, samples in (("cold", one), ("warm", one), ("warm, with ten samples a task", ten)):
        to_scores, to_exit = evalplus(scratch, options.evalplus, dataset, samples)
        empty_cache()
        if state != "cold":
            pipe(scratch, dataset, blank)
        ours = pipe(scratch, dataset, samples)
        compare(f"judging HumanEval+, {state}", ours, "EvalPlus, to its scores", to_scores)
        print(f"  to its exit: {to_exit.seconds:.2f} s; ratio {to_exit.seconds / ours.seconds:.2f}")
        best = to_scores.seconds / (ours.call_seconds / WORKERS)
        print(f"  in the programs' calls: CPU {ours.call_seconds:.1f} s; ratio if nothing else took time {best:.2f}")


def ten_samples(count):
    dataset = load_dataset("humaneval-plus")
    found = read_predictions(data_folder() / "evalplus/samples/codet_codegen16B_humaneval_n100.jsonl", dataset=dataset)
    for task in islice(dataset.tasks(), count):
        yield from ({"task_id": task.id, "solution": task.prompt + reply} for reply in found.replies(task)[:10])


def evalplus(scratch, python, dataset, samples):
    """The time to its scores and the time to its exit, which waits for a thread that sleeps in steps of 20 s."""
    results = samples.with_name(f"{samples.stem}_eval_results.json")
    results.unlink(missing_ok=True)
    variables = {**os.environ, "HUMANEVAL_OVERRIDE_PATH": str(dataset), "XDG_CACHE_HOME": str(scratch)}
    flags = "--dataset", "humaneval", "--samples", samples, "--parallel", WORKERS
    started = time.time()
    with timed() as to_exit:
        run(*confined(scratch), python, "-m", "evalplus.evaluate", *flags, env=variables)
    return replace(to_exit, seconds=results.stat().st_mtime - started), to_exit


def counting(scratch, options):
    tasks = list(load_dataset("function").tasks())[::20][: options.tasks]
    tests = [(task, test.recipe) for task in tasks for test in task.stress_tests]

    def count(test):
        task, recipe = test
        with timed() as use, suppress(TaskError):
            given = Case(input=build(runner, task.kind, recipe).input)
            verdicts[measure(runner, task, task.solutions[0], given).verdict.value] += 1
        return use.seconds

    empty_cache()
    verdicts = Counter()
    with timed() as ours, open_runner(RunOptions(workers=WORKERS)) as runner, ThreadPoolExecutor(WORKERS) as threads:
        our_seconds = list(threads.map(count, tests))
    plain = [
        (task.solutions[0].code, task.solutions[0].entry_point or task.entry_point, recipe.source)
        for task, recipe in tests
    ]
    (scratch / "tests.json").write_text(json.dumps(plain))
    baseline = Path(__file__).with_name("speed_baseline.py")
    with timed() as theirs:
        done = run(*confined(scratch), sys.executable, baseline, scratch / "tests.json", WORKERS)
    compare(f"counting {len(tests)} tests of {len(tasks)} references", ours, "12 native runs", theirs)
    ratios = [their / our for our, their in zip(our_seconds, json.loads(done.stdout), strict=True)]
    slowest = sum(sorted(our_seconds)[-len(tests) // 10 :]) / sum(our_seconds)
    print(f"  median ratio of a test {median(ratios):.2f}; the slowest tenth take {slowest:.0%}; {dict(verdicts)}")


def loop(scratch, options):
    """Each side is timed from its start, so ours pays for its sandbox and its warm-up."""
    rounds = 15_000_000 if options.tasks is None else 100_000 * options.tasks
    job = Job(LOOP, "f", (Value.of([rounds]),), limits=Limits(instructions=10**12), counted=True)
    with timed() as ours, open_runner(RunOptions(workers=1)) as runner:
        print(f"loop: {runner.run(job, cache=False).cost:,} instructions")
    cachegrind = ["--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={scratch}/cachegrind"]
    valgrind = shutil.which("valgrind")
    sides = {"Cachegrind": [valgrind, *cachegrind], "--tool=none": [valgrind, "--tool=none"], "native": []}
    for name, prefix in sides.items():
        with timed() as theirs:
            run(*prefix, sys.executable, "-S", "-c", f"{LOOP}f({rounds})", env=ENVIRONMENT)
        compare("one long loop", ours, name, theirs)


def workers(scratch, options):
    arguments = "function", data_folder() / "coffe/examples/function/GPT-4o.json", "--limit", options.tasks or 60
    empty_cache()
    one = pipe(scratch, *arguments, workers=1)
    empty_cache()
    two = pipe(scratch, *arguments)
    compare("2 workers", two, "1 worker", one)
    compare("scoring again", pipe(scratch, *arguments), "the first run", two)


def scale(scratch, options):
    """On HumanEval's original tests with a second for each, since endless loops would otherwise be all we timed."""
    source, folder = load_dataset("humaneval-plus").select(limit=options.tasks), scratch / "base"
    folder.mkdir()
    tasks = (
        task.replace(tests=tuple(case for case in task.tests if case.group == "base"), time_limit=1)
        for task in source.tasks()
    )
    write_manifest(folder, source.info, *write_tasks(folder, tasks))
    lines = (data_folder() / "evalplus/samples/codet_codegen16B_humaneval_n100.jsonl").read_text().splitlines()
    uses = []
    for count in (10, 100):
        rows = ({**row, "samples": row["samples"][:count]} for row in map(json.loads, lines))
        empty_cache()
        uses.append(pipe(scratch, folder, write_lines(scratch / "codegen.jsonl", rows)))
    compare("10 samples a task", uses[0], "100 samples", uses[1])
    small, large = (use.peak_megabytes for use in uses)
    print(f"peak memory: {small:.0f} MiB; 100 samples: {large:.0f} MiB; ratio {large / small:.2f}")


def main():
    pairs = {pair.__name__: pair for pair in (judging, counting, loop, workers, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="*", help=f"of {', '.join(pairs)}; by default all")
    parser.add_argument("--evalplus", metavar="PYTHON", help="an interpreter that has the evalplus package")
    parser.add_argument("--tasks", type=int, help="try the script on this many tasks")
    options = parser.parse_args()
    if data_folder() is None or set(options.pairs) - set(pairs):
        parser.error("set COFFE_DATA, and name only known pairs")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COFFE_CACHE"] = f"{scratch}/cache"
        with open_runner(RunOptions()) as runner:
            runner.run(Job("pass", None, (Value.of(""),), counted=True))
        for name in options.pairs or pairs:
            pairs[name](Path(scratch), options)


if __name__ == "__main__":
    main()
