"""Tests that get a statistic and its p-value from one computation."""

from collections.abc import Callable

from andrey_core.arrays import Ints
from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Given, Status
from andrey_core.threads import stop_if_interrupted

Comparer = Callable[[int, int], tuple[float, float] | Status]
"""From a pair to its statistic and p-value, or to why it is untestable."""


class StatisticTest(CITest):
    """A test that supplies `comparer`, and gets batches and `statistic` from it."""

    def comparer(self, given: Given) -> Comparer:
        """Prepare a conditioning set, and return the function that tests pairs given it."""
        raise NotImplementedError(f"{type(self).__name__} must define comparer.")

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        answers, compare = Answers.blank(len(pairs)), self.comparer(given)
        for i, (x, y) in enumerate(pairs.tolist()):
            stop_if_interrupted()
            if isinstance(outcome := compare(x, y), Status):
                answers.status[i] = outcome
            else:
                answers.p[i] = outcome[1]
        return answers

    def estimate(self, x: int, y: int, given: Given) -> float:
        if isinstance(outcome := self.comparer(given)(x, y), Status):
            raise self._untestable(outcome, x, y, given)
        return outcome[0]
