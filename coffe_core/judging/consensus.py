"""The one decision on an input's right answer. It is pure: `stress.settle` runs the solutions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Outcome
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Solution, Task
from coffe_core.model.values import Value


class Role(StrEnum):
    TRUSTED = "trusted"
    """A ground truth. Only these vote."""
    CANDIDATE = "candidate"
    """It has passed the correctness tests, and no more is known of it."""
    SLOW = "slow"
    """Believed right, and known to be slow."""
    WRONG = "wrong"
    """Known to be wrong. It never counts in a spread."""


@dataclass(frozen=True)
class Member:
    """A solution, and its part in a decision."""

    name: str
    solution: Solution = field(hash=False)
    role: Role = field(hash=False)
    number: int = 0
    """A ground truth's place among its task's solutions."""


@dataclass(frozen=True)
class Vote:
    member: Member
    output: Value | None
    cause: Cause | None = None
    error: str = ""

    @classmethod
    def of(cls, member: Member, outcome: Outcome) -> Self:
        return cls(member, outcome.outputs[0] if outcome.ok else None, outcome.cause, outcome.error)

    @property
    def ran_out(self) -> bool:
        return self.output is None and self.cause in OUT_OF_ROOM


class Doubt(StrEnum):
    """Why an input has no right answer that we can stand behind."""

    TOO_COSTLY = "no ground truth finishes it within the limits"
    CRASHES = "ground truths crash on it, so it is probably invalid"
    SPLIT = "no majority of the ground truths gives one answer"
    SEVERAL_ANSWERS = "ground truths differ, and the task has several right answers but no checker"
    CONTRADICTED = "the ground truths contradict its stored output"
    NOT_PLAIN_DATA = "its output is not plain data"


@dataclass(frozen=True)
class Consensus:
    output: Value | None
    """None exactly when there is a `doubt`."""
    agreeing: tuple[Member, ...] = ()
    dissenting: tuple[Member, ...] = ()
    """They crash or give another answer than the leading one. Those that ran out of room are in neither group."""
    doubt: Doubt | None = None
    detail: str = ""

    @property
    def reason(self) -> str:
        return f"{self.doubt} ({self.detail})" if self.detail else str(self.doubt)

    @property
    def blamed(self) -> tuple[Member, ...]:
        """The ground truths that this input shows to be wrong."""
        return tuple(member for member in self.dissenting if member.role is Role.TRUSTED and not self.doubt)


def ground_truths(task: Task, language: Language | None = None) -> list[Member]:
    """All of them vote on answers. Costs are compared only among those of one language."""
    members = (Member(f"ground truth {at}", each, Role.TRUSTED, at) for at, each in enumerate(task.solutions))
    return [member for member in members if language in (None, member.solution.language)]


def decide(
    votes: Sequence[Vote],
    same: Callable[[Value, Value], bool],
    *,
    stored: Value | None = None,
    known_valid: bool = False,
    several_answers: bool = False,
    has_checker: bool = False,
) -> Consensus:
    """The answer of a majority of the ground truths. `same(expected, actual)` compares two outputs.

    A stored output has a vote, and is confirmed or put in doubt, but never replaced. A crash votes against every
    answer, unless the input is known to be valid, as one with a stored output is. An answer that a checker finds
    better than the commonest one takes its place, and needs a majority too.
    """
    trusted = [each for each in votes if each.member.role is Role.TRUSTED and not each.ran_out]
    answers = [each.output for each in trusted if each.output is not None]
    crash = next((f"{each.member.name}: {each.error}" for each in trusted if each.output is None), "")
    if not answers:
        return Consensus(None, doubt=Doubt.CRASHES if trusted else Doubt.TOO_COSTLY, detail=crash)
    leading = stored or _commonest(answers, same)
    if has_checker and not stored:
        leading = best_answer([leading, *answers], same)
    finished = [each for each in votes if not each.ran_out]
    agreeing = tuple(each.member for each in finished if each.output is not None and same(leading, each.output))
    dissenting = tuple(each.member for each in finished if each.member not in agreeing)
    support = sum(member.role is Role.TRUSTED for member in agreeing)
    rivals, crashes = len(answers) - support, len(trusted) - len(answers)
    doubt = None
    if not leading.is_plain and not same(leading, leading):
        doubt = Doubt.NOT_PLAIN_DATA
    elif rivals and several_answers:
        doubt = Doubt.SEVERAL_ANSWERS
    elif stored and support < rivals:
        doubt = Doubt.CONTRADICTED
    elif not stored and support <= rivals:
        doubt = Doubt.SPLIT
    elif not (stored or known_valid) and support <= rivals + crashes:
        doubt = Doubt.CRASHES
    rival = next((each for each in trusted if each.output is not None and each.member in dissenting), None)
    detail = crash
    if rival and rival.output:
        detail = f"{rival.member.name} gives {rival.output.preview(40)}, not {leading.preview(40)}"
    return Consensus(None if doubt else leading, agreeing, dissenting, doubt, detail)


def best_answer(answers: Sequence[Value], same: Callable[[Value, Value], bool]) -> Value:
    """The first, unless a checker finds another better: it may accept any that is at least as good as the expected one.

    Ask this only of a checker. A tolerance can also hold one way alone, since an expected integer is exact.
    """
    best = answers[0]
    for answer in answers[1:]:
        if same(best, answer) and not same(answer, best):
            best = answer
    return best


def _commonest(answers: Sequence[Value], same: Callable[[Value, Value], bool]) -> Value:
    votes: Counter[Value] = Counter()
    for answer in answers:
        votes[next((earlier for earlier in votes if same(earlier, answer)), answer)] += 1
    return votes.most_common(1)[0][0]
