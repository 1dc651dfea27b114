"""Ranks and normal scores."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from andrey_core.data.arrays import Array, Floats, Ints, is_host, namespace
from andrey_core.jit import plain_kernel
from andrey_core.threads import spans, thread_map


def normal_scores(values: Floats) -> Floats:
    """`Phi^-1(rank / (rows + 1))` within each row of `values[column, row]`.

    Ties share their average rank. A gap (NaN) stays one, and ranks are taken among the rest.
    """
    scores = np.empty(values.shape)
    gappy = np.isnan(values.max(axis=1))

    def fill(part: slice) -> None:
        if not gappy[part].any():
            ranks = order_and_ranks(values[part])[1]
            normal_score_table(values.shape[1]).take(ranks, out=scores[part], mode="wrap")
            return
        scores[part] = np.nan
        for column, out in zip(values[part], scores[part]):
            if len(seen := column[~np.isnan(column)]):
                out[~np.isnan(column)] = normal_score_table(len(seen))[order_and_ranks(seen)[1]]

    thread_map(fill, spans(len(values), 60_000 // values.shape[1]))
    return scores


@lru_cache(maxsize=8)
def normal_score_table(rows: int) -> Floats:
    """The normal score of each doubled rank from `order_and_ranks`, among so many rows."""
    lower = ndtri((np.arange(rows) / 2 + 1) / (rows + 1))
    return np.concatenate((lower, -lower[-2::-1]))


def order_and_ranks(values: Any, tolerance: float = 0.0) -> tuple[Any, Any]:
    """The sorting order of finite values along the last axis, and twice each one's rank from 0.

    Values within `tolerance` of the next are tied. Doubling keeps their average rank whole. A CuPy
    array may hold only one row.
    """
    if not is_host(values):
        xp, order = namespace(values), values.ravel().argsort()
        ordered = values.ravel()[order]
        run = (xp.diff(ordered, prepend=ordered[:1]) > tolerance).cumsum()
        ranks = xp.empty(len(order), np.int32)
        ranks[order] = xp.searchsorted(run, run) + xp.searchsorted(run, run, side="right") - 1
        return order.reshape(values.shape), ranks.reshape(values.shape)
    rows = values.reshape(-1, values.shape[-1])
    rows.setflags(write=False)  # Like a table's, so that each kernel is compiled once.
    # NumPy sorts values several times faster than it sorts indices, so each index rides in the
    # low bits of its value. Values that differ only in those bits are rare, and are caught.
    # Against `argsort`, this saves 24% of PC on the normal scores of 20 columns x 1,000,000 rows.
    order, ranks = np.empty(rows.shape, np.int64), np.empty(rows.shape, np.int32)
    mask = (1 << rows.shape[1].bit_length()) - 1
    _pack(rows, mask, order)
    order.sort()
    if not _rank(rows, mask, order, tolerance, ranks):
        _rank(rows, 0, order := rows.argsort(), tolerance, ranks)
    return order.reshape(values.shape), ranks.reshape(values.shape)


@plain_kernel
def _pack(values: Floats, mask: int, keys: Ints) -> None:
    for row in range(len(values)):
        for i in range(values.shape[1]):
            bits = np.float64(values[row, i]).view(np.int64)
            keys[row, i] = (bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)) & ~mask | i


@plain_kernel
def _rank(values: Floats, mask: int, keys: Array, tolerance: float, ranks: Ints) -> bool:
    """With a `mask`, first turn sorted keys into the order; False if that would take too long."""
    length, swaps = values.shape[1], 0
    for row in range(len(values)):
        v, order, out, before = values[row], keys[row], ranks[row], 0
        for i in range(length if mask else 0):
            leading, order[i] = order[i] & ~mask, order[i] & mask
            at = i if leading == before else 0
            while at and v[order[at]] < v[order[at - 1]]:
                order[at], order[at - 1] = order[at - 1], order[at]
                at -= 1
                swaps += 1
                if swaps > values.size:
                    return False
            before = leading
        first, here = 0, v[order[0]]
        for last in range(length):
            following = v[np.uintp(order[last + 1])] if last + 1 < length else np.inf
            if following - here > tolerance:
                out[np.uintp(order[last])] = first + last
                while first < last:
                    out[order[first]] = out[order[last]]
                    first += 1
                first += 1
            here = following
    return True
