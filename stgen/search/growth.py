"""How cost grows with size, and the size at which an input tells solutions apart best."""

import math
from collections.abc import Sequence
from statistics import linear_regression

from coffe_core.judging.consensus import Doubt
from stgen.search.bench import Bench, Trial
from stgen.search.worth import Worth

_CALL_OVERHEAD = 3000
_FIRST_STEP, _LONGEST_STEP = 4, 30
_CLOSE_ENOUGH = 1.35
_MAX_STEPS = 5
_SAFE_SHARE_OF_CAP = 0.75
_GRID_STEP = 1.2
_LEAST_SPAN, _MOST_DECLINE = 2, -0.1


def grow(bench: Bench, start: Trial, best: str, worth: Worth, for_cost: bool = False) -> list[Trial]:
    """Trials of one setting at rising sizes, with the whole pool. `for_cost` seeks the dearest input for `best`."""
    members = bench.pool.members
    ceiling = min(start.candidate.generator.max_size, bench.effort.max_size)
    ladder, trials = [start], []
    size = min(ceiling, _first_step(start, best))
    for _ in range(_MAX_STEPS):
        trial = bench.trial(start.candidate.at(size), members, bench.effort.cap)
        last = ladder[-1].candidate.size
        if trial.valid and trial.finished(best):
            trials.append(trial)
            ladder = [*(each for each in ladder if each.candidate.size < size), trial]
            wanted = _best_size(ladder, best, ceiling, None if for_cost or len(members) == 1 else worth)
            if wanted == size or (1 / _CLOSE_ENOUGH < wanted / size < _CLOSE_ENOUGH and wanted != ceiling):
                break
            size = wanted if wanted < size * _LONGEST_STEP * 2 else size * _LONGEST_STEP
        elif size > last and (trial.valid or trial.reason is Doubt.TOO_COSTLY or not trials):
            ceiling = size - 1
            size = max(last, math.isqrt(size * last))
        else:
            break
        if any(each.candidate.size == size for each in trials):
            break
    return trials


def exponent(points: Sequence[tuple[int, int]]) -> float | None:
    """k in cost = c * size^k."""
    largest = _largest(points)
    if len(largest) < 2:
        return None
    logarithms = [(math.log(size), math.log(max(cost - _CALL_OVERHEAD, 1))) for size, cost in largest]
    return linear_regression(*zip(*logarithms, strict=True)).slope


def credible_exponent(points: Sequence[tuple[int, int]]) -> float | None:
    """For people to read. Between close sizes, or where cost falls, the luck of one input outweighs its size."""
    sizes, fitted = [size for size, _ in _largest(points)], exponent(points)
    if fitted is None or sizes[-1] < _LEAST_SPAN * sizes[0] or fitted < _MOST_DECLINE:
        return None
    return max(0.0, fitted)


def _largest(points: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The points to fit: overhead matters least there."""
    return sorted(dict(points).items())[-3:]


def _first_step(start: Trial, best: str) -> int:
    """Far enough to see a trend, and no further than a cubic ground truth could bear."""
    headroom = (start.cap * 20 / max(start.costs.get(best, start.cap), 1)) ** (1 / 3)
    return max(start.candidate.size + 1, round(start.candidate.size * min(_FIRST_STEP, headroom)))


def _best_size(ladder: Sequence[Trial], best: str, ceiling: int, worth: Worth | None) -> int:
    last = ladder[-1]
    slopes = {name: _slope(ladder, name) for name in last.costs}

    def predicted(size: int) -> dict[str, float]:
        ratio = math.log(size / last.candidate.size)
        return {
            name: min(last.cap, cost * math.exp(min(50, slopes[name] * ratio))) for name, cost in last.costs.items()
        }

    steps = math.ceil(math.log(max(ceiling / last.candidate.size, 1)) / math.log(_GRID_STEP))
    sizes = sorted({min(ceiling, round(last.candidate.size * _GRID_STEP**step)) for step in range(steps + 1)})
    affordable = [size for size in sizes if predicted(size)[best] <= _SAFE_SHARE_OF_CAP * last.cap] or sizes[:1]
    if worth is None:
        return affordable[-1]
    return max(
        affordable,
        key=lambda size: (worth.of(list(predicted(size).values()), size, last.cap), size),
    )


def _slope(ladder: Sequence[Trial], name: str) -> float:
    points = [(each.candidate.size, each.costs[name]) for each in ladder if each.costs.get(name, each.cap) < each.cap]
    if (fitted := exponent(points[-2:])) is not None:
        return max(0.0, fitted)
    # Seen once: guess from what it spends on each item.
    size, cost = points[0] if points else (1, 0)
    return 0.0 if cost < 10 * size else 2.0 if cost > 5000 * size else 1.0
