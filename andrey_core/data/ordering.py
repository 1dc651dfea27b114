"""Whether the data bears out the order of a column's few values."""

from collections.abc import Sequence

import numpy as np
import scipy  # It loads `sparse` on first use, which keeps importing the core quick.
from scipy.special import chdtri

from andrey_core.data.arrays import Floats

_CHANCE = 1e-3
"""How often a column that is related to nothing may seem to be."""
_STRAIGHT = 0.75
"""Survey items have about 0.9 of their dependence along their order, and k shuffled codes about
1 / (k - 1)."""


def follows_order(scores: Floats, columns: Sequence[int]) -> dict[int, bool]:
    """For each of `columns` that others depend on: whether their means rise or fall along it.

    `scores[column, row]` are the normal scores of the whole table. Two values have any order.
    """
    if not columns or len(scores) < 2:
        return {}
    by_row = np.nan_to_num(scores.T.copy())
    squares, verdicts = by_row**2, {}
    for column in columns:
        seen = np.flatnonzero(~np.isnan(scores[column]))
        levels, codes, sizes = np.unique(
            scores[column, seen], return_inverse=True, return_counts=True
        )
        if (count := len(levels)) < 3:
            continue
        member = scipy.sparse.csr_array((np.ones(len(seen)), (codes, seen)), (count, len(by_row)))
        sums = member @ by_row
        mean = sums.sum(axis=0) / len(seen)
        variance = np.maximum((member @ squares).sum(axis=0) / len(seen) - mean**2, 1e-9)
        sums -= np.outer(sizes, mean)
        levels -= levels @ sizes / len(seen)
        # Chi-squares: of any difference between the levels' means, and of a line through them.
        total = (1 / sizes) @ sums**2 / variance
        line = (levels @ sums) ** 2 / (sizes @ levels**2) / variance
        chance = _CHANCE / (len(scores) - 1)
        related = (total > chdtri(count - 1, chance)) | (line > chdtri(1, chance))
        related[column] = False
        if related.any():
            bent = (total - line)[related]
            sure = bent.max() > chdtri(count - 2, _CHANCE / len(bent))
            share = (bent - (count - 2)).sum() / total[related].sum()
            verdicts[column] = not (sure and share > 1 - _STRAIGHT)
    return verdicts
