"""One task, from its solutions and contracts to its stress tests and their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from coffe_core.errors import TaskError
from coffe_core.judging import answers
from coffe_core.judging.consensus import Doubt
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import Kind, Solution, StressCase, Task
from coffe_core.runner import Runner
from coffe_core.storage.records import Record
from stgen.inference.arguments import infer_arguments
from stgen.inference.result import Inference
from stgen.inference.stdin import infer_stdin
from stgen.llm.proposer import ModelProposer
from stgen.llm.source import ReplySource
from stgen.options import PROPOSERS
from stgen.reporting.evidence import Evidence, Status
from stgen.reporting.gathering import gather
from stgen.search import pool
from stgen.search.bench import Bench, Trial
from stgen.search.contracts import Contract, Origin, binding, vetted
from stgen.search.effort import Effort
from stgen.search.generators import imported
from stgen.search.suite import Search


@dataclass(frozen=True)
class Plan:
    """All that decides a task's suite, apart from the task, the extra solutions and the model's replies."""

    effort: Effort
    count: int
    seed: int
    proposers: tuple[str, ...] = PROPOSERS
    search: str = "guided"


class GeneratedSuite(Record):
    stress_tests: tuple[StressCase, ...]
    contract: str | None
    evidence: Evidence
    is_final: bool = True
    """False if a model's reply is outstanding, so that another run may do better."""


def generate_task(
    runner: Runner, task: Task, plan: Plan, extras: Sequence[Solution], reply_source: ReplySource | None
) -> GeneratedSuite:
    try:
        bench, inference = prepare(runner, task, plan, extras)
        model = ModelProposer(reply_source) if reply_source and "llm" in plan.proposers else None
        offered = {
            "llm": model.propose(bench) if model else (),
            "inferred": inference.generators,
            "imported": imported(task),
        }
        generators = [generator for name in PROPOSERS if name in plan.proposers for generator in offered[name]]
        search = Search(bench, plan.count)
        if not (reply_source and reply_source.only_collects):
            search.run(generators, plan.search)
        return _result(task, search, is_final=model is None or model.has_all_replies)
    except TaskError as error:
        evidence = Evidence(task_id=task.id, status=Status.NONE, reason=str(error))
        return GeneratedSuite(stress_tests=task.stress_tests, contract=task.contract, evidence=evidence)


def prepare(runner: Runner, task: Task, plan: Plan, extras: Sequence[Solution]) -> tuple[Bench, Inference]:
    """A bench with the task's correct solutions and its contracts. Raises TaskError if there can be none."""
    if task.kind is Kind.CLASS:
        raise TaskError("a class task has unit tests and no inputs to grow")
    if not task.solutions:
        raise TaskError("it has no ground truth to validate inputs against")
    task = with_outputs(runner, task)
    members = pool.Pool()
    members.admit(runner, task, pool.sampled_truths(task, plan.effort.ground_truths), plan.effort.ground_truths)
    if not members.members:
        verdicts = ", ".join(sorted(set(members.failures.values())))
        raise TaskError(
            f"none of the {len(members.failures)} ground truths tried passes its correctness tests ({verdicts})"
        )
    several_answers = answers.several_answers(runner, task) is not None
    members.admit(runner, task, pool.extras(extras), plan.effort.extra_solutions)
    bench = Bench(runner, task, plan.effort, plan.seed, members, [], several_answers)
    if several_answers:
        bench.notes.append(
            "the task seems to have several right answers and no checker, so other right outputs would fail"
        )
    inference = infer_stdin(task) if task.kind is Kind.STDIN else infer_arguments(task)
    sources: dict[Origin, str | None] = {
        "dataset": task.contract,
        "statement": inference.stated,
        "tests": inference.observed,
    }
    for origin, source in sources.items():
        if source:
            _adopt(bench, origin, source, is_in_doubt=origin == "statement" and bool(inference.obstacles))
    bench.notes += inference.obstacles
    return bench, inference


def _adopt(bench: Bench, origin: Origin, source: str, is_in_doubt: bool) -> None:
    contract = vetted(bench.runner, bench.task, origin, source)
    if contract.rejected_tests and is_in_doubt:
        return  # We could not read all of the statement, so the fault is more likely ours than the tests'.
    if contract.rejected_tests and origin != "tests":
        index, why = contract.rejected_tests[0]
        bench.notes.append(
            f"{len(contract.rejected_tests)} correctness inputs break the {origin}'s rules; test {index}: {why}"
        )
    if not contract.rejects_enough and origin == "dataset":
        bench.notes.append("the dataset's contract rejects few nearly valid inputs")
    bench.contracts.append(contract)


def stored_contract(bench: Bench) -> str | None:
    """The most authoritative contract that rejects something. Every test that we keep meets it."""
    usable: list[Contract] = [contract for contract in binding(bench.contracts, "imported") if contract.rejects_enough]
    return usable[0].accepting_all_tests(bench.task) if usable else bench.task.contract


def _result(task: Task, search: Search, is_final: bool) -> GeneratedSuite:
    evidence = gather(search)
    if evidence.status is not Status.NONE:
        tests = tuple(map(_stress_case, search.suite))
    else:
        # An earlier test is given up only when it has been shown to be invalid.
        refuted = [
            trial.candidate.generator.fixed
            for trial in search.bench.trials
            if not trial.valid and trial.reason is not Doubt.TOO_COSTLY
        ]
        tests = tuple(test for test in task.stress_tests if not any(test is each for each in refuted))
    return GeneratedSuite(
        stress_tests=tests, contract=stored_contract(search.bench), evidence=evidence, is_final=is_final
    )


def _stress_case(trial: Trial) -> StressCase:
    candidate = trial.candidate
    recipe = candidate.generator.recipe(candidate.setting, candidate.size, candidate.seed)
    return StressCase(input=trial.input, output=trial.output, recipe=recipe)
