"""What inference learns about a task."""

from dataclasses import dataclass

from stgen.search.generators import Generator


@dataclass(frozen=True)
class Inference:
    stated: str | None = None
    """A contract with the input's layout or types, and what the statement says. Any valid input should meet it."""
    observed: str | None = None
    """That, and what the correctness inputs have in common. Stricter than the truth, so safe to generate within."""
    generators: tuple[Generator, ...] = ()
    obstacles: tuple[str, ...] = ()
