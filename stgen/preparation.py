"""What a search starts from: a task's solutions, its rules and its generators."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Cause
from coffe_core.judging.consensus import Member, Role
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from stgen.options import PROPOSERS
from stgen.search import pool
from stgen.search.bench import Bench
from stgen.search.effort import Effort
from stgen.search.generators import IMPORTED, INFERRED, USER, Generator, from_source, from_test
from stgen.search.rules import Rules


@dataclass(frozen=True)
class Plan:
    """All that decides a task's suite, apart from the task, other solutions and the model's replies."""

    effort: Effort
    count: int
    seed: int
    proposers: tuple[str, ...] = PROPOSERS
    search: str = "guided"
    rounds: int = 2
    generators: tuple[Generator, ...] = ()
    """A person's own."""
    specification: str | None = None
    language: Language | None = None

    def language_for(self, task: Task) -> Language:
        """The one in which costs are compared: the one asked for, if the task has a ground truth in it."""
        is_possible = any(solution.language is self.language for solution in task.solutions)
        return self.language if self.language and is_possible else task.language

    def applied_to(self, task: Task) -> Task:
        if self.specification is None:
            return task
        return task.replace(specification=self.specification, specification_origin=USER)


@dataclass
class Admission:
    """Which of some solutions that are said to be right can be counted along."""

    admitted: list[Solution] = field(default_factory=list)
    wrong: list[Solution] = field(default_factory=list)
    """Shown to be so, on a correctness test or on a validated input."""
    reasons: dict[Solution, str] = field(default_factory=dict)
    """For all that are not admitted."""


def prepare(runner: Runner, task: Task, plan: Plan, lacks_a_checker: bool = False) -> Bench:
    """With the ground truths of one language alone in its pool."""
    truths = pool.passing_truths(runner, task, plan.effort.ground_truths, lacks_a_checker, plan.language_for(task))
    voters = pool.truths_in_other_languages(runner, task, truths[0].solution.language)
    rules = Rules.of(runner, task.replace(solutions=[member.solution for member in (*truths, *voters)]))
    return Bench(runner, task, plan.effort, plan.seed, tuple(truths), rules, lacks_a_checker, tuple(voters))


def generators_for(bench: Bench, plan: Plan, written: Sequence[Generator] = ()) -> tuple[list[Generator], list[str]]:
    """All of them, beginning with those that a model has `written`, and a note on each that cannot be used."""
    generators = [*written, *plan.generators, *bench.rules.generators(INFERRED in plan.proposers)]
    stored, notes = _stored_generators(bench) if IMPORTED in plan.proposers else ([], [])
    generators += [each for each in stored if each.source not in [other.source for other in generators]]
    if not (generators or bench.task.stress_tests) and INFERRED in plan.proposers:
        generators = bench.rules.last_resort()
    tests = enumerate((*bench.task.stress_tests, *bench.task.spare_stress_tests))
    existing = [from_test(number, test) for number, test in tests]
    return [*generators, *(each for each in existing if IMPORTED in plan.proposers or each.origin == USER)], notes


def _stored_generators(bench: Bench) -> tuple[list[Generator], list[str]]:
    task, generators, notes = bench.task, [], []
    tests = (*task.stress_tests, *task.spare_stress_tests)
    recipes = {test.recipe.generator: test.recipe for test in tests if test.recipe}
    for name, source in task.generators.items():
        if name in recipes and recipes[name].kind != "generator":
            continue
        try:
            generators.append(
                from_source(bench.runner, source, recipes[name].origin if name in recipes else USER, name)
            )
        except TaskError as error:
            notes.append(f"the generator {name} cannot be used: {error}")
    return generators, notes


def admit(bench: Bench, solutions: Sequence[Solution], generators: Sequence[Generator]) -> Admission:
    """Those that are right on the correctness tests, and on small inputs."""
    result, passing = Admission(), []
    for solution in {solution.all_code: solution for solution in solutions}.values():
        judgement = pool.judged_patiently(bench.runner, bench.task, solution)
        if judgement.passed:
            passing.append(solution)
            continue
        result.reasons[solution] = f"{judgement.verdict} on a correctness test"
        never_ran = judgement.missing_package or judgement.cause is Cause.SYNTAX
        if not (judgement.cause in OUT_OF_ROOM or never_ran or bench.several_answers):
            result.wrong.append(solution)
    inputs = bench.small_inputs(generators) if passing and not bench.several_answers else []
    differs = pool.disagreements(bench.runner, bench.task, bench.truths[0].solution, passing, inputs) if inputs else {}
    for solution in passing:
        if not differs.get(solution):
            result.admitted.append(solution)
            continue
        result.reasons[solution] = "wrong on a small input"
        if bench.rules.has_whole_validator:
            result.wrong.append(solution)
    return result


def slow_members(solutions: Sequence[Solution]) -> dict[Solution, Member]:
    numbered = enumerate({solution.all_code: solution for solution in solutions}.values(), start=1)
    return {
        each: Member(f"slow {at}: {each.label}" if each.label else f"slow {at}", each, Role.SLOW)
        for at, each in numbered
    }
