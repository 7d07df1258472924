"""Which says better what a valid input is: a model's Python contract, or its input specification?

    python benchmarks/stgen_model_contracts.py SET YARDSTICK --model NAME --export-prompts prompts.jsonl
    python benchmarks/stgen_model_contracts.py SET YARDSTICK --model NAME --replies replies.jsonl,...

Each is asked for once, and asked about sample inputs with one changed token. The jury's validators, run by
YARDSTICK/contests.py, say which of those are valid.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.contracts import objections
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions, open_runner
from stgen.llm import prompts, replies
from stgen.llm.source import ReplySource, Unanswered

CONTRACT = """\
Write a validator for this problem's inputs: `def contract(text):`. It returns nothing for a valid input and fails an \
`assert`, with a message that says what is wrong, for any other.

- Check the layout of the whole standard input (no missing or extra lines or tokens), every stated bound (sums over \
all test cases too) and every guarantee, such as distinct values, a tree, or that an answer exists. Do not invent \
limits that the statement does not give.
- It must accept the examples above. Ignore blank lines and the white space at the ends of lines.
- It will see the largest valid inputs, so keep it near linear time and avoid recursion. Where checking a \
guarantee would mean solving the problem more slowly than that, check only what follows from it cheaply.

Reply with one ```python block."""
CHANGES = 12


def changed_samples(task):
    rng, texts = random.Random(0), [case.input.get() for case in task.tests]
    for text in rng.choices(texts, k=CHANGES):
        token, other = rng.choices(list(re.finditer(r"\S+", text)), k=2)
        new = rng.choice(["0", "1", "-1", other[0], token[0] * 2, token[0] + "000", token[0] + "0" * 9])
        texts.append(text[: token.start()] + new + text[token.end() :])
    return list(dict.fromkeys(texts))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("yardstick")
    parser.add_argument("--model", required=True)
    parser.add_argument("--replies", default="")
    parser.add_argument("--export-prompts", type=Path)
    given = parser.parse_args()
    sys.path.append(given.yardstick)
    from contests import validates

    source = ReplySource(given.model, None, [Path(name) for name in given.replies.split(",") if name], 0)
    pools = map(json.loads, (given.set / "pools.jsonl").read_text().splitlines())
    tallies = {"contract": Counter(), "specification": Counter()}
    with open_runner(RunOptions(workers=1)) as runner:
        for task, pool in zip(load_dataset(given.set / "tasks.jsonl").tasks(), pools, strict=True):
            asked = {
                "contract": prompts.conversation(task, task.solutions[:1], CONTRACT),
                "specification": prompts.specification_prompt(task, task.solutions),
            }
            answers = {}
            for step, messages in asked.items():
                try:
                    answers[step] = source.ask(task.id, step, messages)
                except Unanswered:
                    continue
            texts = changed_samples(task) if len(answers) == len(asked) else []
            truth = [all(validates(each, text) for each in pool["validators"]) for text in texts]
            for step, reply in answers.items() if texts else ():
                try:
                    code = replies.input_rules(reply) or ""
                    program = InputProgram(code, replies.is_specification(code))
                    verdicts = objections(runner, task.kind, program, list(map(Value.of, texts)))
                except InputError:
                    tallies[step]["unusable"] += 1
                    continue
                tallies[step]["usable"] += 1
                for is_valid, objection in zip(truth, verdicts, strict=True):
                    tallies[step][
                        f"{'valid' if is_valid else 'invalid'} {'rejected' if objection else 'accepted'}"
                    ] += 1
    if given.export_prompts:
        given.export_prompts.write_text("".join(source.open_requests()))
    for step, tally in tallies.items():
        print(step, dict(sorted(tally.items())))


if __name__ == "__main__":
    main()
