"""Checks of level and power, on the kinds of dependence that a test declares."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import bdtrc

from andrey_core.data.arrays import Array
from andrey_core.errors import UntestableError
from andrey_core.testing.conformance.subject import ConformanceError, Subject
from andrey_core.testing.simulate import Rng, simulate_query

_ALPHA = 0.05
_LEVEL_DRAWS, _POWER_DRAWS = 200, 20
_TOLERATED_LEVEL = 0.06
_FALSE_ALARM = 1e-3
"""How often a case fails by chance, for a test whose true level is the tolerated one."""
_LEAST_POWER = 0.7

Draw = Callable[[int, Rng], list[Array]]


def _numbers(
    family: str, n_given: int, dependence: str, strength: float, rows: int, rng: Rng
) -> list[Array]:
    return list(simulate_query(family, rows, n_given, rng, dependence, strength).T)


def _distorted(strength: float, rows: int, rng: Rng) -> list[Array]:
    x, y, z = _numbers("gaussian", 1, "linear", strength, rows, rng)
    return [np.exp(2 * x), np.exp(-2 * y), z**3]


def _categories(subject: Subject, strength: float, rows: int, rng: Rng) -> list[Array]:
    # z shifts x and y alike, in no order of its codes; the dependence is in no order either.
    z = rng.choice(3, rows, p=[0.25, 0.45, 0.3])
    own = rng.choice(3, (2, rows), p=[0.6, 0.25, 0.15])
    own[1] = np.where(rng.random(rows) < strength, own[0], own[1])
    return [subject.label(codes) for codes in (*(own + 2 * z) % 3, z)]


def _cases(subject: Subject, dependent: bool) -> Iterator[tuple[str, str, Draw]]:
    """The declaration that each case rests on, what the case is, and how to draw it."""
    strength, detects = 0.45 * dependent, subject.factory.detects
    if subject.numeric:
        alone = partial(_numbers, "independent", 0, "linear", strength)
        yield "linear", "Gaussian columns with no conditions", alone
        caused = partial(_numbers, "gaussian", 2, "linear", strength)
        yield "linear", "Gaussian columns given two linear causes", caused
    if "monotone" in detects:
        yield "monotone", "monotone functions of Gaussian columns", partial(_distorted, strength)
    if "nonlinear" in detects:
        draw = partial(_numbers, "periodic", 1, "u-shaped", 0.8 * dependent)
        yield "nonlinear", "columns with a periodic cause and, if any, a U-shaped link", draw
    if "categorical" in detects:
        yield (
            "categorical",
            "categories with a common cause",
            partial(_categories, subject, strength),
        )


def _rejections(subject: Subject, draw: Draw, count: int) -> int:
    rows = max(200, subject.build(subject.sample()).reliable_rows)
    rng, rejected = np.random.default_rng(6), 0
    for seed in range(count):
        columns = draw(rows, rng)
        # A rate is over the test's own draws too; one seed would repeat one set of shuffles.
        options = {"seed": seed} if "seed" in subject.defaults else {}
        try:
            p = subject.build(dict(enumerate(columns)), **options)(0, 1, range(2, len(columns)))
        except UntestableError as error:
            raise ConformanceError(f"{error} Decline only queries that have no answer.") from error
        rejected += p <= _ALPHA
    return rejected


def _too_many(rejected: int, draws: int) -> bool:
    return bool(bdtrc(rejected - 1, draws, _TOLERATED_LEVEL) < _FALSE_ALARM)


def level(subject: Subject) -> None:
    """A true independence is rejected at about the rate alpha, or less."""
    counts = []
    for kind, case, draw in _cases(subject, dependent=False):
        counts.append(rejected := _rejections(subject, draw, _LEVEL_DRAWS))
        if _too_many(rejected, _LEVEL_DRAWS):
            raise ConformanceError(
                f"At alpha {_ALPHA} it rejected {rejected} of {_LEVEL_DRAWS} true independences "
                f"between {case}. Correct the null distribution, or remove more of the conditions' "
                f"effect (see `RegressionStage`); or else drop {kind!r} from `detects`."
            )
    if _too_many(sum(counts), draws := _LEVEL_DRAWS * len(counts)):
        raise ConformanceError(
            f"At alpha {_ALPHA} it rejected {sum(counts)} of {draws} true independences in all. "
            "Correct the null distribution: its degrees of freedom, or a missing second tail."
        )


def power(subject: Subject) -> None:
    """A strong dependence of each declared kind is found."""
    for kind, case, draw in _cases(subject, dependent=True):
        if (found := _rejections(subject, draw, _POWER_DRAWS)) < _LEAST_POWER * _POWER_DRAWS:
            raise ConformanceError(
                f"At alpha {_ALPHA} it found only {found} of {_POWER_DRAWS} strong dependences "
                f"between {case}. Check that a large statistic gives a small p-value, or drop "
                f"{kind!r} from `detects`."
            )
