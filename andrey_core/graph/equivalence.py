"""Between a DAG and its equivalence class.

Graphs here are boolean matrices: `m[a, b]` alone is `a --> b`, and with `m[b, a]` it is `a --- b`.
"""

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.jit import kernel, summing_kernel


@summing_kernel
def pdag_to_dag(graph: Bools, order: Ints) -> bool:
    """Direct the undirected edges in place, adding no cycle or collider (Dor and Tarsi 1992).

    `order` gets a topological order. Returns False if no such DAG exists.
    """
    n = len(graph)
    degree, children = np.zeros(n, np.int32), np.zeros(n, np.int32)
    near = np.empty((n, n), np.int32)
    for a in range(n):
        row, any_edge = graph[a], 0
        for b in range(n):
            any_edge |= row[b]
        for b in range(n if any_edge else 0):
            if row[b] and (a < b or not graph[b, a]):
                near[a, degree[a]], near[b, degree[b]] = b, a
                degree[a] += 1
                degree[b] += 1
                children[a] += not graph[b, a]
    gone = np.zeros(n, np.bool_)
    left = n
    while left:
        before = left
        for x in range(n - 1, -1, -1):
            if gone[x] or children[x]:
                continue
            sink = True
            for y in near[x, : degree[x]]:
                if sink and not gone[y] and graph[x, y]:
                    for z in near[x, : degree[x]]:
                        sink &= gone[z] or z == y or graph[y, z] or graph[z, y]
            if sink:
                for y in near[x, : degree[x]]:
                    if not gone[y]:
                        children[y] -= not graph[x, y]
                        graph[x, y] = False
                left -= 1
                gone[x], order[left] = True, x
        if left == before:
            return False
    return True


@kernel
def dag_to_cpdag(dag: Bools, order: Ints) -> None:
    """Turn a DAG, in place, into its CPDAG, given a topological order (Chickering 1995)."""
    n = len(dag)
    count = np.zeros(n, np.int32)
    parents = np.empty((n, n), np.int32)
    for a in order:
        for b in range(n):
            if dag[a, b]:
                parents[b, count[b]] = a
                count[b] += 1
    for y in order:
        if not count[y]:
            continue
        x = parents[y, count[y] - 1]
        compelled = False
        for w in parents[x, : count[x]]:
            compelled |= not dag[x, w] and not dag[w, y]
        for z in parents[y, : count[y] - 1]:
            compelled |= not dag[z, x]
        for z in parents[y, : count[y]]:
            # The edge from z is compelled alone if z's edge into x is.
            if not compelled and (z == x or dag[x, z]):
                dag[y, z] = True
