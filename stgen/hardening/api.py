"""`stgen harden` as a function: a dataset in, the same dataset with more correctness tests out."""

from collections.abc import Collection, Iterator
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.formats.findings import FINDINGS, findings_text
from coffe_core.formats.folder import folder_output, write_manifest, write_tasks
from coffe_core.model.tasks import Task
from coffe_core.runner import RunOptions
from stgen.hardening.search import Hardening, harden_task
from stgen.options import GenerateOptions, HardenOptions
from stgen.session import Session

_DEFAULTS = HardenOptions()


def harden(
    dataset: str | Path,
    out: str | Path,
    options: HardenOptions = _DEFAULTS,
    run: RunOptions = RunOptions(),
    *,
    tasks: Collection[str] = (),
    limit: int | None = None,
) -> list[Hardening]:
    """Write the dataset to `out` with up to `num` more tests for each task, and say what they expose.

    With `export_prompts` and no `replies`, only the prompts are written, and the list is empty.
    """
    selected = load_dataset(dataset, options.language).select(tasks, limit)
    results: list[Hardening] = []
    with Session(selected, GenerateOptions(**vars(options)), run) as session:

        def work(task: Task) -> tuple[Task, Hardening]:
            predictions = session.solutions(task)
            task = session.plan.applied_to(task)
            return harden_task(session.runner, task, predictions, session.reply_source, options.num, options.seed)

        def hardened() -> Iterator[Task]:
            for task, result in session.map_tasks(work, selected.tasks(), "Hardening"):
                results.append(result)
                yield task.replace(reference=None)

        if session.only_collects:
            for _ in hardened():
                results.clear()
        else:
            output = folder_output(selected, Path(out), [FINDINGS], inputs=session.inputs, force=options.force)
            with output.draft() as draft:
                count, digest = write_tasks(draft, hardened())
                findings = (finding for result in results for finding in result.findings)
                (draft / FINDINGS).write_text(findings_text(findings), encoding="utf-8")
                write_manifest(draft, selected.info.unreleased().replace(runtime=session.runner.runtime), count, digest)
        session.finish_batch()
    return results
