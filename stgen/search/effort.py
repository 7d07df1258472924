"""How hard to search. Budgets are in instructions and not in seconds, so a seed gives one suite on any day."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    cap: int
    """The instruction budget of one test: the best ground truth must stay below it, and others are cut off there."""
    max_size: int
    ground_truths: int
    """How many take part in validation and in the spread."""
    extra_solutions: int
    panel: int
    """How many solutions are counted while screening."""
    screenings: int
    """Settings of the generators' parameters that are counted at a small size."""
    finalists: int
    """The best of those, which are grown."""
    work: int
    """Instructions to spend on growing. Past that, only the runs that a suite cannot do without are made."""

    @property
    def screening_cap(self) -> int:
        return self.cap // 40


EFFORTS = {
    "quick": Effort(2 * 10**8, 30_000, 4, 4, 4, 8, 1, 1 * 10**9),
    "normal": Effort(10**9, 500_000, 8, 12, 7, 48, 5, 30 * 10**9),
    "thorough": Effort(4 * 10**9, 1_000_000, 16, 32, 10, 150, 10, 200 * 10**9),
}
