"""Settling the right answers of a task's stress tests, and how sure we are that they are valid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Limits, Outcome
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Consensus, Member, Vote, decide, ground_truths
from coffe_core.judging.drawing import input_of
from coffe_core.judging.validity import first_objections, is_undisputed, validators_of
from coffe_core.judging.verdicts import VOTERS, comparer, job_for, judge
from coffe_core.model.tasks import Case, Solution, StressCase, Task, Validity
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_MOST_VOTERS = 9
_VOTING = Limits(cpu_seconds=1)
"""A ground truth that takes longer has no vote, where there are two answers without it."""


def voting_run(runner: Runner, task: Task, solution: Solution, given: Value) -> Outcome:
    """The native run that `settle` makes. Whoever asks for it again finds it in the cache."""
    return runner.run(job_for(task, solution, (given,), limits=_VOTING))


def settle(
    runner: Runner, task: Task, given: Value, stored: Value | None = None, members: Sequence[Member] | None = None
) -> Consensus:
    """Run the members on an input, natively, and decide on its answer.

    By default the first ground truths are asked. If they are not of one mind, more are, and only those that pass
    the correctness tests.
    """
    if members is None:
        first = settle(runner, task, given, stored, ground_truths(task)[:VOTERS])
        if len(task.solutions) < 2 or not (first.doubt or first.dissenting):
            return first
        sound = (member for member in ground_truths(task) if judge(runner, task, member.solution).passed)
        members = list(islice(sound, _MOST_VOTERS))

    def vote(member: Member) -> Vote:
        return Vote.of(member, voting_run(runner, task, member.solution, given))

    votes = list(runner.map_runs(vote, members))
    for at, member in enumerate(members[:VOTERS]):
        if votes[at].ran_out and sum(each.output is not None for each in votes) < (1 if stored else 2):
            votes[at] = Vote.of(member, runner.run(job_for(task, member.solution, (given,), limits=Limits())))
    same, has_checker = comparer(runner, task, given), task.comparison.has_checker
    consensus = decide(votes, same, stored=stored, has_checker=has_checker)
    if consensus.dissenting and several_answers(runner, task):
        return decide(votes, same, stored=stored, several_answers=True)
    return consensus


@dataclass
class Suite:
    """A task's stress tests, by their numbers."""

    cases: dict[int, Case] = field(default_factory=dict)
    unusable: dict[int, str] = field(default_factory=dict)
    """Why each of the others has no input or no right answer."""
    blamed: dict[Member, int] = field(default_factory=dict)
    """The first test on which each of these ground truths is wrong."""


def build_suite(runner: Runner, task: Task, members: Sequence[Member] | None = None) -> Suite:
    """A release, which has a `reference`, has settled its answers. They stand unless `members` are to be asked."""
    suite = Suite()
    for number, test in enumerate(task.stress_tests):
        try:
            given = input_of(runner, task, test)
        except TaskError as error:
            suite.unusable[number] = str(error)
            continue
        if task.reference and test.output and members is None:
            suite.cases[number] = Case(input=given, output=test.output, validity=test.validity)
            continue
        consensus = settle(runner, task, given, test.output, members)
        if consensus.doubt:
            suite.unusable[number] = consensus.reason
        else:
            level = _validity_now(runner, task, test.replace(input=given), consensus)
            suite.cases[number] = Case(input=given, output=consensus.output, validity=level)
        for member in consensus.blamed:
            suite.blamed.setdefault(member, number)
    return suite


def _validity_now(runner: Runner, task: Task, test: StressCase, consensus: Consensus) -> Validity:
    """A test keeps the level that it has, unless the task's validators or its ground truths say more."""
    assert test.input is not None
    validators = validators_of(runner, task)
    if not is_undisputed(consensus):
        return Validity.UNCHECKED
    try:
        if first_objections(runner, task, validators, [test.input])[0]:
            return Validity.UNCHECKED
    except TaskError:
        return test.validity
    is_accepted = any(each.is_whole for each in validators)
    return Validity.VALIDATED if is_accepted and not several_answers(runner, task) else test.validity
