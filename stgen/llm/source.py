"""Where replies come from: a live endpoint, or OpenAI Batch files."""

import hashlib
import json
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coffe_core.errors import InputError
from coffe_core.llm import BudgetSpent, Client, Message, Reply, RequestRefused
from coffe_core.messages import warn
from coffe_core.storage.reading import json_lines


class Unanswered(Exception):
    """There is no reply to this prompt now. The message says why."""


class ReplySource:
    """Answers from the imported replies, else from the endpoint. What neither answers is kept for export."""

    def __init__(
        self, model: str, client: Client | None, reply_files: Sequence[Path], seed: int, max_tokens: int = 8192
    ) -> None:
        self.model, self.client, self._seed, self._max_tokens = model, client, seed, max_tokens
        self._replies = {name: reply for path in reply_files for name, reply in _read_batch(path).items()}
        self._waiting: dict[str, Sequence[Message]] = {}
        self._lock = threading.Lock()

    @property
    def only_collects(self) -> bool:
        """With nobody to answer, a run is for its prompts alone."""
        return self.client is None and not self._replies

    @property
    def identity(self) -> str:
        place = self.client.endpoint.place if self.client else ""
        return hashlib.sha256(
            repr([self.model, place, self._max_tokens, sorted(self._replies.items())]).encode()
        ).hexdigest()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def ask(self, task_id: str, step: str, messages: Sequence[Message]) -> Reply:
        name = _custom_id(task_id, step, messages)
        with self._lock:
            if name in self._replies:
                return self._replies[name]
            if self.client is None:
                self._waiting[name] = messages
                raise Unanswered(f"the {step} prompt has no reply yet")
        try:
            return self.client.ask(messages, max_tokens=self._max_tokens, draw=self._seed)
        except (BudgetSpent, RequestRefused) as error:
            raise Unanswered(str(error)) from error

    def open_requests(self) -> str:
        """The prompts that have no reply, as the input of a batch."""
        requests = (
            {
                "custom_id": name,
                "method": "POST",
                "url": "/v1/chat/completions",
                "body": {"model": self.model, "messages": messages},
            }
            for name, messages in sorted(self._waiting.items())
        )
        return "".join(json.dumps(request) + "\n" for request in requests)


def _custom_id(task_id: str, step: str, messages: Sequence[Message]) -> str:
    """It ends in a hash of the prompt, so a reply can never be taken for the answer to another."""
    digest = hashlib.sha256(json.dumps([task_id, messages]).encode()).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9]', '-', task_id)[-28:]}_{step}_{digest}"


def _read_batch(path: Path) -> dict[str, Reply]:
    replies, failed = {}, 0
    for place, record in json_lines(path):
        if not isinstance(record, dict) or not isinstance(record.get("custom_id"), str) or "body" in record:
            raise InputError(f"{place} is not a line of a batch's output, which has `custom_id` and `response`.")
        try:
            choice: Any = record["response"]["body"]["choices"][0]
            replies[record["custom_id"]] = Reply(
                choice["message"]["content"] + "", choice.get("finish_reason") == "length"
            )
        except (LookupError, TypeError):
            failed += 1
    if not replies:
        raise InputError(
            f"{path} holds no reply ({failed} failed requests). Expected response.body.choices in each line."
        )
    if failed:
        warn(f"{path}: {failed} requests failed in the batch. Their prompts count as unanswered.")
    return replies
