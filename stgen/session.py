"""A run over many tasks: the runner, the model, the extra solutions, and the record of finished work."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Self

import coffe_core
from coffe_core.cache import Cache
from coffe_core.console import note, progress, warn
from coffe_core.dataset import task_digest
from coffe_core.extraction import extract
from coffe_core.llm import Client, Endpoint
from coffe_core.model import DatasetInfo, Solution, Task
from coffe_core.predictions import read_predictions
from coffe_core.runner import Runner, RunOptions, open_runner
from stgen.effort import EFFORTS
from stgen.llm.oracle import Oracle
from stgen.options import GenerateOptions
from stgen.pipeline import Plan, TaskResult, generate_task


class Session:
    def __init__(self, info: DatasetInfo, options: GenerateOptions, run: RunOptions) -> None:
        self.options = options
        self.plan = Plan(EFFORTS[options.effort], options.num, options.seed, options.proposers, options.search)
        self._predictions = [read_predictions(Path(path)) for path in options.solutions]
        self._matched: set[int] = set()
        self._resources = ExitStack()
        self.oracle = self._open_oracle()
        self.runner = self._resources.enter_context(open_runner(run, info))
        self._finished = Cache("suites")
        self._resources.callback(self._finished.close)

    def results(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, TaskResult]]:
        """In order. A task that an earlier run finished with the same settings is not done again."""
        threads = self.runner
        if self.oracle and self.oracle.client:
            # More tasks in flight than workers, since most of them are waiting for the model.
            threads = Runner(self.runner.executor, max(self.runner.workers, self.options.concurrency))
        yield from progress(threads.map(self._result, tasks), "generating")
        for at, predictions in enumerate(self._predictions):
            if at not in self._matched:
                warn(
                    f"--solutions {self.options.solutions[at]} has nothing for any of these tasks ({predictions.name})."
                )
        if self.oracle and self.oracle.client:
            note(f"model: {self.oracle.client.usage}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _open_oracle(self) -> Oracle | None:
        options = self.options
        if options.model is None or "llm" not in options.proposers:
            if "llm" in options.proposers:
                note("No model is configured (--model), so generators are inferred from statements and tests.")
            return None
        client = None
        if not options.replies and not options.export_prompts:
            settings = {
                "concurrency": options.concurrency,
                "timeout": options.timeout,
                "retries": options.retries,
                "token_budget": options.token_budget,
            }
            client = Client(Endpoint.from_environment(options.model, options.base_url, **settings))
            self._resources.callback(client.close)
        return Oracle(options.model, client, [Path(path) for path in options.replies], options.seed, options.max_tokens)

    def _result(self, task: Task) -> tuple[Task, TaskResult]:
        extras = self._extras(task)
        settings = [repr(self.plan), [each.model_dump() for each in extras], self.oracle and self.oracle.identity]
        key = hashlib.sha256(
            json.dumps([task_digest(task), settings, self.runner.fingerprint(), _our_code()]).encode()
        ).hexdigest()
        if (stored := self._finished.get(key)) is not None:
            return task, TaskResult.model_validate(stored)
        result = generate_task(self.runner, task, self.plan, extras, self.oracle)
        if result.is_final:
            self._finished.put(key, result.model_dump(mode="json"))
        return task, result

    def _extras(self, task: Task) -> list[Solution]:
        extras = []
        for at, predictions in enumerate(self._predictions):
            for number, reply in enumerate(predictions.replies(task)):
                self._matched.add(at)
                extras.append(extract(reply, task).but(label=f"{predictions.name}{'+' * at} {number}"))
        return extras


@cache
def _our_code() -> str:
    """A suite that other code found is not the one that this code would find."""
    folders = Path(__file__).parent, Path(coffe_core.__file__).parent
    return hashlib.sha256(
        b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    ).hexdigest()
