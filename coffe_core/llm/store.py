"""Answers that were paid for, in `replies_folder`. A failure never gets here."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from coffe_core.llm.endpoint import Endpoint
from coffe_core.llm.questions import Question
from coffe_core.model.completions import Reply, Tokens
from coffe_core.storage.cache import Cache
from coffe_core.storage.outputs import Output
from coffe_core.storage.paths import replies_folder
from coffe_core.storage.reading import read_json


class ReplyStore:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._earlier = Cache("replies")  # Where version 0.1 kept them.

    def get(self, question: Question) -> Reply | None:
        path = self._path(question)
        stored = read_json(path) if path.exists() else self._earlier.get(path.stem)
        if stored is None:
            return None
        if "tokens" in stored:
            return Reply(stored["text"], stored["cut_off"], Tokens(**stored["tokens"]), stored["settings"])
        if not _looks_whole(reply := Reply(**stored)):
            return None
        reply = question.answered_by(reply, question.settings)
        self.put(question, reply)
        return reply

    def put(self, question: Question, reply: Reply) -> None:
        Output.file(self._path(question), force=True).write(json.dumps(asdict(reply)))

    def close(self) -> None:
        self._earlier.close()

    def _path(self, question: Question) -> Path:
        asked: list[object] = [question.messages, question.temperature, question.max_tokens, question.draw]
        if question.reasoning_effort:
            asked.append(question.reasoning_effort)
        key = hashlib.sha256(json.dumps([self._endpoint.place, self._endpoint.model, *asked]).encode()).hexdigest()
        return replies_folder() / key[:2] / f"{key}.json"


def _looks_whole(reply: Reply) -> bool:
    """Version 0.1 also kept replies that broke off, and did not mark them. One in doubt is asked for again."""
    text = reply.text.strip()
    if reply.cut_off:
        return bool(text)
    fences = text.count("```")
    return fences > 0 and fences % 2 == 0 and text.endswith(("```", ".", "!"))
