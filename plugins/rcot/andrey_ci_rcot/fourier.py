"""The published method: random Fourier features, and ridge regression on the conditions'."""

from collections.abc import Iterator
from functools import cache
from itertools import starmap
from typing import Any

import numpy as np
from scipy.special import ndtri

from andrey_ci_rcot.moments import product_moments, quadratic_tests
from andrey_core import ByteCache, CITest, Given, Status
from andrey_core.data import on_host
from andrey_core.regression import is_linear_function

_RIDGE = 1e-10
_BANDWIDTH_ROWS = 500
"""Both are the published method's."""


class FourierMethod:
    """RCoT as Strobl, Zhang and Visweswaran (2019) define it, on quasi-random frequencies."""

    def __init__(self, test: CITest, n_features: int, n_features_cond: int, xp: Any) -> None:
        self._test, self._xp = test, xp
        self._n_features, self._n_features_cond = n_features, n_features_cond
        self._kept: ByteCache[Any] = ByteCache()
        self._bandwidths: dict[Given, float] = {}
        pairs = [(i, j, -1, 0) for i in range(n_features) for j in range(n_features)]
        self._terms = np.array(pairs, np.intp)

    def compare_all(
        self, pairs: list[list[int]], given: Given
    ) -> Iterator[tuple[float, float] | Status]:
        """Each pair's statistic and p-value, given this set."""
        xp, rows = self._xp, self._test.table.n_rows

        @cache
        def regression() -> tuple[Any, Any]:
            features = self.features(given, self._n_features_cond, "conditions", given)
            # Through the eigenvectors: at so small a ridge an explicit inverse loses every digit.
            spread, axes = np.linalg.eigh(on_host(features @ features.T) / rows)
            whitening = axes.T / np.sqrt(rows * (np.maximum(spread, 0) + _RIDGE))[:, None]
            return features, xp.asarray(whitening)

        def residuals(column: int) -> Any:
            own = self.features((column,), self._n_features, "variable", (column, *given))
            if given:
                if is_linear_function(self._test.columns, column, given):
                    return own[:0]
                features, whitening = regression()
                own -= ((own @ features.T) @ whitening.T) @ whitening @ features
            return own

        def compare(x: int, y: int) -> tuple[float, float] | Status:
            a, b = (self._kept.get((v, given), lambda v=v: residuals(v)) for v in (x, y))  # type: ignore[misc]
            if not len(a) or not len(b):
                return Status.DETERMINED
            moments = product_moments([a], [b], a[:0], xp.ones(rows), self._terms)
            gram, sums = moments[0, :-1], moments[0, -1]
            gram -= np.outer(sums, sums) / rows
            scales = np.full(len(sums), rows**-0.5)
            ((statistic, (p,)),) = quadratic_tests(moments, scales, np.array([0, len(sums)]))
            return statistic, p

        return starmap(compare, pairs)

    def features(self, columns: Given, count: int, purpose: str, keys: Given) -> Any:
        """`count` standardized features of `columns`, from the stream of `purpose` and `keys`."""
        from scipy.stats import qmc

        xp = self._xp
        points = qmc.Halton(len(columns) + 1, seed=self._test.rng(purpose, *keys)).random(count)
        frequencies = ndtri(points[:, :-1].clip(1e-12, 1 - 1e-12)) / self._bandwidth(columns)
        features = xp.asarray(frequencies) @ xp.asarray(self._test.columns[list(columns)])
        features += xp.asarray(2 * np.pi * points[:, -1:])
        xp.cos(features, out=features)
        features -= features.mean(axis=1, keepdims=True)
        spread = xp.sqrt(xp.einsum("ij,ij->i", features, features) / features.shape[1])
        features /= xp.maximum(spread, 1e-150)[:, None]
        return features

    def _bandwidth(self, columns: Given) -> float:
        if columns not in self._bandwidths:
            from scipy.spatial.distance import pdist

            distances = pdist(self._test.columns[list(columns), :_BANDWIDTH_ROWS].T)
            # Where most rows tie the median is 0, so the distinct pairs set the scale.
            apart = distances if np.median(distances) > 0 else distances[distances > 0]
            self._bandwidths[columns] = float(np.median(apart)) if len(apart) else 1.0
        return self._bandwidths[columns]
