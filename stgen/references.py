"""Predictions as the ground truths of a task that has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from coffe_core.errors import TaskError
from coffe_core.judging.validity import independent
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from stgen.preparation import Plan, generators_for, prepare
from stgen.search import pool


@dataclass(frozen=True)
class Prediction:
    solution: Solution
    official_verdict: bool | None
    """Whether the benchmark's own judge passed it, on its private tests too."""


def with_references(runner: Runner, task: Task, predictions: Sequence[Prediction], plan: Plan) -> Task:
    """They must pass the task's tests, and have an official pass or else agree with one another on small inputs."""
    if not task.tests or any(case.output is None for case in task.tests):
        raise TaskError("it has no ground truth, and no stored outputs to try a reference on")
    official = [each.solution for each in predictions if each.official_verdict]
    offered = official or [each.solution for each in predictions if each.official_verdict is None]
    distinct = {" ".join(solution.all_code.split()): solution for solution in reversed(offered)}
    passing = (each for each in reversed(distinct.values()) if judge(runner, task, each).passed)
    references = list(islice(passing, plan.effort.ground_truths))
    if not references:
        raise TaskError("it has no ground truth, and no prediction in --references passes its tests")
    if not official:
        references = _agreeing(runner, task.replace(solutions=references), plan)
    how = "passed by the official judge" if official else "passes the tests and agrees with other predictions"
    return task.replace(solutions=[each.replace(origin=f"a prediction of {each.origin}, {how}") for each in references])


def _agreeing(runner: Runner, task: Task, plan: Plan) -> list[Solution]:
    bench = prepare(runner, task, plan)
    own = {case.input for case in task.tests}
    # The samples' own cases, repeated, would show nothing new.
    repeats = [each.source for each in bench.rules.last_resort()]
    generators = [each for each in generators_for(bench, plan)[0] if each.source not in repeats]
    inputs = [given for given in bench.small_inputs(generators) if given not in own]
    if not inputs:
        raise TaskError(
            "it has no ground truth, and we can make no input to compare the predictions in --references on. "
            "--spec or --generator would help"
        )
    for solution in task.solutions:
        differs = pool.disagreements(runner, task, solution, task.solutions, inputs)
        agreeing = [each for each in differs if not differs[each]]
        if independent(agreeing) >= 2 and 2 * len(agreeing) > len(differs):
            return agreeing
    raise TaskError(
        "it has no ground truth, and no two predictions in --references that pass its tests agree as a majority"
    )
