"""The checks of a score."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.data.covariance import Covariance
from andrey_core.errors import InputError, listing
from andrey_core.scores.checked import CheckedScore
from andrey_core.scores.contract import Score
from andrey_core.testing.conformance.subject import (
    CODES_FIX,
    KINDS,
    LABELS,
    THREADS,
    Columns,
    ConformanceError,
    ScoreSubject,
    degenerate_cases,
    on_threads,
    pickled,
)

Move = tuple[Any, Any, tuple[Any, ...]]
"""The labels of a child, of a candidate, and of the parents that the candidate joins."""

_MOVES: Sequence[Move] = tuple(
    (child, candidate, parents)
    for parents in ((), ("a",), ("c",), ("a", "e"), ("d", "b"))
    for child, candidate in permutations([c for c in LABELS if c not in parents], 2)
)
_TOLERANCE = 1e-5
"""The greedy search rounds gains to this, so a smaller change cannot alter its choice."""
_SHAPES = {"chain": {"a": "", "b": "a", "c": "b"}, "collider": {"a": "", "c": "", "b": "ac"}}
"""The parents of each column, causes first."""
_ROWS = 5000
"""Enough for the multinomial BIC, with its many parameters, to tell a collider from a chain."""


def declarations(subject: ScoreSubject) -> None:
    """The class declares known kinds of column, names its options and defines a score."""
    subject.require_declared(kinds=KINDS)
    if subject.factory.local is Score.local and subject.factory.gains is Score.gains:
        raise ConformanceError("Define `local(child, parents)`.")


def finite_values(subject: ScoreSubject) -> None:
    """Ordinary families get finite scores."""
    score = _built(subject, subject.sample())
    for move in _MOVES:
        if not np.isfinite([_local(score, move[0], move[2]), _gain(score, *move)]).all():
            raise ConformanceError(
                f"It has no score for {_describe(move)}. Return -inf only where the data cannot "
                "fit the family."
            )


def gains(subject: ScoreSubject) -> None:
    """A gain is the difference of two local scores, alone or among other candidates."""
    score = _built(subject, subject.sample())
    alone = _gains(score)
    _require_same(
        alone,
        np.array([_local(score, y, (x, *z)) - _local(score, y, z) for y, x, z in _MOVES]),
        "when it was taken as a difference of `local`",
        "A family's score must not depend on the order of its parents, and `gains` must agree "
        "with it. Delete `gains` to have it derived.",
    )
    together = []
    for child, candidate, parents in _MOVES:
        others = [c for c in LABELS if c not in (child, *parents)]
        found = score.gains(LABELS.index(child), _at(score, parents), np.array(_at(score, others)))
        together.append(found[others.index(candidate)])
    fix = "Share between candidates only work that depends on the child and its parents."
    _require_same(alone, np.array(together), "when it was asked among other candidates", fix)


def score_equivalence(subject: ScoreSubject) -> None:
    """If that is declared, reversing a covered edge changes no DAG's score (Chickering 1995)."""
    if subject.factory.score_equivalent:
        score = _built(subject, subject.sample())
        _require_same(
            _gains(score),
            _gains(score, [(x, y, parents) for y, x, parents in _MOVES]),
            "when the child and the candidate were swapped",
            "Use the likelihood of one joint model, with a penalty that counts its free "
            "parameters; or else set `score_equivalent = False`.",
        )


def row_order(subject: ScoreSubject) -> None:
    """Shuffling the rows changes nothing."""
    data = subject.sample()
    order = np.random.default_rng(2).permutation(len(data["a"]))
    shuffled = {label: values[order] for label, values in data.items()}
    fix = "Treat all rows alike: take no subsample or split by position."
    _require_unchanged(subject, shuffled, "when the rows were shuffled", fix)


def column_order(subject: ScoreSubject) -> None:
    """Reordering the columns changes nothing."""
    data = subject.sample()
    fix = "Use a position only to look its column up."
    _require_unchanged(
        subject, {c: data[c] for c in "daecb"}, "when the columns were reordered", fix
    )


def units(subject: ScoreSubject) -> None:
    """A positive scale, a shift, or new names for the categories change no gain."""
    fix = "Compute on `self.columns`, which are standardized without overflow."
    changed, change = subject.in_other_units(subject.sample())
    _require_unchanged(subject, changed, change, fix if subject.numeric else CODES_FIX)


def gaps(subject: ScoreSubject) -> None:
    """If it `takes_gaps`, a row with a gap in a gain's columns counts on neither of its sides."""
    if not subject.factory.takes_gaps:
        return
    data = subject.sample(300)
    absent = np.arange(300) % 3 == 0
    gap: Any = None if data["c"].dtype.kind == "U" else np.nan
    data["c"] = np.where(absent, gap, data["c"])
    # Exchanging values among the deleted rows keeps each column's ranks and moments as they were.
    rng, mixed = np.random.default_rng(3), {label: values.copy() for label, values in data.items()}
    for values in mixed.values():
        values[absent] = rng.permutation(values[absent])
    moves = [move for move in _MOVES if "c" in (*move[:2], *move[2])]
    _require_same(
        _gains(_built(subject, data), moves),
        _gains(_built(subject, mixed), moves),
        "when rows with a gap in 'c' were changed",
        "Score both sides of a gain on the rows that have the child, the parents and the "
        "candidate; or leave `takes_gaps` False, and the core will.",
        moves,
    )


