"""How hard to search. All is in instructions and lines run, not in seconds, so a seed gives one suite on any day."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    name: str
    budget: int
    """The most that the best ground truth may cost on a test of a task with no stated limits."""
    cap: int
    """The most that it may cost on a test at the statement's limits."""
    tests_at_limits: int
    """How many tests may cost more than `budget`."""
    max_size: int
    """Where no limits are stated."""
    ground_truths: int
    extra_solutions: int
    panel: int
    """How many solutions are counted on every setting."""
    explored_lines: int
    """Lines of the solutions to run while exploring."""
    screenings: int
    """Settings that are counted at a small size."""
    spares: int
    """Tests that are made in full beyond those kept, to choose from."""
    seconds: int
    """The CPU time that a task usually takes: what `--dry-run` says, and the most that exploring may use."""

    @property
    def probe_cap(self) -> int:
        """Where a run is cut off that is made only to see how cost grows."""
        return self.budget // 20


EFFORTS = {
    "quick": Effort(
        name="quick",
        budget=2 * 10**8,
        cap=5 * 10**9,
        tests_at_limits=1,
        max_size=30_000,
        ground_truths=4,
        extra_solutions=4,
        panel=4,
        explored_lines=500_000,
        screenings=8,
        spares=0,
        seconds=6,
    ),
    "normal": Effort(
        name="normal",
        budget=10**9,
        cap=2 * 10**10,
        tests_at_limits=100,
        max_size=1_000_000,
        ground_truths=8,
        extra_solutions=12,
        panel=7,
        explored_lines=4_000_000,
        screenings=36,
        spares=2,
        seconds=30,
    ),
    "thorough": Effort(
        name="thorough",
        budget=4 * 10**9,
        cap=10**11,
        tests_at_limits=100,
        max_size=1_000_000,
        ground_truths=16,
        extra_solutions=32,
        panel=10,
        explored_lines=30_000_000,
        screenings=150,
        spares=10,
        seconds=200,
    ),
}
