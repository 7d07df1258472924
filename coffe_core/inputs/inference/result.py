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
    unread: tuple[str, ...] = ()
    """The promises of the statement that neither keeps. With any, `safe` at most repeats the sample's cases."""
    nearest: str | None = None
    """As near to `safe` as we got. Only somebody's validator can tell which of its inputs are valid."""

    @property
    def is_whole(self) -> bool:
        """Whether it read every constraint."""
        return self.safe is not None and not self.unread
