"""Setting a model's reading of how answers are compared beside ours. A difference is a finding, to be reviewed."""

from typing import Any

from coffe_core.formats.findings import COMPARISON, FindingRow
from coffe_core.model.tasks import Comparison, Kind, Task


def disagreement(task: Task, read: Comparison, model: str) -> FindingRow | None:
    """Only where the model reads something. Its silence does not overrule the source's grader, or a person."""
    ours = task.comparison
    changes: dict[str, Any] = {}
    if read.absolute_tolerance is not None or read.relative_tolerance is not None:
        absolute, relative = read.allowed_errors
        if ours.only_rounding or ours.allowed_errors != (absolute, relative):
            changes |= {"absolute_tolerance": absolute, "relative_tolerance": relative}
    if task.kind is Kind.STDIN:
        known = {
            "ignore_case": ours.ignore_case,
            "keep_spaces": ours.keep_spaces,
            "interactive": False,
        }
        changes |= {name: True for name, is_known in known.items() if getattr(read, name) and not is_known}
    changes = {name: value for name, value in changes.items() if ours.heeds(name)}
    if not changes:
        return None
    facts = ", ".join(f"{name} = {str(value).lower()}" for name, value in changes.items())
    evidence = (
        f"{model} reads the statement as {facts}, and we did not. `curate new-patch --finding` makes that a patch"
    )
    return FindingRow(
        task_id=task.id, kind=COMPARISON, evidence=evidence, comparison=changes, credit=f"model-written ({model})"
    )
