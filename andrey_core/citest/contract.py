"""What the author of a test declares and supplies. `CITest` adds what a test may use."""

from andrey_core.citest.batches import each_pair, each_set
from andrey_core.citest.queries import Answers, Given, Queries
from andrey_core.citest.speedups import Speedups
from andrey_core.data.arrays import Ints
from andrey_core.data.table import Table
from andrey_core.errors import InputError
from andrey_core.scores.bic import BasisBIC
from andrey_core.scores.contract import Score


class Contract:
    """Override one of `p_value`, `p_values` and `answer`.

    They take column positions, never see a gap or a constant column, and may run on several
    threads at once.
    """

    name: str = ""  # In messages and results; by default, the class's.
    kinds: tuple[str, ...] = ("numeric",)  # Columns that it takes; also "coded", "categorical".
    detects: tuple[str, ...] = ("linear",)  # Also "monotone", "nonlinear", "categorical".
    order_free: bool = False  # The order of the rows cannot matter.
    rank_based: bool = False  # A monotone function of a column is a copy of it.
    cheap: bool = False  # A query takes microseconds, so remembering answers does not pay.
    one_at_a_time: bool = False  # One query uses every thread, or a GPU.
    min_p_value: float = 0.0  # A search refuses a smaller alpha.
    reliable_rows: int = 0  # Fewer give a `SampleSizeWarning`.
    max_rows: int | None = None  # A longer table is refused.
    reads_table: bool = True  # False if the table only names the columns, as for an oracle.

    def p_value(self, x: int, y: int, given: Given) -> float:
        """The p-value of one query. Raise `UntestableError` if it has none."""
        raise NotImplementedError(f"{type(self).__name__} must define p_value or p_values.")

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        """Answer pairs that share a set. With `alpha`, a query may stop early: see `Status`."""
        return each_pair(self.p_value, pairs, given)

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        """Answer a chunk with many sets. Override it only if queries are `cheap`."""
        return each_set(self.p_values, queries, alpha)

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The measure of dependence that `statistic` returns."""
        raise InputError(f"{self.name} has no statistic, only p-values.")

    def rows_needed(self, n_given: int) -> int:
        """The fewest rows with which a query with this many conditions is testable."""
        return n_given + 4 if self.reads_table else 0

    def score(self, table: Table) -> Score:
        """The score for GFCI's first stage. `table` is the test's own, with any gaps."""
        return BasisBIC(table)

    def speedups(self) -> Speedups:
        """Quicker ways to the same answers."""
        return Speedups()
