"""What an OpenAI-compatible provider sent, live or in a batch's files, sorted once into an answer or a failure."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from coffe_core.storage.reading import well_formed

Settings = dict[str, float | str]
"""The fields of a request beside its model and messages."""

_CUT_OFF = ("length", "model_length", "max_tokens")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_BILLING = re.compile(r"insufficient.(quota|balance|credit|funds)|credit balance|billing_|key limit", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.?key", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(size|length|window)|too (long|large)", re.IGNORECASE)


@dataclass(frozen=True)
class Tokens:
    prompt: int = 0
    completion: int = 0
    """With those spent on reasoning."""

    @property
    def total(self) -> int:
        return self.prompt + self.completion


@dataclass(frozen=True)
class Reply:
    """An answer. Its text is never blank."""

    text: str
    cut_off: bool = False
    tokens: Tokens = field(default=Tokens(), compare=False)
    settings: Settings = field(default_factory=dict, compare=False)
    """Those of the request that was answered, which may lack one that the endpoint would not take."""


class FailureKind(Enum):
    TRANSIENT = auto()
    """The same request may work next time."""
    REFUSED = auto()
    """This prompt gets no answer. Others may."""
    BAD_KEY = auto()
    BILLING = auto()
    BAD_ADDRESS = auto()


@dataclass(frozen=True)
class FailedRequest:
    fault: FailureKind
    cause: str
    tokens: Tokens = Tokens()

    def __str__(self) -> str:
        return " ".join(well_formed(self.cause).split())[:400].rstrip(".")


def sort_response(status: int, body: Any) -> Reply | FailedRequest:
    """`body` is the decoded JSON, or the text if it is not JSON."""
    if isinstance(body, list) and len(body) == 1:
        body = body[0]  # Gemini wraps its errors.
    error = _at(body, "error") or _at(body, "choices", 0, "error")
    if error or status != 200:
        return _sort_error(status, error or body, _tokens(body))
    if isinstance(body, dict) and "choices" in body:
        return _sort_choice(_at(body, "choices", 0), _tokens(body))
    if isinstance(body, str) and body.lstrip()[:1] in ("", "{"):
        return FailedRequest(FailureKind.TRANSIENT, "the response broke off")
    return FailedRequest(FailureKind.BAD_ADDRESS, "the response is not a chat completion")


def sort_batch_row(row: dict[str, Any]) -> Reply | FailedRequest:
    """A line of a batch's output file or error file."""
    status, body = _at(row, "response", "status_code"), _at(row, "response", "body")
    if body is None:
        body = {"error": row.get("error") or "the line has no response"}
    return sort_response(status if isinstance(status, int) else 200, body)


def _sort_choice(choice: Any, tokens: Tokens) -> Reply | FailedRequest:
    finish, text = _at(choice, "finish_reason"), _text(_at(choice, "message", "content"))
    if finish in _BROKEN_OFF:
        return FailedRequest(FailureKind.TRANSIENT, f"the reply broke off with finish_reason {finish}", tokens)
    if str(finish).startswith("content_filter"):
        return FailedRequest(FailureKind.REFUSED, "a content filter stopped the reply", tokens)
    if text.strip():
        return Reply(text, finish in _CUT_OFF, tokens)
    if finish in _CUT_OFF:
        cause = "the token limit went on reasoning, before any answer. Raise --max-tokens or lower --reasoning-effort"
        return FailedRequest(FailureKind.REFUSED, cause, tokens)
    if refusal := _at(choice, "message", "refusal"):
        return FailedRequest(FailureKind.REFUSED, f"the model declined: {refusal}", tokens)
    return FailedRequest(FailureKind.TRANSIENT, "the reply was empty", tokens)


def _sort_error(status: int, error: Any, tokens: Tokens) -> FailedRequest:
    code = _at(error, "code")
    if status == 200 and str(code).isdecimal():
        status = int(code)  # OpenRouter has sent its status before it knows the outcome.
    # The rest of an error may quote the prompt, whose words must decide nothing.
    names = [name for name in (code, _at(error, "type"), _at(error, "metadata", "raw")) if isinstance(name, str)]
    cause = str(_at(error, "message") or error or "no reason was given")
    if names:
        cause += f" ({', '.join(dict.fromkeys(names))})"
    return FailedRequest(_fault(status, cause), cause if status == 200 else f"status {status}, {cause}", tokens)


def _fault(status: int, cause: str) -> FailureKind:
    if status == 402 or _BILLING.search(cause):
        return FailureKind.BILLING
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(cause)):
        return FailureKind.BAD_KEY
    if status in (404, 405) or 300 <= status < 400:
        return FailureKind.BAD_ADDRESS
    if status in (408, 409, 429):
        return FailureKind.TRANSIENT
    if 400 <= status < 500 or _TOO_LONG.search(cause):
        return FailureKind.REFUSED
    return FailureKind.TRANSIENT


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(chunk.get("text")) for chunk in content if _at(chunk, "type") == "text")
    return well_formed(content) if isinstance(content, str) else ""


def _tokens(body: Any) -> Tokens:
    counts = (_at(body, "usage", f"{name}_tokens") for name in ("prompt", "completion", "total"))
    prompt, completion, total = (
        int(count) if isinstance(count, int | float) and 0 < count < 1e15 else 0 for count in counts
    )
    return Tokens(prompt, max(completion, total - prompt))  # xAI has reasoning in the total alone.


def _at(document: Any, *path: str | int) -> Any:
    """None where the document has another shape."""
    try:
        for step in path:
            document = document[step]
    except (LookupError, TypeError):
        return None
    return document