def covariance(subject: ScoreSubject) -> None:
    """If it `takes_covariance`, a covariance matrix gives the gains that its rows give."""
    if subject.factory.takes_covariance:
        rows = np.array(list(subject.sample().values()))
        matrix = Covariance(np.cov(rows), rows.shape[1], LABELS)
        fix = "Read only `table.correlation` and `table.n_rows`, or leave `takes_covariance` False."
        _require_unchanged(subject, matrix, "when it was given the covariance matrix", fix)


def pickling(subject: ScoreSubject) -> None:
    """A score that has been used can be sent to another process, as Dask does."""
    score = _built(subject, subject.sample())
    before = _gains(score)
    fix = "Hold no lambda or lock, and define the class at the top level of a module."
    _require_same(before, _gains(pickled(score, fix)), "after pickling", fix)


def threads(subject: ScoreSubject) -> None:
    """Families on several threads at once get the scores that they get alone."""
    before = _gains(_built(subject, subject.sample()))
    for _ in range(3):
        _require_same(
            before,
            on_threads(partial(_gain, _built(subject, subject.sample())), _MOVES),
            f"when {THREADS} threads shared the score",
            "Keep a family's scratch space in local variables, not on `self` or in the module.",
        )


def degenerate_input(subject: ScoreSubject) -> None:
    """Collinear, tied, extreme and scant data get a score, -inf or a clear refusal."""
    x, y, z = np.random.default_rng(4).standard_normal((3, 120))
    cases = [*degenerate_cases(), ("a child that its parent determines", [2 * z + 1, y, z])]
    for case, columns in [*cases, ("3 rows", [x[:3], y[:3], z[:3]])]:
        try:
            _gain(_built(subject, subject.by_position(columns)), 0, 1, range(2, len(columns)))
        except InputError:
            continue
        except Exception as error:
            raise ConformanceError(
                f"On {case}: {str(error).rstrip('.')}. Allow for redundant parents, and put a "
                "floor under the variance that is left."
            ) from error
    if not _gain(_built(subject, subject.by_position([x, 3 * x])), 0, 1, ()) > 0:
        raise ConformanceError("An exact copy of the child must gain. Put a floor under its noise.")


def consistency(subject: ScoreSubject) -> None:
    """Of all DAGs on three columns, the best is in the class of a chain, or of a collider."""
    for shape, parents in _SHAPES.items():
        noise = np.random.default_rng(5).standard_normal((3, _ROWS))
        data: Columns = {}
        for child, own in zip(parents, noise):
            causes = [data[parent] for parent in parents[child]]
            if not subject.numeric:
                causes = [np.unique(values, return_inverse=True)[1] for values in causes]
            data[child] = subject.encode(own + sum(causes))
        best = _best_dag(_built(subject, data))
        found = {"".join(sorted((parent, child))) for child in best for parent in best[child]}
        if found != {"ab", "bc"} or (len(best["b"]) == 2) != (shape == "collider"):
            raise ConformanceError(
                f"On a {shape} with 'b' in the middle, the best DAG has the parents {best}. A "
                "higher score must mean a better fit, and the penalty for a parent must grow with "
                "the rows, as log(rows) does."
            )


def _best_dag(score: Score) -> dict[str, tuple[str, ...]]:
    def best_parents(child: str, earlier: Sequence[str]) -> tuple[str, ...]:
        sets = [some for size in range(3) for some in combinations(earlier, size)]
        return max(sets, key=partial(_local, score, child))

    dags = [{c: best_parents(c, o[:i]) for i, c in enumerate(o)} for o in permutations("abc")]
    return max(dags, key=lambda dag: sum(_local(score, *family) for family in dag.items()))


def _built(subject: ScoreSubject, data: Any) -> Score:
    score = subject.build(data)
    return CheckedScore(score, score.table, subject.name)


def _at(score: Score, labels: Sequence[Any]) -> list[int]:
    return [score.table.position(label) for label in labels]


def _local(score: Score, child: Any, parents: Sequence[Any]) -> float:
    return score.local(score.table.position(child), _at(score, parents))


def _gain(score: Score, child: Any, candidate: Any, parents: Sequence[Any]) -> float:
    y, x, *given = _at(score, [child, candidate, *parents])
    return float(score.gains(y, given, np.array([x]))[0])


def _gains(score: Score, moves: Sequence[Move] = _MOVES) -> Floats:
    return np.array([_gain(score, *move) for move in moves])


def _describe(move: Move) -> str:
    return f"{move[1]!r} as a parent of {move[0]!r} beside {listing(move[2]) or 'no other'}"


def _require_unchanged(subject: ScoreSubject, data: Any, change: str, fix: str) -> None:
    before = _gains(_built(subject, subject.sample()))
    _require_same(before, _gains(_built(subject, data)), change, fix)


def _require_same(
    before: Floats, after: Floats, change: str, fix: str, moves: Sequence[Move] = _MOVES
) -> None:
    if not (same := np.isclose(before, after, rtol=0, atol=_TOLERANCE)).all():
        at = int(same.argmin())
        raise ConformanceError(
            f"The gain of {_describe(moves[at])} went from {before[at]:.7g} to {after[at]:.7g} "
            f"{change}. {fix}"
        )
