"""What the commands print."""

from collections import Counter
from pathlib import Path

from coffe_core.console import say, warn
from coffe_core.formats.folder import MANIFEST, Manifest
from coffe_core.reading import file_sha256
from curation.cards import CHANGES
from curation.verification import Verification


def show_release(manifest: Manifest, out: Path) -> None:
    info = manifest.dataset
    say(f"Released {info.name} {info.version} to {out}: {counted(manifest.task_count, 'task')}, {_status(manifest)}.")
    if kinds := Counter(remark.kind.replace("_", " ") for remark in info.left_out):
        say(f"Left out {', '.join(counted(count, kind) for kind, count in kinds.items())}: see {out / CHANGES}.")
    say(f"Seal: {file_sha256(out / MANIFEST)}")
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
        say(f"No ground truth fails. Reference costs repeat exactly for {counted(result.costs_compared, 'task')}.")
    if result.costs_not_compared:
        tasks = counted(result.costs_not_compared, "task")
        say(f"The costs of {tasks} were not compared: they have another fingerprint, or the counter is not exact.")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith(('ch', 's')) else 's'}"


def _status(manifest: Manifest) -> str:
    return "verified" if manifest.dataset.verified else "unverified for lack of ground truths"
