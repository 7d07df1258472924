"""Writing a dataset in another tool's layout."""

import gzip
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.coffe_writer import NAMES
from coffe_core.formats.extras import Outgoing
from coffe_core.formats.hub import SHARDS
from coffe_core.judging.drawing import input_of
from coffe_core.judging.verdicts import with_outputs
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.outputs import Output
from curation.publishing import hub
from curation.publishing.kattis.packages import write_packages

Writer = Callable[[Path, DatasetInfo, Iterable[Outgoing]], Iterator[Task | Skipped]]

_MODULES = {
    "coffe": "coffe_writer",
    "classeval": "classeval",
    "evalplus": "evalplus",
    "livecodebench": "livecodebench",
    "apps": "apps_writer",
    "parquet": "parquet",
}
_LAYOUTS = (*_MODULES, "hub", "kattis")
_RUN_CODE = ("coffe", "livecodebench", "apps", "kattis")


@dataclass
class Export:
    written: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    """Tasks that the layout cannot hold, and records of the source that could not be read."""

    def skip(self, item: Skipped) -> None:
        warn(f"left out {item.place}: {item.reason}")
        self.skipped.append(item)

    def count(self, items: Iterable[Task | Skipped], dataset: Dataset) -> None:
        for item in progress(items, "Exporting", dataset.size):
            if isinstance(item, Skipped):
                self.skip(item)
            else:
                self.written += 1


def export(dataset: Dataset, layout: str, out: Path, run: RunOptions = RunOptions(), force: bool = False) -> Export:
    """Code runs only where the layout needs an output or an input that the dataset leaves open."""
    if layout not in _LAYOUTS:
        raise InputError(f"--format {layout} is unknown. Choose from {', '.join(_LAYOUTS)}.")
    result = Export()
    with open_runner(run, dataset.info) if layout in _RUN_CODE else nullcontext() as runner:
        if runner and layout == "kattis":
            result.count(write_packages(runner, dataset, out, force), dataset)
        else:
            _write(dataset, layout, out, force, _outgoing(runner, dataset, result), result)
    result.skipped += dataset.skipped
    return result


def _write(dataset: Dataset, layout: str, out: Path, force: bool, tasks: Iterable[Outgoing], result: Export) -> None:
    is_folder = layout in ("coffe", "hub")
    with _output(dataset, layout, out, force).draft() as folder:
        draft = folder if is_folder else folder / out.name
        result.count(_written(dataset, layout, draft, tasks), dataset)
        if not result.written:
            raise InputError(f"the {layout} layout can hold no task of {dataset.info.name}. Nothing was written.")
        if out.suffix == ".gz" and not is_folder and layout != "parquet":
            _compress(draft)


def _outgoing(runner: Runner | None, dataset: Dataset, result: Export) -> Iterator[Outgoing]:
    if runner is None:
        yield from (Outgoing(task, task) for task in dataset.tasks())
        return
    for item in runner.map_tasks(lambda task: _completed(runner, task), dataset.tasks()):
        if isinstance(item, Skipped):
            result.skip(item)
        else:
            yield item


def _output(dataset: Dataset, layout: str, out: Path, force: bool) -> Output:
    if layout == "coffe":
        return dataset.output(out, NAMES, force=force)
    if layout == "hub":
        return dataset.output(out, hub.NAMES, patterns=[SHARDS], force=force)
    return Output.file(out, inputs=dataset.files, force=force)


def _written(dataset: Dataset, layout: str, draft: Path, tasks: Iterable[Outgoing]) -> Iterator[Task | Skipped]:
    if layout == "hub":
        return hub.write(draft, dataset, tasks)
    write: Writer = import_module(f"coffe_core.formats.{_MODULES[layout]}").write
    return write(draft, dataset.info, tasks)


def _compress(path: Path) -> None:
    """Other tools go by the name, and EvalPlus's own files end in `.gz`."""
    with path.open("rb") as plain:
        path.unlink()
        with path.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            shutil.copyfileobj(plain, packed)


def _completed(runner: Runner, task: Task) -> Outgoing | Skipped:
    """For a layout whose own tools run only Python, and only a single file."""
    try:
        if task.comparison.jury_checker:
            raise TaskError("its checker is a program of its own, which only the layouts kattis, hub and parquet hold")
        stress_tests = tuple(
            test.replace(input=input_of(runner, task, test))
            if test.input is None and test.recipe and test.recipe.kind in ("generator", "specification")
            else test
            for test in task.stress_tests
        )
        runnable = with_outputs(runner, task).replace(stress_tests=stress_tests)
        in_python = [each for each in task.solutions if each.language is Language.PYTHON and not each.files]
        if len(in_python) < len(task.solutions):
            runnable = runnable.replace(solutions=in_python, unchecked_solutions=0, reference=None)
        return Outgoing(task, runnable)
    except TaskError as error:
        return Skipped(task.id, str(error))
