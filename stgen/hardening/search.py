"""The tests for one task: draw inputs, set suspects against the ground truths, keep the inputs that tell most."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from coffe_core.errors import TaskError, one_task
from coffe_core.formats.findings import FindingRow
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Member, Role
from coffe_core.judging.differential import ALL_AT_ONCE, DifferentialTester, Probe, Suspect
from coffe_core.judging.validity import independent
from coffe_core.judging.verdicts import VOTERS, judge, with_outputs
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.hardening import asking
from stgen.hardening.candidates import Sources, specifications
from stgen.hardening.confirming import confirmed
from stgen.hardening.selection import select
from stgen.hardening.traits import varied_first
from stgen.llm.setter import Setter
from stgen.llm.source import ReplySource, Unanswered
from stgen.reporting.concerns import about_own_specification, about_rules
from stgen.search import pool
from stgen.search.generators import Generator
from stgen.search.rules import Rules
from stgen.storing import with_rules

_MOST_MUTANTS, _MOST_PREDICTIONS, _OWN_TESTS = 90, 40, 60
_WITNESSES = 6
"""How many ground truths confirm each test."""
_MOST_DISPUTED = 0.3
"""Where the ground truths differ on more of the drawn inputs than this, we have missed a promise."""
_SHORTEST = 100
_WAYS_OUT = "--model or --spec would say which inputs are valid"


@dataclass
class Hardening:
    """What `harden` did for one task. The counts are of suspects that the task's own tests let through."""

    task_id: str
    tests: int = 0
    mutants: int = 0
    mutants_exposed: int = 0
    """Many of the others behave just like their ground truth."""
    solutions: int = 0
    """Predictions, and solutions that are known or written to be wrong."""
    solutions_exposed: int = 0
    notes: list[str] = field(default_factory=list)
    findings: list[FindingRow] = field(default_factory=list)


def harden_task(
    runner: Runner, task: Task, predictions: Sequence[Solution], model: ReplySource | None, count: int, seed: int
) -> tuple[Task, Hardening]:
    """A task that cannot be hardened comes back as it was, with the reason in the notes."""
    result = Hardening(task.id)
    try:
        with one_task():
            search = _Search(runner, task, result, count, seed)
            cases, exposed = search.run(predictions, model)
    except TaskError as error:
        result.notes.append(str(error))
        return task, result
    known = {solution.all_code for solution in task.wrong_solutions}
    wrong = (*task.wrong_solutions, *(solution for solution in exposed if solution.all_code not in known))
    task = task.replace(tests=(*task.tests, *cases), wrong_solutions=wrong)
    return with_rules(task, search.rules) if model else task, result


