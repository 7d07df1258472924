"""Starting a patch file from an audit's finding, from an edited task, or from both."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from coffe_core.catalogue import load_dataset
from coffe_core.errors import InputError
from coffe_core.formats.findings import FINDINGS, FindingRow, read_findings
from coffe_core.formats.patching import patch_files
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Task
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_toml
from curation.parts import prompt_of
from curation.patches.changes import changed, drops_a_test, reach
from curation.patches.deriving import changes_between
from curation.patches.series import Patch, Setting
from curation.patches.workbench import SETTINGS, repacked, unpacked_id
from curation.wording import some

_BLANK_EDIT = """
# Fill in one or more changes, or edit the task as files: see `curate unpack`.
# [[edit]]
# old = "a few words that anchor the edit"
# new = "what takes their place"
# matches = { test = 1, metadata = 1 }
"""


@dataclass(frozen=True)
class Details:
    """What the author says of the patch. A finding gives the first two by default."""

    kind: str | None = None
    reason: str | None = None
    credit: str = ""
    version: int | None = None


@dataclass(frozen=True)
class Scaffold:
    path: Path
    is_complete: bool


def find_lead(findings: Path, task_id: str | None, kind: str | None) -> FindingRow:
    """The findings of this task and kind, as one: a proof wants them all gone. A folder is one that stgen wrote."""
    findings = findings / FINDINGS if findings.is_dir() else findings
    leads = read_findings(findings)
    leads = [lead for lead in leads if (task_id or lead.task_id).casefold() == lead.task_id.casefold()]
    leads = [lead for lead in leads if kind in (None, lead.kind)]
    choices = list(dict.fromkeys(f"--task {lead.task_id} --kind {lead.kind}" for lead in leads))
    if len(choices) != 1:
        advice = (
            f"several findings. Choose one, such as with {' or '.join(choices[:3])}" if leads else "no such finding"
        )
        raise InputError(f"{findings} has {advice}.")
    drops = dict.fromkeys(drop for lead in leads for drop in lead.drop)
    first = next((lead for lead in leads if lead.checker or lead.comparison), leads[0])
    return first.replace(evidence=some([lead.evidence for lead in leads], "; "), drop=tuple(drops))


def new_patch(
    dataset: Dataset,
    folder: Path,
    task_id: str | None = None,
    findings: Path | None = None,
    edited: Path | None = None,
    details: Details | None = None,
) -> Scaffold:
    """Write the next patch of the series in `folder`. With no edited task, it does what the finding proposes."""
    details = details or Details()
    is_unpacked = edited is not None and (edited / SETTINGS).exists()
    if edited and is_unpacked:
        if task_id and task_id.casefold() != unpacked_id(edited).casefold():
            raise InputError(f"{edited} holds {unpacked_id(edited)}, not {task_id}.")
        task_id = unpacked_id(edited)
    lead = find_lead(findings, task_id, details.kind) if findings else None
    task_id = lead.task_id if lead else task_id
    if task_id is None:
        raise InputError("say which task to patch, with --task, --finding or a folder from `curate unpack`.")
    task = one_task(dataset, task_id)
    goal = None
    if edited:
        goal = repacked(task, edited) if is_unpacked else one_task(load_dataset(edited), task_id)
    return _scaffold(task, folder, lead, goal, details)


def _scaffold(task: Task, folder: Path, lead: FindingRow | None, edited: Task | None, details: Details) -> Scaffold:
    kind, reason = details.kind or (lead and lead.kind), details.reason or (lead and lead.evidence)
    if not kind or not reason:
        raise InputError("a patch needs a kind and a reason. Give --finding, or --kind and --reason.")
    earlier = patch_files(folder)
    number = 1 + max((int(match[0]) for path in earlier if (match := re.match("[0-9]+", path.name))), default=0)
    name = f"{number:04}-" + re.sub("[^a-z0-9]+", "-", f"{task.id} {kind}".lower()).strip("-")[:80]
    path = folder / f"{name}.toml"
    version = details.version or (read_toml(earlier[-1]).get("version", 1) if earlier else 1)
    changes: dict[str, Any] = changes_between(task, edited) if edited else {"drop": lead.drop if lead else ()}
    credits = [details.credit]
    if lead and lead.checker:
        # An edited copy of the proposed checker still owes its credit, and must still pass its witnesses.
        changes |= {"checker": changes.get("checker") or lead.checker, "witness": lead.witness}
        credits.insert(0, lead.credit and f"Checker: {lead.credit}")
    if lead and lead.comparison and not edited:
        settings = [Setting(field=f"comparison.{name}", value=value) for name, value in lead.comparison.items()]
        changes |= {"set": settings, "on_trust": "no run can show how the statement is meant: read it"}
        credits.insert(0, lead.credit and f"Comparison: {lead.credit}")
    credit = "; ".join(filter(None, credits))
    header = {"id": name, "version": version, "task": task.id, "kind": kind, "reason": reason, "credit": credit}
    is_complete = any(changes.values())
    if edited and not is_complete:
        raise InputError(f"the edited {task.id} is the same as the dataset's. Nothing was written.")
    document = _declared(task, header, changes) if is_complete else header | {"touches": "tests"}
    try:
        text = tomli_w.dumps(document, multiline_strings="\\r" not in repr(document))
    except TypeError as error:
        raise InputError(f"a witness holds a null, which TOML has not ({error}). Give it `encoded`.") from error
    Output.file(path, way_out="Rename it.").write(text if is_complete else text + _BLANK_EDIT)
    return Scaffold(path, is_complete)


def _declared(task: Task, header: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The patch, saying of itself what it does."""
    patch = Patch.checked({**header, "touches": "tests", **changes}, "cannot make that patch")
    after = changed(patch, task)
    patch = patch.replace(
        touches=reach(task, after),
        changes_prompt=after is not None and prompt_of(after) != prompt_of(task),
        weakens_test=drops_a_test(task, after),
    )
    return patch.with_least_version().model_dump(mode="json", exclude_defaults=True)


def one_task(dataset: Dataset, task_id: str) -> Task:
    return next(dataset.select([task_id]).tasks())
