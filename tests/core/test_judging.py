"""The consensus and the cost table, which are pure."""

import operator

import pytest

from coffe_core.execution.jobs import Cause, Verdict
from coffe_core.judging.consensus import Doubt, Member, Role, Vote, decide
from coffe_core.judging.costs import CostRow, CostTable, Measurement
from coffe_core.model.tasks import Solution
from coffe_core.model.values import Value

ENDINGS = {"crash": Cause.EXCEPTION, "slow": Cause.CAP, "deep": Cause.RECURSION}


def member(name, role=Role.TRUSTED):
    return Member(str(name), Solution(code=""), role)


def votes(*answers, role=Role.TRUSTED):
    return [
        Vote(member(at, role), None if answer in ENDINGS else Value.of(answer), ENDINGS.get(answer))
        for at, answer in enumerate(answers)
    ]


def row(*cells):
    return CostRow(
        dict(
            enumerate(
                Measurement(*each) if isinstance(each, tuple) else Measurement(Verdict.PASS, each) for each in cells
            )
        )
    )


@pytest.mark.parametrize(
    ("answers", "settings", "result"),
    [
        ((1, "slow", "deep"), {}, 1),
        (("slow", "deep"), {}, Doubt.TOO_COSTLY),
        ((1, "crash"), {}, Doubt.CRASHES),
        ((1, "crash"), {"known_valid": True}, 1),
        ((1, 1, 2, 3), {}, Doubt.SPLIT),
        ((2, 1, 1), {"several_answers": True}, Doubt.SEVERAL_ANSWERS),
        ((1, 1, 1), {"stored": Value.of(2)}, Doubt.CONTRADICTED),
    ],
)
def test_the_decision(answers, settings, result):
    consensus = decide(votes(*answers), operator.eq, **settings)
    assert (consensus.doubt or consensus.output.get()) == result


@pytest.mark.parametrize("role", [Role.CANDIDATE, Role.SLOW, Role.WRONG])
def test_only_ground_truths_vote(role):
    consensus = decide(votes(1) + votes(2, 2, 2, "crash", role=role), operator.eq)
    assert consensus.output == Value.of(1) and len(consensus.dissenting) == 4 and not consensus.blamed


def test_wrong_solutions_count_in_no_spread_and_are_never_the_best():
    right = {member("a"): row(10**8, 10**8), member("b"): row(10**8, 10**8)}
    wrong = {member("c"): row(1, (Verdict.WRONG_ANSWER, 1)), member("d", Role.WRONG): row(1, 1)}
    table = CostTable(wrong | right)
    assert table.spread() == 0 and table.best().name == "a"
    assert table.on([0]).best().name == "c"


def test_the_best_is_a_ground_truth_that_was_not_cut_off():
    rows = {member("cut"): row(1, (Verdict.TIMEOUT, 100)), member("whole"): row(90, 90)}
    assert CostTable({member("candidate", Role.CANDIDATE): row(1, 1), **rows}).best().name == "whole"
