"""The correct solutions whose costs a suite should spread."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.consensus import Member, Role, ground_truths
from coffe_core.judging.verdicts import judge
from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.runner import Runner

# A program starts once for each test, so with hundreds of tests the check would cost more than the search.
_MAX_STDIN_TESTS = 10
_CANDIDATES_PER_SEAT = 4
_SLOW_TO_COUNT = re.compile(r"\b(?:import|from) (?:numpy|scipy|numba)\b")


@dataclass
class Pool:
    members: list[Member] = field(default_factory=list)
    failures: dict[str, Verdict] = field(default_factory=dict)

    def admit(self, runner: Runner, task: Task, candidates: Iterable[Member], seats: int) -> None:
        """Add up to `seats` candidates that pass the correctness tests and are new."""
        step = max(1, len(task.tests) // _MAX_STDIN_TESTS) if task.kind is Kind.STDIN else 1
        sampled = task.model_copy(update={"tests": task.tests[::step]})
        full = len(self.members) + seats
        for candidate in candidates:
            if len(self.members) == full:
                return
            if any(candidate.solution.code.split() == member.solution.code.split() for member in self.members):
                continue
            judgement = judge(runner, sampled, candidate.solution)
            if judgement.passed:
                self.members.append(candidate)
            else:
                self.failures[candidate.name] = judgement.verdict


def sampled_truths(task: Task, seats: int) -> list[Member]:
    """Candidates: the source's best, then an even sample, since sources often sort their solutions by speed."""
    members = ground_truths(task)
    order = sorted(
        _evenly(len(task.solutions), seats), key=lambda at: bool(_SLOW_TO_COUNT.search(task.solutions[at].code))
    )
    return [members[at] for at in order[: seats * _CANDIDATES_PER_SEAT]]


def extras(solutions: Sequence[Solution]) -> list[Member]:
    return [Member(solution.label, solution, Role.CANDIDATE) for solution in solutions]


def _evenly(count: int, seats: int) -> list[int]:
    step = max(1, count // seats)
    return [at for offset in range(step) for at in range(offset, count, step)]
