"""Any table as checked columns, their summaries, and what may be wrong with them."""

from andrey_core.data.arrays import Array, Floats, Ints, aligned, namespace, on_host
from andrey_core.data.backend import cupy, gpu_fault, requested_backend
from andrey_core.data.canonical import rank_by
from andrey_core.data.ranks import normal_score_table, order_and_ranks

__all__ = [
    "Array",
    "Floats",
    "Ints",
    "aligned",
    "cupy",
    "gpu_fault",
    "namespace",
    "normal_score_table",
    "on_host",
    "order_and_ranks",
    "rank_by",
    "requested_backend",
]
