"""The chi-square and G-square tests, for categories."""

from andrey_ci_discrete.contingency import ChiSquare, GSquare
from andrey_core import Registration, hookimpl

__all__ = ["ChiSquare", "GSquare"]


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    return [
        Registration("chisq", ChiSquare, "every column is categories, as text or codes"),
        Registration("gsq", GSquare, "as chisq, with the likelihood-ratio statistic"),
    ]
