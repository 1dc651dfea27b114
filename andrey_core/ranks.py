"""Ranks and normal scores."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from andrey_core.arrays import Array, Floats, Ints, is_host, namespace
from andrey_core.jit import kernel
from andrey_core.threads import spans, thread_map


def normal_scores(values: Floats) -> Floats:
    """`Phi^-1(rank / (rows + 1))` within each row of `values[column, row]`.

    Ties share their average rank. A gap (NaN) stays one, and ranks are taken among the rest.
    """
    scores = np.empty(values.shape)
    gappy = np.isnan(values.max(axis=1))

    def fill(part: slice) -> None:
        if not gappy[part].any():
            ranks = double_ranks(values[part], sorting_order(values[part]))
            score_table(values.shape[1]).take(ranks, out=scores[part], mode="wrap")
            return
        scores[part] = np.nan
        for column, out in zip(values[part], scores[part]):
            if len(seen := column[~np.isnan(column)]):
                ranks = double_ranks(seen, sorting_order(seen))
                out[~np.isnan(column)] = score_table(len(seen))[ranks]

    thread_map(fill, spans(len(values), 60_000 // values.shape[1]))
    return scores


@lru_cache(maxsize=8)
def score_table(rows: int) -> Floats:
    """The normal score for each of `double_ranks`."""
    lower = ndtri((np.arange(rows) / 2 + 1) / (rows + 1))
    return np.concatenate((lower, -lower[-2::-1]))


def sorting_order(values: Any) -> Any:
    """`argsort` along the last axis, of finite values, in NumPy or CuPy."""
    if not is_host(values):
        return values.argsort()
    # NumPy sorts values several times faster than it sorts indices, so each index rides in the
    # low bits of its value. Values that differ only in those bits are rare, and are caught.
    flat = _as_rows(values)
    keys = np.empty(flat.shape, np.int64)
    _pack(flat, keys)
    keys.sort()
    return keys.reshape(values.shape) if _unpack(flat, keys) else values.argsort()


def double_ranks(values: Any, order: Any, tolerance: float = 0.0) -> Any:
    """Twice the rank, from 0, of each value along the last axis, given its `sorting_order`.

    Values within `tolerance` of the next are tied. Doubling keeps their average rank whole.
    """
    if is_host(values):
        shape = (-1, values.shape[-1])
        ranks = np.empty(values.shape, np.int32)
        _rank(_as_rows(values), order.reshape(shape), tolerance, ranks.reshape(shape))
        return ranks
    xp = namespace(values)
    ordered = values[order]
    run = (xp.diff(ordered, prepend=ordered[:1]) > tolerance).cumsum()
    ranks = xp.empty(len(values), np.int32)
    ranks[order] = xp.searchsorted(run, run) + xp.searchsorted(run, run, side="right") - 1
    return ranks


def _as_rows(values: Floats) -> Floats:
    rows = values.reshape(-1, values.shape[-1]).view()
    rows.flags.writeable = False  # Like a table's, so that each kernel is compiled once.
    return rows


@kernel
def _index_mask(length: int) -> int:
    mask = 1
    while mask < length:
        mask = 2 * mask + 1
    return mask


@kernel
def _pack(values: Floats, keys: Ints) -> None:
    mask = _index_mask(values.shape[1])
    for row in range(len(values)):
        for i in range(values.shape[1]):
            bits = np.float64(values[row, i]).view(np.int64)
            keys[row, i] = (bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)) & ~mask | i


@kernel
def _unpack(values: Floats, keys: Array) -> bool:
    mask, swaps = _index_mask(values.shape[1]), 0
    for row in range(len(values)):
        v, order, before = values[row], keys[row], 0
        for i in range(len(order)):
            leading, order[i] = order[i] & ~mask, order[i] & mask
            at = i if leading == before else 0
            while at and v[order[at]] < v[order[at - 1]]:
                order[at], order[at - 1] = order[at - 1], order[at]
                at -= 1
                swaps += 1
                if swaps > values.size:
                    return False
            before = leading
    return True


@kernel
def _rank(values: Floats, order: Ints, tolerance: float, ranks: Ints) -> None:
    length = values.shape[1]
    for row in range(len(values)):
        v, by_value, out = values[row], order[row], ranks[row]
        first, here = 0, v[by_value[0]]
        for last in range(length):
            following = v[np.uintp(by_value[last + 1])] if last + 1 < length else np.inf
            if following - here > tolerance:
                out[np.uintp(by_value[last])] = first + last
                while first < last:
                    out[by_value[first]] = out[by_value[last]]
                    first += 1
                first += 1
            here = following
