"""The `curate` command. It parses and prints; the work is in the modules that it imports when asked."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coffe_core.errors import CheckFailed
from coffe_core.terminal.commands import DATASET_HELP, Shared, comma_list, new_app, run_app, runs_code

if TYPE_CHECKING:
    from coffe_core.model.dataset import Dataset

app = new_app("Find a benchmark's defects, patch them, and cut releases that anyone can verify.")

DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help=DATASET_HELP)]
Force = Annotated[bool, typer.Option("--force", help="Replace the files that this command writes.")]
SecondPython = Annotated[
    str | None, typer.Option(metavar="PYTHON", help="Another interpreter to try. Default: one that can be found.")
]
_DAY = ["%Y-%m-%d"]


AllGroundTruths = Annotated[
    bool, typer.Option("--all-ground-truths", help="Examine every ground truth of a task, and not only a few.")
]


@app.command()
@runs_code()
def audit(
    dataset: DatasetName,
    shared: Shared,
    json: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the findings to this file.")] = None,
    checks: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="Only these, as in run,stress. An unknown name lists them.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=2, help="Random seeds to try on code that draws random numbers.")] = 100,
    ground_truths: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run the first N solutions of a task. Default: 3.")
    ] = None,
    all_ground_truths: AllGroundTruths = False,
    second_python: SecondPython = None,
) -> None:
    """Find a dataset's defects, such as broken solutions and weak or flaky tests. It exits with 1 if there are any."""
    from coffe_core.formats.findings import findings_text
    from curation.audit import auditing, reporting

    source = _load(dataset, shared)
    output = reporting.findings_output(json, source) if json else None
    options = auditing.AuditOptions(
        checks=comma_list(checks) or auditing.CHECKS,
        seeds=seeds,
        ground_truths=ground_truths,
        all_ground_truths=all_ground_truths,
        second_python=second_python,
        language=shared.language,
    )

    earlier = reporting.earlier_findings(json) if json else []

    def keep(result: auditing.Audit) -> None:
        rows = reporting.finding_rows(result, dataset, options, shared.run)
        if output:
            output.write(findings_text(rows if result.is_whole else reporting.unfinished(result, rows, earlier)))

    result = auditing.Audit()
    try:
        auditing.audit_dataset(source, options, shared.run, into=result, so_far=keep)
    finally:
        if result.tasks:
            reporting.show_audit(result, reporting.finding_rows(result, dataset, options, shared.run))
            keep(result)
    if result.faults:
        raise typer.Exit(CheckFailed.exit_status)


@app.command()
def unpack(
    dataset: DatasetName,
    task: Annotated[str, typer.Option(metavar="ID", help="The task to edit.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
) -> None:
    """Write one task as plain files, to edit and then give to new-patch."""
    from coffe_core.catalogue import load_dataset
    from coffe_core.terminal.printing import say
    from curation.patches import scaffolding, workbench

    source = load_dataset(dataset)
    workbench.unpack_task(scaffolding.one_task(source, task), out)
    say(f"Wrote {task} to {out}. Edit the files, then pass that folder to `curate new-patch` as --edited.")


@app.command()
def new_patch(
    dataset: DatasetName,
    patches: Annotated[Path, typer.Option(metavar="DIR", help="The folder of patches to add it to.")] = Path("patches"),
    task: Annotated[str | None, typer.Option(metavar="ID", help="The task to patch.")] = None,
    finding: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `curate audit --json`, or stgen's findings.json.")
    ] = None,
    edited: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A folder from `curate unpack`, or an edited dataset.")
    ] = None,
    kind: Annotated[str | None, typer.Option(help="The kind of defect. Default: the finding's.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why the patch is needed. Default: the evidence.")] = None,
    credit: Annotated[str, typer.Option(help="Who found the defect.")] = "",
    version: Annotated[
        int | None, typer.Option(min=1, help="Of the folder of patches. Default: that of its last patch.")
    ] = None,
) -> None:
    """Start a patch from a finding, from an edited task, or from both."""
    from coffe_core.catalogue import load_dataset
    from curation import printing
    from curation.patches import scaffolding

    details = scaffolding.Details(kind, reason, credit, version)
    printing.show_scaffold(scaffolding.new_patch(load_dataset(dataset), patches, task, finding, edited, details))


@app.command()
@runs_code()
def apply_patches(
    dataset: DatasetName,
    shared: Shared,
    out: Annotated[Path | None, typer.Option(help="Default: NAME-patched, or with --check, nowhere.")] = None,
    patches: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Your own folder of patches. Default: those that we ship.")
    ] = None,
    up_to: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the patches up to this version.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Prove that each defect shows before, and not after.")] = False,
    second_python: SecondPython = None,
    force: Force = False,
) -> None:
    """Apply a series of patches, all or nothing, and write the result as a folder."""
    from curation import printing
    from curation.patches import applying, proving

    source, is_selection = _load(dataset, shared), bool(shared.tasks or shared.limit)
    series = applying.series_for(source, patches, up_to)
    if out or not check:
        out = out or applying.default_folder(source)
        applying.check_output(source, out, series, force)
    if check:
        patching = applying.Patching(source, series, is_selection)
        proofs = proving.prove_patches(patching, second_python, shared.run)
        printing.show_proofs(proofs, patching)
        if any(proof.status is proving.ProofStatus.FAILED for proof in proofs):
            raise CheckFailed("not every patch is proven. Nothing was written.")
    if out:
        result = applying.apply_patches(source, out, series, force=force, is_selection=is_selection, run=shared.run)
        printing.show_patching(result, out)


