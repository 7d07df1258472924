"""Where one task's inputs are built, validated and counted. It keeps nothing: each call returns what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Conditions, Job, Limits, Outcome, Verdict
from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.consensus import Consensus, Doubt, Member, Role, Vote, decide
from coffe_core.judging.costs import Measurement, natively_confirmed, run_to_its_cap
from coffe_core.judging.drawing import Built, build, own_recipe
from coffe_core.judging.jury import OutOfRoom
from coffe_core.judging.validity import Authority, validity
from coffe_core.judging.verdicts import comparer, job_for
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Kind, Recipe, Task, Validity
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.search.effort import Effort
from stgen.search.generators import Candidate, Generator
from stgen.search.rules import Rules
from stgen.search.trials import Rejection, Trial

_MAX_INPUT_CHARACTERS = 32 << 20
_CACHED_SIZE = 5000
"""A larger input is cheaper to make again than to store."""
_SMALL_SIZES = (1, 2, 3, 4, 6, 9)
_GENERATOR_LIMITS = Limits(cpu_seconds=30)
_OTHER_CONDITIONS = Conditions(hash_seed=1, random_seed=1)
_BUDGET_OF_STACK = 10_000
"""Where no limit is stated, nobody expects a solution to recurse deeper, and other harnesses do not let it."""


@dataclass(frozen=True)
class Bench:
    runner: Runner
    task: Task
    effort: Effort
    seed: int
    pool: tuple[Member, ...]
    rules: Rules
    several_answers: bool = False
    """Whether the task has several right answers and no checker."""
    voters: tuple[Member, ...] = ()
    """Ground truths in other languages. They vote on answers, and are not counted."""

    @property
    def language(self) -> Language:
        return self.pool[0].solution.language

    @property
    def truths(self) -> list[Member]:
        return [member for member in self.pool if member.role is Role.TRUSTED]

    @property
    def middle_size(self) -> int:
        return self.language.row.telling_size

    def is_budgeted(self, generator: Generator) -> bool:
        """A program's input goes as far as its generator does, even where we could not read every limit."""
        return self.task.kind is Kind.FUNCTION and not generator.has_limits

    def instructions(self, cost: float) -> float:
        """Budgets are in instructions, and so hold under a counter of time too."""
        return cost * Limits().instructions / self.runner.counter.cap(Limits())

    def made(self, candidate: Candidate, size: int) -> Trial:
        """An input that the validators have been asked about, and no solution has run on."""
        generator, trial = candidate.generator, Trial(candidate, size)
        validators = self.rules.asked(generator)
        try:
            built = self._build(self._source(candidate, size), [each.program for each in validators], size)
        except TaskError as error:
            rejection = Rejection.OUT_OF_ROOM if isinstance(error, OutOfRoom) else Rejection.GENERATOR_FAILED
            return trial.rejected(rejection, str(error))
        trial = replace(trial, input=built.input, reach=built.reach)
        for validator, objection in zip(validators, built.objections, strict=True):
            if objection and self.rules.may_reject(validator, generator):
                is_a_guess = validator.authority is Authority.STATEMENT
                return trial.rejected(Rejection.READING if is_a_guess else Rejection.CONTRACT, objection)
            if objection:
                trial = replace(trial, warning=f"{validator} rejects it: {objection}")
        return trial

    def trial(
        self, candidate: Candidate, size: int, caps: Mapping[Member, int], voters: Mapping[Member, int] | None = None
    ) -> Trial:
        """Make an input, count members on it up to their caps, and run voters natively for so many seconds."""
        trial = self.made(candidate, size)
        return self.run(trial, caps, voters or {}) if trial.is_valid else trial

    def run(self, trial: Trial, caps: Mapping[Member, int], voters: Mapping[Member, int]) -> Trial:
        generator, given = trial.candidate.generator, trial.case.input
        is_shallow = self.is_budgeted(generator) and generator.existing is None
        limits = Limits(recursion=_BUDGET_OF_STACK) if is_shallow else Limits()

        def job_of(member: Member) -> Job:
            if member in caps:
                counted = replace(limits, instructions=caps[member])
                return job_for(self.task, member.solution, (given,), counted=True, limits=counted)
            return job_for(self.task, member.solution, (given,), limits=replace(limits, cpu_seconds=voters[member]))

        jobs = {member: job_of(member) for member in (*caps, *voters)}
        runs = self.runner.map_runs(partial(run_to_its_cap, self.runner), jobs.values())
        outcomes = dict(zip(jobs, runs, strict=True))
        consensus = self._consensus(trial, outcomes)
        # As in `costs.counted_run`, but only now is it known that somebody is wrong.
        if consensus.dissenting or consensus.doubt is Doubt.CRASHES:
            outcomes |= {each: self._rechecked(each, jobs[each], outcomes[each], consensus) for each in caps}
            consensus = self._consensus(trial, outcomes)
        cells = {each: self._cell(outcomes[each], caps[each], each in consensus.dissenting) for each in caps}
        trial = replace(trial, consensus=consensus, cells=cells)
        if consensus.doubt:
            return trial.rejected(consensus.doubt, consensus.detail)
        if 2 * sum(outcome.cause is Cause.RECURSION for outcome in outcomes.values()) >= len(outcomes):
            return trial.rejected(Rejection.TOO_DEEP)
        if self.several_answers and voters and sum(each.role is Role.TRUSTED for each in consensus.agreeing) < 2:
            return trial.rejected(Doubt.SEVERAL_ANSWERS, "only one ground truth answers it")
        return trial

    def _rechecked(self, member: Member, job: Job, outcome: Outcome, consensus: Consensus) -> Outcome:
        if not job.language.row.is_compiled:
            is_a_suspect = member in consensus.dissenting or consensus.doubt is Doubt.CRASHES
            return self.runner.run(replace(job, as_written=True)) if is_a_suspect else outcome
        if outcome.verdict is Verdict.TIMEOUT or outcome.cause is Cause.UNCOUNTABLE:
            return outcome
        # Any of them may be the one that the counter has misled, even those who lead the vote.
        same = comparer(self.runner, self.task, job.inputs[0])
        return natively_confirmed(
            self.runner, job, outcome, lambda native: not (outcome.ok and same(native, outcome.outputs[0]))
        )

    def confirmed(self, trial: Trial, best: Member) -> Trial:
        """A kept test must have the same answer natively, under other hash and random seeds."""
        case = trial.case
        assert case.output is not None
        job = job_for(self.task, best.solution, (case.input,), limits=Limits(), conditions=_OTHER_CONDITIONS)
        again = self.runner.run(job)
        if again.ok and comparer(self.runner, self.task, case.input)(case.output, again.outputs[0]):
            return trial
        return trial.rejected(Doubt.TOO_COSTLY if again.cause in OUT_OF_ROOM else Rejection.UNREPEATABLE, again.error)

    def validity(self, trial: Trial) -> Validity:
        generator = trial.candidate.generator
        if self.several_answers or trial.warning:
            return Validity.UNCHECKED
        is_accepted, is_wholly_read = self.rules.vouches_for(generator), self.rules.is_wholly_read(generator)
        level = validity(trial.consensus, is_accepted=is_accepted, is_wholly_read=is_wholly_read)
        if level is Validity.UNCHECKED and generator.existing and not trial.consensus.blamed:
            return generator.existing.validity
        return level

    def small_inputs(self, generators: Sequence[Generator]) -> list[Value]:
        """Valid ones, that even an exponential solution can answer."""
        trials = (
            self.made(Candidate(generator, (), seed), min(size, generator.max_size))
            for generator in generators
            if generator.existing is None
            for seed, size in enumerate(_SMALL_SIZES)
        )
        return list(dict.fromkeys(trial.input for trial in trials if trial.is_valid and trial.input))

    def _consensus(self, trial: Trial, outcomes: Mapping[Member, Outcome]) -> Consensus:
        votes = [Vote.of(member, outcome) for member, outcome in outcomes.items()]
        existing, same = trial.candidate.generator.existing, comparer(self.runner, self.task, trial.case.input)
        stored = existing.output if existing else None
        has_checker = self.task.comparison.has_checker
        return decide(votes, same, stored=stored, several_answers=self.several_answers, has_checker=has_checker)

    def _source(self, candidate: Candidate, size: int) -> Recipe | Value:
        test = candidate.generator.existing
        if test is None:
            return candidate.recipe(size)
        if test.input is not None:
            return test.input
        assert test.recipe is not None
        return own_recipe(self.task, test.recipe)

    def _build(self, source: Recipe | Value, validators: Sequence[InputProgram], size: int) -> Built:
        cache, measured_by = size <= _CACHED_SIZE, self.rules.specification
        built = build(self.runner, self.task.kind, source, validators, measured_by, cache, _GENERATOR_LIMITS)
        if built.input.size > _MAX_INPUT_CHARACTERS:
            raise OutOfRoom(f"the input has more than {_MAX_INPUT_CHARACTERS:,} characters")
        return built

    def _cell(self, outcome: Outcome, cap: int, dissents: bool) -> Measurement:
        if outcome.verdict is Verdict.TIMEOUT:
            return Measurement(Verdict.TIMEOUT, self.runner.counter.cap(Limits(instructions=cap)), cause=outcome.cause)
        verdict = Verdict.WRONG_ANSWER if outcome.ok and dissents else outcome.verdict
        return Measurement(verdict, outcome.cost, cause=outcome.cause)
