"""From generators to a suite: screen their settings small, then make in full the tests that the objective picks."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from coffe_core.execution.jobs import Verdict
from coffe_core.judging.consensus import Member
from coffe_core.judging.costs import SPREAD_FLOOR, CostRow, CostTable, Measurement, spread
from coffe_core.model.tasks import Case
from stgen.search.bench import Bench
from stgen.search.generators import Generator
from stgen.search.growth import USUAL_SIZE, Growth, confirmed_near
from stgen.search.objective import Objective, Option, kind_of_answer
from stgen.search.screening import Screening, start_series
from stgen.search.series import Rejection, Series, Trial

_FAILURES_OF_A_GENERATOR = 2
_SMALLER_TESTS = 2
_FLATTER = 0.9


@dataclass(frozen=True)
class Test:
    __test__ = False

    series: Series
    trial: Trial
    is_smaller: bool

    @property
    def reach(self) -> float | None:
        generator = self.series.generator
        return self.trial.size / generator.max_size if generator.has_limits else None

    @property
    def case(self) -> Case:
        assert self.trial.input is not None
        return Case(input=self.trial.input, output=self.trial.consensus.output)


@dataclass
class Search:
    bench: Bench
    count: int
    guided: bool = True
    found: list[Series] = field(default_factory=list)
    """Those with a valid input."""
    suite: list[Test] = field(default_factory=list)
    growth: Growth | None = None
    _options: dict[tuple[Series, int, bool], Option | None] = field(default_factory=dict)

    def add(self, generators: Sequence[Generator]) -> None:
        """Screen more generators, and choose the suite again."""
        started = [start_series(self.bench, generator) for generator in generators]
        started = [series for series in started if series.largest()]
        if not (self.found or started):
            return
        inputs = set()
        for series in (series for series in started if series.generator.fixed):
            if series.trials[1].input in inputs:
                series.trials[1].rejected(Rejection.REPEATED)
            else:
                inputs.add(series.trials[1].input)
                self.found.append(series)
        self.growth = self.growth or Growth(self.bench, self._likely_best(started), self.count)
        if defaults := [series for series in started if not series.generator.fixed]:
            self.found += Screening(self.bench, defaults, self._leader).run(self.guided, self.bench.effort.screenings)
        self.select()

    def reach(self) -> float | None:
        """The largest test's share of the statement's limits. None if it has none that we know."""
        return max((share for test in self.suite if (share := test.reach) is not None), default=None)

    def is_demanding(self, table: CostTable) -> bool:
        """Whether some solution does more than the overhead of a call on some test."""
        return any((cell.cost or 0) > SPREAD_FLOOR for row in table.rows.values() for cell in row.cells.values())

    def _likely_best(self, started: Sequence[Series]) -> Member:
        """By the costs to expect at the sizes that matter."""
        table: dict[Member, dict[int, Measurement]] = {member: {} for member in self.bench.truths}
        for number, series in enumerate(started):
            size = min(series.ceiling, USUAL_SIZE) if self.bench.is_budgeted(series.generator) else series.ceiling
            wrong = self._wrong_on(series)
            for member, cells in table.items():
                verdict = Verdict.WRONG_ANSWER if member in wrong else Verdict.PASS
                cells[number] = Measurement(verdict, round(series.cost(member, size)))
        return CostTable({member: CostRow(cells) for member, cells in table.items()}).best() or self.bench.truths[0]

    def _leader(self, among: Sequence[Series]) -> Series:
        options = [option for series in among if (option := self._option(series, self.bench.effort.cap))]
        if not options:
            return among[0]
        objective = Objective(options, self.count)
        return max(options, key=lambda option: objective.worth([option])).series

    def select(self) -> None:
        """Greedy and lazy: the option that promises most is made in full, and kept if it still promises most."""
        self.suite, chosen = [], list[Option]()
        self._options.clear()
        candidates, failures = list(self.found), Counter[Generator]()
        spares, attempts = self.bench.effort.spares, 4 * self.count + self.bench.effort.spares
        while len(self.suite) < self.count and attempts and (options := self._open_options(candidates, chosen)):
            objective = Objective([*chosen, *options], self.count)
            option = max(options, key=lambda option: objective.worth([*chosen, option]))
            series = option.series
            trial = confirmed_near(series, option.size)
            if trial is None:
                attempts -= 1
                trial = self._make(option)
                if trial is None:
                    self._note_failure(series, failures, candidates)
                    continue
                is_cheap = sum(cell.cost or 0 for cell in trial.cells.values()) < self.bench.effort.probe_cap
                if (spares or is_cheap) and attempts > 2 * self.count and self._disappoints(option, trial):
                    spares -= not is_cheap
                    continue
            candidates.remove(series)
            is_new = all(trial.input != test.trial.input for test in self.suite)
            if is_new:
                self.suite.append(Test(series, trial, option.is_smaller))
                chosen.append(self._described(series, trial.size, None if option.is_smaller else trial.size))
            if not series.generator.fixed and (is_new or series.ceiling > 1):
                candidates.append(again := series.reseeded())
                if not is_new:  # It ignores its seed.
                    again.ceiling = min(trial.size - 1, round(trial.size * 0.97)) or 1

    def _open_options(self, candidates: Sequence[Series], chosen: Sequence[Option]) -> list[Option]:
        undisputed = [series for series in candidates if not any(each.is_disputed for each in _trials(series))]
        full = [option for series in undisputed or candidates if (option := self._option(series, self._cap()))]
        # A generator whose only valid input is its least one offers no shape.
        full = [option for option in full if option.size > 1 or option.series.generator.max_size == 1] or full
        # Tests that all return early may spread the pool most, but would let a slow solution that does so too win.
        answers = {option.answer for option in chosen if option.is_demanding}
        others = [option for option in full if option.is_demanding and option.answer not in answers]
        if len(answers) == 1 and len(chosen) == self.count - 2 and others:
            return others
        if self.count < 3 or not self.suite or sum(test.is_smaller for test in self.suite) == _SMALLER_TESTS:
            return full
        # Under a budget, a shape that is costly for all is worth having, but at full size it would drown the others.
        is_budgeted = all(self.bench.is_budgeted(test.series.generator) for test in self.suite)
        if not is_budgeted and len(self.suite) < self.count - 1:
            return full
        smaller = [small for each in full if (small := self._option(each.series, self._cap(), is_smaller=True))]
        return full + smaller if is_budgeted else smaller or full

    def _cap(self) -> int:
        effort = self.bench.effort
        return effort.cap if len(self.suite) < effort.tests_at_limits else effort.budget

    def _option(self, series: Series, cap: int, is_smaller: bool = False) -> Option | None:
        if (series, cap, is_smaller) not in self._options:
            size = self._size(series, cap, is_smaller)
            option = self._described(series, size, None if is_smaller else size) if size else None
            self._options[series, cap, is_smaller] = option
        return self._options[series, cap, is_smaller]

    def _size(self, series: Series, cap: int, is_smaller: bool) -> int | None:
        assert self.growth is not None
        if series.ceiling < 1 or self.growth.best in self._wrong_on(series):
            return None
        full = self.growth.full_size(series, cap)
        return self.growth.smaller_size(series, full) if is_smaller else full

    def _described(self, series: Series, size: int, full: int | None) -> Option:
        """`full` is None for a smaller test."""
        assert self.growth is not None
        right = [member for member in self.bench.pool if member not in self._wrong_on(series)]
        sizes = size, full or self.growth.full_size(series, self.bench.effort.cap)
        # Where no limit is stated, the budget stands in for one, and what lies beyond it cannot be shown.
        most = self.bench.effort.budget if self.bench.is_budgeted(series.generator) else math.inf
        costs, full_costs = ({member: min(most, series.cost(member, each)) for member in right} for each in sizes)
        known = series.largest()
        answer = kind_of_answer(known.consensus.output) if known and known.consensus.output else ""
        return Option(series, size, costs, full_costs, answer, is_smaller=full is None)

    def _make(self, option: Option) -> Trial | None:
        assert self.growth is not None
        series, cap = option.series, self._cap()
        trial = self.growth.grow(series, lambda: self._size(series, cap, option.is_smaller) or option.size, cap)
        self._options.clear()  # Its relatives go by its measurements too.
        return trial

    def _disappoints(self, option: Option, trial: Trial) -> bool:
        """Whether another option may now promise more."""
        made = self._described(option.series, trial.size, trial.size)
        is_cheaper = any(made.costs.get(member, 0) < cost / 2 for member, cost in option.costs.items())
        is_flatter = spread(list(made.costs.values())) < _FLATTER * spread(list(option.costs.values()))
        return is_cheaper or is_flatter or trial.is_disputed or made.answer != option.answer

    def _note_failure(self, series: Series, failures: Counter[Generator], candidates: list[Series]) -> None:
        """Where a generator fails on large inputs again and again, its other settings need not find that out too."""
        failures[series.generator] += 1
        if failures[series.generator] % _FAILURES_OF_A_GENERATOR == 0:
            for other in candidates:
                if other.generator is series.generator:
                    other.ceiling = min(other.ceiling, series.ceiling)

    def _wrong_on(self, series: Series) -> set[Member]:
        return {member for trial in _trials(series) for member in trial.consensus.dissenting}


def _trials(series: Series) -> list[Trial]:
    """Its valid ones. A series that has none yet is a copy of its relative, with another seed."""
    own = [trial for trial in series.trials.values() if trial.is_valid]
    return own or (_trials(series.relative) if series.relative else [])
