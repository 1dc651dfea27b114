"""Checks that a test declares and returns what the protocol says."""

import numpy as np

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.data.arrays import Floats
from andrey_core.testing.conformance.subject import (
    KINDS,
    LABELS,
    QUERIES,
    TOLERANCE,
    ConformanceError,
    Subject,
    describe,
    require_same,
)


def declarations(subject: Subject) -> None:
    """The class declares known kinds of column and dependence, and names its options."""
    subject.require_declared(
        kinds=KINDS, detects=("linear", "monotone", "nonlinear", "categorical")
    )
    if not subject.numeric and subject.factory.detects != ("categorical",):
        raise ConformanceError('It takes only categories, so set `detects = ("categorical",)`.')


def p_values(subject: Subject) -> None:
    """Ordinary queries get p-values from `min_p_value` to 1."""
    data = subject.sample()
    noise = np.random.default_rng(1).standard_normal((2, len(data["a"])))
    data["f"], data["g"] = subject.encode(noise[0]), subject.encode(noise[0] + 0.2 * noise[1])
    queries = [*QUERIES, ("f", "g", ())]
    found, least = subject.answers(data, queries), subject.build(data).min_p_value
    if found.min() < least * (1 - TOLERANCE):
        raise ConformanceError(
            f"It returned {found.min():.3g} for {describe(queries[int(found.argmin())])}, below "
            f"its `min_p_value` of {least:.3g}. With n shuffles, return (1 + exceeded) / (1 + n)."
        )


def _in_chunks(test: CITest, alpha: float | None) -> Answers:
    """Answers to `QUERIES` as a search asks: all the sets of one size in one call."""
    answers = Answers.blank(len(QUERIES))
    sizes = np.array([len(given) for *_, given in QUERIES])
    for size in np.unique(sizes):
        chosen = np.flatnonzero(sizes == size)
        asked = [QUERIES[i] for i in chosen.tolist()]
        columns = np.array([[LABELS.index(c) for c in (x, y, *z)] for x, y, z in asked], np.int32)
        starts = [i for i in range(len(asked)) if not i or asked[i][2] != asked[i - 1][2]]
        chunk = Queries(
            columns[:, :2].copy(), columns[starts, 2:], np.array([*starts, len(asked)], np.int32)
        )
        answers.put(chosen, Asker(test).ask(chunk, alpha))
    return answers


def _exact(answers: Answers) -> Floats:
    return np.where(answers.status == Status.EXACT, answers.p, np.nan)


def batches(subject: Subject) -> None:
    """A query has the same answer in a batch as alone."""
    data = subject.sample()
    require_same(
        subject.answers(data),
        _exact(_in_chunks(subject.build(data), None)),
        "when it was asked in a batch",
        "In `p_values` and `answer`, share only work that depends on the conditions alone, and key "
        "each random stream by its own query: `self.rng(purpose, x, y, *given)`.",
    )


def early_stop(subject: Subject) -> None:
    """Given alpha, an answer is exact, or is marked as a bound or an estimate and is one."""
    data = subject.sample()
    exact = _exact(_in_chunks(subject.build(data), None))
    for alpha in (0.05, 0.3):
        answers = _in_chunks(subject.build(data), alpha)
        bounds = answers.status == Status.BOUND
        if (over := np.flatnonzero(bounds & (answers.p > exact + TOLERANCE))).size:
            raise ConformanceError(
                f"At alpha {alpha} it claimed that the p-value of {describe(QUERIES[over[0]])} is "
                f"at least {answers.p[over[0]]:.4g}, but it is {exact[over[0]]:.4g}. A bound must "
                "hold whatever the rest of the work would give: divide by all the shuffles, not "
                "by those done so far."
            )
        estimates = answers.status == Status.ESTIMATE
        if (off := np.flatnonzero(estimates & (exact > alpha))).size:
            raise ConformanceError(
                f"At alpha {alpha} it estimated the p-value of {describe(QUERIES[off[0]])} as "
                f"{answers.p[off[0]]:.4g}, but it is {exact[off[0]]:.4g}. Stop on an estimate only "
                "where the rest of the work could not change the verdict."
            )
        require_same(
            exact,
            np.where(bounds | estimates, exact, _exact(answers)),
            f"when it was given alpha {alpha}",
            "Mark an answer that stopped early with `Status.BOUND`, and otherwise ignore alpha.",
        )
