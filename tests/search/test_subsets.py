"""The queries of a stage, against plain sets."""

from itertools import combinations

import numpy as np
import pytest

from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.search.skeleton.subsets import Skips, Subsets


def listed(candidates, n_pairs, n_columns, size, most):
    none = np.zeros(1, np.int32), np.empty((0, 0), np.int32)
    skips = Skips(np.ones(n_pairs, bool), np.full(n_columns, -1, np.int32), *none)
    stream, found = Subsets(candidates, size, skips), []
    while not stream.done:
        queries, ids = stream.take(most, most)
        for pair, (x, y, *given) in zip(ids.tolist(), queries.columns().tolist()):
            found.append((pair, frozenset((x, y)), frozenset(given)))
    return found


@pytest.mark.parametrize("seed", range(12))
def test_each_subset_of_either_ends_neighbours_is_asked_once(seed):
    rng = np.random.default_rng(seed)
    n, size = [6, 20, 70][seed % 3], seed % 4
    everything = np.array(list(combinations(range(n), 2)), np.int32)
    edges, others = (everything[rng.random(len(everything)) < 4 / n] for _ in range(2))
    pairs, ranks = edges if seed % 2 else others, rng.permutation(n)
    around = [{b for edge in edges.tolist() if a in edge for b in edge} - {a} for a in range(n)]
    expected = {
        (number, frozenset(pair), frozenset(given))
        for number, pair in enumerate(pairs.tolist())
        for end in pair
        for given in combinations(around[end] - set(pair), size)
    }
    candidates = CandidateSets.between(pairs, edges, ranks)
    found = listed(candidates, len(pairs), n, size, 1 << 16)
    assert set(found) == expected
    assert len(found) == len(expected) <= candidates.queries(size) <= candidates.ceiling(size)
    assert listed(candidates, len(pairs), n, size, 3) == found
    assert candidates.anchors.tolist() == sorted(
        range(n), key=lambda a: (-len(around[a]), ranks[a])
    )
