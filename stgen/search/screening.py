"""Counting many settings at a size that is cheap, to learn what each would cost in full."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from coffe_core.inputs.programs import Choice, Range
from coffe_core.judging.batches import run_many
from coffe_core.judging.consensus import Doubt, Member, Role
from stgen.search.bench import Bench
from stgen.search.exploration import explore
from stgen.search.generators import Generator, Setting
from stgen.search.series import Rejection, Series, Trial

_SIZE = 500
_SHRINKING, _GROWING = 5, 20
_EXPLORED_SHARE = 0.25
_PROFILED_TRUTHS, _PROFILED_STEPS = 2, 60_000


def start_series(bench: Bench, generator: Generator) -> Series:
    """The generator's defaults, with the whole pool: the least input, for fixed costs, and larger ones, for growth."""
    ceiling = generator.max_size if generator.has_limits else min(generator.max_size, bench.effort.max_size)
    series = Series(generator, (), bench.seed, ceiling)
    first_cap = bench.effort.probe_cap if generator.fixed else bench.effort.budget
    if bench.trial(series, 1, dict.fromkeys(bench.pool, first_cap)).rejection is Doubt.TOO_COSTLY:
        bench.trial(series, 1, {**dict.fromkeys(bench.pool, first_cap), bench.truths[0]: bench.effort.cap})
    size = min(_SIZE, ceiling)
    while size > 1 and _too_costly(_probe(bench, series, size, bench.pool)):
        size = min(size - 1, max(size // _SHRINKING, math.isqrt(size) + 1))
    # Downwards, until each solution has finished two sizes.
    unfitted = bench.pool
    while size > 3 and unfitted:
        size = max(size // _SHRINKING, min(size // 2, 10))
        trial = _probe(bench, series, size, unfitted)
        counted = [member for member in unfitted if member in trial.cells and trial.is_valid]
        unfitted = [each for each in counted if sum(trial.finished(each) for trial in series.trials.values()) < 3]
    return series


@dataclass
class Screening:
    bench: Bench
    defaults: Sequence[Series]
    """One for each generator that has given a valid input."""
    leader: Callable[[Sequence[Series]], Series]
    """Which of some series promises most."""

    def __post_init__(self) -> None:
        self.panel = _representatives(self.bench, self.defaults[0])
        self.found = list(self.defaults)
        self._inputs = {trial.input for series in self.defaults for trial in series.trials.values()}

    def run(self, guided: bool, screenings: int) -> list[Series]:
        """The explorer's champions first. Then it changes one parameter at a time, which also sees work done in C."""
        cheap = [member for member in self.panel if self.defaults[0].fixed_cost(member) < self.bench.effort.probe_cap]
        tried = {(series.generator, series.setting) for series in self.defaults}
        if cheap and any(series.generator.parameters or series.ceiling <= _SIZE for series in self.defaults):
            for series in explore(self.bench, self.defaults, cheap, guided)[: math.ceil(screenings * _EXPLORED_SHARE)]:
                tried.add((series.generator, series.setting))
                self._screen(series)
        moves = self._moves() if guided else self._draws(10 * screenings)
        for default, setting in moves if cheap else ():
            if len(tried) >= len(self.defaults) + screenings:
                break
            if (default.generator, setting) not in tried:
                tried.add((default.generator, setting))
                self._screen(Series(default.generator, setting, self.bench.seed, default.ceiling, default))
        _profile(self.bench, self.found)
        return self.found

    def _screen(self, series: Series) -> None:
        known = series.relative.largest() if series.relative else None
        size = known.size if known else 1
        # An edited input has no relative to speak for the solutions that are not on the panel.
        trial = _probe(self.bench, series, size, self.panel if series.relative else self.bench.pool)
        if _too_costly(trial) and size > _SHRINKING:
            trial = _probe(self.bench, series, size // _SHRINKING, self.panel)
        if trial.rejection is Doubt.TOO_COSTLY:  # It may be the very worst case.
            trial = self.bench.trial(series, trial.size, {self.panel[0]: self.bench.effort.budget})
        if trial.is_valid and trial.input in self._inputs:
            trial.rejected(Rejection.REPEATED)
        self._inputs.add(trial.input)
        if trial.is_valid:
            self.found.append(series)
            larger = min(series.ceiling, _GROWING * trial.size)
            if self._could_be_larger(series, trial.size) and larger > trial.size:
                _probe(self.bench, series, larger, self.panel)

    def _could_be_larger(self, series: Series, size: int) -> bool:
        """Under a budget, a setting that is cheap for all makes a larger test. One count cannot say how it grows."""
        if not (series.relative and self.bench.is_budgeted(series.generator)):
            return False
        most, usual = (max(each.cost(member, size) for member in self.panel) for each in (series, series.relative))
        return most < usual / 2

    def _moves(self) -> Iterator[tuple[Series, Setting]]:
        """Changes to the generator's most promising setting so far. Choices are listed by how often they pay."""
        moves = [
            (rank / math.sqrt(len(choices)), default, name, choice)
            for default in self.defaults
            for name, space in default.generator.parameters.items()
            for choices in [_choices(space)]
            for rank, choice in enumerate(choices)
            if rank
        ]
        for _, default, name, choice in sorted(moves, key=lambda move: move[0]):
            generator = default.generator
            leader = self.leader([series for series in self.found if series.generator is generator])
            yield default, generator.setting({**dict(leader.setting), name: choice})

    def _draws(self, count: int) -> Iterator[tuple[Series, Setting]]:
        rng = random.Random(self.bench.seed)
        for default in rng.choices(self.defaults, k=count):
            spaces = default.generator.parameters.items()
            yield default, default.generator.setting({name: rng.choice(_choices(space)) for name, space in spaces})


def _choices(space: tuple[Choice, ...] | Range) -> tuple[Choice, ...]:
    if isinstance(space, Range):
        return space.high, space.low, type(space.low)((space.low + space.high) / 2)
    return space


def _probe(bench: Bench, series: Series, size: int, members: Sequence[Member]) -> Trial:
    """Solutions with a high fixed cost sit out, unless no other ground truth could say whether the input is valid."""
    room = bench.effort.probe_cap
    cheap = [member for member in members if series.fixed_cost(member) < room]
    if not any(member.role is Role.TRUSTED for member in cheap):
        cheap.append(min(bench.truths, key=series.fixed_cost))
    return bench.trial(series, size, {member: room + round(series.fixed_cost(member)) for member in cheap})


def _too_costly(trial: Trial) -> bool:
    return trial.rejection in (Doubt.TOO_COSTLY, Rejection.TOO_DEEP)


def _representatives(bench: Bench, series: Series) -> list[Member]:
    """The cheapest ground truth, the known slow solutions, and then those whose costs lie furthest from the chosen."""
    known = series.largest()
    places = {member: math.log(1 + series.cost(member, known.size if known else 1)) for member in bench.pool}
    chosen = [min(bench.truths, key=places.__getitem__), *(each for each in bench.pool if each.role is Role.SLOW)]
    while len(chosen) < bench.effort.panel and (others := [member for member in bench.pool if member not in chosen]):
        chosen.append(max(others, key=lambda member: min(abs(places[member] - places[each]) for each in chosen)))
    return chosen


def _profile(bench: Bench, found: Sequence[Series]) -> None:
    inputs = {series: trial.input for series in found if (trial := series.screened()) and trial.input}
    for member in bench.truths[:_PROFILED_TRUTHS]:
        runs = run_many(bench.runner, bench.task, member.solution, list(inputs.values()), _PROFILED_STEPS)
        for series, run in zip(inputs, runs, strict=True):
            series.lines.update({(member, line): count for line, count in run.lines.items()})
