"""The CD-NOD search."""

from typing import Any, Unpack

import attrs

from andrey_core.citest.base import CITest
from andrey_core.data.table import Label, Table, as_table
from andrey_core.errors import InputError
from andrey_core.graph.extension import make_extendable
from andrey_core.graph.knowledge import Knowledge
from andrey_core.graph.meek import apply_meek_rules
from andrey_core.registry import available_tests, find_test
from andrey_core.result.result import Result
from andrey_core.search.independent_change.direction import orient_by_independent_change
from andrey_core.search.pc import find_cpdag
from andrey_core.search.study.opening import IndepTest, open_study
from andrey_core.search.study.options import Options, SearchOptions


def cdnod(
    data: Any,
    indep_test: IndepTest = None,
    *,
    context: Label | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Find the graph of data whose mechanisms change with site or time (Huang et al. 2020).

    `context` is the label of a column: times if it is numeric, else site labels. It is a node
    of the graph with no parents, and `result.changing` lists its children. The other arguments
    are those of `pc`.
    """
    checked = Options.of("cdnod", options)
    built = data is None and isinstance(indep_test, CITest)
    table = indep_test.table if built and isinstance(indep_test, CITest) else as_table(data)
    if context is None:
        raise InputError("cdnod needs context=, the label of a column of sites or times.")
    table.require_rows("cdnod")
    column = table.position(context)
    context = table.labels[column]
    checked = checked._replace(knowledge=_with_no_parents(checked.knowledge, table, context))
    tested = _as_the_test_takes(table, column, indep_test)
    extra = {"context": context}
    with open_study(
        "cdnod", tested, indep_test, checked, hidden_causes=False, extra=extra
    ) as opened:
        source = opened.table.position(context)
        marks = find_cpdag(study := opened._replace(context=source))
        changing = tuple(sorted(marks.links[source]))
        sites = column in table.categories
        for _ in orient_by_independent_change(study, marks, sites) if table.n_rows else ():
            # An arrow can force a collider at a triple that the tests left ambiguous.
            make_extendable(marks, {})
            apply_meek_rules(marks)
        return study.result(marks, changing)


def _with_no_parents(knowledge: Knowledge | None, table: Table, context: Label) -> Knowledge:
    knowledge = knowledge or Knowledge()
    for cause, effect in knowledge.required:
        if effect == context:
            raise InputError(f"Nothing points into the context, but {cause!r} is required to.")
    tiers = [[label for label in tier if label != context] for tier in knowledge.tiers]
    into = [(label, context) for label in table.labels if label != context]
    return attrs.evolve(knowledge, tiers=tiers, forbidden=[*knowledge.forbidden, *into])


def _as_the_test_takes(table: Table, column: int, indep_test: IndepTest) -> Table:
    """Two sites have no order to impose, so a test for numbers may take them as 0 and 1."""
    if column not in table.categories or not isinstance(indep_test, str):
        return table
    if "categorical" in find_test(indep_test).factory.kinds:
        return table
    if (sites := len(table.categories[column])) > 2:
        fit = [name for name, test in available_tests().items() if "categorical" in test.kinds]
        raise InputError(
            f"The context {table.labels[column]!r} has {sites} sites, and {indep_test} would put "
            f"them in an order. Installed tests that take categories: {', '.join(fit) or 'none'}."
        )
    others = {i: names for i, names in table.categories.items() if i != column}
    return Table(table.labels, table.values, others)
