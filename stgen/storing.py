"""What a finished search leaves in its task."""

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Doubt, Role
from coffe_core.judging.contracts import objections
from coffe_core.model.tasks import Recipe, StressCase, Task
from stgen.reporting.evidence import Evidence, Status
from stgen.search.bench import Bench
from stgen.search.contracts import Authority
from stgen.search.generators import USER
from stgen.search.objective import EXPOSED
from stgen.search.suite import Search, Test


def stored_task(task: Task, search: Search, evidence: Evidence) -> Task:
    """Without its correctness tests."""
    bench = search.bench
    wrong = {member for _, trial in bench.trials if trial.is_valid for member in trial.consensus.dissenting}
    slow = [member.solution for member in bench.pool if member.role is Role.SLOW and member not in wrong]
    task = task.replace(tests=(), reference=None, slow_solutions=slow or task.slow_solutions)
    for contract in bench.contracts:
        if contract.origin is Authority.MODEL and not (contract.specification or task.contract):
            task = task.replace(contract=contract.accepting_all_tests(bench.task), contract_origin=contract.author)
    if evidence.status is Status.NONE:
        # An earlier test is given up only when it has been shown to be invalid.
        refuted = [
            series.generator.fixed for series, trial in bench.trials if trial.rejection not in (None, Doubt.TOO_COSTLY)
        ]
        kept = [test for test in task.stress_tests if not any(test is each for each in refuted)]
        return _with_specification(task.replace(stress_tests=kept), bench)
    sources: dict[str, str] = {}
    tests = [test.case for test in search.suite]
    recipes = [_recipe(test, task, bench.specification, sources) for test in search.suite]
    stress_tests = [
        StressCase(input=case.input, output=case.output, recipe=each) for case, each in zip(tests, recipes, strict=True)
    ]
    # A cap below this could not show that a solution is slow.
    cap = EXPOSED * max(test.best_cost for test in evidence.tests)
    task = task.replace(stress_tests=stress_tests, generators=sources, cap=cap if cap > Limits().instructions else None)
    return _with_specification(task, bench)


def _recipe(test: Test, task: Task, specification: str | None, sources: dict[str, str]) -> Recipe | None:
    """Its source goes into `sources`, so that it is stored once."""
    generator = test.series.generator
    if generator.fixed is None:
        recipe, name = generator.stored_recipe(test.series.setting, test.trial.size, test.series.seed), generator.name
    elif (earlier := generator.fixed.recipe) and earlier.kind in ("generator", "specification"):
        source = task.generators.get(earlier.generator) or earlier.source or task.specification
        recipe, name = earlier.replace(source=source, generator=""), earlier.generator or earlier.kind
    else:
        return generator.fixed.recipe
    if recipe.kind == "specification" and generator.origin == USER and recipe.source == specification:
        return recipe.replace(source="")
    while sources.setdefault(name, recipe.source) != recipe.source:
        name += "'"
    return recipe.replace(source="", generator=name)


def _with_specification(task: Task, bench: Bench) -> Task:
    """A person's, or else a model's or our own reading, unless a kept test that somebody vouched for refutes it."""
    inputs = [test.input for test in task.stress_tests if test.input]
    written = {contract.origin: contract for contract in bench.contracts if contract.specification}
    for contract in filter(None, map(written.get, (Authority.USER, Authority.MODEL, Authority.STATEMENT))):
        objected = (objections(bench.runner, task.kind, contract.source, [given])[0] for given in inputs)
        if contract.origin is Authority.USER or not any(objected):
            return task.replace(specification=contract.specification, specification_origin=contract.author)
    return task.replace(specification=None, specification_origin="")
