"""Where one task's candidate inputs are built, validated and counted. It remembers every trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import Conditions, Limits, Outcome, Verdict
from coffe_core.judging.consensus import Ballot, Consensus, Doubt, Member, Role, decide
from coffe_core.judging.stress import build_input
from coffe_core.judging.verdicts import accepts, comparer, job_for
from coffe_core.model.tasks import Case, Task
from coffe_core.model.values import Value
from coffe_core.runner import Runner
from stgen.search.contracts import Contract, binding, first_objections
from stgen.search.effort import Effort
from stgen.search.generators import Generator, Setting
from stgen.search.pool import Pool
from stgen.search.rejections import Rejection

# What a run costs us beside the instructions that it counts, so that the budget follows real CPU time.
_WORK_PER_RUN = 25_000_000
_WORK_PER_CHARACTER = 40
_WORK_PER_CHARACTER_BUILT = 600
_MAX_INPUT_CHARACTERS = 16 << 20
_GENERATOR_LIMITS = Limits(cpu_seconds=30)
_OTHER_CONDITIONS = Conditions(hash_seed=1, random_seed=1)


@dataclass(frozen=True)
class Candidate:
    generator: Generator
    setting: Setting
    size: int
    seed: int

    def at(self, size: int) -> "Candidate":
        return replace(self, size=size)


@dataclass(eq=False)
class Trial:
    candidate: Candidate
    cap: int
    """In the counter's unit."""
    input: Value | None = None
    output: Value | None = None
    agreeing: tuple[str, ...] = ()
    dissenting: tuple[str, ...] = ()
    reason: Rejection | Doubt | None = None
    detail: str = ""
    costs: dict[str, int] = field(default_factory=dict)
    """A solution that was cut off costs the cap. One that crashed or is wrong is left out."""

    @property
    def valid(self) -> bool:
        return self.output is not None

    def reject(self, reason: Rejection, detail: str = "") -> "Trial":
        self.output, self.reason, self.detail = None, reason, detail
        return self

    def finished(self, name: str) -> bool:
        """Whether that solution gave the right answer within the cap."""
        return name in self.agreeing and name in self.costs


@dataclass
class Bench:
    runner: Runner
    task: Task
    effort: Effort
    seed: int
    pool: Pool
    contracts: list[Contract]
    several_answers: bool
    trials: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    blamed: set[str] = field(default_factory=set)
    """Ground truths that a clear majority has contradicted."""
    work: int = 0
    _known: dict[tuple[str, int, tuple[str, ...]], Trial] = field(default_factory=dict)

    def trial(self, candidate: Candidate, members: Sequence[Member], cap: int) -> Trial:
        """Build the input, hold it to the contracts, and count the members on it, each up to `cap` instructions."""
        limits = Limits(instructions=cap)
        trial = Trial(candidate, self.runner.counter.cap(limits))
        try:
            trial.input = given = self.build(candidate)
        except TaskError as error:
            return self._record(trial.reject(Rejection.GENERATOR_FAILED, str(error)))
        judges = (
            *(member.name for member in members),
            *(each.source for each in binding(self.contracts, candidate.generator.origin)),
        )
        key = given.digest, cap, judges
        if key in self._known:
            self._record(trial.reject(Rejection.REPEATED))
            return replace(self._known[key], candidate=candidate)
        self._known[key] = self._record(trial)
        if objection := self.objection(candidate, given):
            return trial.reject(Rejection.CONTRACT, objection)
        self._count(trial, members, limits)
        return trial

    def member(self, name: str) -> Member:
        return next(member for member in self.pool.members if member.name == name)

    def trial_of_fixed(self, generator: Generator) -> Trial:
        return self.trial(Candidate(generator, (), 1, 0), self.pool.members, self.effort.cap)

    def build(self, candidate: Candidate) -> Value:
        fixed = candidate.generator.fixed
        if fixed is not None and fixed.input is not None:
            return fixed.input
        recipe = candidate.generator.recipe(candidate.setting, candidate.size, candidate.seed)
        assert recipe is not None
        given = build_input(self.runner, self.task.kind, recipe, cache=False, limits=_GENERATOR_LIMITS)
        self.work += _WORK_PER_RUN + _WORK_PER_CHARACTER_BUILT * given.size
        if given.size > _MAX_INPUT_CHARACTERS:
            raise TaskError(f"the input has more than {_MAX_INPUT_CHARACTERS:,} characters")
        return given

    def objection(self, candidate: Candidate, given: Value) -> str | None:
        try:
            return first_objections(
                self.runner, self.task.kind, binding(self.contracts, candidate.generator.origin), [given]
            )[0]
        except TaskError as error:
            return str(error)

    def consensus_on(
        self, given: Value, outcomes: Sequence[tuple[Member, Outcome]], stored: Value | None = None
    ) -> Consensus:
        ballots = [Ballot.of(member, outcome) for member, outcome in outcomes]
        same = comparer(self.runner, self.task, given)
        return decide(ballots, same, stored=stored, several_answers=self.several_answers)

    def run_uncounted(self, member: Member, given: Value, conditions: Conditions = Conditions()) -> Outcome:
        return self.runner.run(job_for(self.task, member.solution, (given,), limits=Limits(), conditions=conditions))

    def repeats(self, trial: Trial, member: Member) -> bool:
        """Whether the answer is the same natively, under other hash and random seeds. If not, the trial is rejected."""
        assert trial.input is not None
        again = self.run_uncounted(member, trial.input, _OTHER_CONDITIONS)
        case = Case(input=trial.input, output=trial.output)
        if not (again.ok and accepts(self.runner, self.task, case, again.outputs[0])):
            trial.reject(Rejection.UNREPEATABLE, again.error)
        return trial.valid

    def _count(self, trial: Trial, members: Sequence[Member], limits: Limits) -> None:
        assert trial.input is not None
        outcomes: list[tuple[Member, Outcome]] = []
        for member in sorted(members, key=lambda member: member.role is not Role.TRUSTED):
            if member.role is not Role.TRUSTED and not any(outcome.ok for _, outcome in outcomes):
                break  # With no ground truth's answer the input is lost, whatever the others do.
            outcome = self.runner.run(job_for(self.task, member.solution, (trial.input,), counted=True, limits=limits))
            outcomes.append((member, outcome))
            cost = trial.cap if outcome.verdict is Verdict.TIMEOUT else outcome.cost
            if cost is not None:
                trial.costs[member.name] = cost
            spent = (cost or 0) * limits.instructions // trial.cap
            self.work += _WORK_PER_RUN + spent + _WORK_PER_CHARACTER * trial.input.size
        fixed = trial.candidate.generator.fixed
        consensus = self.consensus_on(trial.input, outcomes, fixed.output if fixed else None)
        trial.output, trial.reason, trial.detail = consensus.output, consensus.doubt, consensus.detail
        trial.agreeing = tuple(member.name for member in consensus.agreeing)
        trial.dissenting = tuple(member.name for member in consensus.dissenting)
        trial.costs = {name: cost for name, cost in trial.costs.items() if name not in trial.dissenting}
        self.blamed |= {member.name for member in consensus.blamed}

    def _record(self, trial: Trial) -> Trial:
        self.trials.append(trial)
        return trial
