"""Trying again the ground truths that stgen has found wrong."""

from collections.abc import Iterator, Sequence
from itertools import islice

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.formats.findings import WRONG_GROUND_TRUTH, FindingRow, mark
from coffe_core.judging.consensus import Consensus, Member, ground_truths
from coffe_core.judging.drawing import input_of
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import job_for, judge, with_outputs
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Solution, StressCase, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from curation.companions import stgen_findings
from curation.validity import objection_to

_OTHERS_ASKED = 6


def blames_in(dataset: Dataset) -> dict[str, list[FindingRow]]:
    """By task."""
    findings = stgen_findings(dataset).items()
    return {task_id: [row for row in rows if row.kind == WRONG_GROUND_TRUTH] for task_id, rows in findings}


def suspects_of(task: Task, blames: Sequence[FindingRow]) -> list[Member]:
    marks = {drop.which for row in blames for drop in row.drop}
    return [member for member in ground_truths(task) if mark(member.solution) in marks] if marks else []


def shown_wrong(runner: Runner, task: Task, blames: Sequence[FindingRow]) -> Iterator[tuple[Member, str]]:
    """With a counterexample: the input that it was blamed for, or one of the suite."""
    if not (suspects := suspects_of(task, blames)):
        return
    task = with_outputs(runner, task)
    sound = (each for each in ground_truths(task) if each not in suspects and judge(runner, task, each.solution).passed)
    others = list(islice(sound, max(_OTHERS_ASKED, len(suspects) + 1)))
    tests = [StressCase(recipe=row.recipe) for row in blames if row.recipe]
    for test in (*tests, *task.stress_tests):
        try:
            given = input_of(runner, task, test)
        except TaskError:
            continue
        if not suspects or objection_to(runner, task, given):
            continue
        consensus = settle(runner, task, given, test.output, [*others, *suspects])
        for member in [member for member in suspects if member in consensus.blamed]:
            suspects.remove(member)
            yield member, _counterexample(runner, task, member.solution, given, consensus)


def _counterexample(runner: Runner, task: Task, solution: Solution, given: Value, consensus: Consensus) -> str:
    assert consensus.output is not None
    outcome = runner.run(job_for(task, solution, (given,), limits=Limits()))
    result = f"gives {outcome.outputs[0].preview(60)}" if outcome.ok else f"crashes ({outcome.error})"
    return (
        f"for {given.preview(80)} it {result}, and {len(consensus.agreeing)} others give {consensus.output.preview(60)}"
    )
