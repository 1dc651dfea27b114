from functools import partial
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from graph_oracles import cpdag, marks_of, random_dag

import andrey_core as ac
from andrey_core.search.greedy.phases import greedy_equivalence_search
from andrey_core.testing import Oracle
from andrey_core.testing.simulate import simulate_graph


def bic(data, child, parents):
    design = np.column_stack([np.ones(len(data)), data[:, list(parents)]])
    left = data[:, child] - design @ np.linalg.lstsq(design, data[:, child])[0]
    return -len(data) * np.log(left.var()) - len(parents) * np.log(len(data))


def naive_ges(data):
    """Move to the best class that one added, then one deleted, edge of any member DAG gives."""
    nodes = range(data.shape[1])
    local = {
        (child, parents): bic(data, child, parents)
        for child in nodes
        for size in nodes
        for parents in combinations([n for n in nodes if n != child], size)
    }

    def score(arcs):
        return sum(local[n, tuple(sorted(a for a, b in arcs if b == n))] for n in nodes)

    best = frozenset()
    for adding in (True, False):
        while True:
            options = []
            for order in permutations(nodes):
                member = frozenset(tuple(sorted(edge, key=order.index)) for edge in best)
                if abs(score(member) - score(best)) < 1e-7:
                    moves = set(combinations(order, 2)) - member if adding else member
                    options += [member ^ {edge} for edge in moves]
            if (found := max(options, key=score, default=best)) == best or score(found) < score(
                best
            ):
                break
            best = found
    dag = nx.DiGraph(list(best))
    return {end for end, mark in cpdag(dag).items() if cpdag(dag)[end[::-1]] == "-"}


def test_the_greedy_search_equals_its_naive_twin():
    rng = np.random.default_rng(0)
    for _ in range(60):
        data = simulate_graph(5, 150, rng.uniform(1.5, 3.5), rng)[0]
        table = ac.as_table(data)
        known = ac.Knowledge().on(table)
        found = greedy_equivalence_search(
            ac.LinearBIC(table), np.arange(5), known, table.labels, None, lambda edges: None
        )
        assert set(map(tuple, np.argwhere(found).tolist())) == naive_ges(data)


def test_gfci_recovers_the_pag_from_large_linear_samples():
    rng, checked = np.random.default_rng(1), 0
    while checked < 25:
        data, edges = simulate_graph(8, 50_000, 2, rng)
        truth, test = ac.fci(None, Oracle(edges, range(8), hidden=[7])).graph, ac.FisherZ(data)
        weakest = min(
            (
                abs(test.statistic(a, b, given))
                for a, _, b in truth.edges()
                for size in range(6)
                for given in combinations(set(range(7)) - {a, b}, size)
            ),
            default=0,
        )
        if weakest > 0.03:  # Where effects all but cancel, no method can see the edge.
            checked += 1
            score = partial(ac.LinearBIC, penalty=2)
            assert ac.gfci(data[:, :7], "fisherz", alpha=1e-4, score=score).graph == truth


def test_gfci_with_an_oracle_and_exact_correlations_gives_the_pag():
    rng = np.random.default_rng(2)
    for _ in range(100):
        dag = random_dag(rng, 8, 2.5)
        weights = nx.to_numpy_array(dag) * rng.uniform(0.5, 1, (8, 8))
        noise = rng.standard_normal((10_000, 8))
        white = np.linalg.qr(noise - noise.mean(axis=0))[0]
        data = (white @ np.linalg.inv(np.eye(8) - weights))[:, :6]
        oracle = Oracle(dag.edges, dag, hidden=[6, 7])
        found = ac.gfci(data, oracle, score=partial(ac.LinearBIC, penalty=1e-5))
        assert marks_of(found.graph) == marks_of(ac.fci(None, oracle).graph)


def test_the_default_score_keeps_an_effect_that_is_not_monotone():
    x, e, z = np.random.default_rng(3).standard_normal((3, 600))
    data = {"x": np.append(x, -x), "y": np.tile(x**2 + e, 2) + 1e-3 * np.append(z, e)}
    own, linear = ac.gfci(data, "rcot"), ac.gfci(data, "rcot", score="linear")
    assert own.graph.edges() == linear.graph.edges() == [("x", "o-o", "y")]
    assert not own.conflicts
    assert "the score left them unconnected" in linear.explain("x", "y")


def collider():
    a, b, c = np.random.default_rng(4).standard_normal((3, 500))
    return {"a": a, "b": b, "c": a + b + c}


def test_score_options_reach_the_score_and_the_result():
    usual = ac.gfci(collider(), "fisherz", score="linear")
    harsh = ac.gfci(collider(), "fisherz", score="linear", score_options={"penalty": 1e4})
    assert usual.graph.edges() == [("a", "o->", "c"), ("b", "o->", "c")]
    assert "the score left them unconnected" in harsh.explain("a", "c")
    assert harsh.provenance.settings["score_options"] == {"penalty": 1e4}
    built = ac.gfci(collider(), "fisherz", score=ac.make_score("linear", collider(), penalty=1e4))
    assert built.provenance.settings["score_options"] == {"penalty": 1e4}
    assert built.explain("a", "c") == harsh.explain("a", "c") != usual.explain("a", "c")


def test_a_checkpoint_is_not_reused_under_other_score_options(tmp_path):
    run = partial(ac.gfci, collider(), "fisherz", score="linear", checkpoint=tmp_path / "c.db")
    run()
    with pytest.raises(ac.CheckpointError, match="score_options"):
        run(score_options={"penalty": 1e4})


def test_any_object_with_gains_serves_even_with_gaps():
    class Bare:
        def __init__(self, table):
            self.gains = ac.LinearBIC(table).gains

    class WithoutTheConstructor(ac.Score):
        def __init__(self, table):
            self.table = table

        def gains(self, child, parents, candidates):
            return ac.LinearBIC(self.table).gains(child, parents, candidates)

    class Own(ac.FisherZ):
        def score(self, table):
            return Bare(table)

    data = collider()
    truth = [("a", "o->", "c"), ("b", "o->", "c")]
    assert ac.gfci(None, Own(data)).graph.edges() == truth
    data["a"][::7] = np.nan
    for score in (Bare, WithoutTheConstructor, lambda table: Bare(table), ac.BasisBIC):
        assert ac.gfci(data, "fisherz", score=score, missing="testwise").graph.edges() == truth


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "lineer"}, "No score named 'lineer'. Installed: basis, linear"),
        ({"score": "linear", "score_options": {"penalti": 2}}, "no option 'penalti'"),
        ({"score_options": {"penalty": 2}}, "score must be a name"),
        ({"score": type("Lopsided", (ac.LinearBIC,), {"score_equivalent": False})}, "equivalent"),
    ],
)
def test_a_score_that_cannot_serve_is_refused(options, message):
    with pytest.raises(ac.InputError, match=message):
        ac.gfci(collider(), "fisherz", **options)
