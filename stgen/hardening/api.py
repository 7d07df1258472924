"""`stgen harden` as a function: a dataset in, the same dataset with more correctness tests out."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from coffe_core.catalogue import load_dataset
from coffe_core.formats.folder import folder_output, write_manifest, write_tasks
from coffe_core.model.tasks import Task
from coffe_core.runner import RunOptions
from coffe_core.storage.outputs import Output
from stgen.generation import finish_batch
from stgen.hardening.search import Hardening, harden_task
from stgen.options import GenerateOptions
from stgen.session import Session


@dataclass(frozen=True, kw_only=True)
class HardenOptions:
    """The flags of `stgen harden`. Each means what it does in `GenerateOptions`."""

    num: int = 40
    seed: int = 0
    solutions: tuple[Path, ...] = ()
    model: str | None = None
    base_url: str | None = None
    concurrency: int = GenerateOptions.concurrency
    timeout: float = GenerateOptions.timeout
    retries: int = GenerateOptions.retries
    max_tokens: int = GenerateOptions.max_tokens
    reasoning_effort: str | None = None
    token_budget: int | None = None
    replies: tuple[Path, ...] = ()
    export_prompts: Path | None = None
    force: bool = False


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
    selected, settings = load_dataset(dataset).select(tasks, limit), GenerateOptions(**vars(options))
    inputs, prompts = [*selected.files, *settings.files], options.export_prompts
    batch = Output.file(Path(prompts), inputs=inputs, force=options.force) if prompts else None
    results: list[Hardening] = []
    with Session(selected, settings, run) as session:

        def work(task: Task) -> tuple[Task, Hardening]:
            predictions = session.solutions(task)
            return harden_task(session.runner, task, predictions, session.reply_source, options.num, options.seed)

        def hardened() -> Iterator[Task]:
            for task, result in session.map_tasks(work, selected.tasks(), "hardening"):
                results.append(result)
                yield task.replace(reference=None)

        if session.reply_source and session.reply_source.only_collects:
            for _ in hardened():
                results.clear()
        else:
            with folder_output(selected, Path(out), inputs=inputs, force=options.force).draft() as draft:
                write_manifest(draft, selected.info.unreleased(), *write_tasks(draft, hardened()))
        finish_batch(session, batch)
    return results
