"""A run over many tasks: the runner, the model, the extra solutions, and the record of finished work."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from coffe_core.formats.predictions import read_predictions
from coffe_core.llm import Client, Endpoint
from coffe_core.messages import note, progress, warn
from coffe_core.model.dataset import task_digest
from coffe_core.model.tasks import DatasetInfo, Solution, Task
from coffe_core.replies.extraction import extract
from coffe_core.runner import RunOptions, open_runner
from coffe_core.storage.cache import Cache, source_digest
from stgen.llm.source import ReplySource
from stgen.options import GenerateOptions
from stgen.pipeline import GeneratedSuite, Plan, generate_task
from stgen.search.effort import EFFORTS


class Session:
    def __init__(self, info: DatasetInfo, options: GenerateOptions, run: RunOptions) -> None:
        self.options = options
        self.plan = Plan(EFFORTS[options.effort], options.num, options.seed, options.proposers, options.search)
        self._predictions = [read_predictions(Path(path)) for path in options.solutions]
        self._matched: set[int] = set()
        self._resumed = False
        self._resources = ExitStack()
        self.reply_source = self._open_reply_source()
        self.runner = self._resources.enter_context(open_runner(run, info))
        self._finished = Cache("suites")
        self._resources.callback(self._finished.close)

    def results(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, GeneratedSuite]]:
        """In order. A task that an earlier run finished with the same settings is not done again."""
        # With a live model, more tasks are in flight than there are workers, since most are waiting for it.
        threads = self.options.concurrency if self.reply_source and self.reply_source.client else 0
        yield from progress(self.runner.map_tasks(self._result, tasks, threads), "generating")
        for at, predictions in enumerate(self._predictions):
            if at not in self._matched:
                warn(
                    f"--solutions {self.options.solutions[at]} has nothing for any of these tasks ({predictions.name})."
                )
        if self.reply_source:
            self.reply_source.finish(resumed=self._resumed)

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
        extras = self._extras(task)
        settings = [
            repr(self.plan),
            [each.model_dump() for each in extras],
            self.reply_source and self.reply_source.identity,
        ]
        key = hashlib.sha256(
            json.dumps(
                [task_digest(task), settings, self.runner.fingerprint(), source_digest("stgen", "coffe_core")]
            ).encode()
        ).hexdigest()
        if (stored := self._finished.get(key)) is not None:
            result = GeneratedSuite.model_validate(stored)
            self._resumed |= bool(result.evidence.tests)
            return task, result
        result = generate_task(self.runner, task, self.plan, extras, self.reply_source)
        if result.is_final:
            self._finished.put(key, result.model_dump(mode="json"))
        return task, result

    def _extras(self, task: Task) -> list[Solution]:
        extras = []
        for at, predictions in enumerate(self._predictions):
            for number, reply in enumerate(predictions.replies(task)):
                self._matched.add(at)
                extras.append(extract(reply, task).replace(label=f"{predictions.name}{'+' * at} {number}"))
        return extras
