"""Asking a live endpoint: what is done about each kind of failure."""

import os
import random
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl

from coffe_core.errors import CoffeError, InputError, MachineError
from coffe_core.llm.endpoint import Endpoint
from coffe_core.llm.questions import Message, Question, Usage
from coffe_core.llm.store import ReplyStore
from coffe_core.messages import warn
from coffe_core.model.completions import FailedRequest, FailureKind, Reply, Settings, sort_response

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 0.5, 8, 120
_FAILURES_BEFORE_PROBE = 8
_PROBE = [{"role": "user", "content": "Say OK."}]
_NOT_TAKEN = re.compile(r"unsupported|not support|deprecated|unrecogni|unknown|not permitted|not allowed|only 1", re.I)
_RETRY_DELAY = re.compile(r'"retryDelay": *"(\d{1,6}(?:\.\d+)?)s"')
"""Gemini has the wait in its error's details, and not in a header."""
_RESUME = "The same command goes on where this one stopped."


class BudgetSpent(CoffeError):
    """No further request is sent. Cached replies are still served."""


class NoAnswer(CoffeError):
    """This question has none. Others may still get one."""


class RequestRefused(NoAnswer, InputError):
    """The endpoint will not answer this prompt, say for its length."""


class RequestFailed(NoAnswer, MachineError):
    """The endpoint is up, but its reply failed at every attempt."""

    exit_status = MachineError.exit_status


@dataclass(frozen=True)
class _Attempt:
    result: Reply | FailedRequest
    status: int | None = None
    """None if nothing came back."""
    pause: float | None = None
    """The seconds that the endpoint asks us to wait."""


def _without_ambient_headers(endpoint: Endpoint) -> dict[str, Any]:
    """The library adds headers from the environment. Like `OPENAI_API_KEY`, they are for that address alone."""
    from openai import omit

    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]
    withheld = {name: omit for name in names if name and name.lower() != "authorization"}
    return withheld | {"Authorization": f"Bearer {endpoint.api_key or 'none'}"}


