"""Greedy equivalence search, against brute force."""

import pickle
import threading
import time
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from graph_oracles import assert_legal, cpdag, marks_of, random_dag

import andrey_core as ac

pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


def weights(dag, rng):
    n = len(dag)
    signed = rng.uniform(0.4, 1, (n, n)) * rng.choice([-1, 1], (n, n))
    return np.linalg.inv(np.eye(n) - nx.to_numpy_array(dag, range(n)) * signed)


def sample(seed, columns, rows, degree=3):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, columns, degree)
    return rng.normal(size=(rows, columns)) @ weights(dag, rng)


def obeys(arcs, knowledge):
    late = [(b, a) for s, t in combinations(knowledge.tiers, 2) for a, b in product(s, t)]
    apart = [pair[::step] for pair in knowledge.not_adjacent for step in (1, -1)]
    return set(knowledge.required) <= arcs and not arcs & {*knowledge.forbidden, *late, *apart}


def colliders(arcs):
    joined = {frozenset(arc) for arc in arcs}
    return {
        (a, b, c) for a, b in arcs for c, d in arcs if b == d and a < c and {a, c} not in joined
    }


def shared_marks(dag, knowledge):
    """The marks of every DAG that is equivalent to `dag` and obeys the knowledge."""
    arcs, possible = set(dag.edges), set()
    for place in permutations(range(len(dag))):
        other = {(a, b) if place[a] < place[b] else (b, a) for a, b in arcs}
        if obeys(other, knowledge) and colliders(other) == colliders(arcs):
            possible |= other
    ends = [arc[::step] for arc in arcs for step in (1, -1)]
    return {(a, b): "-" if (b, a) in possible else ">" for a, b in ends}


def knowledge_of(dag, rng):
    """Some of what is true of `dag`."""
    order, arcs = list(nx.topological_sort(dag)), set(dag.edges)

    def some(items, share):
        return [item for item in items if rng.random() < share * rng.random()]

    cut, absent = rng.integers(len(order)), sorted(set(permutations(dag, 2)) - arcs)
    return ac.Knowledge(
        tiers=[some(order[:cut], 2), some(order[cut:], 2)],
        required=some(sorted(arcs), 0.3),
        forbidden=some(absent, 0.4),
        not_adjacent=some([pair for pair in absent if pair[::-1] not in arcs], 0.8),
    )


@pytest.mark.parametrize("first", range(0, 120, 40))
def test_the_population_gives_the_true_class_under_true_knowledge(first):
    for seed in range(first, first + 40):
        rng = np.random.default_rng(seed)
        dag = random_dag(rng, 6, 2 + seed % 3)
        mixing = weights(dag, rng)
        population, knowledge = ac.Covariance(mixing.T @ mixing, 10**9), knowledge_of(dag, rng)
        exact = ac.LinearBIC(population, penalty=0.05)  # There is no noise to guard against.
        assert marks_of(ac.ges(None, exact).graph) == cpdag(dag), seed
        result = ac.ges(None, exact, knowledge=knowledge)
        assert marks_of(result.graph) == shared_marks(dag, knowledge), seed
        assert not result.conflicts


def test_false_knowledge_is_obeyed():
    for seed in range(60):
        rng = np.random.default_rng([seed, 1])
        data, knowledge = sample(seed, 6, 200), knowledge_of(random_dag(rng, 6, 3), rng)
        if seed % 3 == 1:
            data[:, : 1 + seed % 2] = 1
        if seed % 4 == 2:
            data[rng.random(data.shape) < 0.15] = np.nan
        result = ac.ges(data, "linear", knowledge=knowledge, missing="testwise")
        assert_legal(result.graph, knowledge)
        assert not result.conflicts
        if seed % 3 != 1:
            dag = nx.DiGraph((a, b) for a, _, b in result.graph.to_dag().edges())
            dag.add_nodes_from(range(6))
            assert marks_of(result.graph) == shared_marks(dag, knowledge), seed


def test_each_pair_can_be_required():
    data = sample(0, 5, 100)
    for pair in permutations(range(5), 2):
        result = ac.ges(data, "linear", knowledge=ac.Knowledge(required=[pair]))
        assert result.graph.edge(*pair) == "-->"
        assert "requires this edge" in result.explain(*pair)


@pytest.mark.parametrize("score", ["linear", "basis"])
@pytest.mark.parametrize("shape", [(100, 6), (12, 30)])
def test_degenerate_tables_end_with_finite_gains(score, shape):
    data = sample(1, shape[1], shape[0])
    data[:, 0], data[:, 1] = 3, data[:, 2] + data[:, 3]
    result = ac.ges(data, score)
    assert_legal(result.graph)
    assert not result.graph.neighbours(0)
    assert "no variation in 0" in result.explain(0, 1)
    assert result.graph.edges()
    assert np.isfinite(result.edge_columns()["gain"]).all()


@pytest.mark.parametrize("score", ["linear", "basis"])
def test_order_units_and_threads_change_nothing(score):
    for seed in range(8):
        rng, data = np.random.default_rng(seed), sample(seed, 9, 120)
        knowledge = knowledge_of(random_dag(rng, 9, 2), rng) if seed % 2 else None
        rows = rng.permutation(120)
        moved = {c: data[rows, c] * 10.0 ** (c - 4) + c for c in rng.permutation(9).tolist()}
        one = ac.ges(data, score, knowledge=knowledge, n_jobs=1)
        other = ac.ges(moved, score, knowledge=knowledge, n_jobs=3)
        assert one.graph == other.graph
        assert one.edge_columns()["gain"] == pytest.approx(other.edge_columns()["gain"])


