"""Ground truths that differ: because the task has several right answers, or because one is wrong."""

from collections.abc import Iterator

from coffe_core.formats.findings import SEVERAL_ANSWERS, WRONG_GROUND_TRUTH
from coffe_core.judging.answers import several_answers
from coffe_core.model.tasks import Task
from curation.audit.findings import Auditor, Finding
from curation.audit.subjects import blaming
from curation.blame import shown_wrong


def check_answers(auditor: Auditor, task: Task) -> Iterator[Finding]:
    if evidence := several_answers(auditor.runner, task):
        yield Finding(task.id, SEVERAL_ANSWERS, f"it has several right answers and no checker: {evidence}", "answers")


def check_blame(auditor: Auditor, task: Task) -> Iterator[Finding]:
    for member, evidence in shown_wrong(auditor.runner, task, auditor.blames.get(task.id, ())):
        yield blaming(task, member.number, WRONG_GROUND_TRUTH, "blame", evidence)
