"""A run over many tasks: the runner, the model, the extra solutions, and the record of finished work."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.patching import warn_of_waiting_patches
from coffe_core.llm import Client, Endpoint
from coffe_core.messages import counted, note, progress, warn
from coffe_core.model.dataset import Dataset, task_digest
from coffe_core.model.languages import chosen_language
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner, RunOptions, open_runner
from coffe_core.storage.cache import Cache, source_digest
from coffe_core.storage.outputs import Output
from stgen.given_files import GivenFiles, predicted
from stgen.llm.source import ReplySource
from stgen.options import GenerateOptions
from stgen.pipeline import GeneratedSuite, generate_task
from stgen.preparation import Plan
from stgen.search.effort import EFFORTS
from stgen.search.generators import USER, Generator, from_source

Result = TypeVar("Result")


class Session:
    def __init__(self, dataset: Dataset, options: GenerateOptions, run: RunOptions) -> None:
        self.options, self.inputs = options, [*dataset.files, *options.files]
        prompts = options.export_prompts
        self._batch = Output.file(Path(prompts), inputs=self.inputs, force=options.force) if prompts else None
        self._dataset, self._given = dataset, GivenFiles(dataset, options)
        warn_of_waiting_patches(dataset)
        self._resumed = False
        with ExitStack() as self._resources:
            self.reply_source = self._open_reply_source()
            self.runner = self._resources.enter_context(open_runner(run, dataset.info))
            self._finished = Cache("suites")
            self._resources.callback(self._finished.close)
            generators = tuple(_loaded(self.runner, path, source) for path, source in self._given.generators.items())
            settings = options.num, options.seed, options.proposers, options.search, options.rounds
            language = chosen_language(options.language)
            self.plan = Plan(EFFORTS[options.effort], *settings, generators, self._given.specification, language)
            self._resources = self._resources.pop_all()

    @property
    def only_collects(self) -> bool:
        return self.reply_source is not None and self.reply_source.only_collects

    def results(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, GeneratedSuite]]:
        """In order. A task that an earlier run finished with the same settings is not done again."""
        return self.map_tasks(self._result, tasks, "Generating")

    def solutions(self, task: Task) -> list[Solution]:
        return [each.solution for each in predicted(task, self._given.solutions, self.plan.language)]

    def map_tasks(self, work: Callable[[Task], Result], tasks: Iterable[Task], activity: str) -> Iterator[Result]:
        # With a live model, more tasks are in flight than there are workers, since most are waiting for it.
        threads = self.options.concurrency if self.reply_source and self.reply_source.client else 0
        yield from progress(self.runner.map_tasks(work, tasks, threads), activity, self._dataset.size)
        for predictions in (*self._given.solutions, *self._given.references):
            if not predictions.matched_any:
                warn(f"the predictions of {predictions.name} have nothing for any of these tasks.")
        if self.reply_source:
            self.reply_source.finish(resumed=self._resumed)

    def finish_batch(self) -> None:
        source, path = self.reply_source, self.options.export_prompts
        if source and self._batch:
            first, *others = source.open_requests()
            self._batch.write(first)
            names = [Path(path or "")]
            for number, text in enumerate(others, start=2):
                names.append(names[0].with_stem(f"{names[0].stem}-{number}"))
                Output.file(names[-1], inputs=self.inputs, force=self.options.force).write(text)
            advice = " Run each file as a batch, and add its output to --replies." if source.waiting else ""
            note(f"Wrote {counted(source.waiting, 'prompt')} without a reply to {', '.join(map(str, names))}.{advice}")
        elif source and source.waiting:
            warn(f"There is no reply to {counted(source.waiting, 'prompt')}. Pass --export-prompts FILE to get them.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _open_reply_source(self) -> ReplySource | None:
        options = self.options
        if options.model is None or "llm" not in options.proposers:
            if "llm" in options.proposers:
                note("Without --model, inputs come from our reading of the statement, or from what you give.")
            return None
        client = None
        if not options.replies and not options.export_prompts:
            settings: dict[str, Any] = {
                "api_key_env": options.api_key_env,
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
        references = predicted(task, self._given.references, self.plan.language)
        files = [*self._given.solutions, *self._given.references]
        extras = [each.solution for each in predicted(task, files, self.plan.language)]
        model = self.reply_source and self.reply_source.identity
        settings = repr([self.plan, extras, references, model, self.runner.memory_bytes])
        fingerprint = self.runner.fingerprint(language=self.plan.language_for(task))
        facts = [task_digest(task), settings, fingerprint, source_digest("stgen", "coffe_core")]
        key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        if (stored := self._finished.get(key)) is not None:
            result = GeneratedSuite.model_validate(stored)
            self._resumed |= bool(result.evidence.tokens)
        else:
            result = generate_task(self.runner, task, self.plan, extras, self.reply_source, references)
            if result.is_final:
                self._finished.put(key, json.loads(result.model_dump_json()))
        return result.task.replace(tests=task.tests, package=task.package), result


def _loaded(runner: Runner, path: Path, source: str) -> Generator:
    try:
        return from_source(runner, source, USER, path.stem)
    except TaskError as error:
        raise InputError(f"{path} cannot be used as a generator: {error}.") from error
