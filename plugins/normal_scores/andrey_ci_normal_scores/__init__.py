"""Fisher-Z on normal scores: a rank test for monotone effects."""

from andrey_core import PartialCorrelationTest, Registration, Table, hookimpl

__all__ = ["NormalScores"]


class NormalScores(PartialCorrelationTest):
    """Fisher-Z after each column is replaced by `Phi^-1(rank / (rows + 1))`.

    Ties share their average rank. A strictly increasing function of a column changes no
    p-value, and the test is right wherever such functions make the columns jointly Gaussian.
    It does not see an effect that is not monotone, such as `y = x**2`.
    """

    name = "normal_scores"
    detects = ("linear", "monotone")
    rank_based = True

    def transform(self, table: Table) -> Table:
        return table.scored


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    summary = "monotone effects, skewed columns and outliers; as fast as fisherz"
    return [Registration("normal_scores", NormalScores, summary)]
