"""What inference learns about a task."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Inference:
    stated: str | None = None
    """A specification that every valid input meets: the layout or the types, and what the statement says plainly."""
    safe: str | None = None
    """One that only valid inputs meet, so that we may generate within it. It adds what the tests have in common."""
    obstacles: tuple[str, ...] = ()
    """Why there is no `safe`, or why it falls short of the statement's limits."""
