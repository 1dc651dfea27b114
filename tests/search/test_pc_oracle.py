import csv

import networkx as nx
import numpy as np
import pytest
from graph_oracles import cpdag, marks_of, random_dag
from shared_data import shared

import andrey_core as ac
from andrey_core.testing import Oracle

RULES = ["mean_p", "max_p", "majority", "conservative", "sepset"]


@pytest.mark.parametrize("rule", RULES)
def test_pc_finds_the_cpdag_of_random_dags(rule):
    rng = np.random.default_rng(RULES.index(rule))
    for _ in range(300):
        dag = random_dag(rng, int(rng.integers(2, 12)), rng.uniform(1, 3.5))
        result = ac.pc(None, Oracle(dag.edges, dag), collider_rule=rule, n_jobs=1)
        assert marks_of(result.graph) == cpdag(dag)
        assert not result.conflicts


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("network", ["asia", "child", "insurance", "alarm"])
def test_pc_finds_the_cpdag_of_published_networks(network, rule):
    with shared(f"networks/{network}.csv").open() as file:
        dag = nx.DiGraph([tuple(row) for row in csv.reader(file)][1:])
    assert marks_of(ac.pc(None, Oracle(dag.edges), collider_rule=rule).graph) == cpdag(dag)


def test_oracle_agrees_with_networkx():
    rng = np.random.default_rng(5)
    for _ in range(300):
        dag = random_dag(rng, 9, 3)
        x, y, *given = rng.permutation(9)[: rng.integers(2, 7)].tolist()
        assert Oracle(dag.edges, dag)(x, y, given) == nx.is_d_separator(dag, x, y, set(given))


def test_separating_sets_separate():
    dag = random_dag(np.random.default_rng(6), 12, 3)
    result = ac.pc(None, Oracle(dag.edges, dag))
    for a, b in nx.non_edges(dag.to_undirected()):
        assert nx.is_d_separator(dag, a, b, set(result.separating_set(a, b)))
