"""One CMIknn query: its ranks, its shuffled copies, and the early stop."""

import zlib
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import digamma

from andrey_ci_cmiknn.device import choose_counter
from andrey_ci_cmiknn.layout import LANES, UNIT, rank_type
from andrey_ci_cmiknn.ranking import Ranking
from andrey_ci_cmiknn.shuffles import draw_block, nearest_rows
from andrey_core import Answers, ByteCache, Given, Status
from andrey_core.data import Floats, Ints
from andrey_core.threads import stop_if_interrupted, thread_map

if TYPE_CHECKING:
    from andrey_ci_cmiknn.cmiknn import CMIknn

_BATCH_BLOCKS = 8
"""Blocks of copies counted together: 512, which is all of the default 500 shuffles."""
_THREADED_ROWS = 1500
"""On fewer rows, ranking a column or drawing a block is too brief to hand to a thread."""
_CONDITION_SCALE = 0.4
"""Residuals hardly depend on the conditions, so distances in those count for less. That spends
the neighbours on x and y, and finds finer dependence."""
_TREND_WEIGHT = 0.2
"""Neighbour counts are slow to see a plain trend, so its chi-squared is added, at this many
standard deviations of the first block's estimates for each unit."""

_FAR_OUT = 12


def _is_far_out(statistics: Floats) -> bool:
    """Whether the first lies so many deviations above the rest that no shuffle will reach it.

    By chance that happens far less often than the least p-value.
    """
    observed, shuffled = statistics[0], statistics[1:]
    return bool(observed - shuffled.mean() > _FAR_OUT * shuffled.std() > 0)


