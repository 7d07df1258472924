"""The tests for one task: draw inputs, set suspects against the ground truths, keep the inputs that tell most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from coffe_core.errors import InputError, TaskError
from coffe_core.judging.answers import several_answers
from coffe_core.judging.consensus import Member, ground_truths
from coffe_core.judging.mutants import mutants
from coffe_core.judging.stress import settle
from coffe_core.judging.verdicts import PANEL, judge, with_outputs
from coffe_core.model.tasks import GENERATED, Case, Kind, Solution, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.hardening import asking
from stgen.hardening.candidates import LONGEST_INPUT, Sources
from stgen.hardening.selection import select
from stgen.hardening.simplest import shrunk
from stgen.hardening.trials import Origin, Suspect, Trial, Trials, varied_first
from stgen.llm.source import ReplySource, Unanswered

_MOST_MUTANTS, _MOST_PREDICTIONS, _MOST_SHRUNK = 90, 40, 2
_TRUTHS_TRIED, _OWN_TESTS = 12, 60
_SHORT_ENOUGH = 40
_ALL_AT_ONCE = (150_000,)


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


def harden_task(
    runner: Runner, task: Task, predictions: Sequence[Solution], model: ReplySource | None, count: int, seed: int
) -> tuple[Task, Hardening]:
    """A task that cannot be hardened comes back as it was, with the reason in the notes."""
    result = Hardening(task.id)
    try:
        cases, exposed = _Search(runner, task, result, count, seed).run(predictions, model)
    except InputError as error:
        result.notes.append(str(error))
        return task, result
    known = {solution.code for solution in task.wrong_solutions}
    wrong = (*task.wrong_solutions, *(solution for solution in exposed if solution.code not in known))
    return task.replace(tests=(*task.tests, *cases), wrong_solutions=wrong), result


class _Search:
    def __init__(self, runner: Runner, task: Task, result: Hardening, count: int, seed: int) -> None:
        if task.kind is Kind.CLASS:
            raise TaskError("a class task has unit tests, and no inputs to draw")
        self.runner, self.result, self.count, self.seed = runner, result, count, seed
        self.task = task = with_outputs(runner, task)
        sound = (each for each in ground_truths(task)[:_TRUTHS_TRIED] if judge(runner, task, each.solution).passed)
        self.panel: list[Member] = list(islice(sound, PANEL))
        if not self.panel:
            raise TaskError("it has no ground truth that passes its tests")
        if evidence := several_answers(runner, task):
            raise TaskError(f"it has several right answers and no checker ({evidence})")
        self.trials = Trials(runner, task, [member.solution for member in self.panel])
        self.sources = Sources.of(runner, task, seed)

    def run(self, predictions: Sequence[Solution], model: ReplySource | None) -> tuple[list[Case], list[Solution]]:
        wrong = [*self.task.wrong_solutions, *(self._ask(model) if model else ())]
        if model and model.only_collects:
            return [], []
        known = {case.input for case in self.task.tests}
        small = [case.input for case in self.task.tests if case.input.size <= LONGEST_INPUT]
        own = self.trials.answered(small[:: len(small) // _OWN_TESTS + 1])
        fresh = self._new([*self.sources.fresh(), *self.sources.edits([trial.given for trial in own])], known)
        if not fresh:
            raise TaskError(
                "; ".join(self.sources.obstacles) or "no new input was found on which its ground truths agree"
            )
        suspects = [*self._real(predictions, wrong), *self._mutants(own)]
        found = dict(
            zip(suspects, self.runner.map_runs(lambda each: self.trials.hunt(each, fresh), suspects), strict=True)
        )
        # Those that are left often fall to a neighbour of an input that was hard for others.
        edited = self._new(self.sources.edits([trial.given for trial in select(fresh, self.count)]), known)
        self._hunt([each for each in suspects if not found[each]], edited, (40_000,))
        shortlist = select([*fresh, *edited], 3 * self.count)
        caught = [each for each in suspects if any(each in trial.exposed for trial in shortlist)]
        self._hunt(caught, shortlist, _ALL_AT_ONCE)
        shortlist += self._shrunk([each for each in caught if each.origin is Origin.PREDICTION], shortlist, known)
        return self._confirmed(select(shortlist, self.count), suspects)

    def _hunt(self, suspects: Sequence[Suspect], trials: Sequence[Trial], rounds: Sequence[int]) -> None:
        list(self.runner.map_runs(lambda suspect: self.trials.hunt(suspect, trials, rounds), suspects))

    def _new(self, inputs: Sequence[Value], known: set[Value]) -> list[Trial]:
        unseen = [given for given in dict.fromkeys(inputs) if given not in known]
        known.update(unseen)
        return varied_first(self.trials.answered(unseen)) if unseen else []

    def _ask(self, model: ReplySource) -> Sequence[Solution]:
        try:
            proposal = asking.ask(model, self.task, self.trials.truths)
        except Unanswered as error:
            self.result.notes.append(str(error))
            return ()
        if proposal.contract and self.sources.admit(proposal.contract):
            self.sources.generator = proposal.generator
        else:
            self.result.notes.append(
                "the model's inputs are not used, since it gave no contract that accepts the tests"
            )
        return proposal.wrong

    def _real(self, predictions: Sequence[Solution], wrong: Sequence[Solution]) -> list[Suspect]:
        """Those that pass the task's own tests."""
        suspects = [Suspect(each, Origin.WRONG) for each in wrong]
        suspects += [Suspect(each, Origin.PREDICTION) for each in predictions]
        distinct = {"".join(each.solution.code.split()): each for each in suspects}.values()
        passing = (each for each in distinct if judge(self.runner, self.task, each.solution).passed)
        return list(islice(passing, len(wrong) + _MOST_PREDICTIONS))

    def _mutants(self, own: Sequence[Trial]) -> Iterator[Suspect]:
        by_truth = [[truth.replace(code=code) for code in mutants(truth.code)] for truth in self.trials.truths]
        mixed = filter(None, chain.from_iterable(zip_longest(*by_truth)))
        suspects = (Suspect(solution, Origin.MUTANT) for solution in islice(mixed, 2 * _MOST_MUTANTS))
        return islice((each for each in suspects if not self.trials.hunt(each, own, _ALL_AT_ONCE)), _MOST_MUTANTS)

    def _shrunk(self, suspects: Sequence[Suspect], trials: Sequence[Trial], known: set[Value]) -> list[Trial]:
        """A person will read the counterexample to a real solution, so it should be as short as can be."""
        text, shorter = self.sources.specification, []
        for suspect in suspects[:_MOST_SHRUNK] if text else ():
            best = min((trial.given for trial in trials if suspect in trial.exposed), key=lambda given: given.size)

            def exposes(given: Value, suspect: Suspect = suspect) -> bool:
                return self.trials.hunt(suspect, self.trials.answered(self.sources.valid([given]))) > 0

            if text and best.size > _SHORT_ENOUGH:
                shorter += self._new([shrunk(text, self.task.kind, self.seed, best, exposes)], known)
        self._hunt(suspects, shorter, _ALL_AT_ONCE)
        return shorter

    def _confirmed(self, chosen: Sequence[Trial], suspects: Sequence[Suspect]) -> tuple[list[Case], list[Solution]]:
        """Runs in one process only suggest. Real runs confirm each answer, and each verdict on a real solution."""
        cases, exposed = [], set[Suspect]()
        for trial in chosen:
            consensus = settle(self.runner, self.task, trial.given, trial.answer, self.panel)
            if not consensus.doubt and not consensus.dissenting:
                cases.append(Case(input=trial.given, output=trial.answer, group=GENERATED))
                exposed |= trial.exposed
        added = self.task.replace(tests=tuple(cases))
        real = [each for each in suspects if each.origin is not Origin.MUTANT]
        failed = [
            each.solution for each in real if each in exposed and not judge(self.runner, added, each.solution).passed
        ]
        result = self.result
        result.tests, result.solutions, result.solutions_exposed = len(cases), len(real), len(failed)
        result.mutants, result.mutants_exposed = len(suspects) - len(real), len(exposed - set(real))
        if self.trials.disputed:
            result.notes.append(f"{self.trials.disputed} inputs were left out, on which ground truths crash or differ")
        return cases, failed
