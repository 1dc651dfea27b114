"""Tests that get a statistic and its p-value from one computation."""

from collections.abc import Callable, Iterable
from itertools import starmap

from andrey_core.arrays import Ints
from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Given, Status
from andrey_core.threads import stop_if_interrupted

Comparison = tuple[float, float] | Status
"""A pair's statistic and p-value, or why it is untestable."""
Comparer = Callable[[int, int], Comparison]


class StatisticTest(CITest):
    """A test that supplies `comparer`, and gets batches and `statistic` from it."""

    def comparer(self, given: Given) -> Comparer:
        """Prepare a conditioning set, and return the function that tests pairs given it."""
        raise NotImplementedError(f"{type(self).__name__} must define comparer.")

    def compare_all(self, pairs: list[list[int]], given: Given) -> Iterable[Comparison]:
        """`comparer` on each pair. Override it instead if pairs are quicker together."""
        return starmap(self.comparer(given), pairs)

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        answers = Answers.blank(len(pairs))
        for i, outcome in enumerate(self.compare_all(pairs.tolist(), given)):
            stop_if_interrupted()
            if isinstance(outcome, Status):
                answers.status[i] = outcome
            else:
                answers.p[i] = outcome[1]
        return answers

    def estimate(self, x: int, y: int, given: Given) -> float:
        (outcome,) = self.compare_all([[x, y]], given)
        if isinstance(outcome, Status):
            raise self._untestable(outcome, x, y, given)
        return outcome[0]
