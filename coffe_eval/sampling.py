"""Asking a model for predictions: what `coffe-eval sample` does."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError
from coffe_core.llm import Client, Endpoint, RequestRefused, Usage
from coffe_core.messages import progress, warn
from coffe_core.model.dataset import Dataset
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


def sample(
    dataset: Dataset | str | Path,
    out: Path | str,
    endpoint: Endpoint,
    *,
    selection: Selection = ALL_TASKS,
    options: SampleOptions = SampleOptions(),
) -> Sampled:
    """Fill the JSON Lines file `out` up to n replies a task. What it holds already is kept, and not asked again."""
    out, chosen = Path(out), selection.open(dataset)
    output = Output.file(out, inputs=chosen.files, force=True)  # `_earlier_rows` refuses a file that is not ours.
    temperature = (0.0 if options.n == 1 else 0.8) if options.temperature is None else options.temperature
    settings = {"model": endpoint.model, "temperature": temperature, "max_tokens": options.max_tokens}
    prompts = {task.id: usual_prompt(chosen.info, task) for task in chosen.tasks()}
    rows = dict(_earlier_rows(out, settings, prompts))
    wanted = [(name, number) for name in prompts for number in range(options.n) if (name, number) not in rows]
    with closing(Client(endpoint)) as client:

        def ask(place: Place) -> None:
            name, number = place
            messages = [{"role": "user", "content": prompts[name]}]
            try:
                reply = client.ask(messages, temperature=temperature, max_tokens=options.max_tokens, draw=number)
            except RequestRefused as error:
                warn(f"no sample {number} for {name}: {error}")
            else:
                row = {"task_id": name, "sample": number, "completion": reply.text, "cut_off": reply.cut_off}
                rows[place] = {**row, **settings, "prompt_sha256": _digest(prompts[name])}

        threads = ThreadPoolExecutor(endpoint.concurrency)
        try:
            requests = as_completed([threads.submit(ask, place) for place in wanted])
            for request in progress(requests, "sampling", len(wanted)):
                request.result()
        finally:
            # Replies were paid for, so they are written whatever went wrong. After a kill, the client has them.
            threads.shutdown(wait=False, cancel_futures=True)
            _write(output, dict(rows), list(prompts))
        if client.refused_settings:
            warn(f"the endpoint does not take {' or '.join(sorted(client.refused_settings))} as we first sent it.")
    if not rows:
        raise InputError(f"{endpoint.place} refused every request. Nothing was written.")
    cut_off = sum(bool(row.get("cut_off")) for row in rows.values())
    return Sampled(len(rows), cut_off, sum(place not in rows for place in wanted), client.usage)


def _earlier_rows(out: Path, settings: dict[str, Any], prompts: dict[str, str]) -> Iterator[tuple[Place, Any]]:
    way_out = "Choose another --out. Nothing was written."
    if not out.exists():
        return
    try:
        records = list(json_lines(out))
    except InputError as error:
        raise InputError(f"{out} exists, and cannot be resumed: {error} {way_out}") from error
    for place, row in records:
        match row:
            case {"task_id": str(name), "sample": int(number), "completion": str(), "prompt_sha256": digest}:
                if other := next((key for key, value in settings.items() if row.get(key) != value), None):
                    raise InputError(
                        f"{place} was sampled with {other} {row.get(other)}, not {settings[other]}. {way_out}"
                    )
                if name in prompts and digest != _digest(prompts[name]):
                    raise InputError(f"{place} answers another prompt for {name} than this dataset has. {way_out}")
                yield (name, number), row
            case _:
                raise InputError(f"{out} exists, and `coffe-eval sample` did not write it. {way_out}")


def _write(output: Output, rows: dict[Place, Any], order: list[str]) -> None:
    if not rows:
        return
    ranks = {name: rank for rank, name in enumerate(order)}
    places = sorted(rows, key=lambda place: (ranks.get(place[0], len(ranks)), place))
    output.write("".join(json.dumps(rows[place]) + "\n" for place in places))


def _digest(prompt: str) -> str:
    return sha256(prompt.encode()).hexdigest()[:16]
