"""Hold inferred stdin suites to validators that a model wrote from the statements alone.

    python benchmarks/stgen_statement_check.py GENERATED... --model NAME --export-prompts prompts.jsonl
    python benchmarks/stgen_statement_check.py GENERATED... --model NAME --replies replies.jsonl

GENERATED are outputs of `stgen_yield.py`. Every task with freshly generated inputs is checked.
"""

import argparse
import json
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.judging.contracts import objections
from coffe_core.model.tasks import Kind
from coffe_core.runner import RunOptions, open_runner
from stgen.llm import prompts, replies
from stgen.llm.source import ReplySource, Unanswered
from stgen.search.contracts import Contract


def with_fresh_inputs(folder):
    evidence = map(json.loads, (folder / "evidence.jsonl").read_text().splitlines())
    ids = {
        each["task_id"]
        for each in evidence
        if each["status"] == "tests" and each["tests"][0]["generator"] == "inferred"
    }
    return [task for task in load_dataset(folder).tasks() if task.id in ids and task.kind is Kind.STDIN]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generated", type=Path, nargs="+")
    parser.add_argument("--model", required=True)
    parser.add_argument("--export-prompts", type=Path)
    parser.add_argument("--replies", type=Path, nargs="*", default=[])
    given = parser.parse_args()

    tasks = [task for folder in given.generated for task in with_fresh_inputs(folder)]
    oracle, checked, broken = ReplySource(given.model, None, given.replies, seed=0), 0, 0
    with open_runner(RunOptions()) as runner:
        for task in tasks:
            try:
                reply = oracle.ask(task.id, "contract", prompts.contract_prompt(task, ()))
            except Unanswered:
                continue
            validator = Contract("llm", replies.programs(reply, "contract")[-1][0])
            inputs = [task.tests[0].input, *(test.input for test in task.stress_tests)]
            on_sample, *verdicts = objections(runner, task.kind, [validator], inputs)
            print(
                task.id,
                f"the validator rejects the sample: {on_sample}" if on_sample else set(verdicts) - {None} or "valid",
            )
            checked += not on_sample
            broken += not on_sample and any(verdicts)
    if given.export_prompts:
        oracle.export(given.export_prompts)
    print(f"{broken} of {checked} suites break a stated constraint")


if __name__ == "__main__":
    main()
