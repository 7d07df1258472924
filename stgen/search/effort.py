"""How hard to search. All is in instructions, not in seconds, so a seed gives one suite on any day."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    name: str
    budget: int
    """The most that the best ground truth may cost on a test that need not be at the statement's limits."""
    cap: int
    """The most that it may cost on the first test at the limits."""
    suite_budget: int
    """Further tests are at the limits while the whole suite costs it less than this."""
    max_size: int
    """Where no limits are stated."""
    ground_truths: int
    extra_solutions: int
    screened_solutions: int
    """How many solutions are counted on every setting."""
    screenings: int
    """How many settings are counted, besides each generator's defaults."""
    seconds: int
    """The CPU time that a task usually takes, for `--dry-run`."""

    @property
    def probe_cap(self) -> int:
        """Where a run is cut off that is made only to see how cost grows."""
        return self.budget // 20


EFFORTS = {
    "quick": Effort(
        name="quick",
        budget=2 * 10**8,
        cap=5 * 10**9,
        suite_budget=0,
        max_size=30_000,
        ground_truths=4,
        extra_solutions=4,
        screened_solutions=4,
        screenings=8,
        seconds=6,
    ),
    "normal": Effort(
        name="normal",
        budget=10**9,
        cap=2 * 10**10,
        suite_budget=10**10,
        max_size=1_000_000,
        ground_truths=8,
        extra_solutions=12,
        screened_solutions=6,
        screenings=30,
        seconds=25,
    ),
    "thorough": Effort(
        name="thorough",
        budget=4 * 10**9,
        cap=10**11,
        suite_budget=5 * 10**11,
        max_size=1_000_000,
        ground_truths=16,
        extra_solutions=32,
        screened_solutions=10,
        screenings=150,
        seconds=200,
    ),
}
