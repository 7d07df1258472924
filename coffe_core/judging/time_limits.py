"""The time limit of a problem package, which is stated or follows from its accepted programs."""

import math

from coffe_core.judging.verdicts import judge
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner


def under_jury_limit(runner: Runner, task: Task, language: Language) -> Task:
    """With the `time_limit` that its judge would give a program in this language. It must have its outputs.

    A stated limit is meant for compiled programs and for PyPy. So Python gets more if the accepted programs need it.
    """
    limits = task.jury_limits
    if limits is None or task.time_limit is not None:
        return task
    if limits.seconds and language.row.is_compiled:
        return task.model_copy(update={"time_limit": limits.seconds})
    judgements = runner.map_runs(lambda solution: judge(runner, task, solution), task.solutions)
    slowest = max((each.slowest_seconds for each in judgements if each.passed), default=None)
    if slowest is None:
        return task
    return task.model_copy(update={"time_limit": max(limits.seconds or 1, math.ceil(limits.multiplier * slowest))})
