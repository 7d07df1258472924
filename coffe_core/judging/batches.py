"""Cheap runs for searches: many small inputs in one sandboxed process. They suggest, and real runs confirm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coffe_core.execution.jobs import Cause, Limits
from coffe_core.judging.harnesses import harness_job
from coffe_core.model.conventions import program_for
from coffe_core.model.tasks import Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_HARNESS = "coffe_core.judging.harnesses.batch"
_LIMITS = Limits(cpu_seconds=30)


@dataclass(frozen=True)
class BatchRun:
    output: Value | None
    cause: Cause | None
    """`CAP` if it ran out of steps, time, memory or stack."""
    lines: Mapping[int, int]
    """How often each line of the solution ran."""


def run_many(
    runner: Runner, task: Task, solution: Solution, inputs: Sequence[Value], max_steps: int = 100_000
) -> list[BatchRun]:
    """A result for each input. If the process as a whole fails, each has the cause of that."""
    arguments = list(program_for(task, solution)), Value.list_of(inputs), max_steps
    outcome = runner.run(harness_job(_HARNESS, "run_batch", *arguments, limits=_LIMITS))
    if not outcome.ok:
        return [BatchRun(None, outcome.cause, {}) for _ in inputs]
    return [
        BatchRun(None if cause else Value.of(output), cause and Cause(cause), lines)
        for cause, output, lines in outcome.outputs[0].get()
    ]
