"""The files that a run's options name, read and checked before any work. `--dry-run` reads them too."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.formats.predictions import Predictions, read_predictions
from coffe_core.inputs.specification import parse
from coffe_core.model.dataset import Dataset
from coffe_core.model.languages import Language
from coffe_core.model.syntax import syntax_fault
from coffe_core.model.tasks import Task
from coffe_core.replies.extraction import extract
from coffe_core.storage.reading import read_text
from stgen.options import GenerateOptions
from stgen.references import Prediction


class GivenFiles:
    def __init__(self, dataset: Dataset, options: GenerateOptions) -> None:
        self.generators = {Path(path): _read_generator(Path(path)) for path in options.generators}
        self.specification = read_text(Path(options.specification)) if options.specification else None
        if self.generators or self.specification is not None:
            _check_own_files(dataset, self.specification, options)
        for path, source in self.generators.items():  # Only a run can show more.
            if "generate" not in source:
                raise InputError(f"{path} cannot be used as a generator: it does not define `generate`.")
        self.solutions = [read_predictions(Path(path), dataset=dataset) for path in options.solutions]
        self.references = [read_predictions(Path(path), dataset=dataset) for path in options.references]


def predicted(task: Task, files: Sequence[Predictions], language: Language | None = None) -> list[Prediction]:
    found: list[Prediction] = []
    for file in files:
        rows = zip(file.replies(task), file.languages(task), file.official_verdicts(task), strict=True)
        for reply, named, verdict in rows:
            solution = extract(reply, task, named or language)
            found.append(Prediction(solution.replace(label=f"{file.name} {len(found)}", origin=file.name), verdict))
    return found


def _check_own_files(dataset: Dataset, specification: str | None, options: GenerateOptions) -> None:
    task, *others = islice(dataset.tasks(), 2)
    if others:
        raise InputError("--generator and --spec apply to one task. Choose it with --tasks.")
    if specification is not None:
        parse(specification, task.kind, str(options.specification))


def _read_generator(path: Path) -> str:
    source = read_text(path)
    if fault := syntax_fault(source):
        raise InputError(f"{path} is not valid Python: {fault}.")
    return source
