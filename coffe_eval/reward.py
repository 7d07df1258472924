"""The reward for training. It is one function of a sample's row, and `Scorer(reward=...)` takes another."""

import math
from collections.abc import Callable

from coffe_eval.results.rows import SampleResult

Reward = Callable[[SampleResult], float]


def default_reward(sample: SampleResult) -> float:
    """0 for a wrong solution, 0.25 for one that was cut off, and from 0.5 to below 1 for one that ran to its end.

    That one gets 0.5 + 0.5 / (1 + sqrt(cost / reference's cost)), which is 0.75 where the two are equal, or 0.5 if
    there is no reference to compare with. One that is wrong on any stress test, crashes on one or cannot be counted
    is wrong. So no speed makes up for a mistake.
    """
    if not sample.passed or (sample.stress and not sample.stress.has_a_cost):
        return 0.0
    if sample.cost_is_lower_bound or any(run.capped for run in sample.runs):
        return 0.25
    if sample.cost_ratio is None:
        return 0.5
    return 0.5 + 0.5 / (1 + math.sqrt(sample.cost_ratio))
