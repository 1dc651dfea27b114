"""The seed, and keyed random streams."""

import os
import zlib

import numpy as np

from andrey_core.errors import require_int


def resolve_seed(seed: int | None) -> int:
    """`seed`, or else `ANDREY_SEED`, or else 0."""
    if seed is not None:
        return require_int("seed", seed, 0)
    text = os.environ.get("ANDREY_SEED", "").strip() or "0"
    return require_int("ANDREY_SEED", int(text) if text.isdecimal() else text, 0)


def random_stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """A generator that depends on its arguments alone, so no two uses share a state."""
    spawn_key = (zlib.crc32(purpose.encode()), len(keys), *map(int, keys))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))
