"""The optional, quicker ways to a test's answers."""

from collections.abc import Callable
from typing import NamedTuple

from andrey_core.citest.queries import Answers
from andrey_core.data.arrays import Bools, Ints
from andrey_core.data.table import Table

OnCompleteRows = Callable[[Ints, Ints], Answers]
"""Takes `columns[query]` (x, y, then the conditions) and how many rows each query keeps."""


class Speedups(NamedTuple):
    """Each must agree with the test's own answers. A subclass that changes those loses them all."""

    deletion: Callable[[Table], OnCompleteRows | None] | None = None
    """For a table with gaps: what answers as a test built on each query's complete rows would."""
    seek: Callable[[Ints, Ints, Ints, int, float, int], tuple[Ints, Bools]] | None = None
    """`seek(pairs, starts, pools, size, alpha, budget)` finds sets without listing every subset.

    Pair i may be given any `size` of `pools[starts[i] : starts[i + 1]]`. For each pair it returns
    a set with p > alpha or else any good one, and whether that is settled: a set was found, or
    none exists. It gives a pair up after work of about `budget` queries.
    """
