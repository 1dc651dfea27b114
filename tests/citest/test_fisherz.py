import numpy as np
import pytest
from scipy import stats
from shared_data import shared

import andrey_core as ac


def closed_form(data, x, y, given):
    design = np.column_stack([np.ones(len(data)), data[:, given]])
    a, b = (data[:, v] - design @ np.linalg.lstsq(design, data[:, v])[0] for v in (x, y))
    r = np.corrcoef(a, b)[0, 1]
    freedom = len(data) - (np.linalg.matrix_rank(design) - 1) - 3
    return r, 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(freedom))


@pytest.mark.parametrize("rows", [12, 80, 3000])
def test_p_values_and_statistics_equal_the_closed_form(rows):
    rng = np.random.default_rng(rows)
    data = rng.standard_normal((rows, 8)) @ (np.eye(8) + 0.15 * rng.standard_normal((8, 8)))
    test = ac.FisherZ(data)
    for _ in range(60):
        x, y, *given = rng.permutation(8)[: rng.integers(2, 9)].tolist()
        r, p = closed_form(data, x, y, given)
        assert test(x, y, given) == pytest.approx(p, rel=1e-8)
        assert test.statistic(x, y, given) == pytest.approx(r, abs=1e-12)


def test_conditioning_uses_the_rank_of_the_set():
    rng = np.random.default_rng(0)
    shares, one_hot = rng.dirichlet([1, 1, 1], 30), np.eye(3)[rng.integers(3, size=30)]
    data = np.column_stack([rng.standard_normal((30, 2)), shares, one_hot])
    given = list(range(2, 8))
    assert ac.FisherZ(data)(0, 1, given) == pytest.approx(closed_form(data, 0, 1, given)[1])


def test_a_subclass_supplies_only_its_transform():
    class Logged(ac.PartialCorrelationTest):
        def transform(self, table):
            return ac.Table(table.labels, np.log(table.values))

    data = np.random.default_rng(1).lognormal(size=(60, 3))
    assert Logged(data)(0, 1, [2]) == pytest.approx(closed_form(np.log(data), 0, 1, [2])[1])


def test_pc_finds_the_adjacencies_that_other_libraries_find():
    data = np.loadtxt(shared("peer-outputs/linear-10/data_linear_10.txt"), skiprows=1)
    theirs = np.loadtxt(shared("peer-outputs/linear-10/linear_10_pc_fisherz_0.05_stable_0_2.txt"))
    ours = {frozenset((a, b)) for a, _, b in ac.pc(data, "fisherz").graph.edges()}
    # Plain PC loses these two true edges to sets that its graph cannot bear out.
    kept = {frozenset((0, 2)), frozenset((0, 7))}
    assert ours == set(map(frozenset, np.argwhere(theirs).tolist())) | kept
    truth = shared("peer-outputs/linear-10/graph.10.txt").read_text()
    assert all(f"X1 --> X{child}\n" in truth for child in (3, 8))
    assert len(ours) == 29
