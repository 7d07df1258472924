"""Proving patches: each one's defect must show before it, and be gone after it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.judging.verdicts import accepts
from coffe_core.messages import progress
from coffe_core.model.tasks import Case, Task
from coffe_core.model.values import Value
from coffe_core.runner import RunOptions
from curation.audit.auditing import CHECKS, AuditOptions, examine, open_auditor
from curation.audit.findings import Auditor, Finding
from curation.audit.inspections import Duplicates
from curation.parts import judging_of
from curation.patches.applying import Patching, Step
from curation.patches.series import Patch

_CHECKS_FOR = {
    "time_bomb": ("clock",),
    "flaky": ("random_seed", "clock"),
    "hash_order": ("hash_seed",),
    "test_order": ("order",),
    "host_dependent": ("host", "time_zone"),
    "fails": ("interpreter",),
    "interpreter": ("interpreter",),
    "near_time_limit": ("time_limit",),
    "metadata": ("metadata",),
    "interactive": ("metadata",),
    "missing_dependency": ("imports",),
    "invalid_checker": ("checker",),
    "invalid_test": ("contract",),
    "invalid_stress_test": ("stress",),
    "repeated_stress_test": ("stress",),
    "disputed_stress_test": ("stress",),
    "trivial_stress_tests": ("stress",),
}
# Which of the two an audit reports depends only on which interpreter is the first.
_SAME_KIND = {"interpreter": "fails"}


class ProofStatus(StrEnum):
    PROVEN = "proven"
    ON_TRUST = "on trust"
    FAILED = "failed"


@dataclass(frozen=True)
class Proof:
    patch: Patch
    status: ProofStatus
    detail: str


def prove_patches(patching: Patching, second_python: str | None = None, run: RunOptions = RunOptions()) -> list[Proof]:
    """In the order of the series. Nothing is written."""
    duplicates, histories = Duplicates(), []
    for source, _, steps in patching.histories():
        # For the source, and after each step.
        found = [list(duplicates.check(task)) if task else [] for task in (source, *(step.after for step in steps))]
        if steps:
            histories.append((steps, found))
    kinds = {step.patch.kind for steps, _ in histories for step in steps}
    checks = {check for kind in kinds for check in _CHECKS_FOR.get(kind, ())}
    with open_auditor(patching.dataset.info, AuditOptions(checks=checks, second_python=second_python), run) as auditor:
        proven = auditor.runner.map_tasks(lambda history: list(_prove_steps(auditor, *history)), histories)
        proofs = {proof.patch.id: proof for group in progress(proven, "Proving", len(histories)) for proof in group}
    return [proofs[note.id] for note in patching.applied]


def _prove_steps(auditor: Auditor, steps: list[Step], duplicates: list[list[Finding]]) -> Iterator[Proof]:
    for step, (before, after) in zip(steps, pairwise(duplicates), strict=True):
        try:
            if step is steps[-1] and step.after and (fault := _still_failing(auditor, steps[0].before, step.after)):
                yield Proof(step.patch, ProofStatus.FAILED, fault)
            else:
                yield Proof(step.patch, *_prove(auditor, step, before, after))
        except TaskError as error:
            yield Proof(step.patch, ProofStatus.FAILED, str(error))


def _prove(
    auditor: Auditor, step: Step, duplicate_before: list[Finding], duplicate_after: list[Finding]
) -> tuple[ProofStatus, str]:
    patch, is_duplicate = step.patch, step.patch.kind == "duplicate"
    if patch.witness and step.after:
        return _by_witnesses(auditor, patch, step.before, step.after)
    if patch.on_trust:
        return ProofStatus.ON_TRUST, patch.on_trust
    before = _defects(patch, duplicate_before if is_duplicate else _findings(auditor, patch, step.before))
    if not before:
        detail = f"no defect of kind {patch.kind} shows before the patch."
        if patch.kind in _SAME_KIND and not auditor.second:
            detail += " It may need another interpreter: see --second-python."
        return ProofStatus.FAILED, detail
    remaining = _findings(auditor, patch, step.after) if step.after and not is_duplicate else duplicate_after
    if after := _defects(patch, remaining):
        return ProofStatus.FAILED, f"the defect is still there: {after[0].evidence}"
    return ProofStatus.PROVEN, before[0].evidence


def _findings(auditor: Auditor, patch: Patch, task: Task) -> list[Finding]:
    checks = _CHECKS_FOR.get(patch.kind, CHECKS)
    runs = patch.kind in ("fails", "interpreter", "missing_dependency")
    return examine(replace(auditor, checks={*checks, "run"} if runs else checks), task)


def _defects(patch: Patch, findings: list[Finding]) -> list[Finding]:
    kind = _SAME_KIND.get(patch.kind, patch.kind)
    return [item for item in findings if _SAME_KIND.get(item.kind, item.kind) == kind and patch.shows in item.evidence]


def _still_failing(auditor: Auditor, before: Task, after: Task) -> str:
    """Unless a task's patches change no verdict, its first ground truth must pass, and they may break no other."""
    if (before.solutions, *judging_of(before)) == (after.solutions, *judging_of(after)):
        return ""
    plain = replace(auditor, checks=("run",))
    if failures := examine(replace(plain, ground_truths=1), after):
        return f"after the patch, the ground truth fails: {failures[0].evidence}"
    failures = examine(plain, after) if len(after.solutions) > 1 else []
    excused = {drop.which for item in (examine(plain, before) if failures else ()) for drop in item.drop}
    broken = [item for item in failures if not any(drop.which in excused for drop in item.drop)]
    return f"after the patch, this fails: {broken[0].evidence}" if broken else ""


def _by_witnesses(auditor: Auditor, patch: Patch, before: Task, after: Task) -> tuple[ProofStatus, str]:
    def is_accepted(task: Task, case: Case, answer: Any) -> bool:
        return accepts(auditor.runner, task, case, Value.of(answer))

    wronged = []
    for witness in patch.witness:
        case = Case(input=Value.of(witness.input), output=Value.of(witness.expected))
        for answer in witness.accepted:
            if not is_accepted(after, case, answer):
                return ProofStatus.FAILED, f"the right answer {answer!r} is still rejected"
            wronged += [] if is_accepted(before, case, answer) else [answer]
        for answer in witness.rejected:
            if is_accepted(after, case, answer):
                return ProofStatus.FAILED, f"the wrong answer {answer!r} is accepted"
    if wronged:
        return ProofStatus.PROVEN, f"the right answer {wronged[0]!r} was rejected"
    if patch.on_trust:
        return ProofStatus.ON_TRUST, patch.on_trust
    return ProofStatus.FAILED, "no witness has a right answer that was rejected before the patch"
