"""What a card says of a dataset's tasks, gathered as they stream by."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from coffe_core.model.reviews import Quality, Review
from coffe_core.model.tasks import GENERATED, Task

GROUND_TRUTHS, UNCHECKED = "Ground truths", "Of these, not checked by the release"


@dataclass(frozen=True)
class Flag:
    task_id: str
    verdict: str
    reason: str


def flag_of(task: Task) -> Flag | None:
    """Unless its stress tests are known to separate solutions."""
    if task.review is None:
        return Flag(task.id, "not reviewed", "stgen has not measured its stress tests as they stand")
    review = task.review.as_counted()
    if review.quality is Quality.SEPARATES:
        return None
    return Flag(task.id, review.quality.replace("_", " "), review.reason)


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
    origins: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By the kind of part, who made it, and a generated test's validity."""
    _flags: list[Flag] = field(default_factory=list)

    def add(self, task: Task) -> None:
        self.tasks += 1
        self.counts.update(
            {
                f"Tasks of kind {task.kind}": 1,
                GROUND_TRUTHS: len(task.solutions),
                UNCHECKED: task.unchecked_solutions,
                "Correctness tests": len(task.tests),
                "Of these, generated": sum(case.group == GENERATED for case in task.tests),
                "Test classes": len(task.unit_tests.classes) if task.unit_tests else 0,
                "Stress tests": len(task.stress_tests),
                "Tasks with reference costs": int(task.reference is not None),
            }
        )
        self.without_ground_truth += not task.solutions
        self.fingerprint |= task.reference.fingerprint if task.reference else {}
        self.cap = max(self.cap, task.cap or 0)
        self.origins.update(_origins(task))
        if task.review:
            self.reviews.append(task.review.as_counted())
            self.slow_solutions += len(task.slow_solutions) if task.review.counted else 0
        if flag := flag_of(task):
            self._flags.append(flag)

    def flagged(self) -> list[Flag]:
        """In a dataset that stgen has never seen, no task stands out for that."""
        return self._flags if self.reviews else []


def _origins(task: Task) -> Iterator[tuple[str, str, str]]:
    for case in task.tests:
        is_generated = case.group == GENERATED
        origin = (case.origin or "stgen harden") if is_generated else ""
        yield "Correctness tests", origin, case.validity if is_generated else ""
    for test in task.stress_tests:
        yield "Stress tests", test.recipe.origin if test.recipe else "", test.validity
    yield from (("Ground truths", solution.origin, "") for solution in task.solutions)
    yield from (("Known slow solutions", solution.origin, "") for solution in task.slow_solutions)
    yield from (("Known wrong solutions", solution.origin, "") for solution in task.wrong_solutions)
    if task.specification:
        yield "Specifications", task.specification_origin, ""
    yield from (("Input validators", "", "") for _ in task.input_validators)
    if task.contract:
        yield "Contracts", task.contract_origin, ""
