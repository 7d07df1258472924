"""Asking a model for predictions: what `coffe-eval sample` does."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError, MachineError
from coffe_core.llm import BudgetSpent, Client, Endpoint, NoAnswer, Question, Reply, RequestFailed, Usage
from coffe_core.llm.store import ReplyStore
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import Dataset
from coffe_core.model.languages import chosen_language
from coffe_core.storage.outputs import Output
from coffe_core.storage.reading import json_lines
from coffe_eval.options import ALL_TASKS, Selection
from coffe_eval.prompts import usual_prompt

Place = tuple[str, int]
"""A task's id and the number of a sample."""


@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    n: int = 1
    temperature: float | None = None
    """By default 0 for one sample a task, and 0.8 for several."""
    max_tokens: int = 4096
    reasoning_effort: str | None = None

    def __post_init__(self) -> None:
        if self.n < 1 or self.max_tokens < 1:
            raise InputError(f"n and max_tokens must be at least 1, not {self.n} and {self.max_tokens}.")


@dataclass(frozen=True)
class Sampled:
    """What the file holds now, and what this call cost."""

    samples: int
    cut_off: int
    refused: int
    usage: Usage


@dataclass(frozen=True)
class SamplingEstimate:
    """What `sample` would still have to ask for."""

    requests: int
    prompt_tokens: int
    most_completion_tokens: int
    at_hand: int
    """Samples that the file or the cache has."""


def sample(
    dataset: Dataset | str | Path,
    out: Path | str,
    endpoint: Endpoint,
    *,
    selection: Selection = ALL_TASKS,
    options: SampleOptions = SampleOptions(),
) -> Sampled:
    """Fill the JSON Lines file `out` up to n replies a task. What it holds already is kept, and not asked again."""
    file = _SampleFile(dataset, selection, Path(out), endpoint.model, options)
    with closing(Client(endpoint)) as client:
        unanswered = _fill(file, client)
        if not file.has_answers:
            client.require_an_answer()
    if failed := [error for error in unanswered if isinstance(error, RequestFailed)]:
        raise MachineError(
            f"{len(failed)} requests failed, so {out} lacks their samples. {failed[0]} The same command asks again."
        )
    cut_off = sum(bool(row.get("cut_off")) for row in file.rows.values())
    return Sampled(len(file.rows), cut_off, len(unanswered), client.usage)


def estimate(
    dataset: Dataset | str | Path, out: Path, endpoint: Endpoint, selection: Selection, options: SampleOptions
) -> SamplingEstimate:
    """Contacts no endpoint, and leaves `out` alone."""
    file = _SampleFile(dataset, selection, out, endpoint.model, options)
    with closing(ReplyStore(endpoint)) as store:
        questions = [question for question in file.open_questions().values() if not store.get(question)]
    return SamplingEstimate(
        requests=len(questions),
        prompt_tokens=sum(question.estimated_tokens for question in questions),
        most_completion_tokens=len(questions) * options.max_tokens,
        at_hand=len(file.prompts) * options.n - len(questions),
    )


class _SampleFile:
    def __init__(
        self, source: Dataset | str | Path, selection: Selection, path: Path, model: str, options: SampleOptions
    ) -> None:
        dataset, self._language = selection.open(source), chosen_language(selection.language)
        self._output = Output.file(path, inputs=dataset.files, force=True)  # `_read` refuses a file that is not ours.
        self._path, self._model, self._n = path, model, options.n
        usual_temperature = 0.0 if options.n == 1 else 0.8
        self._settings: dict[str, Any] = {
            "temperature": usual_temperature if options.temperature is None else options.temperature,
            "max_tokens": options.max_tokens,
            "reasoning_effort": options.reasoning_effort,
        }
        self.prompts = {task.id: usual_prompt(dataset.info, task, self._language) for task in dataset.tasks()}
        self.rows = dict(self._read()) if path.exists() else {}

    @property
    def has_answers(self) -> bool:
        return any(name in self.prompts for name, _ in self.rows)

    def open_questions(self) -> dict[Place, Question]:
        return {
            (name, number): Question([{"role": "user", "content": prompt}], draw=number, **self._settings)
            for name, prompt in self.prompts.items()
            for number in range(self._n)
            if (name, number) not in self.rows
        }

    def add(self, place: Place, reply: Reply) -> None:
        name, number = place
        self.rows[place] = {
            "task_id": name,
            "sample": number,
            "completion": reply.text,
            "cut_off": reply.cut_off,
            "model": self._model,
            **self._settings,
            "temperature": reply.settings.get("temperature"),
            "prompt_sha256": _digest(self.prompts[name]),
            **({"language": self._language} if self._language else {}),
        }

    def write(self) -> None:
        rows = dict(self.rows)  # Requests may still be in flight.
        ranks = {name: rank for rank, name in enumerate(self.prompts)}
        places = sorted(rows, key=lambda place: (ranks.get(place[0], len(ranks)), place))
        if places:
            self._output.write("".join(json.dumps(rows[place]) + "\n" for place in places))

    def _read(self) -> Iterator[tuple[Place, dict[str, Any]]]:
        way_out = "Choose another place for the output. Nothing was written."
        try:
            records = list(json_lines(self._path))
        except InputError as error:
            raise InputError(f"{self._path} exists, and cannot be resumed: {error} {way_out}") from error
        for place, row in records:
            match row:
                case {"task_id": str(name), "sample": int(number), "completion": str(text), "prompt_sha256": digest}:
                    if difference := self._difference(row):
                        raise InputError(f"{place} was sampled with {difference}. {way_out}")
                    if name in self.prompts and digest != _digest(self.prompts[name]):
                        raise InputError(f"{place} answers another prompt for {name} than this dataset has. {way_out}")
                    # Version 0.1 wrote a failed request as an empty reply.
                    if text.strip() or name not in self.prompts:
                        yield (name, number), row
                case _:
                    raise InputError(f"{self._path} exists, and `coffe-eval sample` did not write it. {way_out}")

    def _difference(self, row: dict[str, Any]) -> str | None:
        wanted = {"model": self._model, **self._settings}
        if row.get("temperature") is None:
            del wanted["temperature"]  # The endpoint takes none.
        return next(
            (f"{key} {row.get(key)}, not {value}" for key, value in wanted.items() if row.get(key) != value), None
        )


def _fill(file: _SampleFile, client: Client) -> list[NoAnswer]:
    unanswered: list[NoAnswer] = []
    spent: list[BudgetSpent] = []

    def ask(place: Place, question: Question) -> None:
        try:
            file.add(place, client.ask(**vars(question)))
        except NoAnswer as error:
            warn(f"no sample {place[1]} for {place[0]}: {error}")
            unanswered.append(error)
        except BudgetSpent as error:
            spent.append(error)  # The requests in flight are paid for, so they are waited for.

    threads = ThreadPoolExecutor(client.endpoint.concurrency)
    try:
        requests = [threads.submit(ask, *each) for each in file.open_questions().items()]
        for request in progress(as_completed(requests), "Sampling", len(requests)):
            request.result()
    finally:
        # Replies were paid for, so they are written whatever went wrong. After a kill, the client has them.
        threads.shutdown(wait=False, cancel_futures=True)
        file.write()
    if spent:
        raise spent[0]
    return unanswered


def _digest(prompt: str) -> str:
    return sha256(prompt.encode()).hexdigest()[:16]
