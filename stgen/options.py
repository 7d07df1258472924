"""The settings of a run. The fields are the flags of `stgen generate` and `stgen harden`."""

from dataclasses import dataclass
from pathlib import Path

from coffe_core.errors import InputError
from stgen.search.effort import EFFORTS

PROPOSERS = ("llm", "inferred", "imported")
SEARCHES = ("guided", "random")


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    """What `generate` and `harden` both take."""

    seed: int = 0
    language: str | None = None
    solutions: tuple[Path, ...] = ()
    specification: Path | None = None
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: int = 8
    timeout: float = 300
    retries: int = 5
    max_tokens: int = 8192
    reasoning_effort: str | None = None
    token_budget: int | None = None
    replies: tuple[Path, ...] = ()
    export_prompts: Path | None = None
    force: bool = False


@dataclass(frozen=True, kw_only=True)
class HardenOptions(SharedOptions):
    num: int = 40


@dataclass(frozen=True, kw_only=True)
class GenerateOptions(SharedOptions):
    num: int = 5
    effort: str = "normal"
    search: str = "guided"
    proposers: tuple[str, ...] = PROPOSERS
    references: tuple[Path, ...] = ()
    generators: tuple[Path, ...] = ()
    rounds: int = 2

    @property
    def files(self) -> list[Path]:
        """All that these options name to be read."""
        named = [*self.solutions, *self.references, *self.generators, *self.replies, self.specification]
        return [Path(path) for path in named if path]

    def __post_init__(self) -> None:
        chosen = [("--effort", self.effort, tuple(EFFORTS)), ("--search", self.search, SEARCHES)]
        for flag, given, known in [*chosen, *(("--proposers", name, PROPOSERS) for name in self.proposers or ("",))]:
            if given not in known:
                raise InputError(f"{flag} {given} is unknown. Choose from {', '.join(known)}.")
        if min(self.num, self.concurrency) < 1:
            raise InputError("--num and --concurrency must be at least 1.")
        if (self.replies or self.export_prompts) and not self.model:
            raise InputError("a batch needs --model, which its requests name and its tests are credited to.")
