"""Building a stress test's input, and settling its right answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from coffe_core.errors import InputError, TaskError
from coffe_core.execution.jobs import Conditions, Limits
from coffe_core.inputs.programs import generator_program
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Ballot, Consensus, Member, decide, ground_truths
from coffe_core.judging.harnesses import guest_job
from coffe_core.judging.verdicts import PANEL, comparer, job_for, judge
from coffe_core.model.tasks import Case, Kind, Recipe, StressCase, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_COFFE_SEED = 1024
_WIDE_PANEL = 9


def build_input(runner: Runner, kind: Kind, recipe: Recipe, cache: bool = True, limits: Limits = Limits()) -> Value:
    """Run the recipe in the sandbox. Raises TaskError if it fails. A specification's text is its `source`."""
    if recipe.kind == "specification":
        recipe = recipe.replace(kind="generator", source=generator_program(recipe.source, kind).source)
    source, expression = ("", recipe.source) if recipe.kind == "expression" else (recipe.source, "")
    arguments = recipe.kind, expression, recipe.seed, recipe.size, recipe.parameters
    job = guest_job(source, "coffe_core.judging.harnesses.recipes", "coffe_toolkit_build", *arguments, limits=limits)
    conditions = Conditions(random_seed=recipe.seed if recipe.kind == "generator" else _COFFE_SEED)
    outcome = runner.run(replace(job, conditions=conditions), cache)
    if not outcome.ok:
        raise TaskError(f"{outcome.verdict}: {outcome.error}")
    (made,) = outcome.outputs
    if not made.is_plain:
        raise TaskError("the input holds an object that is not plain data")
    if kind is Kind.STDIN and made.is_list and len(listed := made.get()) == 1:
        made = Value.of(listed[0])  # Some of COFFE's scripts return the text in a list, as its test files hold it.
    if not (made.is_text if kind is Kind.STDIN else made.is_list):
        wanted = "one string" if kind is Kind.STDIN else "a list of arguments"
        raise TaskError(f"the input must be {wanted}, not {made.preview(60)}")
    return made


def input_of(runner: Runner, task: Task, test: StressCase) -> Value:
    if test.input is not None:
        return test.input
    recipe = test.recipe
    assert recipe is not None
    own = (task.specification or "") if recipe.kind == "specification" else ""
    try:
        source = task.generators.get(recipe.generator, recipe.source or own)
        return build_input(runner, task.kind, recipe.replace(source=source))
    except InputError as error:
        raise TaskError(f"it cannot be built: {error}") from error


def settle(
    runner: Runner, task: Task, given: Value, stored: Value | None = None, members: Sequence[Member] | None = None
) -> Consensus:
    """Run the members on an input, natively, and decide on its answer.

    By default the first ground truths are asked. If they are not of one mind, more are, and only those that pass
    the correctness tests.
    """
    if members is None:
        first = settle(runner, task, given, stored, ground_truths(task)[:PANEL])
        if len(task.solutions) < 2 or not (first.doubt or first.dissenting):
            return first
        sound = (member for member in ground_truths(task) if judge(runner, task, member.solution).passed)
        members = list(islice(sound, _WIDE_PANEL))

    def ballot(member: Member) -> Ballot:
        return Ballot.of(member, runner.run(job_for(task, member.solution, (given,), limits=Limits())))

    ballots = list(runner.map_runs(ballot, members))
    consensus = decide(ballots, comparer(runner, task, given), stored=stored)
    if consensus.dissenting and several_answers(runner, task):
        return decide(ballots, comparer(runner, task, given), stored=stored, several_answers=True)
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
        is_settled = task.reference and test.output and members is None
        consensus = Consensus(test.output) if is_settled else settle(runner, task, given, test.output, members)
        if consensus.doubt:
            suite.unusable[number] = consensus.reason
        else:
            suite.cases[number] = Case(input=given, output=consensus.output)
        for member in consensus.blamed:
            suite.blamed.setdefault(member, number)
    return suite
