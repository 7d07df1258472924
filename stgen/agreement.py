"""What it means when solutions differ on an input: an invalid input, several right answers, or a wrong solution."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from coffe_core.jobs import Outcome, Verdict
from coffe_core.values import Value
from stgen.pool import Member

_MAJORITY = 2 / 3
_LEAST_WITNESSES = 3
_MOST_WRONG = 1 / 4
_OUT_OF_ROOM = (Verdict.TIMEOUT, Verdict.MEMORY_LIMIT, Verdict.OUTPUT_LIMIT)


class Reason(StrEnum):
    """Why an input was not kept."""

    GENERATOR_FAILED = "the generator failed"
    REPEATED = "it repeats an earlier input"
    CONTRACT = "it breaks the contract"
    OVER_BUDGET = "no ground truth finishes within the budget"
    INVALID = "ground truths crash or split on it, so it is probably invalid"
    SEVERAL_ANSWERS = "ground truths differ, and the task has several right answers but no checker"
    OUTVOTED = "most other correct solutions contradict the ground truth"
    UNREPEATABLE = "its output changes from run to run"
    NOT_PLAIN_DATA = "its output is not plain data"


@dataclass(frozen=True)
class Agreement:
    output: Value | None
    """The expected output, if the input is valid."""
    agreeing: tuple[str, ...] = ()
    dissenting: tuple[str, ...] = ()
    """With an output, these are wrong. Solutions that ran out of time or memory are in neither group."""
    reason: Reason | None = None
    detail: str = ""


def settle(
    outcomes: Sequence[tuple[Member, Outcome]],
    same: Callable[[Value, Value], bool],
    several_answers: bool,
    blamed: Collection[str],
    ground_truth_count: int,
) -> Agreement:
    """`blamed` are the ground truths that were outvoted on earlier inputs."""
    voters = [(member, outcome) for member, outcome in outcomes if not ran_out(outcome)]
    if not any(member.is_ground_truth for member, _ in voters):
        return Agreement(None, reason=Reason.OVER_BUDGET)
    camps: list[tuple[Value, list[Member]]] = []
    for member, outcome in voters:
        if outcome.ok:
            camp = next((members for output, members in camps if same(output, outcome.outputs[0])), None)
            camps.append((outcome.outputs[0], [member])) if camp is None else camp.append(member)
    crash = next((f"{member.name}: {outcome.error}" for member, outcome in voters if not outcome.ok), "")
    if not any(member.is_ground_truth for _, members in camps for member in members):
        return Agreement(None, reason=Reason.INVALID, detail=crash)
    output, winners = max(camps, key=lambda camp: len(camp[1]))
    losers = [member for member, _ in voters if member not in winners]
    names = tuple(member.name for member in winners), tuple(member.name for member in losers)
    reason = _objection(winners, losers, several_answers and len(camps) > 1, blamed, ground_truth_count)
    if reason is None and '{"object":' in output.text:
        reason = Reason.NOT_PLAIN_DATA
    return Agreement(None if reason else output, *names, reason, crash)


def ran_out(outcome: Outcome) -> bool:
    """Running out of time, memory or stack says that a solution is inefficient, and nothing about the input."""
    return outcome.verdict in _OUT_OF_ROOM or outcome.error.startswith("RecursionError")


def _objection(
    winners: list[Member], losers: list[Member], several_answers: bool, blamed: Collection[str], ground_truth_count: int
) -> Reason | None:
    if not losers:
        return None
    if several_answers:
        return Reason.SEVERAL_ANSWERS
    is_clear = len(winners) >= _MAJORITY * (len(winners) + len(losers))
    if not any(member.is_ground_truth for member in winners):
        return Reason.OUTVOTED if is_clear and len(winners) >= _LEAST_WITNESSES else Reason.INVALID
    suspects = {member.name for member in losers if member.is_ground_truth}
    if not suspects:
        # Other solutions only passed the correctness tests, which is what a stress test is meant to improve on.
        return (
            None if len(winners) > len(losers) or sum(each.is_ground_truth for each in winners) > 1 else Reason.INVALID
        )
    # Accepted solutions are seldom wrong. If many would have to be, it is our inputs that are.
    is_rare = len(suspects | set(blamed)) <= _MOST_WRONG * ground_truth_count
    return None if is_clear and is_rare and len(winners) >= _LEAST_WITNESSES else Reason.INVALID
