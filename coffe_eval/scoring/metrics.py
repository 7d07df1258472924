"""The arithmetic of the scores. Nothing here knows of files or sandboxes."""

import math
from collections.abc import Sequence
from itertools import pairwise

MIN_GROUND_TRUTHS_FOR_DPS = 3


def chance_of_a_hit(samples: int, hits: int, k: int) -> float:
    """That k samples drawn without replacement include a hit. A task with no samples has none."""
    if hits == 0:
        return 0.0
    if k > samples:
        raise ValueError(f"cannot draw {k} of {samples} samples")
    return 1 - math.comb(samples - hits, k) / math.comb(samples, k)


def clusters(costs: Sequence[int]) -> list[list[int]]:
    """EvalPerf's levels of efficiency, slowest first. The smaller the costs, the wider a gap must be."""
    ordered = sorted(costs, reverse=True)
    levels = [ordered[:1]] if ordered else []
    for slower, faster in pairwise(ordered):
        if slower > 0 and (slower - faster) / slower > 0.1 + math.sqrt(10_000 / slower):
            levels.append([])
        levels[-1].append(faster)
    return levels


def differential_scores(cost: float, reference_costs: Sequence[int]) -> tuple[float, float] | None:
    """DPS and DPS_norm in percent, or None if the references are too few or too alike to rank against."""
    levels = clusters(reference_costs)
    if len(reference_costs) < MIN_GROUND_TRUTHS_FOR_DPS or len(levels) < 2:
        return None
    matched = [level for level in levels if cost <= level[0]]
    return 100 * sum(map(len, matched)) / len(reference_costs), 100 * len(matched) / len(levels)
