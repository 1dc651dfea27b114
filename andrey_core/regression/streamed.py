"""The orthonormal basis of a long table, made anew a tile at a time whenever it is used.

Stored, it would take a kilobyte a row, and reading it back costs more than making it in cache.
Importing this module imports Numba.
"""

import numpy as np

from andrey_core.data.arrays import Floats, aligned
from andrey_core.jit import kernel, signed, unsigned
from andrey_core.regression import tiles
from andrey_core.regression.design import Design, fill
from andrey_core.regression.rows import (
    Unstored,
    factor_gram,
    is_ill_conditioned,
    mixing,
    over_samples,
)
from andrey_core.regression.tiles import TILE
from andrey_core.threads import serial_blas

_NO_WEIGHTS = np.empty((0, 0))


class Streamed(Unstored):
    """An orthonormal basis for the functions of a design."""

    def __init__(self, design: Design) -> None:
        self._design, self._size, self._samples = design, design.size, design.sources.shape[1]
        gram = self._pass(np.empty((0, self._samples)), _NO_WEIGHTS)
        factor, kept, magnifications = factor_gram(gram, 0.0)
        self._ill_conditioned = is_ill_conditioned(magnifications.max(), self._samples)
        with serial_blas:
            self._mixing = mixing(factor, kept)

    def __len__(self) -> int:
        return len(self._mixing)

    def coordinates(self, rows: Floats) -> Floats:
        weights = self._products(rows)
        if self._ill_conditioned:  # What the first weights leave of the rows corrects them.
            self.subtract_from(left := rows.copy(), weights)
            weights += self._products(left)
        return weights

    def _products(self, rows: Floats) -> Floats:
        return self._pass(np.ascontiguousarray(rows), _NO_WEIGHTS)[: len(rows)] @ self._mixing.T

    def subtract_from(self, rows: Floats, weights: Floats) -> None:
        packed = np.ascontiguousarray(rows)
        self._pass(packed, weights @ self._mixing)
        if packed is not rows:
            rows[:] = packed

    def _pass(self, rows: Floats, weights: Floats) -> Floats:
        design = self._design

        def run(start: int, stop: int) -> Floats:
            heights = design.n_factors, self._size, len(rows)
            factors, functions, tile = (aligned((height, TILE)) for height in heights)
            total = np.zeros((len(rows) or self._size, self._size))
            scratch = factors, functions, tile if len(rows) else functions
            _through_tiles(design, scratch, rows, weights, total, start, stop)
            return total

        first, *rest = over_samples(run, self._samples)
        return sum(rest, first)


@kernel
def _through_tiles(
    design: Design,
    scratch: tuple[Floats, ...],
    rows: Floats,
    weights: Floats,
    total: Floats,
    start: int,
    stop: int,
) -> None:
    """Take `weights` of the functions from `rows` or, with none, add up their inner products."""
    factors, functions, tile = scratch
    zero = signed(0)
    for low in range(start, stop, TILE):
        count = min(TILE, stop - low)
        fill(design, low, count, factors, functions, zero)
        for i in range(len(rows)):
            for n in range(unsigned(count)):
                tile[i, n] = rows[i, unsigned(low) + n]
        if len(weights):
            tiles.subtract(tile, weights, functions, zero, count)
            for i in range(len(rows)):
                for n in range(unsigned(count)):
                    rows[i, unsigned(low) + n] = tile[i, n]
        else:
            products = tiles.inner(tile, functions, zero, count)
            for i in range(len(total)):
                for j in range(len(functions)):
                    total[i, j] += products[i, j]
