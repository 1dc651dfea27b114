"""Checks that the same data gives the same answer."""

import numpy as np

from andrey_core.testing.conformance.subject import (
    CODES_FIX,
    QUERIES,
    Subject,
    ask_each,
    require_same,
)


def symmetry(subject: Subject) -> None:
    """Swapping x and y changes nothing."""
    data = subject.sample()
    require_same(
        subject.answers(data),
        subject.answers(data, [(y, x, given[::-1]) for x, y, given in QUERIES]),
        "when x and y were swapped",
        "A test that is both `cheap` and `order_free` gets its arguments in any order. Treat x and "
        "y alike, or drop one of the two flags and the core will order them.",
    )


def row_order(subject: Subject) -> None:
    """Shuffling the rows changes nothing."""
    data = subject.sample()
    order = np.random.default_rng(2).permutation(len(data["a"]))
    require_same(
        subject.answers(data),
        subject.answers({label: values[order] for label, values in data.items()}),
        "when the rows were shuffled",
        "Leave `order_free` False and compute on `self.columns` or `self.ordered`, whose rows are "
        "in a canonical order, not on `self.table`.",
    )


def column_order(subject: Subject) -> None:
    """Reordering the columns changes nothing."""
    data = subject.sample()
    require_same(
        subject.answers(data),
        subject.answers({label: data[label] for label in "daecb"}),
        "when the columns were reordered",
        "Use a position only to look its column up. To order columns use `self.ranks`, and to seed "
        "a stream by them, `self.rng(purpose, x, y, *given)`.",
    )


def units(subject: Subject) -> None:
    """A positive scale, a shift, or new names for the categories change nothing."""
    data = subject.sample()
    changed, change = subject.in_other_units(data)
    fix = "Compute on `self.columns`, which are standardized without overflow."
    require_same(
        subject.answers(data),
        subject.answers(changed),
        change,
        fix if subject.numeric else CODES_FIX,
    )


def seed(subject: Subject) -> None:
    """Two tests built alike, with the default seed or a given one, agree."""
    data = subject.sample()
    seeded = "seed" in subject.defaults
    for options in ({}, {"seed": 7}) if seeded else ({},):
        require_same(
            ask_each(subject.build(data, **options)),
            ask_each(subject.build(data, **options)),
            "in a second test built with the same data and seed",
            "Draw every random number from `self.rng(purpose, x, y, *given)`, and pass a `seed` "
            "option on to `super().__init__`.",
        )


def query_order(subject: Subject) -> None:
    """An answer does not depend on what was asked before."""
    data = subject.sample()
    require_same(
        subject.answers(data),
        ask_each(subject.build(data), QUERIES[::-1])[::-1],
        "when the queries were asked in reverse order",
        "Keep no state between queries: call `self.rng` afresh for each, never write into "
        "`self.columns`, and key a cache by all that its value depends on.",
    )
