"""Simulated data with a known answer: single queries and whole graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, ndtr, ndtri

from andrey_core.data.arrays import Array, Floats
from andrey_core.errors import require_choice

Rng = np.random.Generator


def _bend(v: Floats) -> Floats:
    return np.tanh(v) + 0.4 * v


def _counts(mean: Floats, e: Floats) -> Floats:
    from scipy.stats import poisson

    return poisson.ppf(ndtr(e), mean)


def _unit(v: Floats) -> Floats:
    return v / v.std()


def _same(z: Floats) -> Floats:
    return z


def _entangled(z: Floats) -> Floats:
    return 0.97 * z[:, :1] + 0.25 * z[:, ::-1]


_Response = Callable[[Floats, Floats, Floats], Array]

# Each family gives: what the conditions are, from normal draws; and how x or y arises from the
# conditions z, its own weights w and its own normal noise e.
FAMILIES: dict[str, tuple[Callable[[Floats], Floats], _Response]] = {
    "independent": (_same, lambda z, w, e: e),
    "gaussian": (_same, lambda z, w, e: z @ w + e),
    "smooth": (_same, lambda z, w, e: _bend(2 * z) @ w + e),
    "periodic": (_same, lambda z, w, e: np.sin(2.5 * z + 1) @ w + 0.6 * e),
    "saturating": (_same, lambda z, w, e: 2 * np.tanh(3 * z) @ w + e),
    "kinked": (_same, lambda z, w, e: 2 * np.abs(z) @ w + e),
    "step": (_same, lambda z, w, e: 3 * (z > 0.4) @ w + e),
    "staircase": (_same, lambda z, w, e: np.floor(z) @ w + 0.5 * e),
    "product": (_same, lambda z, w, e: w[0] * np.tanh(z[:, 0]) * (1 + 2 * z[:, -1]) + e),
    "folded": (_same, lambda z, w, e: np.abs(z @ w + e)),
    "skewed": (_same, lambda z, w, e: np.exp(_unit(z @ w + e))),
    "precise": (_same, lambda z, w, e: z @ w + 0.02 * e),
    "spread": (_same, lambda z, w, e: np.exp(0.5 * z @ w / np.sqrt(len(w))) * e),
    "cauchy noise": (_same, lambda z, w, e: _bend(z) @ w + np.tan(np.pi * (ndtr(e) - 0.5))),
    "skewed noise": (_same, lambda z, w, e: _bend(z) @ w + np.exp(e)),
    "counts": (_same, lambda z, w, e: _counts(np.exp(0.5 + 0.7 * _unit(z @ w)), e)),
    "zero-inflated": (_same, lambda z, w, e: np.expm1(np.maximum(_unit(z @ w + e), 0))),
    "rounded": (_same, lambda z, w, e: np.round(z @ w + e)),
    "binary": (_same, lambda z, w, e: 1.0 * (ndtr(e) < expit(1.5 * z @ w))),
    "rare binary": (_same, lambda z, w, e: 1.0 * (_unit(0.5 * z @ w + e) > 1.75)),
    "rare unrelated": (_same, lambda z, w, e: 1.0 * (e > 1.9)),
    "correlated conditions": (_entangled, lambda z, w, e: _bend(z) @ np.abs(w) + e),
    "heavy conditions": (lambda z: np.sinh(1.5 * z), lambda z, w, e: z @ w + e),
    "uniform conditions": (lambda z: 4 * ndtr(z) - 2, lambda z, w, e: (z + z**2) @ w + e),
    "tied conditions": (np.round, lambda z, w, e: _bend(z) @ w + z[:, 0] * z[:, -1] / 2 + e),
    "zero-inflated conditions": (
        lambda z: (z > 0) * (1 + z**2),
        lambda z, w, e: np.sqrt(z) @ w + e,
    ),
}

# Each gives the part of y's noise that comes from x's noise e, with about unit variance.
DEPENDENCES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "linear": lambda e, z: e,
    "monotone": lambda e, z: _unit(np.tanh(2 * e)),
    "u-shaped": lambda e, z: _unit(np.abs(e) - 0.8),
    "wavy": lambda e, z: _unit(np.cos(2.5 * e + 1)),
    "moderated": lambda e, z: _unit(e * np.tanh(2 * z[:, 0])),
}


def simulate_query(
    family: str,
    rows: int,
    n_given: int,
    rng: Rng,
    dependence: str = "linear",
    strength: float = 0.0,
) -> Floats:
    """Columns x, y and `n_given` conditions, given which x and y are independent at strength 0.

    `strength`, below 1, is the weight in y's noise of the part that depends on x's.
    """
    require_choice("family", family, FAMILIES)
    require_choice("dependence", dependence, DEPENDENCES)
    conditions, response = FAMILIES[family]
    z = conditions(rng.standard_normal((rows, max(1, n_given))))
    noise = rng.standard_normal((2, rows))
    noise[1] = np.sqrt(1 - strength**2) * noise[1] + strength * DEPENDENCES[dependence](noise[0], z)
    weights = rng.uniform(0.6, 1.4, (2, z.shape[1])) * rng.choice([-1, 1], (2, z.shape[1]))
    if not n_given:
        pair = [
            response(conditions(rng.standard_normal(z.shape)), *own) for own in zip(weights, noise)
        ]
        return np.column_stack(pair)
    return np.column_stack([*(response(z, w, e) for w, e in zip(weights, noise)), z])


def as_categories(values: Floats, levels: int, rng: Rng, rarest: float = 0.02) -> Any:
    """Bin a column into text labels of unequal frequency, named in no order."""
    shares = rarest + (1 - levels * rarest) * rng.dirichlet(np.ones(levels))
    cuts = values.mean() + values.std() * ndtri(np.cumsum(shares)[:-1])
    return np.array([f"level {i}" for i in rng.permutation(levels)])[np.digitize(values, cuts)]


def simulate_graph(
    columns: int,
    rows: int,
    degree: float,
    rng: Rng,
    effect: Callable[[Floats], Floats] = _same,
) -> tuple[Floats, list[tuple[int, int]]]:
    """Data from a random DAG with this mean degree and additive noise, and the DAG's edges."""
    order = rng.permutation(columns)
    data = np.empty((columns, rows))
    edges = []
    for place, child in enumerate(order.tolist()):
        parents = order[:place][rng.random(place) < degree / max(1, columns - 1)]
        weights = rng.uniform(0.4, 1.2, len(parents)) * rng.choice([-1, 1], len(parents))
        data[child] = _unit(weights @ effect(data[parents]) + rng.standard_normal(rows))
        edges += [(parent, child) for parent in parents.tolist()]
    return np.ascontiguousarray(data.T), edges