@app.command()
def merge(
    base: Annotated[str, typer.Argument(metavar="BASE", help=DATASET_HELP)],
    new: Annotated[list[str], typer.Argument(metavar="NEW...", help="Later runs on some of its tasks.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the result goes.")],
    force: Force = False,
) -> None:
    """Replace each task of BASE by its last version among NEW, so that one task can be redone."""
    from coffe_core.catalogue import load_dataset
    from curation import merging, printing

    printing.show_merge(merging.merge(load_dataset(base), list(map(load_dataset, new)), out, force=force), out)


@app.command()
@runs_code()
def release(
    dataset: DatasetName,
    version: Annotated[str, typer.Option(metavar="X.Y.Z", help="The version of the release.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    shared: Shared,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ID=REASON", help="Leave this task out. May be repeated.")
    ] = None,
    exclude_failing: Annotated[
        str | None, typer.Option(metavar="REASON", help="Leave out every task whose solutions all fail its tests.")
    ] = None,
    start_date: Annotated[datetime | None, typer.Option(formats=_DAY, help="Only tasks from this day on.")] = None,
    end_date: Annotated[datetime | None, typer.Option(formats=_DAY, help="Only tasks up to and on this day.")] = None,
    name: Annotated[str | None, typer.Option(help="The release's name. Default: the dataset's.")] = None,
    licence: Annotated[str | None, typer.Option(help="Its licence. Default: the dataset's.")] = None,
    credit: Annotated[str | None, typer.Option(help="Who made the data. Default: as the dataset says.")] = None,
    only_separating: Annotated[
        bool, typer.Option("--only-separating", help="Leave out tasks whose stress tests do not separate solutions.")
    ] = False,
    only_verified: Annotated[
        bool, typer.Option("--only-verified", help="Leave out tasks that lack a ground truth, or a checker.")
    ] = False,
    all_ground_truths: AllGroundTruths = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the CPU time, and do nothing.")] = False,
    previous: Annotated[
        str | None, typer.Option(metavar="DIR", help="The last release. The card lists the changes since.")
    ] = None,
) -> None:
    """Check the solutions, count the cheapest one's cost, and write a versioned folder that never changes."""
    from dataclasses import replace

    from coffe_core.catalogue import load_dataset
    from curation import printing
    from curation.publishing import releases

    start, end = (moment.date() if moment else None for moment in (start_date, end_date))
    # --limit counts the tasks within the window, as it does in coffe-eval.
    source = load_dataset(dataset, shared.language).between(start, end).select(shared.tasks, shared.limit)
    given = {key: text for key, text in {"name": name, "licence": licence, "credit": credit}.items() if text}
    earlier = load_dataset(previous) if previous else None
    reasons = {task.strip(): reason for task, _, reason in (item.partition("=") for item in exclude or ())}
    if dry_run:
        from coffe_core.terminal.printing import say
        from curation.publishing.estimates import estimate

        releases.release_output(source, version, out, reasons, exclude_failing, earlier)
        say("\n".join(estimate(source, all_ground_truths)))
        return
    manifest = releases.release(
        replace(source, info=source.info.replace(**given)),
        version,
        out,
        exclude=reasons,
        exclude_failing=exclude_failing,
        start_date=start,
        end_date=end,
        only_separating=only_separating,
        only_verified=only_verified,
        all_ground_truths=all_ground_truths,
        previous=earlier,
        run=shared.run,
    )
    printing.show_release(manifest, out)


@app.command()
@runs_code()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A release.")],
    shared: Shared,
    rerun: Annotated[bool, typer.Option("--rerun", help="Also run the ground truths and count their costs.")] = False,
    seal: Annotated[str | None, typer.Option(metavar="SHA256", help="The hash that its makers published.")] = None,
) -> None:
    """Detect any changed, missing or added file in a release."""
    from curation import printing
    from curation.publishing import verification

    result = verification.verify(folder, seal=seal, rerun=rerun, tasks=shared.tasks, limit=shared.limit, run=shared.run)
    printing.show_verification(result, rerun)
    if result.faults:
        raise CheckFailed(f"{folder} does not verify.")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help=DATASET_HELP)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The dataset to compare it with.")],
    full: Annotated[bool, typer.Option("--full", help="Show every changed line.")] = False,
) -> None:
    """Show what changed in each task, and whether scores stay comparable."""
    from coffe_core.catalogue import load_dataset
    from curation import printing
    from curation.publishing import diffs

    printing.show_diff(diffs.diff(load_dataset(old), load_dataset(new)), full)


@app.command()
@runs_code()
def export(
    dataset: DatasetName,
    layout: Annotated[
        str, typer.Option("--format", help="coffe, classeval, evalplus, livecodebench, apps, parquet, hub or kattis.")
    ],
    out: Annotated[Path, typer.Option(help="A folder for coffe, hub and kattis, and a file for the others.")],
    shared: Shared,
    force: Force = False,
) -> None:
    """Write a dataset in another tool's layout."""
    from coffe_core.messages import counted
    from coffe_core.terminal.printing import say
    from curation.publishing import exports

    result = exports.export(_load(dataset, shared), layout, out, shared.run, force)
    say(
        f"Wrote {counted(result.written, 'task')} to {out}"
        + (f", and left out {len(result.skipped)}." if result.skipped else ".")
    )


def _load(name: str, shared: Shared) -> "Dataset":
    from coffe_core.catalogue import load_dataset

    return load_dataset(name, shared.language).select(shared.tasks, shared.limit)


def main() -> None:
    run_app(app)
