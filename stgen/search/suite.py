"""From generators to a suite: screen small, grow the finalists, vary the winner, and select."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from coffe_core.judging.consensus import Doubt, Role
from stgen.search.bench import Bench, Trial
from stgen.search.generators import Generator
from stgen.search.growth import grow
from stgen.search.screening import Screened, screen
from stgen.search.selection import select
from stgen.search.worth import Worth

_SAME_BEHAVIOUR = 0.12
"""Two inputs are alike when no solution's share of the cost differs by more than this, in log10."""
_NEARLY_AS_GOOD = 0.08
_SPARE_VARIANTS = 3
_RETREAT = 0.7


@dataclass
class Search:
    bench: Bench
    count: int
    best: str = ""
    """The cheapest ground truth. It must finish every test that is kept."""
    suite: list[Trial] = field(default_factory=list)
    measured: list[Trial] = field(default_factory=list)
    """Valid trials with the whole pool and the full cap."""
    ladders: list[list[Trial]] = field(default_factory=list)

    @property
    def worth(self) -> Worth:
        return Worth(self.bench.task.kind, self.count)

    def run(self, generators: Sequence[Generator], strategy: str) -> None:
        bench = self.bench
        screened = screen(bench, [generator for generator in generators if generator.fixed is None], strategy)
        imported = [bench.trial_of_fixed(generator) for generator in generators if generator.fixed is not None]
        valid = [trial for trial in (*(each.trial for each in screened), *imported) if trial.valid]
        if not (best := _cheapest_ground_truth(bench, valid)):
            return
        self.best = best
        self._keep(imported)
        self._grow_finalists(screened)
        self._vary(screened)
        self._select()

    def _keep(self, trials: Sequence[Trial]) -> None:
        self.measured += [trial for trial in trials if trial.valid and trial.finished(self.best)]

    def _grow(self, start: Trial, for_cost: bool = False) -> None:
        trials = grow(self.bench, start, self.best, self.worth, for_cost)
        self.ladders.append([start, *trials])
        if len(self.bench.pool.members) > 1:
            trials.sort(key=self.worth.of_trial)
        self._keep(trials[-1:])

    def _grow_finalists(self, screened: Sequence[Screened]) -> None:
        effort, spent_before = self.bench.effort, self.bench.work
        grown: list[Trial] = []
        for each in screened:
            # Half of the work is for the variants.
            is_enough = len(grown) >= effort.finalists or self.bench.work - spent_before > effort.work / 2
            if (is_enough and self.measured) or len(grown) >= effort.finalists + 3:
                break
            if not any(_alike(each.trial, other) for other in grown):
                grown.append(each.trial)
                self._grow(each.trial)
        finishing = [each.trial for each in screened if each.trial.finished(self.best)]
        costliest = max(finishing, key=lambda trial: trial.costs[self.best] / trial.candidate.size, default=None)
        if costliest and costliest not in grown and self.bench.work - spent_before < effort.work * 0.75:
            self._grow(costliest, for_cost=len(self.bench.pool.members) == 1)

    def _vary(self, screened: Sequence[Screened]) -> None:
        """More inputs like the leader, so that weaker ones need not fill the suite."""
        alone = len(self.bench.pool.members) == 1
        tunable = [trial for trial in self.measured if trial.candidate.generator.fixed is None]
        if not tunable:
            return

        def merit(trial: Trial) -> float:
            if alone:
                return math.log10(trial.costs[self.best] + 1) / 10
            return self.worth.of_suite([trial] * self.count)

        leader = max(tunable, key=merit)
        start = next(ladder[0] for ladder in self.ladders if leader in ladder)
        # Other settings that behaved alike when small give variety, which solutions outside the pool may need.
        relatives = [each.trial.candidate for each in screened if each.trial is not start and _alike(each.trial, start)]
        relatives = [
            each
            for each in relatives
            if each.generator is start.candidate.generator and each.size == start.candidate.size
        ]
        relatives = list(
            {dict(each.setting).get("shape", each.setting): each for each in reversed(relatives)}.values()
        )[::-1]
        top = leader.candidate.size
        for number in range(1, self.count + _SPARE_VARIANTS):
            good = {trial.input for trial in self.measured if merit(trial) >= merit(leader) - _NEARLY_AS_GOOD}
            if len(good) >= self.count:
                break
            model = relatives.pop(0) if relatives and number < self.count else leader.candidate
            size = max(1, top - max(number, top * number // 200))
            candidate = replace(model, size=size, seed=self.bench.seed + number)
            trial = self.bench.trial(candidate, self.bench.pool.members, self.bench.effort.cap)
            self._keep([trial])
            if trial.reason is Doubt.TOO_COSTLY:  # The leader was a lucky draw for its size.
                top = round(top * _RETREAT)

    def _select(self) -> None:
        member = self.bench.member(self.best)
        while self.measured:
            self.suite = select(self.measured, self.count, self.best, self.worth.of_suite)
            if all([self.bench.repeats(trial, member) for trial in self.suite]):  # noqa: C419 (each must be tried)
                return
            self.measured = [trial for trial in self.measured if trial.valid]
        self.suite = []


def _cheapest_ground_truth(bench: Bench, trials: Sequence[Trial]) -> str | None:
    def mean_log_cost(name: str) -> float:
        ratios = [
            math.log((each.costs[name] + 1) / (min(each.costs.values()) + 1)) for each in trials if name in each.costs
        ]
        return sum(ratios) / len(ratios)

    names = [
        member.name for member in bench.pool.members if member.role is Role.TRUSTED and member.name not in bench.blamed
    ]
    # Only those that were screened throughout can be compared.
    most = max((sum(name in trial.costs for trial in trials) for name in names), default=0)
    comparable = [name for name in names if sum(name in trial.costs for trial in trials) >= max(1, most / 2)]
    return min(comparable, key=mean_log_cost, default=None)


def _alike(one: Trial, other: Trial) -> bool:
    gaps = [math.log10((one.costs[name] + 1) / (other.costs[name] + 1)) for name in one.costs if name in other.costs]
    if len(gaps) == 1:
        return abs(gaps[0]) < _SAME_BEHAVIOUR
    return bool(gaps) and max(gaps) - min(gaps) < _SAME_BEHAVIOUR
