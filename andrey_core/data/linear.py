"""A correlation matrix, and regression on a few of its columns from inside a kernel."""

import math
from typing import cast

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.summaries import Summaries
from andrey_core.jit import inline_kernel, signed, unsigned
from andrey_core.threads import spans, thread_map

NEGLIGIBLE = 1e-12
"""A column with less than this share of its variance left is determined by its conditions."""


# Against one product of the whole standardized table, working in blocks saves 50% of PC with
# Fisher-Z on 100 columns x 500,000 rows.
def correlation_of(summaries: Summaries) -> Floats:
    """The correlations of the summarized columns; 0 throughout for a constant column."""
    columns, rows = summaries.shape
    # The parts depend on the shape alone, so that the number of threads does not change a sum.
    count = min(max(1, columns * columns * rows >> 26), 8 if columns < 300 else 2)
    step = max(1024, (1 << 15) // columns, 4 * columns)  # A narrow block stays in cache.

    def products(part: slice) -> Floats:
        total = None
        for start in range(part.start, part.stop, step):
            block = summaries.block(slice(None), slice(start, min(start + step, part.stop)))
            product = block.dot(block.T)
            total = product if total is None else np.add(total, product, out=product)
        return cast(Floats, total)

    matrix, *rest = thread_map(products, spans(rows, -(-rows // count)))
    for other in rest:
        matrix += other
    matrix /= rows
    return matrix


@inline_kernel
def project(
    corr: Floats, factor: Floats, basis: Ints, rank: int, column: int, out: Floats
) -> float:
    """Write a column's coordinates in the factored conditions, and return its variance left."""
    at = unsigned(column)
    left = corr[at, at]
    for i in range(rank):
        total = corr[unsigned(basis[i]), at]
        for j in range(i):
            total -= factor[i, j] * out[j]
        total *= factor[i, i]
        out[i] = total
        left -= total * total
    return left


@inline_kernel
def factor_conditions(corr: Floats, given: Ints, factor: Floats, basis: Ints) -> int:
    """Cholesky-factor the conditions, leaving out redundant ones, and return their rank.

    `basis` gets the columns that were kept; the diagonal of `factor` holds reciprocals.
    """
    rank = signed(0)
    for column in given:
        left = project(corr, factor, basis, rank, column, factor[rank])
        if left >= NEGLIGIBLE:
            factor[rank, rank] = 1 / math.sqrt(left)
            basis[rank] = column
            rank += 1
    return rank
