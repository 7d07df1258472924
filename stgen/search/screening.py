"""Finding the settings of the generators' parameters that promise most, at a size that is cheap to count."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from coffe_core.judging.consensus import Doubt, Member, Role
from coffe_core.judging.costs import spread
from stgen.search.bench import Bench, Candidate, Trial
from stgen.search.generators import Generator, Setting

SCREENING_SIZE = 500
# Small inputs stand in for large ones here, so only the overhead of a call should be discounted.
_MAGNIFICATION = 12
# A small pool rewards quirks of its own. An unusual setting must win by more than this for each parameter changed.
_PRICE_OF_A_CHANGE = 0.012
_SHRINKING = 5
_SWEPT_SHARE = 0.6


@dataclass(frozen=True)
class Screened:
    trial: Trial
    score: float


def screen(bench: Bench, generators: Sequence[Generator], strategy: str) -> list[Screened]:
    """Valid small trials, the most promising first."""
    screener = _Screener(bench)
    for generator in generators:
        screener.score(generator, generator.defaults)
    tunable = [generator for generator in generators if any(len(each) > 1 for each in generator.parameters.values())]
    budget = len(generators) - 1 + bench.effort.screenings
    if tunable and strategy == "random":
        _at_random(screener, tunable, budget)
    elif tunable:
        _sweep(screener, tunable, round(budget * _SWEPT_SHARE))
        _at_random(screener, tunable, budget)
    return sorted((each for each in screener.results.values() if each.trial.valid), key=lambda each: -each.score)


def small_trial(bench: Bench, candidate: Candidate, members: Sequence[Member]) -> Trial:
    """Try the candidate, at smaller and smaller sizes until a ground truth finishes."""
    while True:
        trial = bench.trial(candidate, members, bench.effort.screening_cap)
        if trial.reason is not Doubt.TOO_COSTLY or candidate.size == 1:
            return trial
        candidate = candidate.at(max(1, candidate.size // _SHRINKING))


def promise(trial: Trial) -> float:
    """The spread of a small trial; with a single solution, its cost for each unit of size."""
    costs = [cost * _MAGNIFICATION for cost in trial.costs.values()]
    if not costs:
        return 0.0
    agreeing, dissenting = len(trial.agreeing), len(trial.dissenting)
    # Among equal spreads, the dearer input is the better stress test.
    dearness = math.log10(1 + max(costs) / trial.candidate.size) / 15
    changes = len(set(trial.candidate.setting) - set(trial.candidate.generator.defaults))
    return (spread(costs) + dearness) * agreeing / (agreeing + dissenting / 2) - _PRICE_OF_A_CHANGE * changes


class _Screener:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.results: dict[tuple[Generator, Setting], Screened] = {}
        self.panel: Sequence[Member] = bench.pool.members

    def score(self, generator: Generator, setting: Setting) -> float:
        if (generator, setting) not in self.results:
            candidate = Candidate(generator, setting, self._size(generator), self.bench.seed)
            trial = small_trial(self.bench, candidate, self.panel)
            if trial.valid and len(self.panel) > self.bench.effort.panel:
                self.panel = _representatives(self.panel, trial, self.bench.effort.panel)
                trial = small_trial(self.bench, trial.candidate, self.panel)
            self.results[generator, setting] = Screened(trial, promise(trial) if trial.valid else -1.0)
        return self.results[generator, setting].score

    def _size(self, generator: Generator) -> int:
        """Where the default setting had to shrink, the others start there too, so that their scores compare."""
        default = self.results.get((generator, generator.defaults))
        return (
            default.trial.candidate.size if default and default.trial.valid else min(SCREENING_SIZE, generator.max_size)
        )

    def best(self, generator: Generator) -> Setting:
        return max((key for key in self.results if key[0] is generator), key=lambda key: self.results[key].score)[1]


def _representatives(members: Sequence[Member], trial: Trial, count: int) -> list[Member]:
    """A ground truth, and then those whose costs lie furthest from the ones chosen. Near twins add nothing."""
    measured = [member for member in members if member.name in trial.costs]
    chosen = [next(member for member in members if member.role is Role.TRUSTED and member.name in trial.agreeing)]

    def distance(member: Member) -> float:
        return min(
            abs(math.log((trial.costs[member.name] + 1) / (trial.costs.get(other.name, 0) + 1))) for other in chosen
        )

    while len(chosen) < count and (others := [member for member in measured if member not in chosen]):
        chosen.append(max(others, key=distance))
    return [member for member in members if member in chosen]


def _sweep(screener: _Screener, generators: Sequence[Generator], budget: int) -> None:
    """Change one parameter of the best setting so far. Choices are listed by how often they pay, so go by rank."""
    for generator, name, choice in _by_rank(generators):
        if len(screener.results) >= budget:
            return
        screener.score(generator, tuple({**dict(screener.best(generator)), name: choice}.items()))


def _by_rank(generators: Sequence[Generator]) -> Iterator[tuple[Generator, str, Any]]:
    moves = [
        (rank / math.sqrt(len(choices)), generator, name, choice)
        for generator in generators
        for name, choices in generator.parameters.items()
        for rank, choice in enumerate(choices)
        if rank
    ]
    return (move[1:] for move in sorted(moves, key=lambda move: move[0]))


def _at_random(screener: _Screener, generators: Sequence[Generator], budget: int) -> None:
    rng = random.Random(screener.bench.seed)
    for _ in range(budget * 10):
        if len(screener.results) < budget:
            generator = rng.choice(generators)
            screener.score(generator, tuple((name, rng.choice(each)) for name, each in generator.parameters.items()))
