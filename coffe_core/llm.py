"""Asking a model at any OpenAI-compatible endpoint."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from coffe_core.errors import CoffeError, InputError, MachineError
from coffe_core.storage.cache import Cache
from coffe_core.storage.outputs import Output
from coffe_core.storage.paths import replies_folder
from coffe_core.storage.reading import read_json

Message = dict[str, str]

_DEFAULT_URL = "https://api.openai.com/v1"
_EMPTY_REPLY_ATTEMPTS = 3
_CHARACTERS_PER_TOKEN = 4


class BudgetSpent(CoffeError):
    """No further request is sent. Cached replies are still served."""


class RequestRefused(InputError):
    """The endpoint will not take this request, say for its length. Others may still work."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    model: str
    base_url: str = _DEFAULT_URL
    api_key: str = field(default="", repr=False)
    timeout: float = 300
    retries: int = 5
    """For time-outs, lost connections, 429 and 5xx, with the openai library's backoff and Retry-After."""
    concurrency: int = 8
    token_budget: int | None = None
    """Requests in flight when it runs out still finish."""

    @classmethod
    def from_environment(cls, model: str, base_url: str | None = None, **settings: Any) -> "Endpoint":
        """Reads `OPENAI_BASE_URL` and `OPENAI_API_KEY`, or COFFE's `BASE_URL` and `API_KEY`."""
        url = base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("BASE_URL") or _DEFAULT_URL
        key = (os.environ.get("OPENAI_API_KEY") or os.environ.get("API_KEY") or "").strip()
        if not url.startswith(("http://", "https://")):
            raise InputError("the endpoint's address must start with http:// or https://. Check --base-url.")
        if url == _DEFAULT_URL and not key:
            raise InputError(f"the model {model} needs OPENAI_API_KEY, or --base-url for an endpoint of your own.")
        return cls(model=model, base_url=url, api_key=key, **settings)

    @property
    def place(self) -> str:
        """The address without any credentials in it."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False


@dataclass
class Usage:
    requests: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __str__(self) -> str:
        tokens = f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        return f"{self.requests} requests, {tokens}; {self.cached} replies came from the cache"


class Client:
    """Safe to share among threads."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self.endpoint, self.usage = endpoint, Usage()
        self._api = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=endpoint.api_key or "none",
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
        )
        self._earlier = Cache("replies")  # Where version 0.1 kept them.
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._lock = threading.Lock()
        self._refused: set[str] = set()

    def ask(
        self, messages: Sequence[Message], *, temperature: float | None = None, max_tokens: int = 4096, draw: int = 0
    ) -> Reply:
        """The same question with the same `draw` gets the same reply, from `replies_folder`. The text may be empty."""
        question = [self.endpoint.place, self.endpoint.model, messages, temperature, max_tokens, draw]
        key = hashlib.sha256(json.dumps(question).encode()).hexdigest()
        path = replies_folder() / key[:2] / f"{key}.json"
        if (stored := read_json(path) if path.exists() else self._earlier.get(key)) is not None:
            _keep(path, stored)
            with self._lock:
                self.usage.cached += 1
            return Reply(**stored)
        for _ in range(_EMPTY_REPLY_ATTEMPTS):
            with self._slots:
                reply = self._request(messages, {"temperature": temperature, "max_tokens": max_tokens})
            if reply.text.strip() or reply.cut_off:
                _keep(path, asdict(reply))
                break
        return reply

    @property
    def refused_settings(self) -> frozenset[str]:
        """Settings that the endpoint would not take, so that requests went without them."""
        return frozenset(self._refused)

    def close(self) -> None:
        self._api.close()
        self._earlier.close()

    def _request(self, messages: Sequence[Message], wanted: dict[str, Any]) -> Reply:
        import openai

        self._check_budget()
        settings = {name: value for name, value in wanted.items() if value is not None and name not in self._refused}
        if "max_tokens" in self._refused:
            settings["max_completion_tokens"] = wanted["max_tokens"]
        try:
            create: Any = self._api.chat.completions.create
            response = create(model=self.endpoint.model, messages=messages, **settings)
        except openai.BadRequestError as error:
            # Reasoning models refuse these two, and say so only when asked.
            named = {name for name in wanted.keys() & settings.keys() if name in str(error)}
            if not named or "support" not in str(error).lower():
                raise RequestRefused(self._describe("refused a request", error)) from None
            self._refused |= named
            return self._request(messages, wanted)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise InputError(self._describe("refused the key", error) + " Check OPENAI_API_KEY.") from None
        except openai.NotFoundError as error:
            raise InputError(
                self._describe("has no such model or path", error) + " Check --model and --base-url."
            ) from None
        except (openai.OpenAIError, ValueError) as error:
            way_out = " Check that it is up. The same command goes on where this one stopped."
            raise MachineError(self._describe("did not answer", error.__cause__ or error) + way_out) from None
        return self._read(response, messages)

    def _read(self, response: Any, messages: Sequence[Message]) -> Reply:
        if not hasattr(response, "choices"):
            raise InputError(f"{self.endpoint.place} does not answer as an OpenAI endpoint does. Check --base-url.")
        choice = response.choices[0] if response.choices else None
        text = getattr(getattr(choice, "message", None), "content", None)
        text = text if isinstance(text, str) else ""
        # Some servers report no usage. An estimate keeps the budget in force.
        prompt_tokens = getattr(response.usage, "prompt_tokens", None) or len(str(messages)) // _CHARACTERS_PER_TOKEN
        reply_tokens = getattr(response.usage, "completion_tokens", None) or len(text) // _CHARACTERS_PER_TOKEN
        with self._lock:
            self.usage.requests += 1
            self.usage.prompt_tokens += prompt_tokens
            self.usage.completion_tokens += reply_tokens
        return Reply(text, cut_off=getattr(choice, "finish_reason", None) == "length")

    def _check_budget(self) -> None:
        budget = self.endpoint.token_budget
        if budget is not None and self.usage.prompt_tokens + self.usage.completion_tokens >= budget:
            raise BudgetSpent(f"the budget of {budget:,} tokens is spent. Raise --token-budget to go on.")

    def _describe(self, what: str, error: BaseException) -> str:
        """Servers quote the key in their errors."""
        cause = " ".join(str(error).split()) or type(error).__name__
        cause = cause.replace(self.endpoint.api_key, "[key]") if self.endpoint.api_key else cause
        return f"{self.endpoint.place} {what}: {cause[:400].rstrip('.')}."


def _keep(path: Path, reply: dict[str, Any]) -> None:
    if not path.exists():
        Output.file(path, force=True).write(json.dumps(reply))
