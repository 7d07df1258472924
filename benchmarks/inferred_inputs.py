"""How many tasks inference covers, and how many of the inputs that it generates are valid. No search takes part.

    python benchmarks/inferred_inputs.py

Each of COFFE's function tasks gets its default input at size 1,000, and inputs of random settings at smaller sizes.
Those tasks have no contracts, so those of HumanEval+ and MBPP+ judge the inputs.
"""

import json
import random
from collections import Counter

from coffe_core.catalogue import load_dataset
from coffe_core.errors import TaskError
from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import InputProgram, Range, generator_space
from coffe_core.judging.contracts import objections
from coffe_core.judging.drawing import build
from coffe_core.model.tasks import Recipe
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


if __name__ == "__main__":
    with open_runner(RunOptions(workers=1), load_dataset("demo").info) as runner:
        functions(runner)
