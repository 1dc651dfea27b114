import numpy as np
import pytest
from andrey_ci_normal_scores import NormalScores
from scipy import stats

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph, simulate_query


def test_it_is_fisher_z_on_van_der_waerden_scores():
    data = simulate_graph(5, 200, 2, np.random.default_rng(0))[0]
    data[:, 1], data[:, 2] = data[:, 1].round(), data[:, 2] > 1
    data[:, 3] += 1e13  # Neighbours that differ only in their last bits.
    expected = ac.FisherZ(stats.norm.ppf(stats.rankdata(data, axis=0) / 201))
    for x, y, *given in ([0, 1], [1, 2, 3], [4, 3, 0, 1, 2]):
        assert NormalScores(data)(x, y, given) == pytest.approx(expected(x, y, given), rel=1e-9)


def test_increasing_functions_of_the_columns_change_nothing():
    data = simulate_graph(25, 300, 3, np.random.default_rng(1))[0]
    plain, bent = (ac.pc(d, "normal_scores") for d in (data, np.exp(data) ** np.arange(1, 26)))
    assert plain.graph == bent.graph
    assert plain.deciding_query(0, 1) == bent.deciding_query(0, 1)


def test_it_holds_its_level_where_fisher_z_does_not():
    rng = np.random.default_rng(2)
    tables = [np.exp(simulate_query("gaussian", 500, 2, rng)) for _ in range(600)]
    ours, theirs = (
        np.mean([test(data)(0, 1, [2, 3]) <= 0.05 for data in tables])
        for test in (NormalScores, ac.FisherZ)
    )
    assert 0.03 <= ours <= 0.075
    assert theirs > 0.12
