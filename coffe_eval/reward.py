"""The reward for training. It is one function of a sample's row, and `Scorer(reward=...)` takes another."""

import math
from collections.abc import Callable

from coffe_eval.results.rows import SampleResult

Reward = Callable[[SampleResult], float]


def default_reward(sample: SampleResult) -> float:
    """0 for a wrong solution, and from 0.5 to below 1 for a right one.

    A right one gets 0.5 + 0.5 / (1 + sqrt(cost / reference's cost)), which is 0.75 where the two are equal. One
    that was cut off gets 0.5, and so does one with no reference to compare with. One that is wrong on any stress
    test, crashes on one or cannot be counted is wrong. So no speed makes up for a mistake.
    """
    if not sample.passed or (sample.stress and not sample.stress.has_a_cost):
        return 0.0
    if sample.cost_ratio is None or sample.cost_is_lower_bound:
        return 0.5
    return 0.5 + 0.5 / (1 + math.sqrt(sample.cost_ratio))
