"""Searches whose test reads its answers from a table."""

import andrey_core as ac


def scripted(labels, answers, search=ac.pc, **options):
    """A search where `answers[pair, given]` are the only independences."""

    def test(x, y, given):
        return answers.get(("".join(sorted((x, y))), "".join(sorted(given))), 0.0)

    return search({label: [0, 1] for label in labels}, test, **options)
