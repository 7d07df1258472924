"""The `curate` command. It parses and prints; the work is in the modules that it imports when asked."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coffe_core.cli import DATASET_HELP, Shared, new_app, run_app, runs_code
from coffe_core.errors import CheckFailed

if TYPE_CHECKING:
    from coffe_core.dataset import Dataset

app = new_app("Find a benchmark's defects, patch them, and cut releases that anyone can verify.")

DatasetName = Annotated[str, typer.Argument(metavar="DATASET", help=DATASET_HELP)]
Force = Annotated[bool, typer.Option("--force", help="Replace what is at --out, unless it is a release.")]
_DAY = ["%Y-%m-%d"]


@app.command()
@runs_code()
def release(
    dataset: DatasetName,
    version: Annotated[str, typer.Option(metavar="X.Y.Z", help="The version of the release.")],
    out: Annotated[Path, typer.Option(help="A folder that does not exist yet.")],
    shared: Shared,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ID=REASON", help="Leave this task out. May be repeated.")
    ] = None,
    exclude_failing: Annotated[
        str | None, typer.Option(metavar="REASON", help="Leave out every task that has no sound ground truth.")
    ] = None,
    start_date: Annotated[datetime | None, typer.Option(formats=_DAY, help="Only tasks from this day on.")] = None,
    end_date: Annotated[datetime | None, typer.Option(formats=_DAY, help="Only tasks up to and on this day.")] = None,
    name: Annotated[str | None, typer.Option(help="The release's name. Default: the dataset's.")] = None,
    licence: Annotated[str | None, typer.Option(help="Its licence. Default: the dataset's.")] = None,
    credit: Annotated[str | None, typer.Option(help="Who made the data. Default: as the dataset says.")] = None,
) -> None:
    """Check the ground truths, measure the best one, and write a versioned folder that never changes."""
    from dataclasses import replace

    from curation import printing, releases

    source = _load(dataset, shared)
    given = {key: text for key, text in {"name": name, "licence": licence, "credit": credit}.items() if text}
    manifest = releases.release(
        replace(source, info=source.info.but(**given)),
        version,
        out,
        exclude={task.strip(): reason for task, _, reason in (item.partition("=") for item in exclude or ())},
        exclude_failing=exclude_failing,
        start_date=start_date.date() if start_date else None,
        end_date=end_date.date() if end_date else None,
        run=shared.run,
    )
    printing.show_release(manifest, out)


@app.command()
@runs_code()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A release.")],
    shared: Shared,
    rerun: Annotated[bool, typer.Option("--rerun", help="Also run the ground truths and count their costs.")] = False,
    seal: Annotated[str | None, typer.Option(metavar="SHA256", help="The seal that its makers published.")] = None,
) -> None:
    """Detect any changed, missing or added file in a release."""
    from curation import printing, verification

    result = verification.verify(folder, seal=seal, rerun=rerun, tasks=shared.tasks, limit=shared.limit, run=shared.run)
    printing.show_verification(result, rerun)
    if result.faults:
        raise CheckFailed(f"{folder} does not verify.")


@app.command()
@runs_code()
def export(
    dataset: DatasetName,
    layout: Annotated[str, typer.Option("--format", help="coffe, classeval, evalplus, livecodebench or parquet.")],
    out: Annotated[Path, typer.Option(help="A folder for coffe, and a file for the others.")],
    shared: Shared,
    force: Force = False,
) -> None:
    """Write a dataset in another tool's layout."""
    from coffe_core.console import say
    from curation import exports

    result = exports.export(_load(dataset, shared), layout, out, shared.run, force)
    say(
        f"Wrote {result.written} tasks to {out}" + (f", and left out {len(result.skipped)}." if result.skipped else ".")
    )


def _load(name: str, shared: Shared) -> "Dataset":
    from coffe_core.catalogue import load_dataset

    return load_dataset(name).select(shared.tasks, shared.limit)


def main() -> None:
    run_app(app)
