"""What an audit reports, and what its checks are given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from coffe_core.execution.jobs import Conditions, conditions_on
from coffe_core.formats.findings import Drop, FindingRow
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from curation.wording import some

VARIED_TRUTHS = 3
"""Only the first few ground truths, which give the outputs, are run under each variation."""


@dataclass(frozen=True)
class Finding:
    task_id: str
    kind: str
    evidence: str
    check: str
    """The check that finds it again."""
    drop: tuple[Drop, ...] = ()
    """The parts of the task that are at fault, where a patch could do without them."""
    related: str = ""
    """Another task that it takes to reproduce."""
    known: bool = False
    """Whether the dataset lists it as a quirk."""


@dataclass(frozen=True)
class Auditor:
    runner: Runner
    second: Runner | None
    second_python: str | None
    """Another interpreter, and its path."""
    checks: Collection[str]
    today: date
    seeds: int
    ground_truths: int | None
    """How many of each task to run. None means all."""
    blames: Mapping[str, Sequence[FindingRow]]
    """What stgen has said against each task's ground truths."""

    def examined(self, task: Task) -> tuple[Solution, ...]:
        """A jury has few accepted programs, and wants to hear of each."""
        return task.solutions if task.jury_limits else task.solutions[: self.ground_truths]

    def conditions(self) -> Conditions:
        return conditions_on(self.today)


def listed(faults: Mapping[str, str]) -> str:
    """Failing tests, grouped by their errors."""
    by_error: dict[str, list[str]] = {}
    for name, error in faults.items():
        by_error.setdefault(error, []).append(name)
    groups = [f"{some(names)} ({error[:240]})" if any(names) else error[:300] for error, names in by_error.items()]
    return some(groups, "; ")
