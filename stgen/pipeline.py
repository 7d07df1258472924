"""One task, from its solutions and rules to its stress tests and their evidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from coffe_core import __version__
from coffe_core.errors import TaskError, one_task
from coffe_core.execution.jobs import BY_THE_CLOCK, Cause
from coffe_core.formats.findings import SEVERAL_ANSWERS, FindingRow, wrong_ground_truth
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.verdicts import judge, with_outputs
from coffe_core.model.reviews import Review
from coffe_core.model.tasks import Kind, Solution, Task
from coffe_core.runner import Runner
from coffe_core.storage.records import Record
from stgen.llm.checkers import CheckerTrial
from stgen.llm.feedback import feedback
from stgen.llm.setter import Setter
from stgen.llm.source import ReplySource
from stgen.preparation import Admission, Plan, admit, generators_for, prepare, slow_members
from stgen.references import Prediction, with_references
from stgen.reporting.concerns import about_own_solutions, about_own_specification, about_rules, about_suite
from stgen.reporting.counterexamples import counterexamples
from stgen.reporting.evidence import Evidence, Status
from stgen.reporting.gathering import gather
from stgen.reporting.review import least_reach, suite_reach, verdict
from stgen.search import pool
from stgen.search.bench import Bench
from stgen.search.counting import Costs, count
from stgen.search.generators import Generator
from stgen.search.suite import Search, search
from stgen.search.trials import Rejection
from stgen.storing import stored_task


class GeneratedSuite(Record):
    task: Task
    """Without its correctness tests and its package's files, which stay as they are."""
    evidence: Evidence
    findings: tuple[FindingRow, ...] = ()
    is_final: bool = True
    """False if another run may do better: a model's reply is outstanding, or something lacked time or memory."""


def generate_task(
    runner: Runner,
    task: Task,
    plan: Plan,
    extras: Sequence[Solution] = (),
    reply_source: ReplySource | None = None,
    references: Sequence[Prediction] = (),
) -> GeneratedSuite:
    """A task that can get no tests comes back as it was, with the reason in its evidence."""
    try:
        if task.kind is Kind.CLASS:
            raise TaskError("a class task has unit tests and no inputs to grow")
        task = plan.applied_to(task)
        if references and not task.solutions:
            with one_task():
                task = with_references(runner, task, references, plan)
        if not task.solutions:
            raise TaskError("it has no ground truth to validate inputs against. --references can supply some")
        with one_task():
            result = _Generation(runner, task, plan, reply_source).run(extras)
    except TaskError as error:
        evidence = Evidence(task_id=task.id, status=Status.NONE, reason=str(error), language=task.language)
        result = GeneratedSuite(task=task.replace(tests=(), package=()), evidence=evidence, is_final=False)
    return _reviewed(result, plan, reply_source)


