"""How many tasks inference covers, and how many of the inputs that it generates are valid. No search takes part.

    python benchmarks/inferred_inputs.py contests SET --judge PYTHON contests.py
    python benchmarks/inferred_inputs.py functions

Each task gets its default input at the largest size, and inputs of random settings at smaller sizes. SET holds
`tasks.jsonl`, and `pools.jsonl` for the judge alone, which asks the juries' validators and the accepted programs.
COFFE's function tasks have no contracts; those of HumanEval+ and MBPP+ judge them.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.formats.coffe_stress import stress_entry
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import InputProgram, Range, generator_space
from coffe_core.judging.contracts import objections
from coffe_core.judging.drawing import build
from coffe_core.model.tasks import Recipe, StressCase
from coffe_core.runner import RunOptions, open_runner

INPUTS = 5


def inputs(runner, task, largest):
    if not (safe := infer(task).safe):
        return
    program, rng = generator_space(safe, task.kind), random.Random(task.id)
    top = min(program.max_size, largest)
    for number, size in enumerate([top, top // 10 + 1, top // 100 + 1, min(top, 30), min(top, 4)][:INPUTS]):
        setting = {
            name: rng.uniform(choices.low, choices.high) if isinstance(choices, Range) else rng.choice(choices)
            for name, choices in program.parameters.items()
            if number
        }
        recipe = Recipe(kind="specification", source=safe, size=size, parameters=setting, seed=number)
        try:
            yield build(runner, task.kind, recipe).input
        except TaskError as error:
            print(f"{task.id}: {setting} at size {size} gives no input: {error}")


def contests(runner, folder, judge):
    suites = {}
    for task in load_dataset(folder / "tasks.jsonl").tasks():
        suites[task.prompt] = [stress_entry(task.kind, StressCase(input=each)) for each in inputs(runner, task, 10**9)]
    with tempfile.TemporaryDirectory() as made:
        Path(made, "stressful_testcases.json").write_text(json.dumps(suites))
        Path(made, "testcases.json").write_text("{}")
        pools = map(json.loads, (folder / "pools.jsonl").read_text().splitlines())
        Path(made, "pools").write_text("".join(json.dumps({**each, "slow": [], "wrong": []}) + "\n" for each in pools))
        subprocess.run([*judge, Path(made, "pools"), made], check=True)


def functions(runner):
    contracts = {
        task.id: task.contract for name in ("humaneval-plus", "mbpp-plus") for task in load_dataset(name).tasks()
    }
    tally = Counter()
    for task in load_dataset("function").tasks():
        contract = contracts.get(task.id) and InputProgram(contracts[task.id])
        # Some of COFFE's tasks take their arguments in another form than EvalPlus's.
        if contract and not any(objections(runner, task.kind, contract, [case.input for case in task.tests[:3]])):
            made = list(inputs(runner, task, 1000))
            verdicts = objections(runner, task.kind, contract, made)
            tally.update(tasks=1, covered=None in verdicts, inputs=len(made), valid=verdicts.count(None))
            for given, verdict in [pair for pair in zip(made, verdicts, strict=True) if pair[1]][-1:]:
                print(task.id, len(made) - verdicts.count(None), given.preview(70), verdict[:80])
    print(json.dumps(tally))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", choices=["contests", "functions"])
    parser.add_argument("tasks", type=Path, nargs="?")
    parser.add_argument("--judge", nargs=2)
    given = parser.parse_args()
    with open_runner(RunOptions(workers=1), load_dataset("demo").info) as runner:
        if given.yardstick == "contests":
            contests(runner, given.tasks, given.judge)
        else:
            functions(runner)


if __name__ == "__main__":
    main()