class Engine:
    """What a test keeps between queries. Copy 0 of x is the observed one; the rest are shuffles."""

    def __init__(self, test: "CMIknn") -> None:
        self._test, self._k, self._shuffles = test, test.k, test.n_permutations
        self._rows = test.table.n_rows
        self._type = rank_type(self._rows)
        self._blocks = self._shuffles // LANES + 1
        self._counter = choose_counter(self._rows)
        self._ranks = Ranking(test)
        # The shuffles differ between tables. Else the chance error of the one unconditional null
        # distribution would be the same for every table of this length, and bias the level.
        last = int(np.where(test.table.constant, -1, test.ranks).argmax())
        self._salt = zlib.crc32(self._ranks.plain(last).astype("<i4").data)
        self._kept: ByteCache[Ints] = ByteCache(512 << 20)

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The estimate, in nats, on the plain ranks."""
        z, order = self._conditions(given)
        sums = self._observed(self._ranks.plain(x)[None, order], self._ranks.plain(y)[order], z)
        return float(digamma(self._k) + sums[0] / UNIT / self._rows)

    def answer(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        if not given:
            return self._marginal(pairs)
        answers = Answers.blank(len(pairs))
        z, order = self._conditions(given)
        rank = partial(self._ranks.given, given=given, residualize=self._test.residualize)
        for i, pair in enumerate(pairs.tolist()):
            stop_if_interrupted()
            x, y = (
                thread_map(rank, pair) if _THREADED_ROWS < self._rows < 1 << 15 else map(rank, pair)
            )
            if isinstance(x, Status) or isinstance(y, Status):
                answers.status[i] = x if isinstance(x, Status) else y
                continue
            answers.p[i], answers.status[i] = self._permute(x[order], y[order], z, given, alpha)
        return answers

    def _permute(
        self, x: Ints, y: Ints, z: Ints, given: Given, alpha: float | None
    ) -> tuple[float, Status]:
        """The p-value or, with `alpha`, a bound on it or an estimate of it."""
        residuals = self._test.residualize
        widened = (z * _CONDITION_SCALE).astype(z.dtype) if residuals else z
        statistics, weight = np.empty(0), 0.0
        # A short first batch settles most pairs that are independent or plainly dependent. It
        # costs a second sort, so where no bound can come it is tried only if a strong trend shows.
        short = alpha is not None and (
            alpha < 1 or (residuals and np.corrcoef(x, y)[0, 1] ** 2 * len(x) > 20)
        )
        while True:
            done = len(statistics) // LANES
            batch = self._counter.first_batch if short and not done else _BATCH_BLOCKS
            sources = self._sources(given, z, range(done, min(done + batch, self._blocks)))
            sums, trends = self._counter.count(x, sources, y, widened, self._k)
            if residuals and not done:
                weight = _TREND_WEIGHT * float(sums[:LANES].std())
            statistics = np.concatenate((statistics, sums + weight * trends))
            at_least = np.count_nonzero(statistics[: self._shuffles + 1] >= statistics[0])
            p = at_least / (self._shuffles + 1)
            if len(statistics) > self._shuffles:
                return p, Status.EXACT
            if alpha is not None and p > alpha:
                return p, Status.BOUND
            if alpha is not None and residuals and not done and _is_far_out(statistics[:LANES]):
                return p, Status.ESTIMATE

    def _marginal(self, pairs: Ints) -> Answers:
        """Without conditions every pair of rankings has one null distribution, drawn once."""
        null = self._kept.get("null", self._marginal_null)
        answers, no_z = Answers.blank(len(pairs)), np.empty((0, self._rows), self._type)
        # The estimate is symmetric, and the partners of one column cost no more than one of them.
        left = np.ones(len(pairs), bool)
        while left.any():
            y = int(np.bincount(pairs[left].ravel()).argmax())
            at = np.flatnonzero(left & (pairs == y).any(axis=1))
            left[at] = False
            xs = np.array([self._ranks.plain(x) for x in (pairs[at].sum(axis=1) - y).tolist()])
            at_least = len(null) - np.searchsorted(
                null, self._observed(xs, self._ranks.plain(y), no_z)
            )
            answers.p[at] = (at_least + 1) / (self._shuffles + 1)
        return answers

    def _marginal_null(self) -> Ints:
        line, no_z = np.arange(self._rows, dtype=self._type), np.empty((0, self._rows), self._type)
        sums = []
        for first in range(0, self._blocks, _BATCH_BLOCKS):
            sources = self._sources(
                (), no_z, range(first, min(first + _BATCH_BLOCKS, self._blocks))
            )
            sums.append(self._counter.count(line, sources, line, no_z, self._k)[0])
        return np.sort(np.concatenate(sums)[1 : self._shuffles + 1])

    def _observed(self, xs: Ints, y: Ints, z: Ints) -> Ints:
        """The sums of several unshuffled columns against one y, a column to a lane."""
        lanes = xs[np.arange(-(-len(xs) // LANES) * LANES) % len(xs)]
        sources = lanes.reshape(-1, LANES, self._rows).transpose(0, 2, 1).copy()
        line = np.arange(self._rows, dtype=self._type)
        return self._counter.count(line, sources, y, z, self._k)[0][: len(xs)]

    def _conditions(self, given: Given) -> tuple[Ints, Ints]:
        """The conditions' ranks, and the order that sorts the rows by the first, for locality."""
        z = np.array([self._ranks.plain(c) for c in given], self._type).reshape(-1, self._rows)
        order = np.argsort(z[0]) if given else np.arange(self._rows)
        return z.take(order, axis=1), order

    def _sources(self, given: Given, z: Ints, blocks: range) -> Ints:
        """`[block, row, lane]`: the row whose x each copy takes. Each block has its own stream."""

        def draw() -> Ints:
            near = None
            if given:
                count = min(self._test.k_perm, self._rows)
                near = self._kept.get(("near", given), lambda: nearest_rows(z, count))
            sources = np.empty((len(blocks), self._rows, LANES), self._type)

            def fill(block: int) -> None:
                rng = self._test.rng(f"shuffles {block} {self._salt}", *given)
                draw_block(rng, near, sources[block - blocks.start])

            for group in [blocks] if self._rows > _THREADED_ROWS else [[block] for block in blocks]:
                thread_map(fill, group)
            if blocks.start == 0:
                sources[0, :, 0] = np.arange(self._rows)
            return sources

        return self._kept.get(("sources", given, blocks), draw)