class _Search:
    def __init__(self, runner: Runner, task: Task, result: Hardening, count: int, seed: int) -> None:
        if task.kind is Kind.CLASS:
            raise TaskError("a class task has unit tests, and no inputs to draw")
        if not task.solutions:
            raise TaskError("it has no ground truth to give the answers")
        self.runner, self.result, self.count, self.seed = runner, result, count, seed
        self.task = task = with_outputs(runner, task)
        if evidence := several_answers(runner, task):
            raise TaskError(f"it has several right answers and no checker ({evidence})")
        # Python comes first, since only it has lines to follow and mutants.
        self.truths = pool.passing_truths(runner, task, _WITNESSES, several_answers=False, language=Language.PYTHON)
        language = self.truths[0].solution.language
        self.truths += pool.truths_in_other_languages(runner, task, language)
        self.tester = DifferentialTester(runner, task, [member.solution for member in self.truths[:VOTERS]])
        self.rules = Rules.of(runner, task.replace(solutions=self.tester.truths))
        self.known = {case.input for case in task.tests}
        self.drawn = self.disputed = 0

    def run(self, predictions: Sequence[Solution], model: ReplySource | None) -> tuple[list[Case], list[Solution]]:
        written, wrong = self._ask(model) if model else ([], ())
        if model and model.only_collects:
            return [], []
        self.result.findings += about_rules(self.runner, self.task, self.rules)
        passing = self._passing(predictions, _MOST_PREDICTIONS)
        witnesses = [*self.truths, *self._witnesses(passing)]
        sources = Sources(self.tester, self.rules, self.seed, self._generators(written, witnesses))
        own = self.tester.own_probes(_OWN_TESTS)
        fresh = self._new([*sources.fresh(), *sources.edits([probe.given for probe in own])])
        self._require_agreement(fresh, sources)
        real = [Suspect(each) for each in [*self._passing([*self.task.wrong_solutions, *wrong], None), *passing]]
        survivors = (
            each for each in self.tester.mutants(2 * _MOST_MUTANTS) if not self.tester.try_on(each, own, ALL_AT_ONCE)
        )
        suspects = [*real, *islice(survivors, _MOST_MUTANTS)]
        if self.truths[0].solution.language is not Language.PYTHON:
            self.result.notes.append("no mutants were used to choose the tests, since we make those only of Python")
        chosen = self._hardest(suspects, fresh, sources)
        cases = confirmed(self.runner, self.task, chosen, witnesses, sources)
        self.result.findings += about_own_specification(self.runner, self.task, [probe.given for probe in cases])
        return list(cases.values()), self._tally(cases, suspects)

    def _ask(self, model: ReplySource) -> tuple[list[Generator], Sequence[Solution]]:
        setter = Setter(model, self.runner, self.task)
        self.rules = self.rules.with_model(setter.validator(self.rules, self.tester.truths))
        self.result.notes += setter.notes
        self.result.findings += setter.findings
        try:
            proposal = asking.ask(model, self.task, self.tester.truths)
        except Unanswered as error:
            self.result.notes.append(str(error))
            return [], ()
        written = [Generator("small", setter.origin, proposal.generator)] if proposal.generator else []
        return written, proposal.wrong

    def _generators(self, written: Sequence[Generator], witnesses: Sequence[Member]) -> list[Generator]:
        """Those whose inputs could be `validated` or `corroborated`. The model's come first: each has a reason."""
        offered, rules = [*written, *specifications(self.rules)], self.rules
        has_a_second = independent(member.solution for member in witnesses) >= 2
        usable = [each for each in offered if rules.vouches_for(each) or (has_a_second and rules.is_wholly_read(each))]
        if any(each not in usable for each in written):
            self.result.notes.append("the model's inputs are not used, since it gave no specification to check them by")
        if usable:
            return usable
        if any(map(rules.is_wholly_read, offered)):
            raise TaskError(
                f"one solution cannot show that we have read the statement rightly. {_WAYS_OUT}, "
                "and so would a second solution, among the task's files or in --solutions"
            )
        raise TaskError(f"{_WAYS_OUT}. We could not tell: {'; '.join(rules.obstacles[:2])}")

    def _passing(self, solutions: Sequence[Solution], most: int | None) -> list[Solution]:
        distinct = {"".join(each.all_code.split()): each for each in solutions}.values()
        return list(islice((each for each in distinct if judge(self.runner, self.task, each).passed), most))

    def _witnesses(self, predictions: Sequence[Solution]) -> list[Member]:
        """Other solutions that are right as far as anybody knows. They matter only where no validator does."""
        if self.rules.has_whole_validator or independent(member.solution for member in self.truths) >= 2:
            return []
        wrong = {each.all_code for each in self.task.wrong_solutions}
        slow = [each for each in self.task.slow_solutions if pool.judged_patiently(self.runner, self.task, each).passed]
        others = [each for each in [*slow, *predictions] if each.all_code not in wrong][:_WITNESSES]
        return [Member(each.label, each, Role.CANDIDATE) for each in others]

    def _new(self, inputs: Sequence[Value]) -> list[Probe]:
        unseen = [given for given in dict.fromkeys(inputs) if given not in self.known]
        self.known.update(unseen)
        probes, disputed = self.tester.probes(unseen)
        self.drawn, self.disputed = self.drawn + len(unseen), self.disputed + disputed
        return varied_first(probes)

    def _require_agreement(self, fresh: Sequence[Probe], sources: Sources) -> None:
        if not fresh:
            raise TaskError("; ".join(sources.failures) or "no new input was found on which its ground truths agree")
        is_vouched_for = all(map(self.rules.vouches_for, sources.generators))
        if self.disputed > _MOST_DISPUTED * self.drawn and not is_vouched_for:
            raise TaskError(
                f"its ground truths crash or differ on {self.disputed} of {self.drawn} inputs, so we have probably "
                f"missed a promise. {_WAYS_OUT}"
            )

    def _hardest(self, suspects: Sequence[Suspect], fresh: list[Probe], sources: Sources) -> list[Probe]:
        found = self._try_all(suspects, fresh)
        # Those that are left often fall to a neighbour of an input that was hard for others.
        edited = self._new(sources.edits([probe.given for probe in select(fresh, self.count)]))
        self._try_all([each for each in suspects if not found[each]], edited, (40_000,))
        probes = [*fresh, *edited]
        # A person will read the counterexample to a real solution, so it should be as short as can be.
        real = [each for each in suspects if not each.mutant and any(each in probe.exposed for probe in probes)]
        self._try_all(real, sorted(probes, key=lambda probe: probe.given.size)[:_SHORTEST], ALL_AT_ONCE)
        shortlist = select(probes, 3 * self.count)
        self._try_all(
            [each for each in suspects if any(each in probe.exposed for probe in shortlist)], shortlist, ALL_AT_ONCE
        )
        return select(shortlist, self.count)

    def _try_all(
        self, suspects: Sequence[Suspect], probes: Sequence[Probe], *rounds: Sequence[int]
    ) -> dict[Suspect, int]:
        found = self.runner.map_runs(lambda suspect: self.tester.try_on(suspect, probes, *rounds), suspects)
        return dict(zip(suspects, found, strict=True))

    def _tally(self, cases: dict[Probe, Case], suspects: Sequence[Suspect]) -> list[Solution]:
        """Returns the real solutions that fail the new tests, as real runs confirm."""
        exposed = {suspect for probe in cases for suspect in probe.exposed}
        added, real = self.task.replace(tests=tuple(cases.values())), [each for each in suspects if not each.mutant]
        failed = [
            each.solution for each in real if each in exposed and not judge(self.runner, added, each.solution).passed
        ]
        result = self.result
        result.tests, result.solutions, result.solutions_exposed = len(cases), len(real), len(failed)
        result.mutants, result.mutants_exposed = len(suspects) - len(real), len(exposed - set(real))
        if self.disputed:
            result.notes.append(f"{self.disputed} inputs were left out, on which ground truths crash or differ")
        if not cases:
            result.notes.append(f"no two independent solutions agree on its new inputs. {_WAYS_OUT}")
        return failed
