"""`residuals` as kernels, for short rows on the CPU. Importing this module imports Numba.

Run as written, each operation is over so soon that threads spend their time passing the GIL. Even
on one thread this saves 28% of PC with a nonlinear test on 20 columns x 2,000 rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from andrey_core.data.arrays import Floats, Ints
from andrey_core.jit import kernel, plain_kernel, signed, summing_kernel
from andrey_core.regression import refining, residuals, rows, shapes, tiles

regress = kernel(residuals.regress)
finish_features = kernel(residuals.finish_features)


@plain_kernel
def _copy_row(row: Floats, out: Floats) -> None:
    for n in range(len(row)):
        out[n] = row[n]


@plain_kernel
def _multiply(rows: Floats, by: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        for n in range(len(by)):
            out[i, n] = rows[i, n] * by[n]


@plain_kernel
def _write_step(order: Ints, place: int, out: Floats) -> None:
    for n in range(len(order)):
        out[order[n]] = n <= place


@summing_kernel
def _link_splines(response: Floats, residual: Floats, softness: float, out: Floats) -> None:
    fitted, low, high = np.empty(len(response)), 1.0, -1.0
    for n in range(len(fitted)):
        value = response[n] - residual[n]
        fitted[n] = value / np.sqrt(value * value + softness)
    for value in fitted:
        low, high = value if value < low else low, value if value > high else high
    shapes.spline_kernel(fitted, low, high, out, signed(0))


def _inside_kernels(operation: Any, form: Callable[..., Any]) -> None:
    overload(operation, strict=False)(lambda *types: form)


_inside_kernels(rows.inner, lambda a, b: tiles.inner(a, b, signed(0), a.shape[1]))
_inside_kernels(rows.subtract, lambda a, w, b: tiles.subtract(a, w, b, signed(0), a.shape[1]))
_inside_kernels(rows.solve, lambda a, f, kept: tiles.solve(a, f, kept, signed(0), a.shape[1]))
_inside_kernels(rows.add_squares, lambda a, out: tiles.add_squares(a, out, signed(0), len(out)))
_inside_kernels(rows.copy_row, lambda row, out: _copy_row(row, out))
_inside_kernels(rows.multiply, lambda a, by, out: _multiply(a, by, out))
_inside_kernels(shapes.link_splines, lambda y, e, soft, out: _link_splines(y, e, soft, out))
_inside_kernels(shapes.best_step, lambda e, order, w: shapes.step_kernel(e, order, w))
_inside_kernels(shapes.write_step, lambda order, place, out: _write_step(order, place, out))
_inside_kernels(refining.prefer_kink, lambda columns, which, e, gain, out: None)  # Long rows only.

# These are compiled as they are written.
for _function in (
    rows.remove,
    rows.orthonormalize,
    refining.refine,
    residuals.prefers_scores,
    residuals.restoring_weights,
):
    register_jitable(error_model="numpy")(_function)
