"""Neighbour counts on a CUDA GPU, through CuPy. The kernels are in `counts.cu`."""

import threading
from importlib.resources import files
from typing import Any

import numpy as np

from andrey_ci_cmiknn.layout import LANES, digammas, rank_scores, trend
from andrey_core.data import Floats, Ints
from andrey_core.threads import spans, stop_if_interrupted

THREADS = 128
"""In a block. Each has its own histograms in shared memory, which bounds their number."""
_TILE_CELLS = 1 << 25
"""Rows are taken in tiles of this many pairs, 1 GB of tables, so memory is linear in the rows."""


def source(rank_type: Any) -> str:
    """The CUDA source for ranks of this NumPy type."""
    rank = "short" if rank_type == np.int16 else "int"
    text = files(__package__).joinpath("counts.cu").read_text(encoding="utf-8")
    return f"#define RANK {rank}\n#define THREADS {THREADS}\n{text}"


class Cuda:
    """Counts on the current device. `xp` is CuPy."""

    first_batch = 4

    def __init__(self, xp: Any) -> None:
        self._xp = xp
        self._modules = {np.dtype(t): xp.RawModule(code=source(t)) for t in (np.int16, np.int32)}
        # One query fills the device, so threads gain nothing by holding its memory together.
        self._turn = threading.Lock()

    def count(self, x: Ints, sources: Ints, y: Ints, z: Ints, k: int) -> tuple[Ints, Floats]:
        with self._turn:
            xp, kernel = self._xp, self._modules[x.dtype].get_function
            rows, dims, width = len(x), np.int32(len(z)), len(sources) * LANES
            n, half = np.int32(rows), np.int32(width // 2)
            x, sources, y, z, scores, psi = map(
                xp.asarray, (x, sources, y, z, rank_scores(rows), digammas(rows))
            )
            copies, totals = xp.empty((rows, width), x.dtype), xp.zeros((3, width), np.int64)
            below = xp.zeros((rows + 1, width), np.int32)
            kernel("gather")(
                (min(rows, 256), -(-width // THREADS)),
                (THREADS,),
                (x, sources, y, scores, n, np.int32(width), copies, below, totals[1:]),
            )
            below = xp.ascontiguousarray(xp.cumsum(below, axis=0, dtype=np.int32))
            tiles = spans(rows, _TILE_CELLS // rows)
            shape = (-(-rows // len(tiles)), 2, rows + 1)
            tallies, within = xp.zeros(shape, np.int32), xp.empty(shape, np.int32)
            neighbours = xp.empty((*shape, 2), np.int32)
            for tile in tiles:
                stop_if_interrupted()
                size, first = tile.stop - tile.start, np.int32(tile.start)
                kernel("tally")((size,), (512,), (y, z, n, dims, first, tallies))
                xp.cumsum(tallies, axis=2, dtype=np.int32, out=within)
                kernel("place")(
                    (size,), (512,), (y, z, n, dims, first, half, within, tallies, neighbours)
                )
                kernel("count")(
                    (size, -(-width // (2 * THREADS))),
                    (THREADS,),
                    (
                        copies,
                        below,
                        within,
                        neighbours,
                        psi,
                        n,
                        half,
                        first,
                        np.int32(k),
                        totals[0],
                    ),
                )
                # Waiting here keeps the queue short, so an interrupt takes effect at once.
                found = xp.asnumpy(totals)
        return found[0], trend(found[1], found[2])
