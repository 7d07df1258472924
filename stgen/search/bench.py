"""Where one task's inputs are built, validated and counted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Cause, Conditions, Limits, Outcome, Verdict
from coffe_core.judging.consensus import Ballot, Doubt, Member, Role, decide
from coffe_core.judging.contracts import objections
from coffe_core.judging.costs import Measurement
from coffe_core.judging.stress import build_input, input_of
from coffe_core.judging.verdicts import comparer, job_for
from coffe_core.model.tasks import Kind, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.search.contracts import Contract, binding
from stgen.search.effort import Effort
from stgen.search.generators import Generator
from stgen.search.series import Rejection, Series, Trial

_MAX_INPUT_CHARACTERS = 32 << 20
_CACHED_SIZE = 5000
_SMALL_SIZES = (1, 2, 3, 4, 6, 9)
_GENERATOR_LIMITS = Limits(cpu_seconds=30)
_OTHER_CONDITIONS = Conditions(hash_seed=1, random_seed=1)
_BUDGET_OF_STACK = 10_000
"""Where no limit is stated, nobody expects a solution to recurse deeper, and other harnesses do not let it."""


@dataclass
class Bench:
    runner: Runner
    task: Task
    effort: Effort
    seed: int
    pool: list[Member]
    contracts: list[Contract]
    several_answers: bool
    """Whether the task has several right answers and no checker."""
    specification: str | None = None
    """One that every valid input meets."""
    trials: list[tuple[Series, Trial]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def truths(self) -> list[Member]:
        return [member for member in self.pool if member.role is Role.TRUSTED]

    def is_budgeted(self, generator: Generator) -> bool:
        """A program's input goes as far as its generator does, even where we could not read every limit."""
        return self.task.kind is Kind.FUNCTION and not generator.has_limits

    def trial(
        self, series: Series, size: int, caps: Mapping[Member, int], voters: Mapping[Member, int] | None = None
    ) -> Trial:
        """Build an input, ask the contracts, count members up to their caps, and run voters for so many seconds."""
        trial = Trial(size)
        try:
            trial.input = self.build(series, size)
        except TaskError as error:
            trial.rejected(Rejection.GENERATOR_FAILED, str(error))
        else:
            if objection := self.objection(series.generator, trial.input):
                trial.rejected(Rejection.CONTRACT, objection)
            else:
                self._run(series.generator, trial, trial.input, caps, voters or {})
        series.add(trial)
        self.trials.append((series, trial))
        return trial

    def confirm(self, trial: Trial, best: Member) -> None:
        """A kept test must have the same answer natively, under other hash and random seeds."""
        assert trial.input is not None and trial.consensus.output is not None
        job = job_for(self.task, best.solution, (trial.input,), limits=Limits(), conditions=_OTHER_CONDITIONS)
        again = self.runner.run(job)
        same = comparer(self.runner, self.task, trial.input)
        trial.is_confirmed = again.ok and same(trial.consensus.output, again.outputs[0])
        if not trial.is_confirmed:
            trial.rejected(Doubt.TOO_COSTLY if again.cause in OUT_OF_ROOM else Rejection.UNREPEATABLE, again.error)

    def small_inputs(self, generators: Sequence[Generator]) -> list[Value]:
        """Valid ones, that even an exponential solution can answer."""
        inputs = []
        for generator in (each for each in generators if not each.fixed):
            for seed, size in enumerate(_SMALL_SIZES):
                with suppress(TaskError):
                    given = self.build(Series(generator, (), seed, size), min(size, generator.max_size))
                    if not self.objection(generator, given):
                        inputs.append(given)
        return list(dict.fromkeys(inputs))

    def build(self, series: Series, size: int) -> Value:
        generator = series.generator
        if generator.fixed is not None:
            return input_of(self.runner, self.task, generator.fixed)
        recipe = generator.recipe(series.setting, size, series.seed)
        given = build_input(self.runner, self.task.kind, recipe, cache=size <= _CACHED_SIZE, limits=_GENERATOR_LIMITS)
        if given.size > _MAX_INPUT_CHARACTERS:
            raise TaskError(f"the input has more than {_MAX_INPUT_CHARACTERS:,} characters")
        return given

    def objection(self, generator: Generator, given: Value) -> str | None:
        try:
            sources = (contract.source for contract in binding(self.contracts, generator.origin))
            verdicts = (objections(self.runner, self.task.kind, source, [given])[0] for source in sources)
            return next(filter(None, verdicts), None)
        except TaskError as error:
            return str(error)

    def in_instructions(self, cell: Measurement) -> Measurement:
        """So that the budgets hold under a counter of time too."""
        scale = Limits().instructions / self.runner.counter.cap(Limits())
        return replace(cell, cost=cell.cost and round(cell.cost * scale))

    def _run(
        self, generator: Generator, trial: Trial, given: Value, caps: Mapping[Member, int], voters: Mapping[Member, int]
    ) -> None:
        limits = Limits()
        if self.is_budgeted(generator) and generator.fixed is None:
            limits = Limits(recursion=_BUDGET_OF_STACK)

        def run(member: Member) -> tuple[Limits, Outcome]:
            own = (
                replace(limits, instructions=caps[member])
                if member in caps
                else replace(limits, cpu_seconds=voters[member])
            )
            return own, self.runner.run(
                job_for(self.task, member.solution, (given,), counted=member in caps, limits=own)
            )

        members = list(dict.fromkeys([*caps, *voters]))
        results = dict(zip(members, self.runner.map_runs(run, members), strict=True))
        ballots = [Ballot.of(member, outcome) for member, (_, outcome) in results.items()]
        stored = generator.fixed.output if generator.fixed else None
        same = comparer(self.runner, self.task, given)
        trial.consensus = consensus = decide(ballots, same, stored=stored, several_answers=self.several_answers)
        for member in caps:
            limits, outcome = results[member]
            cost = self.runner.counter.cap(limits) if outcome.verdict is Verdict.TIMEOUT else outcome.cost
            verdict = Verdict.WRONG_ANSWER if outcome.ok and member in consensus.dissenting else outcome.verdict
            trial.cells[member] = self.in_instructions(Measurement(verdict, cost))
        witnesses = sum(member.role is Role.TRUSTED for member in consensus.agreeing)
        if consensus.doubt:
            trial.rejected(consensus.doubt, consensus.detail)
        elif 2 * sum(ballot.cause is Cause.RECURSION for ballot in ballots) >= len(ballots):
            trial.rejected(Rejection.TOO_DEEP)
        elif self.several_answers and voters and witnesses < 2:
            trial.rejected(Doubt.SEVERAL_ANSWERS, "only one ground truth answers it")
