"""What a finished search leaves in its task."""

from coffe_core.execution.jobs import Limits
from coffe_core.judging.consensus import Doubt, Role
from coffe_core.judging.contracts import objections
from coffe_core.model.tasks import Recipe, StressCase, Task
from stgen.reporting.evidence import Evidence, Status
from stgen.search.bench import Bench
from stgen.search.contracts import Authority
from stgen.search.exposure import EXPOSED
from stgen.search.generators import INFERRED, USER
from stgen.search.suite import Search, Test


def stored_task(task: Task, search: Search, evidence: Evidence, model_origin: str) -> Task:
    """Without its correctness tests."""
    bench = search.bench
    wrong = {member for _, trial in bench.trials if trial.is_valid for member in trial.consensus.dissenting}
    slow = [member.solution for member in bench.pool if member.role is Role.SLOW and member not in wrong]
    task = task.replace(tests=(), reference=None, slow_solutions=slow or task.slow_solutions)
    for contract in bench.contracts:
        if contract.origin is Authority.MODEL and not task.contract:
            task = task.replace(contract=contract.accepting_all_tests(bench.task), contract_origin=model_origin)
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
    """Our reading of the statement is stored unless a kept test, which somebody else vouched for, refutes it."""
    for contract in bench.contracts:
        if contract.origin is Authority.USER:
            return task.replace(specification=bench.specification, specification_origin=USER)
        if contract.origin is Authority.STATEMENT:
            inputs = [test.input for test in task.stress_tests if test.input]
            if not any(objections(bench.runner, task.kind, contract.source, [given])[0] for given in inputs):
                return task.replace(specification=bench.specification, specification_origin=INFERRED)
    return task.replace(specification=None, specification_origin="")
