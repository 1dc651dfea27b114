"""Counts within the strata that occur: from bits if the cells are few, else from sorted rows."""

import math

import numpy as np

from andrey_ci_discrete.statistic import stratum_statistic
from andrey_core import kernel
from andrey_core.data import Array, Floats, Ints
from andrey_core.jit import inline_kernel

MOST_BIT_LEVELS = 16
_MOST_BIT_STRATA = 256
_MOST_BIT_CELLS = 4096
"""Each cell is a pass over rows / 64 words; past this many, one pass over the rows is quicker."""
_THIN = 5.0


# `codes` is `[column, row]`. Level l of a column is `bits[first_bits[column] + l]`, 64 rows to a
# word. A set's strata are found once for its queries, in whichever layout they turn out to need.
@kernel
def sum_strata(
    codes: Array,
    levels: Ints,
    bits: Array,
    first_bits: Ints,
    pairs: Ints,
    sets: Ints,
    starts: Ints,
    likelihood_ratio: bool,
    correct: bool,
    log_factorials: Floats,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    """Add the statistics and degrees of freedom of the queries from `start` to `stop` to `out`."""
    most, rows = 0, codes.shape[1]
    for column in range(len(levels)):
        most = max(most, levels[column])
    counts, margins = np.empty((most, most), np.int64), np.empty((2, most), np.int64)
    places = np.empty((2, most), np.int64)
    masks = np.empty((_MOST_BIT_STRATA, bits.shape[1]), np.uint64)
    order, bounds = np.empty((2, rows), np.int64), np.empty(rows + 1, np.int64)
    for group in range(len(sets)):
        if starts[group + 1] <= start or starts[group] >= stop:
            continue
        n_masks, n_runs = _mask_strata(bits, first_bits, levels, sets[group], masks), 0
        for query in range(max(start, starts[group]), min(stop, starts[group + 1])):
            x, y = pairs[query, 0], pairs[query, 1]
            height, width = levels[x], levels[y]
            by_bits = (
                max(height, width) <= MOST_BIT_LEVELS
                and 0 < n_masks * height * width <= _MOST_BIT_CELLS
            )
            if not by_bits and not n_runs:
                n_runs = _sort_strata(codes, levels, sets[group], order, bounds)
            strata = n_masks if by_bits else n_runs
            # Biases add up over the strata, and the noise grows only as their square root.
            thin = _THIN * math.sqrt(strata) if correct else 0.0
            for s in range(strata):
                if by_bits:
                    _count_bits(masks, s, bits, first_bits[x], height, first_bits[y], width, counts)
                else:
                    run = order[0, bounds[s] : bounds[s + 1]]
                    height, width = _count_rows(run, codes[x], codes[y], places, margins, counts)
                statistic, freedom = stratum_statistic(
                    counts, height, width, margins, likelihood_ratio, thin, log_factorials
                )
                out[0, query] += statistic
                out[1, query] += freedom


@kernel
def _ones(word: np.uint64) -> np.uint64:
    # LLVM recognizes this sequence, and emits the processor's population count.
    u = np.uint64
    word -= (word >> u(1)) & u(0x5555555555555555)
    word = (word & u(0x3333333333333333)) + ((word >> u(2)) & u(0x3333333333333333))
    word = (word + (word >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return (word * u(0x0101010101010101)) >> u(56)


@inline_kernel
def _mask_strata(bits: Array, first_bits: Ints, levels: Ints, given: Ints, masks: Array) -> int:
    """Fill `masks` with the rows of each stratum that occurs. Returns how many; 0 if too many."""
    count, words = 1, bits.shape[1]
    for w in range(words):
        masks[0, w] = ~np.uint64(0)
    for column in given:
        if levels[column] > MOST_BIT_LEVELS or count * levels[column] >= len(masks):
            return 0
        for parent in range(count):
            source, first = masks[parent], first_bits[column]
            for level in range(levels[column]):
                child, chosen, seen = masks[count], bits[first + level], np.uint64(0)
                for w in range(words):
                    child[w] = source[w] & chosen[w]
                    seen |= child[w]
                count += 1 if seen else 0
            # The last child takes its parent's place.
            count -= 1
            child = masks[count]
            for w in range(words):
                source[w] = child[w]
    return count


@inline_kernel
def _count_bits(
    masks: Array, stratum: int, bits: Array, x: int, height: int, y: int, width: int, counts: Ints
) -> None:
    # Three levels of y share a pass; at the edge the last stands in for the missing ones.
    for i in range(height):
        for j in range(0, width, 3):
            j1, j2 = min(j + 1, width - 1), min(j + 2, width - 1)
            n0 = n1 = n2 = np.uint64(0)
            for w in range(bits.shape[1]):
                chosen = masks[stratum, w] & bits[x + i, w]
                n0 += _ones(chosen & bits[y + j, w])
                n1 += _ones(chosen & bits[y + j1, w])
                n2 += _ones(chosen & bits[y + j2, w])
            counts[i, j], counts[i, j1], counts[i, j2] = n0, n1, n2


@kernel
def _sort_strata(codes: Array, levels: Ints, given: Ints, order: Ints, bounds: Ints) -> int:
    """Radix-sort the rows into `order[0]`; stratum s starts at `bounds[s]`. Returns how many."""
    rows = codes.shape[1]
    for i in range(rows):
        order[0, i] = i
    for column in given:
        code = codes[column]
        for level in range(levels[column] + 1):
            bounds[level] = 0
        for i in range(rows):
            bounds[code[i] + 1] += 1
        for level in range(levels[column]):
            bounds[level + 1] += bounds[level]
        for i in range(rows):
            level = code[order[0, i]]
            order[1, bounds[level]] = order[0, i]
            bounds[level] += 1
        for i in range(rows):
            order[0, i] = order[1, i]
    count, bounds[0] = 1, 0
    for i in range(1, rows):
        for column in given:
            if codes[column, order[0, i]] != codes[column, order[0, i - 1]]:
                bounds[count] = i
                count += 1
                break
    bounds[count] = rows
    return count


# Only the levels that occur in the run get a row or a column, so a small stratum is quick however
# many levels there are. `places` is never cleared: an entry counts if `owners` points back at it.
@kernel
def _count_rows(
    run: Ints, x: Array, y: Array, places: Ints, owners: Ints, counts: Ints
) -> tuple[int, int]:
    height = width = 0
    for row in run:
        i, j = places[0, x[row]], places[1, y[row]]
        if not (0 <= i < height and owners[0, i] == x[row]):
            i = places[0, x[row]] = height
            owners[0, i] = x[row]
            height += 1
            for k in range(width):
                counts[i, k] = 0
        if not (0 <= j < width and owners[1, j] == y[row]):
            j = places[1, y[row]] = width
            owners[1, j] = y[row]
            width += 1
            for k in range(height):
                counts[k, j] = 0
        counts[i, j] += 1
    return height, width
