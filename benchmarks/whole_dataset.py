"""A dataset from raw to published and scored, at default settings: the CPU time, memory and disk of each step.

    python benchmarks/whole_dataset.py DATASET OUT PREDICTIONS[,PREDICTIONS] [-- FLAGS]

The cache is OUT/cache, and so starts empty. OUT/figures.jsonl gets a line for each step, and a second call goes on
after the last of them. FLAGS go to every command that runs code.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from coffe_core.catalogue import load_dataset


def megabytes(path):
    return round(sum(each.stat().st_size for each in path.rglob("*") if each.is_file()) / 1e6)


def main(dataset, out, predictions, *flags):
    out, flags, tasks = Path(out).absolute(), flags[1:], load_dataset(dataset).size()
    steps = {
        "patched": ["curate", "apply-patches", dataset, "--out", "patched", *flags],
        "audit": ["curate", "audit", "patched", "--json", "findings.json", *flags],
        "hardened": ["stgen", "harden", "--dataset", "patched", "--out", "hardened", *flags],
        "generated": ["stgen", "generate", "--dataset", "hardened", "--out", "generated", *flags],
        "release": ["curate", "release", "generated", "--version", "1.0.0", "--out", "release", *flags],
        "hub": ["curate", "export", "release", "--format", "hub", "--out", "hub"],
        "scores": ["coffe-eval", "pipe", "release", "scores", "-p", predictions, *flags],
    }
    out.mkdir(exist_ok=True)
    figures = out / "figures.jsonl"
    figures.touch()
    for name, (program, *arguments) in list(steps.items())[len(figures.read_text().splitlines()) :]:
        shutil.rmtree(out / name, ignore_errors=True)
        command, started = [Path(sys.executable).with_name(program), *arguments], time.monotonic()
        with (out / f"{name}.log").open("w") as log:
            environment = os.environ | {"COFFE_CACHE": str(out / "cache")}
            process = subprocess.Popen(command, cwd=out, stdout=log, stderr=log, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, int(name == "audit")):
            sys.exit(f"{name} failed: see {log.name}")
        row = {
            "step": name,
            "cpu_seconds_a_task": round((usage.ru_utime + usage.ru_stime) / tasks, 1),
            "wall_seconds": round(time.monotonic() - started),
            "largest_process_mib": usage.ru_maxrss >> 10,
            "output_mb": megabytes(out / name),
            "cache_mb": megabytes(out / "cache"),
        }
        with figures.open("a") as file:
            print(json.dumps(row), file=file)
    print(figures.read_text(), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