@pytest.fixture(scope="module")
def data():
    a, b, e, f = np.random.default_rng(2).normal(size=(4, 400))
    return {"a": a, "b": b, "c": a + b + e, "d": a + b + e + f}


def test_a_gain_is_the_difference_of_two_regressions(data, tmp_path):
    def misfit(*parents):
        design = np.column_stack([np.ones(400), *map(data.get, parents)])
        return 400 * np.log(np.linalg.lstsq(design, data["c"])[1][0])

    gain, result = misfit("b") - misfit("a", "b") - np.log(400), ac.ges(data, "linear")
    result.save(tmp_path / "run.json")
    for held in (result, ac.load(tmp_path / "run.json"), pickle.loads(pickle.dumps(result))):
        assert str(held.graph) == "a --> c\nb --> c\nc --> d"
        assert held.gain("c", "a") == held.to_frame()["gain"][0] == pytest.approx(gain)
        assert f"improves the score linear by {gain:.1f}" in held.explain("a", "c")
        assert "did not improve the score" in held.explain("a", "d")
        assert not any("test" in held.explain(*pair) for pair in combinations(data, 2))
        assert (held.gain("a", "d"), held.deciding_query("a", "c")) == (None, None)
        assert held.provenance == result.provenance
        assert repr(held).startswith("Result(ges with linear")


def test_a_pair_that_cannot_be_scored_says_so(data):
    rare = np.where(np.arange(400) < 4, data["a"] ** 3, np.nan)
    result = ac.ges({"rare": rare, **data}, "linear", missing="testwise")
    assert result.graph.edges() == ac.ges(data, "linear").graph.edges()
    assert "no evidence" in result.explain("rare", "a")
    assert "did not improve" in result.explain("a", "b")


class Slow(ac.LinearBIC):
    """Notes its threads, and is interrupted when its calls run out."""

    def __init__(self, table):
        super().__init__(table)
        self.threads, self.calls, self.most = set(), [], 10**6

    def gains(self, child, parents, candidates):
        self.threads.add(threading.get_ident())
        self.calls.append(child)
        if len(self.calls) > self.most:
            raise KeyboardInterrupt
        time.sleep(0.002)
        return super().gains(child, parents, candidates)

    def __getstate__(self):
        return vars(self) | {"threads": set(), "calls": [], "most": 10**6}


def test_threads_serve_a_slow_score():
    data = sample(3, 8, 300)
    assert ac.ges(None, slow := Slow(data), n_jobs=3).graph == ac.ges(data, "linear").graph
    assert len(slow.threads) > 1


def test_a_checkpoint_goes_on_where_it_was_interrupted(tmp_path):
    data, options = sample(3, 8, 300), {"checkpoint": tmp_path / "run.db", "n_jobs": 1}
    whole, cut, resumed, finished = (Slow(data) for _ in range(4))
    expected = ac.ges(None, whole)
    cut.most = len(whole.calls) // 2
    with pytest.raises(KeyboardInterrupt):
        ac.ges(None, cut, **options)
    for score in (resumed, finished):
        assert ac.ges(None, score, **options).edge_columns() == expected.edge_columns()
    assert 0 == len(finished.calls) < len(resumed.calls) < 0.7 * len(whole.calls)
    with pytest.raises(ac.CheckpointError):
        ac.ges(data, "basis", **options)


def test_dask_gives_the_same_graph(data):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "dashboard_address": "127.0.0.1:0", "n_workers": 1}
    options |= {"host": "127.0.0.1", "protocol": "tcp://"}
    here, there = Slow(data), Slow(data)
    with distributed.Client(**options, threads_per_worker=2) as client:
        assert ac.ges(None, there, client=client).graph == ac.ges(None, here).graph
    assert len(there.calls) < len(here.calls)


def test_stability_takes_a_score_in_every_form(data):
    def run(*given, **options):
        return ac.stability(ac.ges, *given, n_subsamples=6, **options)

    heavy = run(data, "linear", score_options={"penalty": 15})
    assert heavy == run(None, ac.LinearBIC(data, 15)) == run(data, lambda t: ac.LinearBIC(t, 15))
    assert run(data, score="linear") == run(data, "linear") != heavy
    assert run(data, "linear").frequency("a", "c") == 1
    gappy = {**data, "a": np.where(np.arange(400) < 30, np.nan, data["a"])}
    built = ac.make_score("linear", gappy, missing="testwise")
    assert run(None, built) == run(gappy, "linear", missing="testwise")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"score": None}, "Installed: .*linear"),
        ({"alpha": 0.1}, "no option 'alpha'"),
        ({"test_options": {}}, "no option 'test_options'"),
        ({"score_options": {"penalti": 1}}, "no option 'penalti'"),
        ({"max_depth": -1}, "max_depth"),
        ({"data": np.arange(12.0).reshape(4, 3) ** 2}, "at least 7 rows"),
        ({"data": np.sin(np.arange(50))[:, None] * [1, 2]}, "copies"),
    ],
)
def test_bad_arguments(data, options, cause):
    with pytest.raises(ac.InputError, match=cause):
        ac.ges(**{"data": data, "score": "linear", **options})
