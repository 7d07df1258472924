"""What a card says of a dataset's tasks, gathered as they stream by."""

from collections import Counter
from dataclasses import dataclass, field

from coffe_core.model.tasks import GENERATED, Quality, Review, Task


@dataclass(frozen=True)
class Flag:
    task_id: str
    verdict: str
    reason: str


def flag_of(task: Task) -> Flag | None:
    """Unless its stress tests are known to separate solutions."""
    if task.review is None:
        return Flag(task.id, "not reviewed", "stgen has not measured its stress tests as they stand")
    if task.review.quality is Quality.SEPARATES:
        return None
    return Flag(task.id, task.review.quality.replace("_", " "), task.review.reason)


@dataclass
class Census:
    tasks: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    without_ground_truth: int = 0
    fingerprint: dict[str, str] = field(default_factory=dict)
    cap: int = 0
    reviews: list[Review] = field(default_factory=list)
    slow_solutions: int = 0
    """Of the reviewed tasks."""
    origins: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By the kind of part, and who made it."""
    _flags: list[Flag] = field(default_factory=list)

    def add(self, task: Task) -> None:
        self.tasks += 1
        self.counts.update(
            {
                f"Tasks of kind {task.kind}": 1,
                "Ground truths": len(task.solutions),
                "Correctness tests": len(task.tests),
                "Of these, generated": sum(case.group == GENERATED for case in task.tests),
                "Test classes": len(task.unit_tests.classes) if task.unit_tests else 0,
                "Stress tests": len(task.stress_tests),
                "Tasks with reference costs": int(task.reference is not None),
            }
        )
        self.without_ground_truth += not task.solutions
        self.fingerprint = task.reference.fingerprint if task.reference else self.fingerprint
        self.cap = max(self.cap, task.cap or 0)
        self.origins.update(_origins(task))
        if task.review:
            self.reviews.append(task.review)
            self.slow_solutions += len(task.slow_solutions)
        if flag := flag_of(task):
            self._flags.append(flag)

    def flagged(self) -> list[Flag]:
        """In a dataset that stgen has never seen, no task stands out for that."""
        return self._flags if self.reviews else []


def _origins(task: Task) -> list[tuple[str, str]]:
    return [
        *(("Ground truths", solution.origin) for solution in task.solutions),
        *(("Known slow solutions", solution.origin) for solution in task.slow_solutions),
        *(("Known wrong solutions", solution.origin) for solution in task.wrong_solutions),
        *(("Stress tests", test.recipe.origin if test.recipe else "") for test in task.stress_tests),
        *([("Specifications", task.specification_origin)] if task.specification else []),
        *([("Contracts", task.contract_origin)] if task.contract else []),
    ]
