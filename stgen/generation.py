"""`stgen generate` as a function: a dataset in, the same dataset with stress tests and evidence out."""

from collections.abc import Collection, Iterator
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.formats.findings import FINDINGS, FindingRow, findings_text
from coffe_core.formats.folder import folder_output, write_manifest, write_tasks
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Task
from coffe_core.runner import RunOptions
from stgen.options import GenerateOptions
from stgen.reporting.evidence import FILE_NAME, Evidence
from stgen.reporting.report import TaskPage, write_report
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
    selected, folder = load_dataset(dataset, options.language).select(tasks, limit), Path(out)
    with Session(selected, options, run) as session:
        if session.only_collects:
            evidence = []
            for _ in session.results(selected.tasks()):
                pass
        else:
            with folder_output(
                selected, folder, (FILE_NAME, FINDINGS, REPORT), inputs=session.inputs, force=options.force
            ).draft() as draft:
                evidence = _write(session, selected, draft)
        session.finish_batch()
    return evidence


def _write(session: Session, dataset: Dataset, folder: Path) -> list[Evidence]:
    pages: list[TaskPage] = []
    findings: list[FindingRow] = []

    def finished_tasks() -> Iterator[Task]:
        for task, result in session.results(dataset.tasks()):
            pages.append(TaskPage.of(task, result.evidence))
            findings.extend(result.findings)
            yield task

    count, digest = write_tasks(folder, finished_tasks())
    evidence = [page.evidence for page in pages]
    (folder / FILE_NAME).write_text("".join(each.model_dump_json() + "\n" for each in evidence), encoding="utf-8")
    (folder / FINDINGS).write_text(findings_text(findings), encoding="utf-8")
    write_report(folder / REPORT, dataset.info.name, pages)
    write_manifest(folder, dataset.info.unreleased().replace(runtime=session.runner.runtime), count, digest)
    return evidence
