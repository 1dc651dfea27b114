"""A test that answers by d-separation in a known DAG."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Answers, Given
from andrey_core.data.arrays import Ints
from andrey_core.data.table import Label, Table
from andrey_core.errors import InputError, listing
from andrey_core.graph.separation import d_connected


class Oracle(CITest):
    """p is 1 where the DAG d-separates a pair, and 0 elsewhere. Use it as `pc(None, oracle)`.

    `edges` are `(cause, effect)`. `nodes` orders the columns and may add isolated ones.
    `hidden` and `selected` nodes are not columns; every query conditions on the selected.
    """

    name = "oracle"
    reads_table = False
    order_free = True

    def __init__(
        self,
        edges: Iterable[tuple[Label, Label]],
        nodes: Iterable[Label] = (),
        *,
        hidden: Collection[Label] = (),
        selected: Collection[Label] = (),
    ) -> None:
        edges = list(edges)
        unseen = dict.fromkeys([*hidden, *selected])
        named = dict.fromkeys([*nodes, *(node for edge in edges for node in edge)])
        labels = tuple(node for node in named if node not in unseen)
        super().__init__(Table(labels, np.empty((len(labels), 0))))
        position = {node: i for i, node in enumerate([*labels, *unseen])}
        self._selected = {position[node] for node in selected}
        self._parents: list[list[int]] = [[] for _ in position]
        self._children: list[list[int]] = [[] for _ in position]
        for cause, effect in edges:
            self._parents[position[effect]].append(position[cause])
            self._children[position[cause]].append(position[effect])
        try:
            TopologicalSorter(dict(enumerate(self._parents))).prepare()
        except CycleError as error:
            cycle = listing(list(position)[i] for i in error.args[1])
            raise InputError(f"An oracle needs a DAG, but {cycle} form a cycle.") from None
        self.options = {"parents": self._parents, "selected": sorted(self._selected)}

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        closed = self._selected.union(given)
        reached = {
            x: d_connected(self._parents, self._children, x, closed)
            for x in set(pairs[:, 0].tolist())
        }
        return Answers.of([float(y not in reached[x]) for x, y in pairs.tolist()])
