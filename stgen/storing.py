"""What a finished search leaves in its task. Nothing that the task had is deleted unless it was shown to be wrong."""

from collections.abc import Collection, Sequence

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Doubt, Role
from coffe_core.judging.validity import Authority
from coffe_core.model.tasks import Recipe, Solution, StressCase, Task, Validity
from stgen.search.counting import Costs
from stgen.search.generators import USER
from stgen.search.objective import EXPOSED
from stgen.search.rules import Rules
from stgen.search.suite import Search
from stgen.search.trials import TOO_LARGE, Rejection, Trial

_SHOWN_WRONG = (Rejection.CONTRACT, Doubt.CONTRADICTED, Rejection.UNREPEATABLE)


def stored_task(task: Task, search: Search, costs: Costs | None, wrong: Collection[Solution]) -> Task:
    """Without its correctness tests. `costs` is None if there is no new suite. `wrong` were given as slow."""
    suite, sources = list(costs.suite) if costs else [], dict(task.generators)
    tests = [_stress_test(task, search, trial, sources) for trial in suite]
    kept, spare = _earlier_tests(task, search, suite)
    slow = _slow_solutions(task, search, wrong)
    task = task.replace(
        tests=(),
        package=(),
        reference=None,
        unchecked_solutions=0,
        stress_tests=(*tests, *kept),
        spare_stress_tests=spare,
        generators=sources,
        slow_solutions=slow,
        wrong_solutions=(*task.wrong_solutions, *(each for each in task.slow_solutions if each not in slow)),
    )
    if costs:
        # A cap below this could not show that a solution is slow.
        cap = round(search.bench.instructions(EXPOSED * max(trial.cells[costs.best].cost or 0 for trial in suite)))
        cap = max(cap, (task.cap or 0) if kept else 0)
        task = task.replace(cap=cap if cap > Limits().instructions else None)
    return with_rules(task, search.bench.rules, is_refuted=any(trial.warning for trial in search.trials))


def refuted_tests(search: Search) -> dict[str, Trial]:
    """The task's earlier stress tests that were shown to be wrong, by their names in the search."""
    existing = (trial for trial in search.trials if trial.candidate.generator.existing)
    return {trial.candidate.generator.name: trial for trial in existing if trial.rejection in _SHOWN_WRONG}


def with_rules(task: Task, rules: Rules, is_refuted: bool = False) -> Task:
    """With a model's validator, or else our own reading, unless a person's generator has refuted it."""
    written = [each for each in rules.contracts if each.validator.authority in (Authority.MODEL, Authority.STATEMENT)]
    if is_refuted:
        return task
    for contract in written:
        validator = contract.validator
        if not validator.program.is_specification and (not task.contract or task.contract_origin):
            task = task.replace(contract=contract.accepting_all_tests(rules.task), contract_origin=validator.author)
    specified = next((each.validator for each in written if each.validator.program.is_specification), None)
    if task.own_specification or specified is None:
        return task
    return task.replace(specification=specified.program.text, specification_origin=specified.author)


def _earlier_tests(task: Task, search: Search, suite: Sequence[Trial]) -> tuple[list[StressCase], list[StressCase]]:
    """Of those that the new suite lacks: the ones that stay beside it, and the spares."""
    kept: list[StressCase] = []
    spare: list[StressCase] = []
    in_suite = {trial.input for trial in suite}
    for number, test in enumerate((*task.stress_tests, *task.spare_stress_tests)):
        trials = [trial for trial in search.trials if trial.candidate.generator.existing is test]
        inputs = {test.input, *(trial.input for trial in trials)}
        if inputs & in_suite or any(trial.rejection in _SHOWN_WRONG for trial in trials):
            continue
        was_not_measured = bool(trials) and trials[-1].rejection in TOO_LARGE
        is_a_persons = any(trial.candidate.generator.origin == USER for trial in trials)
        stays = number < len(task.stress_tests) and (not suite or was_not_measured or is_a_persons)
        (kept if stays else spare).append(test)
    return kept, spare


def _slow_solutions(task: Task, search: Search, wrong: Collection[Solution]) -> list[Solution]:
    """One that differs on an input which is not known to be valid may be right, and stays if the task had it."""
    bench, shown_wrong, doubted = search.bench, {each.all_code for each in wrong}, set()
    for trial in (trial for trial in search.trials if trial.is_valid):
        dissenting = {member.solution.all_code for member in trial.consensus.dissenting}
        doubted |= dissenting
        shown_wrong |= dissenting if bench.validity(trial) is Validity.VALIDATED else set()
    known = doubted | {each.all_code for each in task.slow_solutions}
    new = [each.solution for each in bench.pool if each.role is Role.SLOW and each.solution.all_code not in known]
    return [*(each for each in task.slow_solutions if each.all_code not in shown_wrong), *new]


def _stress_test(task: Task, search: Search, trial: Trial, sources: dict[str, str]) -> StressCase:
    existing = trial.candidate.generator.existing
    recipe = existing.recipe if existing else _shared_recipe(task, trial, sources)
    return StressCase(
        input=trial.input, output=trial.consensus.output, recipe=recipe, validity=search.bench.validity(trial)
    )


def _shared_recipe(task: Task, trial: Trial, sources: dict[str, str]) -> Recipe:
    """Its source goes into `sources`, so that it is stored once."""
    recipe, name = trial.candidate.recipe(trial.size), trial.candidate.generator.name
    if recipe.source == task.own_specification:
        return recipe.replace(source="")
    name = next((known for known, source in sources.items() if source == recipe.source), name)
    while sources.setdefault(name, recipe.source) != recipe.source:
        name += "'"
    return recipe.replace(source="", generator=name)
