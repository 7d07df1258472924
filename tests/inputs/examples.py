"""Small tasks, and the programs of a specification. Those are our own code, and so may run here."""

import functools
import random

from coffe_core.inputs.programs import Range, generator_space, sent_as_generator, specified
from coffe_core.judging.harnesses.guests import load
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value


def function_task(calls, prompt=""):
    code = f"def f({', '.join('ab'[: len(calls[0])])}): pass"
    tests = tuple(Case(input=Value.of(call)) for call in calls)
    solutions = (Solution(code=code),)
    return Task(id="example", kind=Kind.FUNCTION, prompt=prompt, entry_point="f", solutions=solutions, tests=tests)


def stdin_task(description, *inputs, code="print(1)", prompt=None):
    return Task(
        id="example",
        kind=Kind.STDIN,
        prompt=prompt or f"Solve it.\n\nInput\n\n{description}\n\nOutput\n\nPrint the answer.",
        solutions=(Solution(code=code),),
        tests=tuple(Case(input=Value.of(text)) for text in inputs),
    )


@functools.cache
def generator(text, kind):
    return load(sent_as_generator(specified(text), kind))


@functools.cache
def contract(text, kind=Kind.STDIN):
    return load(specified(text).sent(kind))["contract"]


def largest(text, kind=Kind.STDIN, **parameters):
    return generator(text, kind)["generate"](random.Random(0), generator_space(text, kind).max_size, **parameters)


def samples(text, kind=Kind.STDIN, sizes=(1, 7, 60, 300), settings=6):
    """Inputs for seeded settings, the default first, and small ones with their edits."""
    program, rng = generator_space(text, kind), random.Random(0)
    scope = generator(text, kind)
    for number in range(settings):
        chosen = {
            name: rng.uniform(choices.low, choices.high) if isinstance(choices, Range) else rng.choice(choices)
            for name, choices in program.parameters.items()
            if number
        }
        for size in sizes:
            yield scope["generate"](rng, size, **chosen)
        yield (small := scope["small"](rng))
        yield scope["edit"](rng, small, [0, 7, "a"]) or small