class Client:
    """Safe to share among threads. After a failure that concerns the whole run, it sends nothing more."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self.endpoint, self.usage = endpoint, Usage()
        # The library would retry by status alone, and so also an empty account and an overlong prompt.
        address, _, query = endpoint.base_url.partition("?")  # Azure's may end in `?api-version=`.
        self._api = openai.OpenAI(
            base_url=address,
            default_query=dict(parse_qsl(query)),
            api_key=endpoint.api_key or "none",
            timeout=endpoint.timeout,
            max_retries=0,
            default_headers={} if endpoint.is_openais else _without_ambient_headers(endpoint),
        )
        self._store = ReplyStore(endpoint)
        self._slots = threading.Semaphore(endpoint.concurrency)
        self._lock = threading.Lock()
        self._not_taken: set[str] = set()
        self._unanswered: list[NoAnswer] = []
        self._answers = 0
        self._stopped = threading.Event()
        self._reason_to_stop = CoffeError("the client is closed.")

    def ask(self, messages: Sequence[Message], **settings: Any) -> Reply:
        """`settings` are the fields of `Question`. The same question gets the same reply, from `replies_folder`."""
        question = Question(messages, **settings)
        if stored := self._store.get(question):
            with self._lock:
                self.usage.cached += 1
            return stored
        with self._slots:
            try:
                reply = self._request(question)
            except NoAnswer as error:
                self._note_unanswered(question, error)
                raise
        self._store.put(question, reply)
        with self._lock:
            self._answers += 1
        return reply

    def require_an_answer(self) -> None:
        """Raise if there were requests, and neither the endpoint nor the cache answered any."""
        if self._unanswered and not self._answers and not self.usage.cached:
            raise _all_unanswered(self._unanswered[0])

    def close(self) -> None:
        self._stopped.set()
        self._api.close()
        self._store.close()

    def _request(self, question: Question) -> Reply:
        retries = 0
        while True:
            settings = self._accepted(question.settings)
            attempt = self._send(question.messages, settings)
            result = attempt.result
            if isinstance(result, Reply):
                result = question.answered_by(result, settings)
            if attempt.status == 200:
                with self._lock:
                    self.usage.add(result.tokens)
            if isinstance(result, Reply):
                return result
            if attempt.status != 200 and self._gives_up_a_setting(result, settings):
                continue
            if result.fault is not FailureKind.TRANSIENT or retries == self.endpoint.retries:
                raise self._error(result, attempt.status)
            backoff = min(_FIRST_PAUSE * 2**retries, _LONGEST_PAUSE) * random.uniform(0.75, 1)
            self._stopped.wait(backoff if attempt.pause is None else attempt.pause)
            retries += 1

    def _send(self, messages: Sequence[Message], settings: Settings) -> _Attempt:
        import openai

        if self._stopped.is_set():
            raise self._reason_to_stop
        budget = self.endpoint.token_budget
        if budget is not None and self.usage.total_tokens >= budget:
            raise BudgetSpent(f"the budget of {budget:,} tokens is spent. Raise --token-budget to go on.")
        create: Any = self._api.chat.completions.with_raw_response.create
        try:
            response = create(model=self.endpoint.model, messages=messages, **settings).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.OpenAIError as error:
            return _Attempt(FailedRequest(FailureKind.TRANSIENT, str(error.__cause__ or "") or str(error)))
        try:
            body = response.json()
        except ValueError:
            body = response.text
        pause = _pause(response.headers, response.text if response.is_error else "")
        return _Attempt(sort_response(response.status_code, body), response.status_code, pause)

    def _accepted(self, wanted: Settings) -> Settings:
        settings = {name: value for name, value in wanted.items() if name not in self._not_taken}
        if "max_tokens" not in settings:
            settings["max_completion_tokens"] = wanted["max_tokens"]
        return settings

    def _gives_up_a_setting(self, failure: FailedRequest, sent: Settings) -> bool:
        """Reasoning models refuse these two, and say so only when asked."""
        named = {name for name in ("temperature", "max_tokens") if name in sent and name in failure.cause}
        if failure.fault is not FailureKind.REFUSED or not named or not _NOT_TAKEN.search(failure.cause):
            return False
        with self._lock:
            if "temperature" in named - self._not_taken:
                warn(f"{self.endpoint.model} does not take temperature {sent['temperature']}, so none is sent.")
            self._not_taken |= named
        return True

    def _note_unanswered(self, question: Question, error: NoAnswer) -> None:
        """A wrong setting and an overlong prompt are refused alike. A trivial prompt tells which it is, early."""
        with self._lock:
            self._unanswered.append(error)
            in_doubt = len(self._unanswered) == _FAILURES_BEFORE_PROBE and not self._answers
        if in_doubt:
            try:
                self._request(replace(question, messages=_PROBE))
            except NoAnswer as also:
                raise self._stop(_all_unanswered(also)) from None

    def _error(self, failure: FailedRequest, status: int | None) -> CoffeError:
        match failure.fault:
            case FailureKind.REFUSED:
                return RequestRefused(self._describe("refused a request", failure))
            case FailureKind.TRANSIENT if status == 200:
                return RequestFailed(self._describe("failed to answer", failure))
            case FailureKind.TRANSIENT:
                message = f"{self._describe('did not answer', failure)} Check that it is up. {_RESUME}"
                return self._stop(MachineError(message))
            case FailureKind.BAD_KEY:
                what, way_out = "refused the key" if self.endpoint.api_key else "wants a key", self.endpoint.key_advice
            case FailureKind.BILLING:
                what, way_out = "wants payment", f"Check the account's billing and quota. {_RESUME}"
            case FailureKind.BAD_ADDRESS:
                what, way_out = "has no such model or path", "Check --model and --base-url."
        return self._stop(InputError(f"{self._describe(what, failure)} {way_out}"))

    def _stop(self, reason: CoffeError) -> CoffeError:
        self._reason_to_stop = reason
        self._stopped.set()
        return reason

    def _describe(self, what: str, failure: FailedRequest) -> str:
        """Servers quote the key in their errors."""
        if self.endpoint.api_key:
            failure = replace(failure, cause=failure.cause.replace(self.endpoint.api_key, "[key]"))
        return f"{self.endpoint.place} {what}: {failure}."


def _all_unanswered(example: NoAnswer) -> CoffeError:
    if isinstance(example, RequestFailed):
        return MachineError(f"every request failed. {example} {_RESUME}")
    return InputError(f"every request was refused. {example} Check --model, its settings and the key.")


def _pause(headers: Mapping[str, str], error: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return min(seconds, _LONGEST_ASKED_PAUSE)
    delay = _RETRY_DELAY.search(error)
    return min(float(delay[1]), _LONGEST_ASKED_PAUSE) if delay else None
