"""Ground truths that differ: because the task has several right answers, or because one is wrong."""

from collections.abc import Iterator
from itertools import islice

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits
from coffe_core.formats.findings import SEVERAL_ANSWERS, WRONG_GROUND_TRUTH, mark
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Consensus, ground_truths
from coffe_core.judging.drawing import input_of
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import job_for, judge, with_outputs
from coffe_core.model.tasks import Solution, StressCase, Task
from coffe_core.model.values import Value
from curation.audit.findings import Auditor, Finding
from curation.audit.subjects import blaming
from curation.validity import objection_to

_OTHERS_ASKED = 6


def check_answers(auditor: Auditor, task: Task) -> Iterator[Finding]:
    if evidence := several_answers(auditor.runner, task):
        yield Finding(task.id, SEVERAL_ANSWERS, f"it has several right answers and no checker: {evidence}", "answers")


def check_blame(auditor: Auditor, task: Task) -> Iterator[Finding]:
    """Each ground truth that stgen has blamed is tried again, on the input that it was blamed for and on the suite."""
    runner, blamed = auditor.runner, auditor.blamed_marks(task)
    suspects = [member for member in ground_truths(task) if mark(member.solution) in blamed]
    if not suspects:
        return
    task = with_outputs(runner, task)
    sound = (each for each in ground_truths(task) if each not in suspects and judge(runner, task, each.solution).passed)
    others = list(islice(sound, max(_OTHERS_ASKED, len(suspects) + 1)))
    tests = [StressCase(recipe=row.recipe) for row in auditor.blames.get(task.id, ()) if row.recipe]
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
            evidence = _counterexample(auditor, task, member.solution, given, consensus)
            yield blaming(task, member.number, WRONG_GROUND_TRUTH, "blame", evidence)


def _counterexample(auditor: Auditor, task: Task, solution: Solution, given: Value, consensus: Consensus) -> str:
    assert consensus.output is not None
    outcome = auditor.runner.run(job_for(task, solution, (given,), limits=Limits()))
    result = f"gives {outcome.outputs[0].preview(60)}" if outcome.ok else f"crashes ({outcome.error})"
    return (
        f"for {given.preview(80)} it {result}, and {len(consensus.agreeing)} others give {consensus.output.preview(60)}"
    )
