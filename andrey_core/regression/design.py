"""Functions of some columns, described so that any span of the rows can be evaluated."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from andrey_core.data.arrays import Floats, Ints, aligned, is_host, namespace
from andrey_core.jit import kernel
from andrey_core.regression.rows import over_samples
from andrey_core.regression.shapes import spline_kernel, splines

RAW, SCORE, KNOTTED = range(3)
"""A column's three sources: its values, its normal scores, and those softly bounded."""
_PART = 4 * 504
"""The samples whose factors are held at once, so that they stay in cache."""


class Shape(NamedTuple):
    """How many factors of each kind a column gives after `RAW` and `SCORE`, and its splines."""

    atoms: int
    polynomials: int
    splines: int

    @property
    def factors(self) -> int:
        return 2 + self.atoms + self.polynomials


class Design(NamedTuple):
    """Products of three factors each, followed by each column's splines.

    Factor 0 is the constant, and then come each column's in turn.
    """

    sources: Any
    """`[3 * column + source, sample]`."""
    shapes: Ints
    """`[column]`: its `Shape`."""
    numbers: Floats
    """For each column, three to a line. An atom: its value, a scale and a shift. A polynomial: the
    centre, scale and carry of its recurrence. Last, the range of the knots."""
    terms: Ints
    """`[term, 3]`: the factors to multiply."""

    @property
    def n_factors(self) -> int:
        return 1 + len(self.numbers) + len(self.shapes)

    @property
    def size(self) -> int:
        return len(self.terms) + int(self.shapes[:, 2].sum())


def first_factors(shapes: Sequence[Shape]) -> list[int]:
    """The number of each column's first factor."""
    return np.cumsum([1, *(shape.factors for shape in shapes)])[:-1].tolist()


def evaluate(design: Design) -> Any:
    """The functions, as `[function, sample]`."""
    xp, samples = namespace(design.sources), design.sources.shape[1]
    out = aligned((design.size, samples), xp=xp)
    if is_host(out):
        over_samples(partial(_evaluate_span, design, out), samples)
        return out
    factors, lines, at = [xp.ones(samples)], iter(design.numbers.tolist()), len(design.terms)
    for column, (atoms, polynomials, count) in enumerate(design.shapes.tolist()):
        raw, score, knotted = design.sources[3 * column : 3 * column + 3]
        factors += [raw, score]
        for _, (value, scale, shift) in zip(range(atoms), lines):
            factors.append((knotted == value) * scale + shift)
        last = before = factors[0]
        for _, (centre, scale, carry) in zip(range(polynomials), lines):
            last, before = (knotted - centre) * scale * last - carry * before, last
            factors.append(last)
        low, high, _ = next(lines)
        if count:
            splines(knotted, low, high, out[at : at + count])
            at += count
    for row, (a, b, c) in zip(out, design.terms.tolist()):
        row[:] = factors[a] * factors[b] * factors[c]
    return out


def _evaluate_span(design: Design, out: Floats, start: int, stop: int) -> None:
    factors = np.empty((design.n_factors, min(stop - start, _PART)))
    for low in range(start, stop, _PART):
        fill(design, low, min(stop - low, _PART), factors, out, low)


@kernel
def fill(design: Design, low: int, count: int, factors: Floats, out: Floats, at: int) -> None:
    """Write the functions of `count` samples from `low` into `out` from `at`.

    `factors` is scratch space, with a row for each factor.
    """
    sources, shapes, numbers, terms = design
    factor, line, first_spline = 1, 0, len(terms)
    for n in range(count):
        factors[0, n] = 1.0
    for column in range(len(shapes)):
        for source in range(3 * column, 3 * column + KNOTTED):
            values = sources[source, low:]
            for n in range(count):
                factors[factor, n] = values[n]
            factor += 1
        knotted = sources[3 * column + KNOTTED, low : low + count]
        for i in range(-shapes[column, 0], shapes[column, 1]):
            a, b, c, row = numbers[line, 0], numbers[line, 1], numbers[line, 2], factors[factor]
            if i < 0:
                for n in range(count):
                    row[n] = b + c if knotted[n] == a else c
            else:
                last, before = factors[(factor - 1) * (i > 0)], factors[(factor - 2) * (i > 1)]
                for n in range(count):
                    row[n] = (knotted[n] - a) * b * last[n] - c * before[n]
            factor, line = factor + 1, line + 1
        own = out[first_spline : first_spline + shapes[column, 2]]
        if len(own):
            spline_kernel(knotted, numbers[line, 0], numbers[line, 1], own, at)
        first_spline, line = first_spline + len(own), line + 1
    for i in range(len(terms)):
        u, v, w, row = factors[terms[i, 0]], factors[terms[i, 1]], factors[terms[i, 2]], out[i, at:]
        for n in range(count):
            row[n] = u[n] * v[n] * w[n]
