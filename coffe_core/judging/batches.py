"""Cheap runs for searches: many small inputs in one sandboxed process. They suggest, and real runs confirm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Limits
from coffe_core.judging.harnesses import harness_job
from coffe_core.judging.verdicts import run_on
from coffe_core.model.conventions import program_for
from coffe_core.model.tasks import Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_HARNESS = "coffe_core.judging.harnesses.batch"
_LIMITS = Limits(cpu_seconds=30)
_COMPILED_SECONDS = 0.25
_MOST_TIMEOUTS = 4


@dataclass(frozen=True)
class BatchRun:
    output: Value | None
    cause: Cause | None
    """`CAP` if it ran out of steps, time, memory or stack."""
    lines: Mapping[int, int]
    """How often each line of the solution ran. Empty for a compiled one."""


def run_many(
    runner: Runner, task: Task, solution: Solution, inputs: Sequence[Value], max_steps: int = 100_000
) -> list[BatchRun]:
    """A result for each input. If the process as a whole fails, each has the cause of that."""
    if solution.language.row.is_compiled or solution.files:
        return _one_by_one(runner, task, solution, inputs)
    arguments = list(program_for(task, solution)), Value.list_of(inputs), max_steps
    outcome = runner.run(harness_job(_HARNESS, "run_batch", *arguments, limits=_LIMITS))
    if not outcome.ok:
        return [BatchRun(None, outcome.cause, {}) for _ in inputs]
    return [
        BatchRun(None if cause else Value.of(output), cause and Cause(cause), lines)
        for cause, output, lines in outcome.outputs[0].get()
    ]


def _one_by_one(runner: Runner, task: Task, solution: Solution, inputs: Sequence[Value]) -> list[BatchRun]:
    """Real runs, with the clock in place of steps. A solution that is often too slow is not tried to the end."""
    runs: list[BatchRun] = []
    timeouts = 0
    for output, outcome in run_on(runner, task.model_copy(update={"time_limit": _COMPILED_SECONDS}), solution, inputs):
        cause = outcome.cause if outcome and output is None else None
        runs.append(BatchRun(output, Cause.CAP if cause in OUT_OF_ROOM else cause, {}))
        timeouts += cause in OUT_OF_ROOM
        if timeouts > _MOST_TIMEOUTS + len(runs) // 20:
            break
    return runs + [BatchRun(None, Cause.CAP, {})] * (len(inputs) - len(runs))
