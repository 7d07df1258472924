"""Where one task's candidate inputs are built, validated and counted. It remembers every trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from coffe_core.errors import TaskError
from coffe_core.jobs import Conditions, Limits, Outcome, Verdict
from coffe_core.judge import accepts, job_for
from coffe_core.model import Case, Task
from coffe_core.runner import Runner
from coffe_core.stress import build_input
from coffe_core.values import Value
from stgen.agreement import Agreement, Reason, settle
from stgen.contracts import Contract, binding, objections
from stgen.effort import Effort
from stgen.generators import Generator, Setting
from stgen.pool import Member, Pool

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
    agreement: Agreement = field(default_factory=lambda: Agreement(None))
    costs: dict[str, int] = field(default_factory=dict)
    """A solution that was cut off costs the cap. One that crashed is left out."""

    @property
    def valid(self) -> bool:
        return self.agreement.output is not None

    def reject(self, reason: Reason, detail: str = "") -> "Trial":
        self.agreement = Agreement(None, reason=reason, detail=detail)
        return self

    def finished(self, name: str) -> bool:
        """Whether that solution gave the right answer within the cap."""
        return name in self.agreement.agreeing and name in self.costs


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
            return self._record(trial.reject(Reason.GENERATOR_FAILED, str(error)))
        judges = (
            *(member.name for member in members),
            *(each.source for each in binding(self.contracts, candidate.generator.origin)),
        )
        key = given.digest, cap, judges
        if key in self._known:
            self._record(trial.reject(Reason.REPEATED))
            return replace(self._known[key], candidate=candidate)
        self._known[key] = self._record(trial)
        if objection := self.objection(candidate, given):
            return trial.reject(Reason.CONTRACT, objection)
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
        self.work += _WORK_PER_RUN + _WORK_PER_CHARACTER_BUILT * len(given.text)
        if len(given.text) > _MAX_INPUT_CHARACTERS:
            raise TaskError(f"the input has more than {_MAX_INPUT_CHARACTERS:,} characters")
        return given

    def objection(self, candidate: Candidate, given: Value) -> str | None:
        try:
            return objections(
                self.runner, self.task.kind, binding(self.contracts, candidate.generator.origin), [given]
            )[0]
        except TaskError as error:
            return str(error)

    def agreement_on(self, given: Value, outcomes: Sequence[tuple[Member, Outcome]]) -> Agreement:
        def same(expected: Value, actual: Value) -> bool:
            return expected == actual or accepts(self.runner, self.task, Case(input=given, output=expected), actual)

        count = sum(member.is_ground_truth for member in self.pool.members)
        return settle(outcomes, same, self.several_answers, self.blamed, count)

    def run_uncounted(self, member: Member, given: Value, conditions: Conditions = Conditions()) -> Outcome:
        return self.runner.run(job_for(self.task, member.solution, (given,), limits=Limits(), conditions=conditions))

    def repeats(self, trial: Trial, member: Member) -> bool:
        """Whether the answer is the same natively, under other hash and random seeds. If not, the trial is rejected."""
        assert trial.input is not None
        again = self.run_uncounted(member, trial.input, _OTHER_CONDITIONS)
        case = Case(input=trial.input, output=trial.agreement.output)
        if not (again.ok and accepts(self.runner, self.task, case, again.outputs[0])):
            trial.reject(Reason.UNREPEATABLE, again.error)
        return trial.valid

    def _count(self, trial: Trial, members: Sequence[Member], limits: Limits) -> None:
        assert trial.input is not None
        outcomes: list[tuple[Member, Outcome]] = []
        for member in sorted(members, key=lambda member: not member.is_ground_truth):
            if not member.is_ground_truth and not any(outcome.ok for _, outcome in outcomes):
                break  # With no ground truth's answer the input is lost, whatever the others do.
            outcome = self.runner.run(job_for(self.task, member.solution, (trial.input,), counted=True, limits=limits))
            outcomes.append((member, outcome))
            cost = trial.cap if outcome.verdict is Verdict.TIMEOUT else outcome.cost
            if cost is not None:
                trial.costs[member.name] = cost
            spent = (cost or 0) * limits.instructions // trial.cap
            self.work += _WORK_PER_RUN + spent + _WORK_PER_CHARACTER * len(trial.input.text)
        trial.agreement = self.agreement_on(trial.input, outcomes)
        if trial.valid:
            self.blamed |= {
                each.name for each in members if each.is_ground_truth and each.name in trial.agreement.dissenting
            }

    def _record(self, trial: Trial) -> Trial:
        self.trials.append(trial)
        return trial
