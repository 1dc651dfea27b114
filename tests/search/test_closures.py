"""Closures under separating sets, against a naive twin."""

from itertools import combinations

import numpy as np
import pytest

from andrey_core.search.possible_dsep.paths import close_each, sketch
from andrey_core.search.study.recorder import Recorder


def naive_closure(nodes, separators):
    while more := {c for pair in combinations(sorted(nodes), 2) for c in separators[pair]} - nodes:
        nodes = nodes | more
    return nodes


@pytest.mark.parametrize("n", [12, 63, 64, 65, 150])
def test_a_closure_holds_what_separates_any_two_of_its_members(n):
    rng = np.random.default_rng(n)
    pairs = np.array(list(combinations(range(n), 2)), np.int32)
    given = rng.integers(n, size=(len(pairs), 2), dtype=np.int32)
    joined, evidence = rng.random(len(pairs)) > 0.1, Recorder.blank(n)
    evidence.record(pairs, np.full(len(pairs), 0.01), given, np.zeros(len(pairs), bool), joined)
    separators = {
        tuple(pair): () if stays else nodes
        for pair, nodes, stays in zip(pairs.tolist(), given.tolist(), joined)
    }
    sets = evidence.separated, evidence.size, evidence.start, evidence.conditions
    sketch(sets, sketches := np.zeros(len(pairs), np.uint64))
    rows, bases = rng.random((200, n)) < 2 / n, rng.integers(-1, np.arange(200) // 8)
    expected = []
    for row, base in zip(rows, bases):
        start = set(row.nonzero()[0].tolist()) | (expected[base] if base >= 0 else set())
        expected.append(naive_closure(start, separators))
    close_each(sets, sketches, np.zeros(n, bool), rows, bases, np.empty(n + 1, np.int64))
    assert [set(row.nonzero()[0].tolist()) for row in rows] == expected
    assert len({len(nodes) for nodes in expected}) > 3
