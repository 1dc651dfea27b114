"""What the CPU and the GPU agree on: the layout of shuffled copies, and integer digammas."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import digamma

from andrey_core.data import Floats, Ints, normal_score_table

LANES = 64
"""Copies of x are laid out `[block, row, lane]`, so one load reads a row of a whole block."""
UNIT = 1 << 36
"""Digammas are counted in units of 1 / UNIT. Integer sums are exact in any order."""


def rank_type(rows: int) -> Any:
    """The narrowest type that holds a rank and a count."""
    return np.int16 if rows <= 32_767 else np.int32


@lru_cache(maxsize=4)
def digammas(rows: int) -> Ints:
    """`digamma(count) * UNIT` for each count up to `rows`."""
    return np.rint(digamma(np.arange(rows + 1).clip(1)) * UNIT).astype(np.int64)


@lru_cache(maxsize=4)
def rank_scores(rows: int) -> Ints:
    """Each rank's normal score as an integer of at most 10 bits, so that sums are exact."""
    return np.rint(normal_score_table(rows)[::2] * 100).astype(np.int32)


def trend(total: Ints, squares: Ints) -> Floats:
    """The chi-squared of a sum of products of scores, from it and the sum of their squares."""
    return total.astype(np.float64) ** 2 / np.maximum(squares, 1)
