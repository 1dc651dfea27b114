"""Batches of queries, for a test that answers one pair or one set at a time."""

from collections.abc import Callable
from concurrent.futures import CancelledError

from andrey_core.citest.queries import Answers, Given, Queries, Status
from andrey_core.data.arrays import Ints
from andrey_core.errors import AndreyError, UntestableError
from andrey_core.threads import stop_if_interrupted


class QueryFailed(Exception):
    """A test raised `__cause__` on the query whose columns are `args`."""


NOT_A_FAILURE = (AndreyError, CancelledError, MemoryError, QueryFailed)


def each_pair(p_value: Callable[[int, int, Given], float], pairs: Ints, given: Given) -> Answers:
    answers = Answers.blank(len(pairs))
    for i, (x, y) in enumerate(pairs.tolist()):
        stop_if_interrupted()
        try:
            answers.p[i] = p_value(x, y, given)
        except UntestableError:
            answers.status[i] = Status.DECLINED
        except NOT_A_FAILURE:
            raise
        except Exception as error:
            raise QueryFailed(x, y, *given) from error
    return answers


def each_set(
    p_values: Callable[[Ints, Given, float | None], Answers], queries: Queries, alpha: float | None
) -> Answers:
    answers = Answers.blank(len(queries))
    for given, span in queries.groups():
        stop_if_interrupted()
        try:
            answers.put(span, p_values(queries.pairs[span], given, alpha))
        except UntestableError:
            answers.status[span] = Status.DECLINED
        except NOT_A_FAILURE:
            raise
        except Exception as error:
            raise QueryFailed(*queries.pairs[span.start], *given) from error
    return answers
