"""One task, from its solutions and contracts to its stress tests and their evidence."""

from collections.abc import Sequence

from coffe_core import __version__
from coffe_core.errors import TaskError
from coffe_core.formats.findings import SEVERAL_ANSWERS, FindingRow, wrong_ground_truth
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Role
from coffe_core.judging.verdicts import with_outputs
from coffe_core.model.tasks import Kind, Review, Solution, Task
from coffe_core.runner import Runner
from coffe_core.storage.records import Record
from stgen.llm.feedback import feedback
from stgen.llm.setter import Setter
from stgen.llm.source import ReplySource
from stgen.preparation import Plan, admit_slow, prepare
from stgen.references import Prediction, with_references
from stgen.reporting.evidence import Evidence, Status
from stgen.reporting.gathering import counterexamples, gather
from stgen.reporting.review import reach, verdict
from stgen.search import pool
from stgen.search.exposure import Costs, costs_of
from stgen.search.generators import Generator
from stgen.search.suite import Search
from stgen.storing import stored_task


class GeneratedSuite(Record):
    task: Task
    """Without its correctness tests, which stay as they are."""
    evidence: Evidence
    findings: tuple[FindingRow, ...] = ()
    is_final: bool = True
    """False if a model's reply is outstanding, so that another run may do better."""


def generate_task(
    runner: Runner,
    task: Task,
    plan: Plan,
    extras: Sequence[Solution] = (),
    reply_source: ReplySource | None = None,
    references: Sequence[Prediction] = (),
) -> GeneratedSuite:
    try:
        if task.kind is Kind.CLASS:
            raise TaskError("a class task has unit tests and no inputs to grow")
        if references and not task.solutions:
            task = with_references(runner, task, references, plan)
        if not task.solutions:
            raise TaskError("it has no ground truth to validate inputs against. --references can supply some")
        result = _generate(runner, task, plan, extras, reply_source)
    except TaskError as error:
        evidence = Evidence(task_id=task.id, status=Status.NONE, reason=str(error))
        result = GeneratedSuite(task=task.replace(tests=()), evidence=evidence)
    return _reviewed(result, plan, reply_source)


def _generate(
    runner: Runner, task: Task, plan: Plan, extras: Sequence[Solution], reply_source: ReplySource | None
) -> GeneratedSuite:
    ready = with_outputs(runner, task)
    setter = Setter(reply_source, runner, ready) if reply_source else None
    doubt = several_answers(runner, ready)
    bench, generators = prepare(runner, ready, plan, lacks_a_checker=bool(doubt))
    written, slow, checker = [], list(task.slow_solutions), None
    if setter:
        # All is asked before anything is searched, so that a batch needs few rounds.
        setter.contract(bench)
        written, slow = setter.generators(bench), [*slow, *setter.slow_solutions(bench)]
        if doubt and (checker := setter.checker(doubt)):
            bench.task = ready.replace(comparison=ready.comparison.replace(checker=checker.source))
            bench.pool, bench.several_answers = (
                pool.seated_truths(runner, bench.task, plan.effort.ground_truths, False),
                False,
            )
    search, exposed, costs = Search(bench, plan.count, guided=plan.search == "guided"), [], None
    if not (reply_source and reply_source.only_collects):
        bench.pool += pool.seated_candidates(runner, bench.task, extras, plan.effort.extra_solutions)
        admit_slow(bench, slow, [*written, *generators])
        costs = _searched(search, [*written, *generators])
        exposed.append(_exposed(costs))
        for _ in range(plan.rounds):
            better = setter.better_generators(bench, feedback(search, costs, written)) if setter else None
            if better is None:
                break
            costs, written = _searched(search, better), better
            exposed.append(_exposed(costs))
    bench.notes += setter.notes if setter else ()
    wrong = [] if bench.several_answers else list(counterexamples(bench))
    evidence = gather(search, costs).replace(
        wrong_ground_truths=[example for _, example, _ in wrong],
        several_answers=doubt or "",
        has_proposed_checker=checker is not None,
        exposed_by_round=exposed if setter else (),
        tokens=setter.tokens if setter else 0,
    )
    findings = [
        wrong_ground_truth(
            task, member.solution, f"{member.name} gives {each.actual:.80}, not {each.expected:.80}", recipe
        )
        for member, each, recipe in wrong
    ]
    if doubt:
        findings.append(FindingRow(task_id=task.id, kind=SEVERAL_ANSWERS, evidence=doubt))
    if checker and setter:
        credit = f"model-written ({setter.source.model})"
        findings[-1] = findings[-1].replace(checker=checker.source, credit=credit, witness=checker.witnesses())
    return GeneratedSuite(
        task=stored_task(task, search, evidence),
        evidence=evidence,
        findings=(*findings, *(setter.findings if setter else ())),
        is_final=not (setter and setter.is_waiting),
    )


def _searched(search: Search, generators: Sequence[Generator]) -> Costs | None:
    search.add(generators)
    costs = costs_of(search)
    if costs and costs.unexposed():  # What was counted since the first choice may show a better one.
        search.select()
        return costs_of(search)
    return costs


def _exposed(costs: Costs | None) -> int:
    return sum(costs.is_exposed(member) for member in costs.table.rows if member.role is Role.SLOW) if costs else 0


def _reviewed(result: GeneratedSuite, plan: Plan, reply_source: ReplySource | None) -> GeneratedSuite:
    evidence = result.evidence
    quality, reason = verdict(evidence)
    review = Review(
        quality=quality,
        reason=reason,
        spread=evidence.spread_after,
        reach=reach(evidence),
        slow_exposed=sum(bool(each.exposed) for each in evidence.solutions),
        toolkit=__version__,
        effort=plan.effort.name,
        seed=plan.seed,
        model=reply_source.model if reply_source else None,
    )
    settings = reply_source.settings if reply_source and evidence.tokens else {}
    evidence = evidence.replace(review=review, model_settings=settings)
    return result.replace(task=result.task.replace(review=review), evidence=evidence)
