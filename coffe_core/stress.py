"""Building stress tests and measuring solutions on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from coffe_core.errors import TaskError
from coffe_core.harnesses import guest_job
from coffe_core.jobs import Conditions, Limits, Verdict
from coffe_core.judge import accepts, job_for
from coffe_core.model import Case, Kind, Recipe, Solution, Task
from coffe_core.runner import Runner
from coffe_core.values import Value

SPREAD_FLOOR = 100_000
"""Below this cost, differences are call overhead and not algorithm."""
_COFFE_SEED = 1024


@dataclass(frozen=True)
class Measurement:
    """One solution on one stress test."""

    verdict: Verdict
    cost: int | None
    """The cap if the run reached it (`TIMEOUT`). None if it crashed or could not be counted."""
    setup_cost: int | None = None
    peak_memory: int = 0
    error: str = ""
    actual: Value | None = None
    repetitions: tuple[int, ...] = ()


def build_input(runner: Runner, kind: Kind, recipe: Recipe, cache: bool = True, limits: Limits = Limits()) -> Value:
    """Run the recipe in the sandbox. Raises TaskError if it fails."""
    source, expression = ("", recipe.source) if recipe.kind == "expression" else (recipe.source, "")
    arguments = recipe.kind, expression, recipe.seed, recipe.size, recipe.parameters
    job = guest_job(source, "coffe_core.harnesses.recipes", "coffe_toolkit_build", *arguments, limits=limits)
    conditions = Conditions(random_seed=recipe.seed if recipe.kind == "generator" else _COFFE_SEED)
    outcome = runner.run(replace(job, conditions=conditions), cache)
    if not outcome.ok:
        raise TaskError(f"{outcome.verdict}: {outcome.error}")
    (made,) = outcome.outputs
    if '{"object":' in made.text:
        raise TaskError("the input holds an object that is not plain data")
    if kind is Kind.STDIN and made.text.startswith('["') and len(listed := made.get()) == 1:
        return Value.of(listed[0])  # Some of COFFE's scripts return the text in a list, as its test files hold it.
    if not made.text.startswith('"' if kind is Kind.STDIN else "["):
        wanted = "one string" if kind is Kind.STDIN else "a list of arguments"
        raise TaskError(f"the input must be {wanted}, not {made.preview(60)}")
    return made


def build_suite(runner: Runner, task: Task) -> list[Case | str]:
    """For each stress test of the task: the test with its input and expected output, or why there is none."""
    suite: list[Case | str] = []
    for test in task.stress_tests:
        try:
            given = test.input or build_input(runner, task.kind, _required(test.recipe))
            suite.append(Case(input=given, output=test.output or _reference_output(runner, task, given)))
        except TaskError as error:
            suite.append(str(error))
    return suite


def measure(runner: Runner, task: Task, solution: Solution, case: Case, limits: Limits = Limits()) -> Measurement:
    """Count one run. Its output is checked if the case has one."""
    check = case.output is not None
    outcome = runner.run(job_for(task, solution, (case.input,), counted=True, limits=limits, keep_output=check))
    if not outcome.ok:
        cost = runner.counter.cap(limits) if outcome.verdict is Verdict.TIMEOUT else None
        return Measurement(outcome.verdict, cost, None, outcome.peak_memory, outcome.error)
    wrong = check and not accepts(runner, task, case, outcome.outputs[0])
    return Measurement(
        verdict=Verdict.WRONG_ANSWER if wrong else Verdict.PASS,
        cost=outcome.cost,
        setup_cost=outcome.setup_cost,
        peak_memory=outcome.peak_memory,
        error=outcome.error,
        actual=outcome.outputs[0] if wrong else None,
        repetitions=outcome.repetitions,
    )


def spread(costs: Sequence[float]) -> float:
    """The standard deviation of log10(cost + floor) across solutions; 0 for fewer than two."""
    return stdev(math.log10(cost + SPREAD_FLOOR) for cost in costs) if len(costs) > 1 else 0.0


def relative_deviation(costs: Sequence[float]) -> float:
    """COFFE's measure of spread: the standard deviation over the mean."""
    return stdev(costs) / fmean(costs) if len(costs) > 1 and any(costs) else 0.0


def _required(recipe: Recipe | None) -> Recipe:
    assert recipe is not None, "StressCase guarantees an input or a recipe"
    return recipe


def _reference_output(runner: Runner, task: Task, given: Value) -> Value:
    if not task.solutions:
        raise TaskError("there is no ground truth to give the expected output")
    outcome = runner.run(job_for(task, task.solutions[0], (given,), limits=Limits()))
    if not outcome.ok:
        raise TaskError(f"the ground truth fails on it ({outcome.verdict}: {outcome.error})")
    if '{"object":' in outcome.outputs[0].text and task.comparison.checker is None:
        raise TaskError(f"the ground truth returns an object that is not plain data: {outcome.outputs[0].preview(60)}")
    return outcome.outputs[0]
