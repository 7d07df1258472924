"""What the commands print."""

from collections import Counter
from pathlib import Path

from coffe_core.formats.findings import SEVERAL_ANSWERS
from coffe_core.formats.folder import MANIFEST, Manifest
from coffe_core.messages import counted, warn
from coffe_core.model.dataset import SELECTION
from coffe_core.storage.reading import file_sha256
from coffe_core.terminal.printing import say, show_table
from curation.merging import Merge
from curation.patches.applying import Patching
from curation.patches.proving import Proof
from curation.patches.scaffolding import Scaffold
from curation.publishing.cards import CHANGES, scope
from curation.publishing.diffs import Diff
from curation.publishing.verification import Verification
from curation.wording import some

_LINES_SHOWN = 8


def show_scaffold(scaffold: Scaffold) -> None:
    step = "Review it" if scaffold.is_complete else "It changes nothing yet: fill it in"
    say(f"Wrote {scaffold.path}. {step}, then prove it with `curate apply-patches --check --patches`.")


def show_patching(patching: Patching, out: Path) -> None:
    if patching.applied:
        rows = [(note.id, note.version, note.task, note.kind, scope(note)) for note in patching.applied]
        show_table(("Patch", "Version", "Task", "Defect", "Touches"), rows)
    if not patching.series.patches:
        say(f"There are no patches for {patching.dataset.info.name}. --patches names a series of your own.")
    _show_unused(patching)
    if patching.rebuilt:
        say(f"Built {counted(patching.rebuilt, 'stress test')} anew. `stgen generate --tasks` reviews a task again.")
    tasks = counted(len(patching.task_ids), "task")
    say(f"Applied {counted(len(patching.applied), 'patch')}. {out} holds the result: {tasks}.")


def show_proofs(proofs: list[Proof], patching: Patching) -> None:
    for proof in proofs:
        say(f"{proof.status:8}  {proof.patch.id}: {proof.detail}")
    _show_unused(patching)
    statuses = Counter(proof.status for proof in proofs)
    say(f"{counted(len(proofs), 'patch')} checked" + "".join(f", {n} {status}" for status, n in statuses.items()) + ".")


def _show_unused(patching: Patching) -> None:
    if patching.repeated:
        say(f"The dataset has had {counted(len(patching.repeated), 'patch')} of the series already.")
    if patching.absent:
        say(f"Not applied, for want of their tasks: {counted(len(patching.absent), 'patch')}.")


def show_diff(diff: Diff, full: bool) -> None:
    for change in diff.changed:
        say(f"{change.task_id} (affects {change.effect})")
        for name, lines in change.fields.items():
            shown = lines if full else [line[:160] for line in lines[:_LINES_SHOWN]]
            if len(shown) < len(lines):
                shown.append(f"and {counted(len(lines) - len(shown), 'more line')}: see --full")
            say(f"  {name}" + "".join(f"\n    {line}" for line in shown))
    lists = {
        "Tasks added": diff.added,
        "Tasks removed": diff.removed,
        "Patches added": diff.patches_added,
        "Patches removed": diff.patches_removed,
    }
    for title, names in lists.items():
        if names:
            say(f"{title}: {', '.join(names)}")
    for line in diff.summary():
        say(line)


def show_merge(result: Merge, out: Path) -> None:
    for verb, names in (("Replaced", result.replaced), ("Added", result.added)):
        if names:
            say(f"{verb} {counted(len(names), 'task')}: {some(names)}.")
    if kept := result.kept_tests:
        say(f"Kept {counted(kept.total(), 'generated test')} that the new versions lack, in {some(list(kept))}.")
    if spare := result.spare_tests:
        say(
            f"Kept {counted(spare.total(), 'earlier stress test')} as spares, in {some(list(spare))}. They are not "
            "scored, and the next `stgen generate` tries them."
        )
    say(f"{out} holds the result: {counted(len(result.replaced) + len(result.added) + result.kept, 'task')}.")


def show_release(manifest: Manifest, out: Path) -> None:
    info = manifest.dataset
    say(f"Released {info.name} {info.version} to {out}: {counted(manifest.task_count, 'task')}, {_status(manifest)}.")
    if any(remark.kind == SELECTION for remark in info.left_out):
        say("It is a selection of its source's tasks, and its card says so.")
    if kinds := Counter(remark.kind.replace("_", " ") for remark in info.left_out if remark.kind != SELECTION):
        say(f"Left out {', '.join(counted(count, kind) for kind, count in kinds.items())}: see {out / CHANGES}.")
    say(f"Seal: {file_sha256(out / MANIFEST)}")
    say("Publish that hash with the folder. `curate verify --seal` checks a copy against it.")
    if not info.licence:
        warn("the source states no licence, and so neither does the release. --licence and --credit set them.")


def show_verification(result: Verification, rerun: bool) -> None:
    for fault in result.faults:
        say(fault)
    if result.faults or result.manifest is None:
        return
    info = result.manifest.dataset
    what = f"{info.version}, {_status(result.manifest)}" if info.version else "(not a release)"
    say(f"{info.name} {what}: {counted(result.manifest.task_count, 'task')}, and every file is intact.")
    say(f"Seal: {result.seal}")
    if rerun:
        say("No ground truth fails.")
    if result.costs_compared:
        say(f"Reference costs repeat exactly for {counted(result.costs_compared, 'task')}.")
    if result.costs_not_compared:
        tasks = counted(result.costs_not_compared, "task")
        say(f"The costs of {tasks} were not compared: they have another fingerprint, or the counter is not exact.")


def _status(manifest: Manifest) -> str:
    if manifest.dataset.verified:
        return "verified"
    lacks_checkers = any(quirk.kind == SEVERAL_ANSWERS for quirk in manifest.dataset.quirks)
    return f"unverified for lack of {'checkers' if lacks_checkers else 'ground truths'}"
