"""A run over many tasks: the runner, the model, the extra solutions, and the record of finished work."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.predictions import Predictions, read_predictions
from coffe_core.inputs.specification import parse
from coffe_core.llm import Client, Endpoint
from coffe_core.messages import note, progress, warn
from coffe_core.model.dataset import Dataset, task_digest
from coffe_core.model.syntax import syntax_fault
from coffe_core.model.tasks import Solution, Task
from coffe_core.replies.extraction import extract
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.cache import Cache, source_digest
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import read_text
from stgen.llm.source import ReplySource
from stgen.options import GenerateOptions
from stgen.pipeline import GeneratedSuite, generate_task
from stgen.preparation import Plan
from stgen.references import Prediction
from stgen.search.effort import EFFORTS
from stgen.search.generators import USER, Generator, from_source

Result = TypeVar("Result")


class Session:
    def __init__(self, dataset: Dataset, options: GenerateOptions, run: RunOptions) -> None:
        self.options, self.inputs = options, [*dataset.files, *options.files]
        prompts = options.export_prompts
        self._batch = Output.file(Path(prompts), inputs=self.inputs, force=options.force) if prompts else None
        sources = {Path(path): _read_generator(Path(path)) for path in options.generators}
        specification = read_text(Path(options.specification)) if options.specification else None
        if sources or specification is not None:
            _check_own_files(dataset, specification, options)
        self._solutions = [read_predictions(Path(path), dataset=dataset) for path in options.solutions]
        self._references = [read_predictions(Path(path), dataset=dataset) for path in options.references]
        self._resumed = False
        with ExitStack() as self._resources:
            self.reply_source = self._open_reply_source()
            self.runner = self._resources.enter_context(open_runner(run, dataset.info))
            self._finished = Cache("suites")
            self._resources.callback(self._finished.close)
            generators = tuple(_loaded(self.runner, path, source) for path, source in sources.items())
            settings = options.num, options.seed, options.proposers, options.search, options.rounds
            self.plan = Plan(EFFORTS[options.effort], *settings, generators, specification)
            self._resources = self._resources.pop_all()

    @property
    def only_collects(self) -> bool:
        return self.reply_source is not None and self.reply_source.only_collects

    def results(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, GeneratedSuite]]:
        """In order. A task that an earlier run finished with the same settings is not done again."""
        return self.map_tasks(self._result, tasks, "generating")

    def solutions(self, task: Task) -> list[Solution]:
        return [each.solution for each in _predicted(task, self._solutions)]

    def map_tasks(self, work: Callable[[Task], Result], tasks: Iterable[Task], activity: str) -> Iterator[Result]:
        # With a live model, more tasks are in flight than there are workers, since most are waiting for it.
        threads = self.options.concurrency if self.reply_source and self.reply_source.client else 0
        yield from progress(self.runner.map_tasks(work, tasks, threads), activity)
        for predictions in (*self._solutions, *self._references):
            if not predictions.matched_any:
                warn(f"the predictions of {predictions.name} have nothing for any of these tasks.")
        if self.reply_source:
            self.reply_source.finish(resumed=self._resumed)

    def finish_batch(self) -> None:
        source, path = self.reply_source, self.options.export_prompts
        if source and self._batch:
            self._batch.write(source.open_requests())
            advice = " Run them as a batch, and add its output to --replies." if source.waiting else ""
            note(f"{source.waiting} prompts without a reply are in {path}.{advice}")
        elif source and source.waiting:
            warn(f"{source.waiting} prompts have no reply. Pass --export-prompts FILE to get them.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _open_reply_source(self) -> ReplySource | None:
        options = self.options
        if options.model is None or "llm" not in options.proposers:
            if "llm" in options.proposers:
                note("No model is configured (--model), so generators are inferred from statements and tests.")
            return None
        client = None
        if not options.replies and not options.export_prompts:
            settings: dict[str, Any] = {
                "concurrency": options.concurrency,
                "timeout": options.timeout,
                "retries": options.retries,
                "token_budget": options.token_budget,
            }
            client = Client(Endpoint.from_environment(options.model, options.base_url, **settings))
            self._resources.callback(client.close)
        files = [Path(path) for path in options.replies]
        return ReplySource(options.model, client, files, options.seed, options.max_tokens, options.reasoning_effort)

    def _result(self, task: Task) -> tuple[Task, GeneratedSuite]:
        """The first is the whole task, as it is to be stored."""
        references = _predicted(task, self._references)
        extras = [each.solution for each in _predicted(task, [*self._solutions, *self._references])]
        model = self.reply_source and self.reply_source.identity
        settings = repr([self.plan, extras, references, model, self.runner.memory_bytes])
        facts = [task_digest(task), settings, self.runner.fingerprint(), source_digest("stgen", "coffe_core")]
        key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        if (stored := self._finished.get(key)) is not None:
            result = GeneratedSuite.model_validate(stored)
            self._resumed |= bool(result.evidence.tokens)
        else:
            result = generate_task(self.runner, task, self.plan, extras, self.reply_source, references)
            if result.is_final:
                self._finished.put(key, json.loads(result.model_dump_json()))
        return result.task.replace(tests=task.tests), result


def _predicted(task: Task, files: Sequence[Predictions]) -> list[Prediction]:
    found: list[Prediction] = []
    for file in files:
        for reply, verdict in zip(file.replies(task), file.official_verdicts(task), strict=True):
            solution = extract(reply, task).replace(label=f"{file.name} {len(found)}", origin=file.name)
            found.append(Prediction(solution, verdict))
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


def _loaded(runner: Runner, path: Path, source: str) -> Generator:
    try:
        return from_source(runner, source, USER, path.stem)
    except TaskError as error:
        raise InputError(f"{path} cannot be used as a generator: {error}.") from error
