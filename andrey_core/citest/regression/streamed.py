"""The orthonormal basis of a long table, made anew a tile at a time whenever it is used.

Stored, it would take a kilobyte a row, and reading it back costs more than making it in cache.
Importing this module imports Numba.
"""

from typing import Any

import numpy as np

from andrey_core.arrays import Floats, aligned
from andrey_core.citest.regression import tiles
from andrey_core.citest.regression.recipe import Recipe, fill
from andrey_core.citest.regression.rows import TILE, Unstored, factor_gram, mixing, over_samples
from andrey_core.jit import inline_kernel, kernel, signed
from andrey_core.threads import serial_blas


class Streamed(Unstored):
    """An orthonormal basis for the functions of a recipe."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._size, self._samples = recipe, recipe.size, recipe.sources.shape[1]
        gram: Any = sum(self._over_samples(_inner, np.empty((0, self._samples))))
        with serial_blas:
            self._mixing = mixing(*factor_gram(gram, 0.0))

    def __len__(self) -> int:
        return len(self._mixing)

    def coordinates(self, rows: Floats) -> Floats:
        return sum(self._over_samples(_inner, np.ascontiguousarray(rows))) @ self._mixing.T

    def subtract_from(self, rows: Floats, weights: Floats) -> None:
        packed = np.ascontiguousarray(rows)
        self._over_samples(_subtract, packed, weights @ self._mixing)
        if packed is not rows:
            rows[:] = packed

    def _over_samples(self, function: Any, rows: Floats, *args: Any) -> list[Any]:
        recipe = self._recipe
        heights = len(recipe.numbers) + len(recipe.shapes) + 1, self._size, len(rows)

        def run(start: int, stop: int) -> Any:
            scratch = tuple(aligned((height, TILE)) for height in heights)
            return function(tuple(recipe), scratch, rows, *args, start, stop)

        return over_samples(run, self._samples)


@inline_kernel
def _copy(source: Floats, low: int, target: Floats, at: int, count: int) -> None:
    for i in range(len(source)):
        old, new = source[i, low:], target[i, at:]
        for n in range(count):
            new[n] = old[n]


@kernel
def _inner(
    recipe: tuple[Any, ...], scratch: tuple[Floats, ...], rows: Floats, start: int, stop: int
) -> Floats:
    """The inner products of `rows` with the functions; with no rows, their Gram matrix."""
    factors, functions, tile = scratch
    left = tile if len(rows) else functions
    total = np.zeros((len(left), len(functions)))
    for low in range(start, stop, TILE):
        count = min(TILE, stop - low)
        fill(recipe, low, count, factors, functions, signed(0))
        _copy(rows, low, tile, signed(0), count)
        total += tiles.inner(left, functions, signed(0), count)
    return total


@kernel
def _subtract(
    recipe: tuple[Any, ...],
    scratch: tuple[Floats, ...],
    rows: Floats,
    weights: Floats,
    start: int,
    stop: int,
) -> None:
    factors, functions, tile = scratch
    for low in range(start, stop, TILE):
        count = min(TILE, stop - low)
        fill(recipe, low, count, factors, functions, signed(0))
        _copy(rows, low, tile, signed(0), count)
        tiles.subtract(tile, weights, functions, signed(0), count)
        _copy(tile, signed(0), rows, low, count)
