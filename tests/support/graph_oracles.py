"""Answers about graphs by brute force, sharing no code with the library.

A graph with marks is a dict: `marks[a, b]` is the mark at b, one of "-", ">" and "o".
"""

from itertools import combinations, product

import networkx as nx


def random_dag(rng, nodes, degree):
    order = rng.permutation(nodes).tolist()
    dag = nx.DiGraph()
    dag.add_nodes_from(range(nodes))
    chance = degree / max(1, nodes - 1)
    dag.add_edges_from(pair for pair in combinations(order, 2) if rng.random() < chance)
    return dag


def marks_of(graph):
    marks = {}
    for a, text, b in graph.edges():
        marks[b, a], marks[a, b] = text[0].replace("<", ">"), text[2]
    return marks


def cpdag(dag):
    """Visit the whole equivalence class by reversing covered edges (Chickering 1995).

    Edges that are covered in no member keep their direction. Only an edge within one group of
    reversible edges can affect it, so each group is explored alone.
    """
    marks = {}
    for a, b in dag.edges:
        marks[a, b], marks[b, a] = ">", "-"
    parents = {node: frozenset(dag.predecessors(node)) for node in dag}
    fixed = {
        (a, b) for a, b in dag.edges if any(c != a and (a, c) not in marks for c in parents[b])
    }
    for group in nx.connected_components(nx.Graph(list(set(dag.edges) - fixed))):
        start = frozenset((node, parents[node]) for node in group)
        seen, stack = {start}, [start]
        while stack:
            member = dict(stack.pop())
            for b in group:
                for a in member[b] & group:
                    if member[b] == member[a] | {a}:
                        marks[a, b] = marks[b, a] = "-"
                        flipped = {**member, b: member[b] - {a}, a: member[a] | {b}}
                        if (state := frozenset(flipped.items())) not in seen:
                            seen.add(state)
                            stack.append(state)
    return marks


def mag(dag, hidden=(), selected=()):
    """The maximal ancestral graph: a pair is adjacent unless its ancestors separate it."""
    seen = [node for node in dag if node not in hidden and node not in selected]
    above = {node: nx.ancestors(dag, node) for node in dag}
    selection = set(selected).union(*(above[node] for node in selected))
    marks = {}
    for a, b in combinations(seen, 2):
        given = (above[a] | above[b] | selection) - {a, b} - set(hidden)
        if not nx.is_d_separator(dag, a, b, given):
            for near, far in ((a, b), (b, a)):
                marks[near, far] = "-" if far in above[near] | selection else ">"
    return marks


def _as_dag(marks, nodes):
    """A DAG with a hidden cause for each `<->` and a selected effect for each `---`."""
    dag, hidden, selected = nx.DiGraph(), set(), set()
    dag.add_nodes_from(nodes)
    for (a, b), mark in marks.items():
        if mark == ">" and marks[b, a] == "-":
            dag.add_edge(a, b)
        elif mark == marks[b, a]:
            extra = frozenset((a, b))
            (hidden if mark == ">" else selected).add(extra)
            dag.add_edge(*((extra, a) if mark == ">" else (a, extra)))
    return dag, hidden, selected


def pag(dag, hidden=(), selected=()):
    """The marks shared by every ancestral graph with the same independences."""
    true = mag(dag, hidden, selected)
    nodes = [node for node in dag if node not in hidden and node not in selected]
    facts = [
        (a, b, set(given), nx.is_d_separator(dag, a, b, {*given, *selected}))
        for a, b in combinations(nodes, 2)
        if (a, b) not in true
        for size in range(len(nodes) - 1)
        for given in combinations(set(nodes) - {a, b}, size)
    ]
    edges = [pair for pair in combinations(nodes, 2) if pair in true]
    triples = [
        (a, b, c)
        for a, c in combinations(nodes, 2)
        for b in nodes
        if (a, b) in true and (c, b) in true and (a, c) not in true
    ]

    def plausible(marks, ends):
        for node in ends:
            around = [(marks[node, o], marks[o, node]) for o in nodes if (o, node) in marks]
            if ("-", "-") in around and any(at_node == ">" for _, at_node in around):
                return False
        return all(
            (marks[a, b] == marks[c, b] == ">") == (true[a, b] == true[c, b] == ">")
            for a, b, c in triples
            if b in ends and (a, b) in marks and (c, b) in marks
        )

    def completions(marks):
        a_b = next((edge for edge in edges if edge not in marks), None)
        if a_b is None:
            yield marks
            return
        for at_b, at_a in product("->", repeat=2):
            trial = {**marks, a_b: at_b, a_b[::-1]: at_a}
            if plausible(trial, a_b):
                yield from completions(trial)

    def equivalent(marks):
        other, _, chosen = _as_dag(marks, nodes)
        return (
            nx.is_directed_acyclic_graph(other)
            and not any(
                mark == marks[b, a] == ">" and nx.has_path(other, a, b)
                for (a, b), mark in marks.items()
            )
            and all(nx.is_d_separator(other, a, b, s | chosen) == fact for a, b, s, fact in facts)
        )

    shared = dict(true)
    for end in true:
        if shared[end] != "o":
            a, b = end
            flipped = ">" if true[end] == "-" else "-"
            starts = ({end: flipped, (b, a): back} for back in "->")
            members = (m for start in starts for m in completions(start) if equivalent(m))
            for other_end, mark in next(members, {}).items():
                if mark != true[other_end]:
                    shared[other_end] = "o"
    return shared


def assert_legal(graph, knowledge=None):
    """A CPDAG has a DAG with its arrows and colliders; a PAG is ancestral. Both obey knowledge."""
    marks = marks_of(graph)
    arcs = {end for end, mark in marks.items() if (mark, marks[end[::-1]]) == (">", "-")}
    arrows = nx.DiGraph(arcs)
    arrows.add_nodes_from(graph.nodes)
    heads = {end for end, mark in marks.items() if mark == ">"}
    assert not any(nx.has_path(arrows, b, a) for a, b in heads)
    if graph.kind == "pag":
        selected = {a for a, b in marks if marks[a, b] == marks[b, a] == "-"}
        assert not selected & {b for _, b in heads}
    else:
        dag = nx.DiGraph([(a, b) for a, _, b in graph.to_dag().edges()])
        assert nx.is_directed_acyclic_graph(dag)
        assert arcs <= set(dag.edges)
        for b in dag:
            for a, c in combinations(dag.predecessors(b), 2):
                assert (a, c) in marks or {(a, b), (c, b)} <= arcs
    if knowledge:
        late = [(b, a) for s, t in combinations(knowledge.tiers, 2) for a, b in product(s, t)]
        assert set(knowledge.required) <= arcs
        assert not set(knowledge.not_adjacent) & marks.keys()
        assert all(marks.get((b, a), ">") == ">" for a, b in [*knowledge.forbidden, *late])
