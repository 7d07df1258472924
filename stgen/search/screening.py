"""Counting each generator's defaults and shapes at one middle size, to learn what they would cost in full."""

import math
import random
from collections.abc import Iterator, Sequence

from coffe_core.execution.jobs import Limits
from coffe_core.inputs.programs import Choice, Range
from coffe_core.judging.consensus import Doubt, Member, Role
from coffe_core.judging.costs import spread
from stgen.search.bench import Bench
from stgen.search.forecast import Forecast
from stgen.search.generators import Candidate, Generator
from stgen.search.trials import TOO_LARGE, Rejection, Trial

USUAL_SIZE = 10_000
"""With no stated limit: about where a quadratic solution, which the pool may lack, reaches the budget."""
_SHRINKING, _LARGER = 5, 8
_ALIKE = 0.05
"""Solutions whose costs differ by less than this share work alike, and one of them can stand for the others."""

Change = tuple[Generator, dict[str, Choice]]


def largest_size(bench: Bench, generator: Generator) -> int:
    return generator.max_size if generator.has_limits else min(generator.max_size, bench.effort.max_size)


def screen(bench: Bench, forecast: Forecast, generators: Sequence[Generator], guided: bool) -> list[Candidate]:
    """Those that gave a valid input which no earlier one had given."""
    defaults = [Candidate(generator, (), bench.seed) for generator in generators]
    for default in defaults:
        (_count_existing if default.generator.existing else _count_default)(bench, forecast, default)
    defaults = [default for default in defaults if forecast.valid(default)]
    adjustable = [default for default in defaults if default.generator.parameters]
    if not adjustable:
        return defaults
    compared = _representatives(bench, forecast, adjustable[0])
    changes = _single_changes(adjustable) if guided else _random_settings(adjustable, bench.effort.screenings)
    leaders = {default.generator: default for default in adjustable}
    tried, found = set(defaults), list(defaults)
    for generator, change in changes:
        leader = leaders[generator]
        candidate = Candidate(generator, generator.setting({**dict(leader.setting), **change}), bench.seed)
        if candidate in tried or len(tried) == len(defaults) + bench.effort.screenings:
            continue
        tried.add(candidate)
        if _count_setting(bench, forecast, candidate, compared):
            found.append(candidate)
            # With no limit to reach, one change often pays only beside another: a number that is both large and prime.
            if bench.is_budgeted(generator):
                leaders[generator] = max(leader, candidate, key=lambda each: _promise(bench, forecast, each, compared))
    return found


def _promise(bench: Bench, forecast: Forecast, candidate: Candidate, compared: Sequence[Member]) -> float:
    size = min(USUAL_SIZE, largest_size(bench, candidate.generator))
    return round(spread([min(bench.effort.budget, forecast.cost(candidate, member, size)) for member in compared]), 1)


def _count_existing(bench: Bench, forecast: Forecast, test: Candidate) -> None:
    """It has no smaller size. If it is heavy, a native run shows whether it has an answer, and counting can wait."""
    made, first, room = bench.made(test, 1), bench.truths[0], bench.effort.probe_cap
    if not made.is_valid:
        forecast.add(made)
    elif bench.run(made, {first: room}, {}).rejection is Doubt.TOO_COSTLY:
        voters = bench.truths[: 2 if bench.several_answers else 1]
        forecast.add(bench.run(made, {}, dict.fromkeys(voters, round(Limits().cpu_seconds))))
    else:
        forecast.add(bench.run(made, dict.fromkeys(bench.pool, room), {}))


