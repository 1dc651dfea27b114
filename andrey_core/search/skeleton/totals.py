"""Columns that add up exactly, which give independences that no graph of them explains."""

from itertools import combinations

import numpy as np

from andrey_core.citest.queries import Queries, Status
from andrey_core.data.arrays import Ints
from andrey_core.result.evidence import Outcome, index_of
from andrey_core.search.study.study import Study

_MOST_TERMS = 255
"""The evidence holds a set's size in a byte."""
_ALL_BUT_SEPARATED = 0.01
"""Times alpha: a nearest miss above this still shows what two parts have in common."""


def block_determined(study: Study, edges: Ints) -> None:
    """Record that no column of a sum can be tested given the rest.

    A test may not see that for itself, if the sum was rounded or it reads ranks.
    """
    for relation in _relations(study):
        for member in relation if study.allows(len(relation) - 1) else ():
            own = (edges == member).any(axis=1) & (np.isin(edges, relation).sum(axis=1) == 1)
            row = [Status.DETERMINED, *(other for other in relation if other != member)]
            rows = np.column_stack((np.flatnonzero(own), np.tile(row, (own.sum(), 1))))
            study.evidence.record_untestable(edges, rows.astype(np.int32))


def attach_to_parts(study: Study, edges: Ints) -> Ints:
    """The edges, less those that a total has only because no test could judge them.

    A total has no cause but its parts. So it needs no edge to a column that is joined to all of
    them, and a common cause of its parts belongs with those, though the total, or an effect of it,
    can stand in for them.
    """
    evidence, alpha = study.evidence, study.options.alpha
    if not (relations := _relations(study)):
        return edges
    joined = {frozenset(edge) for edge in edges.tolist()}
    for relation in relations:
        if (total := _total(study, relation, joined)) is None:
            continue
        parts = [column for column in relation if column != total]
        among = [index_of(a, b) for a, b in combinations(parts, 2)]
        near = [at for at in among if evidence.p[at] > _ALL_BUT_SEPARATED * alpha]
        causes = {column for at in near for column in evidence.given(at)}
        for other in sorted(set(range(len(study.ranks))) - set(relation)):
            if evidence.outcome[index_of(other, total)] != Outcome.DEPENDENT:
                continue
            lacking = [part for part in parts if frozenset((other, part)) not in joined]
            if lacking and other not in causes:
                continue
            for part in lacking:
                outcome, at = evidence.outcome, index_of(other, part)
                by_total = outcome[at] == Outcome.SEPARATED and any(
                    c == total or (c not in parts and frozenset((c, total)) in joined)
                    for c in evidence.given(at)
                )
                if by_total or outcome[at] == Outcome.SCORED_OUT:
                    p = study.asker.ask(Queries.sharing([(other, part)], ())).p[0]
                    evidence.overrule((other, part), "total", p, [])
                    joined.add(frozenset((other, part)))
            if not any(frozenset((other, part)) in joined for part in parts):
                continue
            evidence.separate_by_parts((other, total), parts)
            joined.remove(frozenset((other, total)))
    return np.array(sorted(map(sorted, joined)), np.int32).reshape(-1, 2)


def _relations(study: Study) -> list[list[int]]:
    # Of two, each is the other's twin, and either may keep an edge.
    return [
        sorted(map(study.table.position, finding.columns))
        for finding in study.findings
        if finding.kind == "collinear" and 2 < len(finding.columns) <= _MOST_TERMS
    ]


def _total(study: Study, relation: list[int], joined: set[frozenset[int]]) -> int | None:
    """The only column that is joined to all the others or, failing that, their positive sum.

    Shares and indicators have none.
    """
    hubs = [a for a in relation if all(a == b or frozenset((a, b)) in joined for b in relation)]
    if len(hubs) == 1:
        return hubs[0]
    table = study.table
    if table.complete:
        corr = table.correlation[np.ix_(relation, relation)]
    else:
        rows = np.flatnonzero(~np.isnan(table.values[relation]).any(axis=0))
        corr = table.take(relation, rows).correlation
    signs = dict(zip(relation, np.sign(np.linalg.eigh(corr)[1][:, 0]).tolist()))
    alone = [a for a in hubs if list(signs.values()).count(signs[a]) == 1]
    return alone[0] if alone else None
