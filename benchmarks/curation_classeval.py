"""ClassEval before and after its patches: what the references score, and what an audit finds.

python benchmarks/curation_classeval.py --python python3.13 [--audit]
"""

import argparse
import tempfile
import time
from pathlib import Path

from cpu_time import cpu_seconds

from coffe_core.catalogue import load_dataset
from coffe_core.judging.classes import run_classes
from coffe_core.runner import RunOptions, open_runner
from curation.audit.auditing import audit_dataset
from curation.patches.applying import apply_patches, series_for


def score(dataset, run):
    with open_runner(run, dataset.info) as runner:
        reports = dict(
            runner.map_tasks(lambda task: (task.id, run_classes(runner, task, task.solutions[0])), dataset.tasks())
        )
    tests = [test.passed for report in reports.values() for entry in report.classes for test in entry.tests]
    failing = [name for name, report in reports.items() if not report.passed]
    return f"{len(reports) - len(failing)}/{len(reports)} classes, {sum(tests)}/{len(tests)} tests; failing: {failing}"


def show_audit(dataset, run):
    started, used = time.monotonic(), cpu_seconds()
    for finding in audit_dataset(dataset, run=run).findings:
        print(f"  {finding.task_id} {finding.kind}{' (known)' * finding.known}: {finding.evidence[:300]}")
    print(f"  {time.monotonic() - started:.0f} s, {cpu_seconds() - used:.0f} CPU seconds", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python")
    parser.add_argument("--audit", action="store_true", help="Time it with an empty COFFE_CACHE.")
    arguments = parser.parse_args()
    run, source = RunOptions(python=arguments.python), load_dataset("classeval")
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"unpatched": source}
        for version in (1, 2):
            apply_patches(source, Path(scratch, str(version)), series_for(source, up_to=version))
            versions[f"version {version}"] = load_dataset(Path(scratch, str(version)))
        for name, dataset in versions.items():
            same = [task.prompt for task in dataset.tasks()] == [task.prompt for task in source.tasks()]
            print(f"{name}: {score(dataset, run)}; skeletons {'the same' if same else 'CHANGED'}", flush=True)
        for name in ("unpatched", "version 2") if arguments.audit else ():
            print(f"audit of {name}:")
            show_audit(versions[name], run)


if __name__ == "__main__":
    main()
