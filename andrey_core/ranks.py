"""Ranks and normal scores of many columns at once."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from andrey_core.arrays import Floats, Ints
from andrey_core.jit import kernel
from andrey_core.threads import spans, thread_map


def normal_scores(values: Floats, tolerance: float = 0.0) -> Floats:
    """`Phi^-1(rank / (rows + 1))` of each row of `values[column, row]`.

    Values within `tolerance` of the next one are tied, and ties share their average rank.
    A gap (NaN) stays one, and the ranks are taken among the rest.
    """
    gappy = np.isnan(values.max(axis=1))
    if not gappy.any():
        return by_rank(values, score_table(values.shape[1]), tolerance)
    scores = np.full(values.shape, np.nan)
    for column, out in zip(values, scores):
        if (seen := ~np.isnan(column)).any():
            out[seen] = by_rank(column[seen][None], score_table(int(seen.sum())), tolerance)[0]
    return scores


def by_rank(values: Floats, table: Floats, tolerance: float = 0.0) -> Floats:
    """Replace each value by `table[2 * rank]`, with average ranks counted from 0."""
    out = np.empty(values.shape)

    def fill(part: slice) -> None:
        look_up_ranks(values[part], np.argsort(values[part]), table, tolerance, out[part])

    thread_map(fill, spans(len(values), 100_000 // values.shape[1]))
    return out


@lru_cache(maxsize=4)
def score_table(rows: int) -> Floats:
    """The normal score of every whole and half rank, for `by_rank`."""
    lower = ndtri((np.arange(rows) / 2 + 1) / (rows + 1))
    return np.concatenate((lower, -lower[-2::-1]))


@kernel
def look_up_ranks(values: Floats, order: Ints, table: Floats, tie: float, out: Floats) -> None:
    """`by_rank`, for callers that hold each row's sorting order."""
    rows = values.shape[1]
    for column in range(len(values)):
        v, by_value, result = values[column], order[column], out[column]
        first = 0
        for last in range(rows):
            if last + 1 == rows or not v[by_value[last + 1]] - v[by_value[last]] <= tie:
                for i in range(first, last + 1):
                    result[by_value[i]] = table[first + last]
                first = last + 1
