"""What a cap as a multiple saves on COFFE's two example models. Needs $COFFE_DATA."""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.storage.paths import data_folder
from coffe_eval import read_samples
from coffe_eval.results.folder import read_tasks

CAPS = "1e10", "30x"


def cpu_seconds(cache: str, *arguments: object) -> float:
    """Of one command, with its sandboxes."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("coffe-eval"), *map(str, arguments)]
    subprocess.run(command, env={**os.environ, "COFFE_CACHE": cache}, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def instructions(out: Path) -> tuple[int, int]:
    """Those counted for the references, and for the samples. Unlike a time, they do not depend on the load."""
    references = sum(run.cost or 0 for task in read_tasks(out) if task.reference for run in task.reference.runs)
    return references, sum(run.cost or 0 for sample in read_samples(out) for run in sample.runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks", type=int, default=80, help="how many to draw, with seed 0")
    options = parser.parse_args()
    ids = random.Random(0).sample([task.id for task in load_dataset("function").tasks()], options.tasks)
    files = ",".join(map(str, sorted((data_folder() / "coffe/examples/function").glob("*.json"))))
    wins = []
    for cap in CAPS:
        out = options.out / cap
        with tempfile.TemporaryDirectory() as cache:
            cpu_seconds(cache, "init")  # Building the counter is not timed.
            flags = "-p", files, "--tasks", ",".join(ids), "--cap", cap, "--workers", 1
            seconds = cpu_seconds(cache, "pipe", "function", out, *flags)
        wins.append([(sample.efficient, sample.clearly_efficient) for sample in read_samples(out)])
        references, samples = instructions(out)
        print(f"--cap {cap}: {seconds:.0f} CPU-seconds; {references:.3g} + {samples:.3g} instructions", flush=True)
    print("The same samples are efficient:", wins[0] == wins[1])


if __name__ == "__main__":
    main()
