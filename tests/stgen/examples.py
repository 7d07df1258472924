"""Small tasks, and an effort that suits them."""

from dataclasses import replace

from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from stgen.pipeline import generate_task
from stgen.preparation import Plan
from stgen.search.effort import EFFORTS

TINY = replace(EFFORTS["normal"], budget=10**8, cap=3 * 10**8, suite_budget=10**9, max_size=2000, screenings=3)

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


def run(runner, task, extras=(), source=None, references=(), effort=TINY, count=2, seed=0, **plan):
    return generate_task(runner, task, Plan(effort, count, seed, **plan), extras, source, references)
