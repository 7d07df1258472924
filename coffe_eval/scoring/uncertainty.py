"""How much a score owes to the choice of tasks. Seeded, so the same results give the same intervals."""

from collections.abc import Sequence

import numpy as np

Share = tuple[float, float]
"""One task's part of a score. The score is the sum of the first numbers over the sum of the second."""

_DRAWS, _DRAWS_AT_ONCE = 2000, 100


def intervals(scores: Sequence[Sequence[Share]]) -> list[tuple[float, float] | None]:
    """The 95% percentile bootstrap over tasks, for several scores on the same tasks."""
    shares = np.array(scores, dtype=float)
    tasks = shares.shape[1]
    random = np.random.default_rng(0)
    draws = (random.multinomial(tasks, [1 / tasks] * tasks, _DRAWS_AT_ONCE) for _ in range(_DRAWS // _DRAWS_AT_ONCE))
    sums = np.concatenate([np.einsum("dt,stp->dsp", weights, shares) for weights in draws])
    found: list[tuple[float, float] | None] = []
    for above, below in sums.transpose(1, 2, 0):
        ratios = above[below > 0] / below[below > 0]
        low, high = np.percentile(ratios, [2.5, 97.5]) if len(ratios) else (0, 0)
        found.append((float(low), float(high)) if len(ratios) else None)
    return found


def p_value(differences: Sequence[float]) -> float:
    """The two-sided paired permutation test: how often swapping the two models at random gives so large a gap."""
    gaps = np.array([gap for gap in differences if gap])
    exact = 2 ** len(gaps) <= _DRAWS * 10
    if exact:
        swaps = [np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps)) & 1]
    else:
        random = np.random.default_rng(0)
        swaps = (random.integers(0, 2, (_DRAWS_AT_ONCE, len(gaps))) for _ in range(_DRAWS * 5 // _DRAWS_AT_ONCE))  # type: ignore[assignment]
    as_large = np.concatenate([np.abs((1 - 2 * each) @ gaps) >= abs(gaps.sum()) - 1e-9 for each in swaps])
    return float(as_large.mean() if exact else (as_large.sum() + 1) / (len(as_large) + 1))
