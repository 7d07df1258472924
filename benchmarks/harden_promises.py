"""Does `stgen harden` keep the promises of LiveCodeBench's function tasks, given one ground truth?

    python benchmarks/harden_promises.py make PREDICTIONS SET [--jury]
    stgen harden --dataset SET --out MADE [--model NAME ...]
    python benchmarks/harden_promises.py check MADE

SET has the tasks whose constraints hold a sentence, each with one prediction as its ground truth: one that the official
judge passed, if there is any. With `--jury`, only the 20 that `livecodebench_jury.py` has validators for.
`stgen` never sees those.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from livecodebench_jury import VALIDATORS

from coffe_core.catalogue import load_dataset
from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.formats.predictions import read_predictions
from coffe_core.model.tasks import GENERATED, Kind
from coffe_core.replies.extraction import extract

_SENTENCE = re.compile(r"(?:\b[A-Za-z]{2,}\b,? ){3}")


def make(predictions, folder, only_jury):
    dataset = load_dataset("livecodebench")
    replies = read_predictions(predictions, dataset=dataset)

    def chosen():
        for task in dataset.tasks():
            verdicts = zip(replies.replies(task), replies.official_verdicts(task), strict=True)
            has_a_sentence = _SENTENCE.search(task.prompt.partition("Constraints:")[2])
            if task.kind is Kind.FUNCTION and has_a_sentence and (task.id in VALIDATORS or not only_jury):
                reply, _ = max(verdicts, key=lambda verdict: verdict[1])
                yield task.replace(solutions=(extract(reply, task),))

    folder.mkdir(parents=True)
    print(write_manifest(folder, dataset.info, *write_tasks(folder, chosen())).task_count, "tasks")


def check(folder):
    tally = Counter()
    for task in load_dataset(folder).tasks():
        added = [case for case in task.tests if case.group == GENERATED]
        tally.update({"tasks": 1, "tasks with tests": bool(added), "tests": len(added)})
        for case in added if task.id in VALIDATORS else ():
            try:
                VALIDATORS[task.id](*case.input.get())
                tally["valid"] += 1
            except Exception as error:
                tally["invalid"] += 1
                print(task.id, case.input.preview(100), repr(error))
    print(dict(tally))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["make", "check"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--jury", action="store_true")
    given = parser.parse_args()
    if given.step == "make":
        make(*given.paths, given.jury)
    else:
        check(*given.paths)


if __name__ == "__main__":
    main()
