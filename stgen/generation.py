"""`stgen generate` as a function: a dataset in, the same dataset with stress tests and evidence out."""

from collections.abc import Collection, Iterator
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.formats.folder import folder_output, write_manifest, write_tasks
from coffe_core.messages import note, warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Task
from coffe_core.runner import RunOptions
from coffe_core.storage.outputs import Output
from stgen.options import GenerateOptions
from stgen.reporting.evidence import FILE_NAME, Evidence
from stgen.reporting.report import write_report
from stgen.session import Session

REPORT = "report.html"
_DEFAULTS = GenerateOptions()


def generate(
    dataset: str | Path,
    out: str | Path,
    options: GenerateOptions = _DEFAULTS,
    run: RunOptions = RunOptions(),
    *,
    tasks: Collection[str] = (),
    limit: int | None = None,
) -> list[Evidence]:
    """Write the dataset with stress tests to `out`, and return each task's evidence.

    With `export_prompts` and no `replies`, only the prompts are written, and the list is empty.
    """
    selected, folder = load_dataset(dataset).select(tasks, limit), Path(out)
    inputs = [*selected.files, *map(Path, (*options.solutions, *options.replies))]
    batch = (
        Output.file(Path(options.export_prompts), inputs=inputs, force=options.force)
        if options.export_prompts
        else None
    )
    with Session(selected.info, options, run) as session:
        if session.reply_source and session.reply_source.only_collects:
            evidence = []
            for _ in session.results(selected.tasks()):
                pass
        else:
            with folder_output(
                selected, folder, (FILE_NAME, REPORT), inputs=inputs, force=options.force
            ).draft() as draft:
                evidence = _write(session, selected, draft)
        _finish_batch(session, batch)
    return evidence


def _write(session: Session, dataset: Dataset, folder: Path) -> list[Evidence]:
    evidence: list[Evidence] = []

    def finished_tasks() -> Iterator[Task]:
        for task, result in session.results(dataset.tasks()):
            evidence.append(result.evidence)
            yield task.replace(stress_tests=result.stress_tests, contract=result.contract, reference=None)

    count, digest = write_tasks(folder, finished_tasks())
    (folder / FILE_NAME).write_text("".join(each.model_dump_json() + "\n" for each in evidence), encoding="utf-8")
    write_report(folder / REPORT, dataset.info.name, evidence, session.runner.counter.unit)
    write_manifest(folder, dataset.info.unreleased(), count, digest)
    return evidence


def _finish_batch(session: Session, batch: Output | None) -> None:
    reply_source, path = session.reply_source, session.options.export_prompts
    if reply_source and batch:
        batch.write(reply_source.open_requests())
        advice = " Run them as a batch, and add its output to --replies." if reply_source.waiting else ""
        note(f"{reply_source.waiting} prompts without a reply are in {path}.{advice}")
    elif reply_source and reply_source.waiting:
        warn(f"{reply_source.waiting} prompts have no reply. Pass --export-prompts FILE to get them.")
