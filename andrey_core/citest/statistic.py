"""Tests that get a statistic and its p-value from one computation."""

from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.outliers import on_inliers
from andrey_core.citest.overrides import passing_over
from andrey_core.citest.queries import Answers, Given, Status
from andrey_core.data.arrays import Ints
from andrey_core.threads import stop_if_interrupted

Comparison = tuple[float, float] | Status
"""A pair's statistic and p-value, or why it is untestable."""
Comparer = Callable[[int, int], Comparison]


class StatisticTest(CITest):
    """A test that supplies `comparer`, and gets batches and `statistic` from it."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if displaced := passing_over(cls, StatisticTest, ("compare_all", "comparer")):
            cls._displaced = {**cls._displaced, "compare_all": displaced}

    def comparer(self, given: Given) -> Comparer:
        """Prepare a conditioning set, and return the function that tests pairs given it."""
        if (inherited := self._displaced.get("compare_all")) is None:
            raise NotImplementedError(f"{type(self).__name__} must define comparer.")
        return lambda x, y: next(iter(inherited(self, [[x, y]], given)))

    def compare_all(self, pairs: list[list[int]], given: Given) -> Iterable[Comparison]:
        """`comparer` on each pair. Override it instead if pairs are quicker together."""
        return starmap(self.comparer(given), pairs)

    def _outcomes(self, pairs: list[list[int]], given: Given) -> Iterator[Comparison]:
        for pair, outcome in zip(pairs, self.compare_all(pairs, given), strict=True):
            if outcome is Status.DETERMINED and (other := on_inliers(self, [*pair, *given])):
                assert isinstance(other, StatisticTest)
                (outcome,) = other._outcomes([[0, 1]], tuple(range(2, 2 + len(given))))
            yield outcome

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        answers = Answers.blank(len(pairs))
        for i, outcome in enumerate(self._outcomes(pairs.tolist(), given)):
            stop_if_interrupted()
            if isinstance(outcome, Status):
                answers.status[i] = outcome
            else:
                answers.p[i] = outcome[1]
        return answers

    def estimate(self, x: int, y: int, given: Given) -> float:
        (outcome,) = self._outcomes([[x, y]], given)
        if isinstance(outcome, Status):
            raise Asker(self).untestable(outcome, (x, y, *given))
        return outcome[0]
