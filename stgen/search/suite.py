"""From generators to a suite: screen their settings small, choose greedily, and grow each choice to its full size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coffe_core.execution.jobs import Cause
from coffe_core.judging.consensus import Member
from stgen.search.bench import Bench
from stgen.search.forecast import Forecast
from stgen.search.generators import USER, Candidate, Generator
from stgen.search.growth import Growth
from stgen.search.objective import Objective, Option, kind_of_answer
from stgen.search.screening import USUAL_SIZE, largest_size, screen
from stgen.search.trials import Rejection, Trial

_ATTEMPTS_FOR_A_TEST = 3
_MOST_SMALLER_TESTS = 2


@dataclass(frozen=True)
class Search:
    """A finished one."""

    bench: Bench
    forecast: Forecast
    suite: tuple[Trial, ...] = ()
    best: Member | None = None
    """The ground truth that seemed the cheapest, and so was counted on every test."""

    @property
    def trials(self) -> list[Trial]:
        return self.forecast.trials


def search(bench: Bench, generators: Sequence[Generator], count: int, guided: bool = True) -> Search:
    """`count` tests, and after them those that a person wrote, which need not compete."""
    forecast = Forecast(bench)
    candidates = screen(bench, forecast, generators, guided)
    if not candidates:
        return Search(bench, forecast)
    growth = Growth(bench, forecast, _likely_best(bench, forecast, candidates), count)
    written = [each for each in candidates if each.generator.existing and each.generator.origin == USER]
    suite = _Selection(growth, [each for each in candidates if each not in written]).tests()
    for candidate in written:
        trial = growth.grow(candidate, lambda: 1, bench.effort.cap, counts_all=False)
        if trial and trial.input not in (each.input for each in suite):
            suite.append(trial)
    return Search(bench, forecast, tuple(suite), growth.best)


def _likely_best(bench: Bench, forecast: Forecast, candidates: Sequence[Candidate]) -> Member:
    """The cheapest at the sizes that matter, of those that are wrong or uncountable least often."""
    defaults = [each for each in candidates if not (each.setting or each.generator.existing)] or list(candidates)

    def size(generator: Generator) -> int:
        largest = largest_size(bench, generator)
        return min(largest, USUAL_SIZE) if bench.is_budgeted(generator) else largest

    def faults_and_cost(member: Member) -> tuple[int, int, float]:
        faults = sum(member in forecast.wrong_on(candidate) for candidate in candidates)
        cells = (trial.cells[member] for trial in forecast.trials if member in trial.cells)
        faults += any(cell.cause is Cause.UNCOUNTABLE for cell in cells)
        unknown = sum(not forecast.is_known(each.generator, member) for each in defaults)
        return faults, unknown, sum(forecast.cost(each, member, size(each.generator)) for each in defaults)

    return min(bench.truths, key=faults_and_cost)


class _Selection:
    def __init__(self, growth: Growth, candidates: list[Candidate]) -> None:
        self.growth, self.bench, self.forecast = growth, growth.bench, growth.forecast
        self.candidates = candidates
        self.suite: list[Trial] = []
        self.chosen: list[Option] = []

    def tests(self) -> list[Trial]:
        for _ in range(_ATTEMPTS_FOR_A_TEST * self.growth.count):
            options = self._options() if len(self.suite) < self.growth.count else []
            if not options:
                break
            is_budgeted = all(self.bench.is_budgeted(each.candidate.generator) for each in options)
            option = self._next_under_a_budget(options) if is_budgeted else self._next_at_the_limits(options)
            self._make(option.candidate, option.is_smaller)
        return self.suite

    def _next_at_the_limits(self, options: list[Option]) -> Option:
        """As a jury's: heavy tests, and last a smaller one."""
        count = self.growth.count
        smaller = self._smaller(options) if len(self.suite) == count - 1 and count >= 3 else []
        objective = Objective([*self.chosen, *options, *smaller], count)
        choices = objective.worth_a_place(smaller or self._with_another_answer(options) or options, self.chosen)
        return max(choices, key=lambda each: objective.worth([*self.chosen, each]))

    def _next_under_a_budget(self, options: list[Option]) -> Option:
        """A shape that is costly for all is worth having, but at full size it would drown the others."""
        count = self.growth.count
        has_room = self.chosen and count >= 3 and sum(each.is_smaller for each in self.chosen) < _MOST_SMALLER_TESTS
        smaller = self._smaller(options) if has_room else []
        objective = Objective([*self.chosen, *options, *smaller], count)
        choices = self._with_another_answer(options) or [*options, *smaller]
        return max(choices, key=lambda each: objective.worth([*self.chosen, each]))

    def _smaller(self, options: list[Option]) -> list[Option]:
        """They keep the merits of their shapes, and have the costs of their size."""
        sizes = {each: self.growth.smaller_size(each.candidate, each.size) for each in options}
        return [
            replace(each, size=size, costs=self._option(each.candidate, size).costs, is_smaller=True)
            for each, size in sizes.items()
            if size
        ]

    def _make(self, candidate: Candidate, is_smaller: bool) -> None:
        cap = self._cap()

        def wanted() -> int:
            full = self.growth.full_size(candidate, cap)
            return (self.growth.smaller_size(candidate, full) if is_smaller else None) or full

        trial = self.growth.grow(candidate, wanted, cap, counts_all=is_smaller)
        self.candidates.remove(candidate)
        if trial is None:
            return
        if any(trial.input == each.input for each in self.suite):
            # Its generator ignores its seed, so only another size can give another input.
            self.forecast.add(trial.rejected(Rejection.REPEATED))
            self.growth.lower_ceiling(candidate, min(trial.size - 1, round(trial.size * 0.97)))
        else:
            self.suite.append(trial)
            full = self._option(candidate, self.growth.full_size(candidate, cap) if is_smaller else trial.size)
            self.chosen.append(replace(full, costs=self._option(candidate, trial.size).costs, is_smaller=is_smaller))
        if candidate.generator.existing is None:
            self.candidates.append(replace(candidate, seed=candidate.seed + 1))

    def _cap(self) -> int:
        """What the best ground truth may cost on the next test."""
        effort = self.bench.effort
        spent = sum(self.bench.instructions(trial.cells[self.growth.best].cost or 0) for trial in self.suite)
        return max(effort.budget, round(effort.suite_budget - spent)) if self.suite else effort.cap

    def _options(self) -> list[Option]:
        usable = [
            each
            for each in self.candidates
            if self.growth.ceiling(each) > 0 and self.growth.best not in self.forecast.wrong_on(each)
        ]
        # A person who brings a generator expects a test from it.
        used = {trial.candidate.generator for trial in self.suite}
        usable = [each for each in usable if each.generator.is_a_persons and each.generator not in used] or usable
        undisputed = [each for each in usable if not any(trial.is_disputed for trial in self.forecast.valid(each))]
        cap = self._cap()
        options = [self._option(each, self.growth.full_size(each, cap)) for each in undisputed or usable]
        # A generator whose only valid input is its least one offers no shape.
        return [each for each in options if each.size > 1 or each.candidate.generator.max_size == 1] or options

    def _with_another_answer(self, options: list[Option]) -> list[Option]:
        """Tests that all return early may spread the pool most, but would let a slow solution that does so too win."""
        answers = {option.answer for option in self.chosen if option.is_demanding}
        is_due = len(answers) == 1 and len(self.chosen) == self.growth.count - 2
        return [option for option in options if is_due and option.is_demanding and option.answer not in answers]

    def _option(self, candidate: Candidate, size: int) -> Option:
        bench, forecast, generator = self.bench, self.forecast, candidate.generator
        right = [member for member in bench.pool if member not in forecast.wrong_on(candidate)]
        costs = {member: forecast.cost(candidate, member, size) for member in right}
        if bench.is_budgeted(generator):  # The budget stands in for a limit, and what lies beyond it cannot be shown.
            costs = {member: min(cost, bench.effort.budget) for member, cost in costs.items()}
        work = {member: max(0, cost - forecast.fixed_cost(generator, member)) for member, cost in costs.items()}
        trials = forecast.valid(candidate)
        middling = min(trials, key=lambda trial: abs(trial.size - bench.middle_size))
        limits = {each.name: each.share for each in middling.reach if each.bounds != "value" and not generator.existing}
        answer = trials[-1].consensus.output
        assert answer is not None
        return Option(candidate, size, costs, work, kind_of_answer(answer), limits)
