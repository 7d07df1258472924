"""Proving patches: each one's defect must show before it, and be gone after it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

from coffe_core.errors import TaskError
from coffe_core.formats.findings import SEVERAL_ANSWERS, WRONG_GROUND_TRUTH, wrong_ground_truth
from coffe_core.judging.verdicts import accepts, judge, with_outputs
from coffe_core.messages import progress
from coffe_core.model.tasks import Case, Task
from coffe_core.runner import RunOptions
from curation.audit.auditing import CHECKS, AuditOptions, examine, open_auditor
from curation.audit.findings import Auditor, Finding
from curation.audit.inspections import Duplicates
from curation.parts import judging_of
from curation.patches.applying import Patching, Step
from curation.patches.rebuilding import needs_rebuilding, rebuild
from curation.patches.series import Patch
from curation.publishing.finalising import describe_failure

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
    "invalid_test": ("contract", "bounds"),
    "invalid_stress_test": ("stress", "bounds"),
    "repeated_stress_test": ("stress",),
    "disputed_stress_test": ("stress",),
    "trivial_stress_tests": ("stress",),
    "weak_tests": ("mutants", "assertions"),
    "wrong_example": ("examples",),
    "loses_precision": ("precision",),
    SEVERAL_ANSWERS: ("answers",),
    WRONG_GROUND_TRUTH: ("blame",),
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
    # A patch may be about any ground truth of its task.
    options = AuditOptions(checks=checks, second_python=second_python, all_ground_truths=True)
    with open_auditor(patching.dataset, options, run) as auditor:
        proven = auditor.runner.map_tasks(lambda history: list(_prove_steps(auditor, *history)), histories)
        proofs = {proof.patch.id: proof for group in progress(proven, "Proving", len(histories)) for proof in group}
    return [proofs[note.id] for note in patching.applied]


def _prove_steps(auditor: Auditor, steps: list[Step], duplicates: list[list[Finding]]) -> Iterator[Proof]:
    for step, (before, after) in zip(steps, pairwise(duplicates), strict=True):
        try:
            if step is steps[-1] and step.after and (fault := _breakage(auditor, steps[0].before, step.after)):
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
    if patch.checker and patch.kind == SEVERAL_ANSWERS:
        return ProofStatus.FAILED, "a checker needs witnesses, which show that it rejects wrong answers."
    if patch.kind == "weak_tests" and step.after and (exposed := _newly_exposed(auditor, step.before, step.after)):
        return ProofStatus.PROVEN, exposed
    before = _defects(patch, duplicate_before if is_duplicate else _findings(auditor, patch, step.before))
    if not before:
        detail = f"no defect of kind {patch.kind} shows before the patch."
        if patch.kind in _SAME_KIND and not auditor.second:
            detail += " It may need another interpreter: see --second-python."
        return ProofStatus.FAILED, detail
    if patch.kind == WRONG_GROUND_TRUTH and step.after:
        # An edited ground truth has a new mark, and must not escape the blame by that.
        edited = [each for each in step.after.solutions if each not in step.before.solutions]
        rows = [*auditor.blames.get(patch.task, ()), *(wrong_ground_truth(step.after, each, "") for each in edited)]
        auditor = replace(auditor, blames={patch.task: rows})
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


def _breakage(auditor: Auditor, before: Task, after: Task) -> str:
    """Unless a task's patches change no verdict, a ground truth must pass, and they may break no other."""
    if needs_rebuilding(before, after):
        rebuild(auditor.runner, before, after)
    if (before.solutions, *judging_of(before)) == (after.solutions, *judging_of(after)):
        return ""
    failures = _failures(auditor, after)
    excused = {before.solutions[number] for number in _failures(auditor, before)} if failures else set()
    for number, failure in failures.items():
        if after.solutions[number] not in excused or len(failures) == len(after.solutions):
            return f"after the patch, ground truth {number} {failure}"
    return ""


def _failures(auditor: Auditor, task: Task) -> dict[int, str]:
    if not (task.solutions and (task.tests or task.unit_tests)):
        return {}
    try:
        task = with_outputs(auditor.runner, task)
    except TaskError as error:
        return dict.fromkeys(range(len(task.solutions)), f"fails: {error}")
    judgements = (judge(auditor.runner, task, solution, auditor.conditions()) for solution in task.solutions)
    return {number: describe_failure(each) for number, each in enumerate(judgements) if not each.passed}


def _newly_exposed(auditor: Auditor, before: Task, after: Task) -> str:
    """A known wrong solution that only the patched tests reject."""
    for number, solution in enumerate(after.wrong_solutions):
        old, new = (judge(auditor.runner, with_outputs(auditor.runner, task), solution) for task in (before, after))
        if old.passed and not new.passed:
            return f"wrong solution {number} passed, and now {describe_failure(new)}"
    return ""


def _by_witnesses(auditor: Auditor, patch: Patch, before: Task, after: Task) -> tuple[ProofStatus, str]:
    runner, wronged = auditor.runner, []
    for witness in patch.witness:
        case = Case(input=witness.value(witness.input), output=witness.value(witness.expected))
        for answer in map(witness.value, witness.accepted):
            if not accepts(runner, after, case, answer):
                return ProofStatus.FAILED, f"the right answer {answer.preview()} is still rejected"
            wronged += [] if accepts(runner, before, case, answer) else [answer]
        for answer in map(witness.value, witness.rejected):
            if accepts(runner, after, case, answer):
                return ProofStatus.FAILED, f"the wrong answer {answer.preview()} is accepted"
    if wronged and patch.kind == SEVERAL_ANSWERS and not any(witness.rejected for witness in patch.witness):
        return ProofStatus.FAILED, "no witness has a wrong answer, so the checker may accept anything"
    if wronged:
        return ProofStatus.PROVEN, f"the right answer {wronged[0].preview()} was rejected"
    if patch.on_trust:
        return ProofStatus.ON_TRUST, patch.on_trust
    return ProofStatus.FAILED, "no witness has a right answer that was rejected before the patch"