class _Generation:
    def __init__(self, runner: Runner, task: Task, plan: Plan, reply_source: ReplySource | None) -> None:
        self.runner, self.task, self.plan = runner, task, plan
        self.ready = with_outputs(runner, task)
        self.setter = Setter(reply_source, runner, self.ready) if reply_source else None
        self.doubt = several_answers(runner, self.ready)
        """The evidence, if it has several right answers and no checker."""
        self.checker: CheckerTrial | None = None
        self.notes: list[str] = []
        self.exposed_by_round: list[int] = []

    def run(self, extras: Sequence[Solution]) -> GeneratedSuite:
        bench = prepare(self.runner, self.ready, self.plan, lacks_a_checker=bool(self.doubt))
        written, slow = [], self._in_its_language(bench, self.task.slow_solutions, "slow solutions")
        extras = self._in_its_language(bench, extras, "predictions")
        if self.setter:
            # All is asked before anything is searched, so that a batch needs few rounds.
            truths = [member.solution for member in bench.truths]
            bench = replace(bench, rules=bench.rules.with_model(self.setter.validator(bench.rules, truths)))
            written, slow = self.setter.generators(truths), [*slow, *self.setter.slow_solutions(truths)]
            bench = self._with_a_checker(bench, self.setter) if self.doubt else bench
            if self.setter.source.only_collects:
                raise TaskError("its prompts have no reply yet")
        generators, notes = generators_for(bench, self.plan, written)
        self.notes += notes
        admission, members = admit(bench, slow, generators), slow_members(slow)
        self.notes += [f"left out {members[each].name} ({reason})" for each, reason in admission.reasons.items()]
        others = pool.passing_predictions(self.runner, bench.task, extras, self.plan.effort.extra_solutions)
        bench = replace(bench, pool=(*bench.pool, *others, *(members[each] for each in admission.admitted)))
        found, costs = self._searched(bench, written)
        if self.setter:
            found, costs = self._in_rounds(self.setter, found, costs, written)
        return self._result(found, costs, admission)

    def _in_its_language(self, bench: Bench, solutions: Sequence[Solution], noun: str) -> list[Solution]:
        for language, number in Counter(each.language for each in solutions).items():
            if language is not bench.language:
                self.notes.append(
                    f"the {noun} in {language.row.title} ({number}) were not counted, "
                    f"since costs are compared within one language, here {bench.language.row.title}"
                )
        return [each for each in solutions if each.language is bench.language]

    def _with_a_checker(self, bench: Bench, setter: Setter) -> Bench:
        self.checker = setter.checker(self.doubt or "")
        if self.checker is None:
            return bench
        task = bench.task.replace(comparison=bench.task.comparison.replace(checker=self.checker.source))
        truths = pool.passing_truths(self.runner, task, self.plan.effort.ground_truths, False, bench.language)
        return replace(bench, task=task, pool=tuple(truths), several_answers=False)

    def _searched(self, bench: Bench, written: Sequence[Generator]) -> tuple[Search, Costs | None]:
        generators, _ = generators_for(bench, self.plan, written)
        found = search(bench, generators, self.plan.count, guided=self.plan.search == "guided")
        costs = count(found)
        slow = [member for member in bench.pool if member.role is Role.SLOW]
        self.exposed_by_round.append(sum(map(costs.is_exposed, slow)) if costs else 0)
        return found, costs

    def _in_rounds(
        self, setter: Setter, found: Search, costs: Costs | None, written: list[Generator]
    ) -> tuple[Search, Costs | None]:
        """Each round searches anew, with all that the model has written so far. The cache has the earlier runs."""
        if (
            self.plan.rounds
            and costs
            and _is_held_back(found, costs)
            and (bench := self._with_a_faster_truth(setter, found.bench, written))
        ):
            faster, faster_costs = self._searched(bench, written)
            self.exposed_by_round = self.exposed_by_round[-1:]
            if faster_costs and faster_costs.best == bench.pool[-1] and _largest(faster) > _largest(found):
                found, costs = faster, faster_costs
                self.task = self.task.replace(solutions=(*self.task.solutions, bench.pool[-1].solution))
        latest = written
        for _ in range(self.plan.rounds):
            revision = setter.revision(found, feedback(found, costs, latest))
            if revision is None:
                break
            latest, written = revision.generators, [*written, *revision.generators]
            bench = replace(found.bench, rules=found.bench.rules.with_model(revision.contract))
            found, costs = self._searched(bench, written)
        return found, costs

    def _with_a_faster_truth(self, setter: Setter, bench: Bench, written: Sequence[Generator]) -> Bench | None:
        """It is checked as a slow solution is, and must pass all correctness tests besides."""
        solution = setter.faster_solution([member.solution for member in bench.truths])
        if solution is None or bench.several_answers:
            return None
        generators, _ = generators_for(bench, self.plan, written)
        differs = pool.disagreements(
            self.runner, bench.task, bench.truths[0].solution, [solution], bench.small_inputs(generators)
        )
        if differs.get(solution) is not False or not judge(self.runner, bench.task, solution).passed:
            self.notes.append("the model's faster solution was not used, since it could not be shown to be right")
            return None
        number = len(self.task.solutions)
        return replace(bench, pool=(*bench.pool, Member(f"ground truth {number}", solution, Role.TRUSTED, number)))

    def _result(self, found: Search, costs: Costs | None, admission: Admission) -> GeneratedSuite:
        task, setter = self.task, self.setter
        wrong = [] if found.bench.several_answers else list(counterexamples(found))
        evidence = gather(found, costs)
        costs = None if evidence.status is Status.NONE else costs
        concerns = [
            *about_rules(self.runner, task, found.bench.rules),
            *about_own_specification(self.runner, task, [trial.case.input for trial in found.suite]),
            *about_own_solutions(found.bench, admission.reasons),
            *about_suite(found, costs),
            *(setter.findings if setter else ()),
        ]
        if evidence.status is Status.NONE and setter and setter.is_waiting:
            evidence = evidence.replace(reason=setter.notes[-1])
        evidence = evidence.replace(
            notes=tuple(dict.fromkeys([*self.notes, *evidence.notes, *(setter.notes if setter else ())])),
            concerns=tuple(each.evidence for each in concerns),
            wrong_ground_truths=[example for _, example, _ in wrong],
            several_answers=self.doubt or "",
            has_proposed_checker=self.checker is not None,
            exposed_by_round=self.exposed_by_round if setter else (),
            tokens=setter.tokens if setter else 0,
        )
        findings = [
            wrong_ground_truth(
                task, member.solution, f"{member.name} gives {each.actual:.80}, not {each.expected:.80}", recipe
            )
            for member, each, recipe in wrong
        ]
        if evidence.status is Status.FLAT:
            findings.append(FindingRow(task_id=task.id, kind="flat", evidence=evidence.reason))
        return GeneratedSuite(
            task=stored_task(task, found, costs, admission.wrong),
            evidence=evidence,
            findings=(*findings, *self._several_answers(), *concerns),
            is_final=costs is not None and not _lacked_room(found) and not (setter and setter.is_waiting),
        )

    def _several_answers(self) -> list[FindingRow]:
        if not self.doubt:
            return []
        finding = FindingRow(task_id=self.task.id, kind=SEVERAL_ANSWERS, evidence=self.doubt)
        if self.checker and self.setter:
            credit = f"model-written ({self.setter.source.model})"
            finding = finding.replace(checker=self.checker.source, credit=credit, witness=self.checker.witnesses())
        return [finding]