def _count_default(bench: Bench, forecast: Forecast, default: Candidate) -> None:
    """With the whole pool: the least input, for fixed costs, and larger ones, for growth."""
    effort, generator = bench.effort, default.generator
    caps = dict.fromkeys(bench.pool, effort.budget)
    if forecast.add(bench.trial(default, 1, caps)).rejection is Doubt.TOO_COSTLY:
        forecast.add(bench.trial(default, 1, {**caps, bench.truths[0]: effort.cap}))
    size = min(bench.middle_size, largest_size(bench, generator))
    while size > 1 and _probe(bench, forecast, bench.made(default, size), bench.pool).rejection in TOO_LARGE:
        size = min(size - 1, max(size // _SHRINKING, math.isqrt(size) + 1))
    # Downwards, until each solution has finished two sizes beyond the least.
    unfitted = list(bench.pool)
    while size > 3 and unfitted:
        size = max(size // _SHRINKING, min(size // 2, 10))
        trial = _probe(bench, forecast, bench.made(default, size), unfitted)
        counted = [member for member in unfitted if member in trial.cells and trial.is_valid]
        unfitted = [each for each in counted if sum(one.finished(each) for one in forecast.valid(default)) < 3]
    _count_late_starters(bench, forecast, default)
    # A cheap input is screened larger, since a slow idea may show only there.
    sizes = (size for size in (largest_size(bench, generator), _LARGER * bench.middle_size) if size > bench.middle_size)
    for size in sizes if generator.parameters and forecast.valid(default) else ():
        costs = sorted(forecast.work(default, member, size) for member in bench.pool)
        if size <= largest_size(bench, generator) and sum(costs[: effort.screened_solutions]) <= effort.probe_cap / 2:
            _probe(bench, forecast, bench.made(default, size), bench.pool)
            break


def _count_late_starters(bench: Bench, forecast: Forecast, default: Candidate) -> None:
    """A ground truth that sat out for its fixed cost, as for importing NumPy, may still be the best at full size."""
    generator, trials = default.generator, [trial for trial in forecast.valid(default) if trial.size > 1]
    counted = [member for member in bench.truths if any(member in trial.cells for trial in trials)]
    bar = min((forecast.cost(default, member, largest_size(bench, generator)) for member in counted), default=0)
    late = [each for each in bench.truths if each not in counted and forecast.fixed_cost(generator, each) < bar / 2]
    for trial in trials[-2:] if late else ():
        forecast.add(bench.run(trial, dict.fromkeys(late[:2], 4 * bench.effort.budget), {}))


def _count_setting(bench: Bench, forecast: Forecast, candidate: Candidate, compared: Sequence[Member]) -> bool:
    made = bench.made(candidate, forecast.valid(Candidate(candidate.generator))[-1].size)
    if made.is_valid and any(made.input == trial.input for trial in forecast.trials):
        made = made.rejected(Rejection.REPEATED)
    trial = _probe(bench, forecast, made, compared)
    if trial.rejection is Doubt.TOO_COSTLY and made.size > _SHRINKING:
        made = bench.made(candidate, made.size // _SHRINKING)
        trial = _probe(bench, forecast, made, compared)
    if trial.rejection is Doubt.TOO_COSTLY:  # It may be the very worst case.
        trial = forecast.add(bench.run(made, {compared[0]: bench.effort.budget}, {}))
    if trial.is_valid and bench.is_budgeted(candidate.generator):
        # A setting that is cheap for all makes a larger test, and one count cannot say how it grows.
        default, size = Candidate(candidate.generator), trial.size
        most, usual = (max(forecast.cost(each, member, size) for member in compared) for each in (candidate, default))
        if most < usual / 2 and _LARGER * size <= largest_size(bench, candidate.generator):
            _probe(bench, forecast, bench.made(candidate, _LARGER * size), compared)
    return trial.is_valid


def _probe(bench: Bench, forecast: Forecast, made: Trial, members: Sequence[Member]) -> Trial:
    """Solutions with a high fixed cost sit out, unless no other ground truth could say whether the input is valid."""
    if not made.is_valid:
        return forecast.add(made)
    room = bench.effort.probe_cap
    fixed = {member: forecast.fixed_cost(made.candidate.generator, member) for member in bench.pool}
    cheap = [member for member in members if fixed[member] < room]
    if not any(member.role is Role.TRUSTED for member in cheap):
        cheap.append(min(bench.truths, key=fixed.__getitem__))
    return forecast.add(bench.run(made, {member: room + round(fixed[member]) for member in cheap}, {}))


def _representatives(bench: Bench, forecast: Forecast, default: Candidate) -> list[Member]:
    """The cheapest ground truth, the known slow solutions, and then those whose costs lie furthest from the chosen."""
    size = forecast.valid(default)[-1].size
    places = {member: math.log(1 + forecast.cost(default, member, size)) for member in bench.pool}
    chosen = [min(bench.truths, key=places.__getitem__), *(each for each in bench.pool if each.role is Role.SLOW)]

    def distance(member: Member) -> float:
        return min(abs(places[member] - places[each]) for each in chosen)

    while (
        len(chosen) < bench.effort.screened_solutions and distance(furthest := max(bench.pool, key=distance)) > _ALIKE
    ):
        chosen.append(furthest)
    return chosen


def _single_changes(defaults: Sequence[Candidate]) -> Iterator[Change]:
    """One parameter at a time. Choices are listed by how often they pay, and a long list gets more of the turns."""
    changes = [
        (rank / math.sqrt(len(choices)), default, name, choice)
        for default in defaults
        for name, space in default.generator.parameters.items()
        for choices in [_choices(space)]
        for rank, choice in enumerate(choices)
    ]
    for _, default, name, choice in sorted(changes, key=lambda change: change[0]):
        yield default.generator, {name: choice}


def _random_settings(defaults: Sequence[Candidate], count: int) -> Iterator[Change]:
    rng = random.Random(defaults[0].seed)
    for default in rng.choices(defaults, k=2 * count):
        spaces = default.generator.parameters.items()
        yield default.generator, {name: rng.choice(_choices(space)) for name, space in spaces}


def _choices(space: tuple[Choice, ...] | Range) -> tuple[Choice, ...]:
    if isinstance(space, Range):
        return space.high, space.low, type(space.low)((space.low + space.high) / 2)
    return space
