"""Where replies come from: a live endpoint, or OpenAI Batch files."""

import hashlib
import json
import re
import threading
from collections.abc import Sequence
from pathlib import Path

from coffe_core.llm import BudgetSpent, Client, Message, NoAnswer, Question, Reply, Usage
from coffe_core.llm.batches import batch_settings, in_files, read_batches, request_line
from coffe_core.messages import note, warn
from coffe_core.model.completions import Settings


class Unanswered(Exception):
    """There is no reply to this prompt now. The message says why."""


class ReplySource:
    """Answers from the imported replies, else from the endpoint. What neither answers is kept for export."""

    def __init__(
        self,
        model: str,
        client: Client | None,
        reply_files: Sequence[Path],
        seed: int,
        max_tokens: int = 8192,
        reasoning_effort: str | None = None,
    ) -> None:
        self.model, self.client = model, client
        self._seed, self._max_tokens, self._reasoning_effort = seed, max_tokens, reasoning_effort
        self._imported = read_batches(reply_files)
        self._waiting: dict[str, Question] = {}
        self._unanswered: list[str] = []
        self._lock = threading.Lock()
        self.settings: Settings = {}
        """Those that the latest answer was really given with."""
        self.usage = client.usage if client else Usage()
        """Of this run's live requests, or of all that the imported files hold."""
        for result in self._imported.values():
            self.usage.add(result.tokens)
        answers = sorted(
            (name, each.text, each.cut_off) for name, each in self._imported.items() if isinstance(each, Reply)
        )
        place = client.endpoint.place if client else ""
        self.identity = hashlib.sha256(repr([model, place, max_tokens, reasoning_effort, answers]).encode()).hexdigest()

    @property
    def only_collects(self) -> bool:
        """With nobody to answer, a run is for its prompts alone."""
        return self.client is None and not self._imported

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def waiting_tokens(self) -> int:
        """An estimate for the prompts that have no reply."""
        return sum(question.estimated_tokens for question in self._waiting.values())

    def ask(self, task_id: str, step: str, messages: Sequence[Message]) -> Reply:
        name = _custom_id(task_id, step, messages)
        question = Question(messages, None, self._max_tokens, self._reasoning_effort, self._seed)
        imported = self._imported.get(name)
        if isinstance(imported, Reply):
            reply = question.answered_by(imported, batch_settings(question))
        elif self.client:
            try:
                reply = self.client.ask(**vars(question))
            except (BudgetSpent, NoAnswer) as error:
                self._unanswered.append(f"{task_id}: {error}")
                raise Unanswered(str(error)) from error
        else:
            with self._lock:
                self._waiting[name] = question
            raise Unanswered(
                f"the {step} prompt " + (f"failed in its batch: {imported}" if imported else "has no reply yet")
            )
        self.settings = reply.settings
        return reply

    def finish(self, *, resumed: bool = False) -> None:
        """After the last task, and before anything is written: raise if the endpoint answered nothing.

        `resumed` says that some task's result, made with this model's answers, came from an earlier run.
        """
        if self.client and not resumed:
            self.client.require_an_answer()
        if self._unanswered:
            warn(
                f"{len(self._unanswered)} prompts got no answer, and their tasks went on without. "
                f"The same command asks again. {min(self._unanswered)}"
            )
        if not self.only_collects:
            note(f"model: {self.usage}")

    def open_requests(self) -> list[str]:
        """The prompts that have no reply, as the input files of batches."""
        return in_files(request_line(name, self.model, self._waiting[name]) for name in sorted(self._waiting))


def _custom_id(task_id: str, step: str, messages: Sequence[Message]) -> str:
    """It ends in a hash of the prompt, so a reply can never be taken for the answer to another."""
    digest = hashlib.sha256(json.dumps([task_id, messages]).encode()).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9]', '-', task_id)[-28:]}_{step}_{digest}"
