"""How many samples that HumanEval+ fails are also failed by the tests of `stgen harden`, which sees none of them.

    python benchmarks/harden.py RESULTS OUT [--no-contracts] [-- FLAGS]

RESULTS is EvalPlus's `eval_results.json` for some samples. HumanEval+ is cut to its base tests and hardened.
FLAGS go to `stgen harden`. For the CPU time of a first run, point $COFFE_CACHE to an empty folder.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import GENERATED, Solution
from coffe_core.runner import RunOptions, open_runner


def command(name, *arguments):
    subprocess.run([Path(sys.executable).with_name(name), *map(str, arguments)], check=True)


def harden(source, made, flags):
    command("stgen", "harden", "--dataset", source, "--out", made, "--force", *flags)
    seconds, tasks = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), list(load_dataset(made).tasks())
    print(f"{seconds / len(tasks):.1f} CPU seconds a task", flush=True)
    return tasks


def humaneval(results, out, with_contracts, flags):
    dataset, base = load_dataset("humaneval-plus"), out / "base"
    base.mkdir(parents=True, exist_ok=True)
    cut = (
        task.replace(
            tests=tuple(case for case in task.tests if case.group == "base"),
            contract=task.contract if with_contracts else None,
        )
        for task in dataset.tasks()
    )
    write_manifest(base, dataset.info, *write_tasks(base, cut))
    samples, tally = json.loads(results.read_text())["eval"], Counter()
    with open_runner(RunOptions(workers=1), dataset.info) as runner:
        for task in harden(base, out / "made", flags):
            added = task.replace(tests=tuple(case for case in task.tests if case.group == GENERATED))
            for sample in (each for each in samples[task.id] if each["base_status"] == "pass"):
                verdict = judge(runner, added, Solution(code=sample["solution"])) if added.tests else None
                ours = "pass" if verdict is None or verdict.passed else "fail"
                tally[f"HumanEval+ {sample['plus_status']}, ours {ours}"] += 1
                if ours != sample["plus_status"]:
                    case = added.tests[verdict.failed_test] if ours == "fail" else None
                    print(task.id, f"ours {ours}", *([case.input, case.output, verdict.actual] if case else []))
    print(json.dumps(tally))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--no-contracts", action="store_true")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    given, flags = parser.parse_args(words[:split]), words[split + 1 :]
    humaneval(given.results, given.out, not given.no_contracts, flags)


if __name__ == "__main__":
    main()
