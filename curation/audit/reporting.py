"""An audit's findings for people and for programs, each with the command that reproduces it."""

import os
import shlex
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.formats.findings import FindingRow, read_findings
from coffe_core.messages import counted
from coffe_core.model.dataset import Dataset
from coffe_core.runner import RunOptions
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_json
from coffe_core.terminal.printing import say
from curation.audit.auditing import Audit, AuditOptions
from curation.audit.findings import Finding

_UNFINISHED = "unfinished"


def finding_rows(result: Audit, dataset: str, options: AuditOptions, run: RunOptions) -> list[FindingRow]:
    """`dataset` is what the user called it."""
    return [
        FindingRow(
            task_id=finding.task_id,
            kind=finding.kind,
            evidence=finding.evidence,
            command=_command(finding, dataset, result, options, run),
            known=finding.known,
            drop=finding.drop,
        )
        for finding in result.findings
    ]


def show_audit(result: Audit, rows: list[FindingRow]) -> None:
    for row in sorted(rows, key=lambda row: not row.known):
        say(f"{row.task_id}  {row.kind}{'  (a known quirk)' if row.known else ''}\n  {row.evidence}")
        if not row.known:
            say(f"  $ {row.command}")
    faults, quirks = len(result.faults), len(result.findings) - len(result.faults)
    found = counted(faults, "finding") if faults else "no defect was found"
    known = f", besides {counted(quirks, 'quirk')} that the dataset lists already" if quirks else ""
    advice = " Mend the files, or in a published dataset make a patch with `curate new-patch`." if faults else ""
    say(f"Audited {counted(result.tasks, 'task')}: {found}{known}.{advice}")
    if not result.is_whole:
        say("The audit was stopped, so these are only its findings so far.")
    if result.not_run:
        say(f"Ground truths: {result.run:,} were run, and {result.not_run:,} not. --all-ground-truths runs all.")
    if result.compiled:
        say(
            "The checks of hash order, clocks, hosts, interpreters, precision and mutants need Python, "
            "and were left out for the ground truths in C++."
        )
    if result.without_ground_truth:
        say(f"Nothing was run for the {counted(result.without_ground_truth, 'task')} with no ground truth.")


def earlier_findings(path: Path) -> list[FindingRow]:
    try:
        return [row for row in read_findings(path) if row.kind != _UNFINISHED]
    except InputError:
        return []


def unfinished(result: Audit, rows: list[FindingRow], earlier: list[FindingRow]) -> list[FindingRow]:
    """What to store until the audit ends: it must neither pass for a whole one, nor wipe out the last one."""
    found = {(row.task_id, row.kind) for row in rows}
    kept = [row for row in earlier if (row.task_id, row.kind) not in found]
    evidence = f"the audit has not ended. It got through {counted(result.tasks, 'task')}"
    evidence += f", and keeps {counted(len(kept), 'finding')} of the last audit" if kept else ""
    return [*rows, *kept, FindingRow(task_id="", kind=_UNFINISHED, evidence=evidence)]


def findings_output(path: Path, dataset: Dataset) -> Output:
    """A scheduled job may replace the last audit's file, and no other."""
    try:
        earlier = read_json(path) if path.stat().st_size else []
    except (InputError, OSError):
        earlier = None
    is_ours = isinstance(earlier, list) and all(isinstance(row, dict) and "evidence" in row for row in earlier)
    way_out = "It does not hold an audit's findings, so choose another path."
    return Output.file(path, inputs=dataset.files, force=is_ours or not os.path.lexists(path), way_out=way_out)


def _command(finding: Finding, dataset: str, result: Audit, options: AuditOptions, run: RunOptions) -> str:
    ids = ",".join(name.replace(",", "") for name in (finding.related, finding.task_id) if name)
    unread = finding.check == "reading"
    usual = RunOptions()
    flags = {
        "--tasks": None if unread else ids,
        "--checks": "metadata" if unread else finding.check,
        "--seeds": options.seeds if options.seeds != AuditOptions().seeds else None,
        "--ground-truths": options.ground_truths,
        "--language": options.language,
        "--python": run.python,
        "--runtime": run.runtime,
        "--second-python": result.second_python if finding.check == "interpreter" else None,
        "--sandbox": run.sandbox if run.sandbox not in (usual.sandbox, "host") else None,
        "--counter": run.counter if run.counter != usual.counter else None,
    }
    words = [str(word) for flag, value in flags.items() if value is not None for word in (flag, value)]
    switches = {"--all-ground-truths": options.all_ground_truths, "-x": run.sandbox == "host"}
    return shlex.join(["curate", "audit", dataset, *words, *(flag for flag, is_on in switches.items() if is_on)])