def _largest(found: Search) -> float:
    """The largest test's share of the size at which its generator is at the limits."""
    limited = [trial for trial in found.suite if trial.candidate.generator.has_limits]
    return max((trial.size / trial.candidate.generator.max_size for trial in limited), default=1)


def _is_held_back(found: Search, costs: Costs) -> bool:
    """Whether the tests stop short of the limits because the best ground truth costs too much."""
    costliest = max(trial.cells[costs.best].cost or 0 for trial in costs.suite)
    return _largest(found) < 1 and found.bench.instructions(costliest) > found.bench.effort.cap / 10


def _lacked_room(found: Search) -> bool:
    """A cap in instructions falls the same way each time. A busy machine, or another limit on memory, does not."""
    causes = {cell.cause for trial in found.trials for cell in trial.cells.values()}
    is_unbuilt = any(trial.rejection is Rejection.OUT_OF_ROOM for trial in found.trials)
    return is_unbuilt or bool(causes & {*BY_THE_CLOCK, Cause.KILLED})


def _reviewed(result: GeneratedSuite, plan: Plan, reply_source: ReplySource | None) -> GeneratedSuite:
    evidence = result.evidence
    quality, reason = verdict(evidence)
    limits = suite_reach(test.reach for test in evidence.tests)
    review = Review(
        quality=quality,
        reason=reason,
        spread=evidence.spread_after,
        reach=least_reach(limits),
        limits=limits,
        slow_exposed=sum(bool(each.exposed) for each in evidence.solutions),
        counted=True,
        language=evidence.language,
        toolkit=__version__,
        effort=plan.effort.name,
        seed=plan.seed,
        model=reply_source.model if reply_source else None,
    )
    settings = reply_source.settings if reply_source and evidence.tokens else {}
    evidence = evidence.replace(review=review, model_settings=settings)
    task = result.task
    if evidence.status is Status.NONE and task.stress_tests:
        # It keeps its earlier tests, and this run has learnt nothing about them.
        return result.replace(evidence=evidence)
    return result.replace(task=task.replace(review=review), evidence=evidence)
