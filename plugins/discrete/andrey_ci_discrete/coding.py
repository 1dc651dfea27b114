"""A table in the two layouts that the kernels count from."""

import numpy as np
from scipy.special import gammaln

from andrey_ci_discrete.counting import MOST_BIT_LEVELS, sum_strata
from andrey_core import Queries, Table
from andrey_core.data import Floats
from andrey_core.threads import spans, thread_map

_CELLS_A_CALL = 1 << 22
"""Queries times rows in one call of the kernel, which Ctrl-C cannot interrupt."""


class CodedTable:
    """Each column as codes from 0 and, if it has few levels, as a row of bits for each level."""

    def __init__(self, table: Table) -> None:
        self._rows = rows = table.n_rows
        distinct = [np.unique(values) for values in table.values]
        self.levels = np.array([len(values) for values in distinct])
        self.codes = np.zeros(table.values.shape, np.uint16)
        bit_rows = np.where(self.levels <= MOST_BIT_LEVELS, self.levels, 0)
        self.first_bits = np.cumsum(bit_rows) - bit_rows
        # Padded, so that the vectorized loops have no remainder to finish word by word.
        bits = np.zeros((bit_rows.sum(), -(-rows // 2048) * 256), np.uint8)
        for values, levels, codes, first in zip(
            table.values, distinct, self.codes, self.first_bits
        ):
            if len(levels) > MOST_BIT_LEVELS:
                codes[:] = np.searchsorted(levels, values)
                continue
            for level in levels[1:]:
                codes += values >= level
            packed = np.packbits(values == levels[:, None], axis=1)
            bits[first : first + len(levels), : packed.shape[1]] = packed
        self.bits = bits.view(np.uint64)
        self.log_factorials = gammaln(np.arange(1.0, rows + 2))

    def sums(self, queries: Queries, likelihood_ratio: bool, correct: bool) -> Floats:
        """`[2, query]`: the statistic and the degrees of freedom."""
        out = np.zeros((2, len(queries)))
        data = self.codes, self.levels, self.bits, self.first_bits
        asked = queries.pairs, queries.sets, queries.starts
        method = likelihood_ratio, correct and queries.sets.shape[1] > 0, self.log_factorials
        thread_map(
            lambda part: sum_strata(*data, *asked, *method, part.start, part.stop, out),
            spans(len(queries), _CELLS_A_CALL // self._rows),
        )
        return out
