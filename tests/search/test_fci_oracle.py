from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from graph_oracles import mag, marks_of, pag, random_dag

import andrey_core as ac
from andrey_core.search.possible_dsep import removal as distant
from andrey_core.testing import Oracle


@pytest.mark.parametrize("seed", range(8))
def test_fci_finds_the_marks_shared_by_all_equivalent_mags(seed):
    rng = np.random.default_rng(seed)
    for case in range(150):
        seen, n_hidden, n_selected = rng.integers(4, 7), rng.integers(1, 4), case % 3 == 0
        dag = random_dag(rng, int(seen + n_hidden + n_selected), rng.uniform(1.5, 3))
        nodes = sorted(dag, key=dag.out_degree, reverse=True)
        hidden = nodes[:n_hidden] if case % 2 else rng.permutation(nodes)[:n_hidden].tolist()
        selected = [max(set(dag) - set(hidden), key=dag.in_degree)] * n_selected
        oracle = Oracle(dag.edges, dag, hidden=hidden, selected=selected)
        rule = ["mean_p", "max_p", "majority", "conservative", "sepset"][case % 5]
        result = ac.fci(None, oracle, n_jobs=1, collider_rule=rule)
        assert marks_of(result.graph) == pag(dag, hidden, selected), (dag.edges, hidden, selected)
        assert not result.conflicts


def with_distant_separators(rng):
    """A random DAG around pairs that only a column adjacent to neither can separate."""
    dag = random_dag(rng, 14, rng.uniform(0.3, 1.6))
    order, hidden = list(nx.topological_sort(dag)), []
    for _ in range(rng.integers(1, 3)):
        z, u, v, x, y = (order[i] for i in np.sort(rng.permutation(14)[:5]))
        dag.add_edges_from([(z, u), (z, v), (u, y), (v, x)])
        for pair in ((u, x), (v, y), *(rng.permutation(14)[:2].tolist() for _ in range(2))):
            hidden.append(100 + len(hidden))
            dag.add_edges_from((hidden[-1], node) for node in pair)
    return dag, hidden


class NoBudget(distant.Budget):
    def exceeded(self, pool_sizes, depth):
        return {i: (pool_sizes[i], 0) for i in np.flatnonzero(pool_sizes)}


@pytest.mark.parametrize("way", ["subsets", "guesses", "guesses past the budget"])
def test_each_way_to_search_possible_dsep_finds_the_true_adjacencies(way, monkeypatch):
    monkeypatch.setattr(distant, "FEW_SUBSETS", 0 if way == "guesses" else 1 << 20)
    if way == "guesses past the budget":
        monkeypatch.setattr(distant, "Budget", NoBudget)
    rng = np.random.default_rng(11)
    needed = 0
    for _ in range(120):
        dag, hidden = with_distant_separators(rng)
        oracle, true = Oracle(dag.edges, dag, hidden=hidden), mag(dag, hidden)
        result = ac.fci(None, oracle, n_jobs=1)
        found = marks_of(result.graph)
        assert found.keys() == true.keys()
        assert all(mark in ("o", true[end]) for end, mark in found.items())
        local = marks_of(ac.pc(None, oracle, n_jobs=1, collider_rule="sepset").graph)
        for a, b in combinations(range(14), 2):
            if (a, b) in local and (a, b) not in true:
                needed += 1
                given = set(result.separating_set(a, b))
                assert not any(nx.is_d_separator(dag, a, b, given - {z}) for z in given)
    assert needed > 20
