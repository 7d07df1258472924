"""Proving patches: each one's defect must show before it, and be gone after it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

from coffe_core.console import progress
from coffe_core.errors import TaskError
from coffe_core.judge import accepts
from coffe_core.model import Case, Task
from coffe_core.runner import RunOptions
from coffe_core.values import Value
from curation.audit.auditing import CHECKS, AuditOptions, examine, open_bench
from curation.audit.findings import Bench, Finding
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


class Status(StrEnum):
    PROVEN = "proven"
    ON_TRUST = "on trust"
    FAILED = "failed"


@dataclass(frozen=True)
class Proof:
    patch: Patch
    status: Status
    detail: str


def prove_patches(patching: Patching, second_python: str | None = None, run: RunOptions = RunOptions()) -> list[Proof]:
    """In the order of the series. Nothing is written."""
    duplicates, histories = Duplicates(), []
    for source, _, steps in patching.histories():
        # For the source, and after each step.
        found = [list(duplicates.check(task)) if task else [] for task in (source, *(step.after for step in steps))]
        histories += [(steps, found)] * bool(steps)
    kinds = {step.patch.kind for steps, _ in histories for step in steps}
    checks = {check for kind in kinds for check in _CHECKS_FOR.get(kind, ())}
    with open_bench(patching.dataset.info, AuditOptions(checks=checks, second_python=second_python), run) as bench:
        proven = bench.runner.map(lambda history: list(_prove_steps(bench, *history)), histories)
        proofs = {proof.patch.id: proof for group in progress(proven, "Proving", len(histories)) for proof in group}
    return [proofs[note.id] for note in patching.applied]


def _prove_steps(bench: Bench, steps: list[Step], duplicates: list[list[Finding]]) -> Iterator[Proof]:
    for step, (before, after) in zip(steps, pairwise(duplicates), strict=True):
        try:
            if step is steps[-1] and step.after and (fault := _still_failing(bench, steps[0].before, step.after)):
                yield Proof(step.patch, Status.FAILED, fault)
            else:
                yield Proof(step.patch, *_prove(bench, step, before, after))
        except TaskError as error:
            yield Proof(step.patch, Status.FAILED, str(error))


def _prove(
    bench: Bench, step: Step, duplicate_before: list[Finding], duplicate_after: list[Finding]
) -> tuple[Status, str]:
    patch, is_duplicate = step.patch, step.patch.kind == "duplicate"
    if patch.witness and step.after:
        return _by_witnesses(bench, patch, step.before, step.after)
    if patch.on_trust:
        return Status.ON_TRUST, patch.on_trust
    before = _defects(patch, duplicate_before if is_duplicate else _findings(bench, patch, step.before))
    if not before:
        alone = " It may need another interpreter: see --second-python." * (
            patch.kind in _SAME_KIND and not bench.second
        )
        return Status.FAILED, f"no defect of kind {patch.kind} shows before the patch.{alone}"
    remaining = _findings(bench, patch, step.after) if step.after and not is_duplicate else duplicate_after
    if after := _defects(patch, remaining):
        return Status.FAILED, f"the defect is still there: {after[0].evidence}"
    return Status.PROVEN, before[0].evidence


def _findings(bench: Bench, patch: Patch, task: Task) -> list[Finding]:
    checks = _CHECKS_FOR.get(patch.kind, CHECKS)
    runs = patch.kind in ("fails", "interpreter", "missing_dependency")
    return examine(replace(bench, checks={*checks, *["run"] * runs}), task)


def _defects(patch: Patch, findings: list[Finding]) -> list[Finding]:
    kind = _SAME_KIND.get(patch.kind, patch.kind)
    return [item for item in findings if _SAME_KIND.get(item.kind, item.kind) == kind and patch.shows in item.evidence]


def _still_failing(bench: Bench, before: Task, after: Task) -> str:
    """Unless a task's patches change no verdict, its first ground truth must pass, and they may break no other."""
    if (before.solutions, *judging_of(before)) == (after.solutions, *judging_of(after)):
        return ""
    plain = replace(bench, checks=("run",))
    if failures := examine(replace(plain, ground_truths=1), after):
        return f"after the patch, the ground truth fails: {failures[0].evidence}"
    failures = examine(plain, after) if len(after.solutions) > 1 else []
    excused = {drop.which for item in (examine(plain, before) if failures else ()) for drop in item.drop}
    broken = [item for item in failures if not any(drop.which in excused for drop in item.drop)]
    return f"after the patch, this fails: {broken[0].evidence}" if broken else ""


def _by_witnesses(bench: Bench, patch: Patch, before: Task, after: Task) -> tuple[Status, str]:
    def is_accepted(task: Task, case: Case, answer: Any) -> bool:
        return accepts(bench.runner, task, case, Value.of(answer))

    wronged = []
    for witness in patch.witness:
        case = Case(input=Value.of(witness.input), output=Value.of(witness.expected))
        for answer in witness.accepted:
            if not is_accepted(after, case, answer):
                return Status.FAILED, f"the right answer {answer!r} is still rejected"
            wronged += [] if is_accepted(before, case, answer) else [answer]
        for answer in witness.rejected:
            if is_accepted(after, case, answer):
                return Status.FAILED, f"the wrong answer {answer!r} is accepted"
    if wronged:
        return Status.PROVEN, f"the right answer {wronged[0]!r} was rejected"
    if patch.on_trust:
        return Status.ON_TRUST, patch.on_trust
    return Status.FAILED, "no witness has a right answer that was rejected before the patch"
