"""A question to a model, and what questions cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coffe_core.model.completions import Reply, Settings, Tokens

Message = dict[str, str]

_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Question:
    messages: Sequence[Message]
    temperature: float | None = None
    max_tokens: int = 4096
    reasoning_effort: str | None = None
    draw: int = 0
    """Tells apart several samples of one prompt."""

    @property
    def settings(self) -> Settings:
        names = "temperature", "max_tokens", "reasoning_effort"
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def estimated_tokens(self) -> int:
        return sum(estimated_tokens(message["content"]) for message in self.messages)

    def answered_by(self, reply: Reply, settings: Settings) -> Reply:
        """Some servers report no usage. An estimate keeps the budget in force."""
        tokens = reply.tokens if reply.tokens.total else Tokens(self.estimated_tokens, estimated_tokens(reply.text))
        return replace(reply, tokens=tokens, settings=settings)


@dataclass
class Usage:
    requests: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    """With those spent on reasoning, and on replies that failed."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def add(self, tokens: Tokens) -> None:
        self.requests += 1
        self.prompt_tokens += tokens.prompt
        self.completion_tokens += tokens.completion

    def __str__(self) -> str:
        tokens = f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        return f"{self.requests} requests, {tokens}; {self.cached} replies came from the cache"


def estimated_tokens(text: str) -> int:
    return -(-len(text) // _CHARACTERS_PER_TOKEN)
