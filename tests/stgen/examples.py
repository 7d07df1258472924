"""Small tasks, and an effort that suits them."""

import functools
import random

from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from stgen.pipeline import Plan, generate_task
from stgen.search.effort import Effort

TINY = Effort(
    cap=4 * 10**7, max_size=2000, ground_truths=5, extra_solutions=3, panel=5, screenings=3, finalists=1, work=10**8
)

LINEAR = "def f(a):\n    return len(set(a)) < len(a)\n"
QUADRATIC = """\
def f(a):
    for i in range(len(a)):
        if a[i] in a[:i]:
            return True
    return False
"""


def function_task(*codes, calls=None, prompt="Say whether the list has a repeated item.", **fields):
    calls = calls or [[[4, 1, 4]], [[7, 2, 9, 5]], [[3, 8, 1, 8, 3]]]
    return Task(
        id="example",
        kind=Kind.FUNCTION,
        prompt=prompt,
        entry_point="f",
        solutions=tuple(Solution(code=code) for code in codes or (LINEAR, QUADRATIC)),
        tests=tuple(Case(input=Value.of(call)) for call in calls),
        **fields,
    )


def stdin_task(description, *inputs, codes=("print(1)",)):
    return Task(
        id="example",
        kind=Kind.STDIN,
        prompt=f"Solve it.\n\nInput\n\n{description}\n\nOutput\n\nPrint the answer.",
        solutions=tuple(Solution(code=code) for code in codes),
        tests=tuple(Case(input=Value.of(text)) for text in inputs),
    )


def run(runner, task, extras=(), oracle=None, effort=TINY, count=2, seed=0, **plan):
    return generate_task(runner, task, Plan(effort, count, seed, **plan), extras, oracle)


@functools.cache
def loaded(source, name):
    """A function of an inferred program, which is our own code and so may run here."""
    scope = {}
    exec(source, scope)
    return scope[name]


def samples(generator, sizes=(1, 7, 60, 400), settings=12):
    """Inputs for seeded settings, the default first."""
    generate, rng = loaded(generator.source, "generate"), random.Random(0)
    for number in range(settings):
        chosen = {name: rng.choice(choices) if number else choices[0] for name, choices in generator.parameters.items()}
        for size in sizes:
            yield generate(random.Random(number), min(size, generator.max_size), **chosen)
