"""Fisher-Z and BIC on normal scores: a rank test and a score for monotone effects."""

from andrey_core import LinearBIC, PartialCorrelationTest, Registration, Table, hookimpl

__all__ = ["NormalScores", "NormalScoresBIC"]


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


class NormalScoresBIC(LinearBIC):
    """The linear score on normal scores. With gaps, a column is ranked once, among its values."""

    name = "normal_scores"
    rank_based = True
    takes_covariance = False

    def transform(self, table: Table) -> Table:
        return table.scored


@hookimpl
def andrey_ci_scores() -> list[Registration]:
    summary = "monotone effects, skewed columns and outliers; as fast as linear"
    return [Registration("normal_scores", NormalScoresBIC, summary)]


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    summary = "monotone effects, skewed columns and outliers; as fast as fisherz"
    return [Registration("normal_scores", NormalScores, summary)]
