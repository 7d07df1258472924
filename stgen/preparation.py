"""What a search starts from: a task's solutions, its contracts and its generators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coffe_core.inputs.inference import infer
from coffe_core.inputs.programs import validator_source
from coffe_core.judging.consensus import Member, Role
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from stgen.options import PROPOSERS
from stgen.search import pool
from stgen.search.bench import Bench
from stgen.search.contracts import Authority, Contract, vetted
from stgen.search.effort import Effort
from stgen.search.generators import IMPORTED, INFERRED, USER, Generator, from_source, from_specification, imported


@dataclass(frozen=True)
class Plan:
    """All that decides a task's suite, apart from the task, other solutions and the model's replies."""

    effort: Effort
    count: int
    seed: int
    proposers: tuple[str, ...] = PROPOSERS
    search: str = "guided"
    rounds: int = 2
    generators: tuple[tuple[str, str], ...] = ()
    """A person's own, each with the name of its file."""
    specification: str | None = None


def prepare(runner: Runner, task: Task, plan: Plan, lacks_a_checker: bool = False) -> tuple[Bench, list[Generator]]:
    """A bench with the ground truths and the contracts, and all generators but a model's."""
    truths = pool.seated_truths(runner, task, plan.effort.ground_truths, lacks_a_checker)
    bench = Bench(runner, task, plan.effort, plan.seed, truths, [], lacks_a_checker)
    if task.contract:
        _adopt(bench, vetted(runner, task, Authority.DATASET, task.contract))
    generators = [each for name, source in plan.generators if (each := from_source(source, USER, name))]
    own = plan.specification or task.own_specification
    if own:
        bench.specification = own
        _adopt_specification(bench, Authority.USER, own, USER)
        generators.append(from_specification(own, task.kind, USER))
    else:
        # Inference learns from the code of the ground truths, so it is shown only sound ones.
        inference = infer(task.replace(solutions=[member.solution for member in truths]))
        bench.notes += inference.obstacles
        if inference.stated:
            bench.specification = inference.stated
            _adopt_specification(bench, Authority.STATEMENT, inference.stated, INFERRED)
        if task.model_specification:
            _adopt_specification(bench, Authority.MODEL, task.model_specification, task.specification_origin)
        if inference.safe and INFERRED in plan.proposers:
            generators.append(from_specification(inference.safe, task.kind, INFERRED))
    return bench, [*generators, *(imported(task) if IMPORTED in plan.proposers else ())]


def admit_slow(bench: Bench, solutions: Sequence[Solution], generators: Sequence[Generator]) -> None:
    """Those that are right on the correctness tests, and on small inputs."""
    distinct = {solution.code: solution for solution in solutions}.values()
    faults = {each: pool.fault_of_a_slow_solution(bench.runner, bench.task, each) for each in distinct}
    if passing := [each for each, fault in faults.items() if not fault]:
        truth, inputs = bench.truths[0].solution, bench.small_inputs(generators)
        wrong = [] if bench.several_answers else pool.differing(bench.runner, bench.task, truth, passing, inputs)
        faults |= dict.fromkeys(wrong, "wrong on a small input")
    for number, (solution, fault) in enumerate(faults.items(), start=1):
        name = f"slow {number}: {solution.label}" if solution.label else f"slow {number}"
        if fault:
            bench.notes.append(f"left out {name} ({fault})")
        else:
            bench.pool.append(Member(name, solution, Role.SLOW))


def _adopt_specification(bench: Bench, origin: Authority, text: str, author: str) -> None:
    contract = vetted(bench.runner, bench.task, origin, validator_source(text, bench.task.kind), bench.specification)
    _adopt(bench, replace(contract, specification=text, author=author))


def _adopt(bench: Bench, contract: Contract) -> None:
    origin = contract.origin
    if contract.rejected_tests:
        index, why = contract.rejected_tests[0]
        bench.notes.append(
            f"{len(contract.rejected_tests)} correctness inputs break the {origin}'s rules; test {index}: {why}"
        )
    if origin is Authority.DATASET and not contract.rejects_enough:
        bench.notes.append("the dataset's contract rejects few nearly valid inputs")
    bench.contracts.append(contract)
