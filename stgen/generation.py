"""`stgen generate` as a function: a dataset in, the same dataset with stress tests and evidence out."""

from collections.abc import Collection, Iterator
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.console import note, warn
from coffe_core.dataset import Dataset
from coffe_core.formats.folder import write_manifest, write_tasks
from coffe_core.model import Task
from coffe_core.runner import RunOptions
from coffe_core.writing import atomic_folder, refuse_existing, refuse_overlap
from stgen.evidence import FILE_NAME, Evidence
from stgen.options import GenerateOptions
from stgen.report import render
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
    refuse_overlap(selected.path, folder)
    if options.export_prompts and not options.force:
        refuse_existing(Path(options.export_prompts))
    with Session(selected.info, options, run) as session:
        if session.oracle and session.oracle.only_collects:
            evidence = []
            for _ in session.results(selected.tasks()):
                pass
        else:
            with atomic_folder(folder, replace=options.force) as draft:
                evidence = _write(session, selected, draft)
        _finish_batch(session)
    return evidence


def _write(session: Session, dataset: Dataset, folder: Path) -> list[Evidence]:
    evidence: list[Evidence] = []

    def finished_tasks() -> Iterator[Task]:
        for task, result in session.results(dataset.tasks()):
            evidence.append(result.evidence)
            yield task.but(stress_tests=result.stress_tests, contract=result.contract, reference=None)

    count, digest = write_tasks(folder, finished_tasks())
    (folder / FILE_NAME).write_text("".join(each.model_dump_json() + "\n" for each in evidence), encoding="utf-8")
    page = render(dataset.info.name, evidence, session.runner.counter.unit)
    (folder / REPORT).write_text(page, encoding="utf-8", errors="backslashreplace")
    write_manifest(folder, dataset.info.unreleased(), count, digest)
    return evidence


def _finish_batch(session: Session) -> None:
    oracle, path = session.oracle, session.options.export_prompts
    if oracle and path:
        oracle.export(Path(path))
        advice = " Run them as a batch, and add its output to --replies." if oracle.waiting else ""
        note(f"{oracle.waiting} prompts without a reply are in {path}.{advice}")
    elif oracle and oracle.waiting:
        warn(f"{oracle.waiting} prompts have no reply. Pass --export-prompts FILE to get them.")
