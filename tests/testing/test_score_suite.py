"""Each check of the suite for scores catches a score that is broken in its way."""

import time

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.testing import SCORE_CHECKS, ConformanceError, check_score


class Sound(ac.Score):
    def __init__(self, data):
        super().__init__(data)

    def residual(self, child, parents):
        y, x = self.columns[child], self.columns[list(parents)].T
        return y - x @ np.linalg.lstsq(x, y, rcond=1e-9)[0]

    def local(self, child, parents):
        left = self.residual(child, parents)
        return -len(left) * np.log(max(left.var(), 1e-12)) - len(parents) * np.log(len(left))


class MisspeltKind(Sound):
    kinds = ("numbers",)


class ScoresNothing(ac.Score):
    pass


class GivesUp(Sound):
    def local(self, child, parents):
        return -np.inf if len(parents) > 1 else super().local(child, parents)


class ReturnsNaN(Sound):
    def local(self, child, parents):
        return np.nan


class ForgetsTheParents(Sound):
    def gains(self, child, parents, candidates):
        return super().gains(child, [], candidates)


class AdjustsForTheBatch(Sound):
    def gains(self, child, parents, candidates):
        return super().gains(child, parents, candidates) - np.log(len(candidates))


class Laplace(Sound):
    def local(self, child, parents):
        left = np.abs(self.residual(child, parents))
        fit = -2 * len(left) * np.log(max(left.mean(), 1e-6))
        return fit - len(parents) * np.log(len(left))


class TakesTheFirstRows(Sound):
    def residual(self, child, parents):
        return super().residual(child, parents)[:100]


class PrefersEarlyColumns(Sound):
    def local(self, child, parents):
        return super().local(child, parents) - 0.01 * sum(parents)


class UsesRawValues(Sound):
    def residual(self, child, parents):
        return super().residual(child, parents) + 1e-3 * np.tanh(self.table.values[child])


class OrdersTheCodes(Sound):
    kinds = ("coded",)


class FillsGaps(Sound):
    takes_gaps = True


class ClaimsCovariance(Sound):
    takes_covariance = True


class HoldsALambda(Sound):
    def __init__(self, data):
        super().__init__(data)
        self.link = lambda values: values


class SharesScratch(Sound):
    def residual(self, child, parents):
        self.scratch = super().residual(child, parents)
        time.sleep(1e-4)
        return self.scratch


class InvertsTheParents(Sound):
    def residual(self, child, parents):
        np.linalg.cholesky(self.columns[list(parents)] @ self.columns[list(parents)].T - 1e-9)
        return super().residual(child, parents)


class DeclinesACopy(Sound):
    def local(self, child, parents):
        exact = self.residual(child, parents).var() < 1e-12
        return -np.inf if exact else super().local(child, parents)


class HasNoPenalty(Sound):
    def local(self, child, parents):
        return super().local(child, parents) + len(parents) * np.log(self.table.n_rows)


class LowerIsBetter(Sound):
    def local(self, child, parents):
        return -super().local(child, parents)


class AllowsOneParent(Sound):
    def local(self, child, parents):
        return super().local(child, parents) - 1e6 * (len(parents) > 1)


BROKEN = [
    ("declarations", MisspeltKind, "Make it a tuple of some of 'numeric'"),
    ("declarations", ScoresNothing, "Define `local"),
    ("finite_values", GivesUp, "Return -inf only"),
    ("finite_values", ReturnsNaN, "returned nan for 'a'"),
    ("gains", ForgetsTheParents, "`gains` must agree"),
    ("gains", AdjustsForTheBatch, "among other candidates"),
    ("score_equivalence", Laplace, "score_equivalent = False"),
    ("row_order", TakesTheFirstRows, "Treat all rows alike"),
    ("column_order", PrefersEarlyColumns, "only to look its column up"),
    ("units", UsesRawValues, "self.columns"),
    ("units", OrdersTheCodes, "read no order"),
    ("gaps", FillsGaps, "leave `takes_gaps` False"),
    ("covariance", ClaimsCovariance, "leave `takes_covariance` False"),
    ("pickling", HoldsALambda, "cannot be pickled"),
    ("threads", SharesScratch, "local variables"),
    ("degenerate_input", InvertsTheParents, "LinAlgError.*redundant parents"),
    ("degenerate_input", DeclinesACopy, "exact copy"),
    ("consistency", HasNoPenalty, "On a chain"),
    ("consistency", LowerIsBetter, "higher score must mean a better fit"),
    ("consistency", AllowsOneParent, "On a collider"),
]


def test_sound_score_passes_every_check():
    assert check_score(Sound) is None


def test_a_score_may_declare_that_it_tells_directions_apart():
    honest = type("Honest", (Laplace,), {"score_equivalent": False})
    assert check_score(honest, checks=["score_equivalence", "gains"]) is None


@pytest.mark.parametrize(("check", "broken", "advice"), BROKEN)
def test_check_catches_a_broken_score_and_says_what_to_fix(check, broken, advice):
    with pytest.raises(ConformanceError, match=f"{broken.__name__} fails .*'{check}'.*{advice}"):
        check_score(broken, checks=[check])


def test_every_check_has_a_broken_score():
    assert {check for check, *_ in BROKEN} == set(SCORE_CHECKS)


def test_a_test_or_a_misspelt_option_is_refused():
    with pytest.raises(ac.InputError, match="subclass of Score"):
        check_score(ac.FisherZ)
    with pytest.raises(ac.InputError, match="no option 'penalti'"):
        check_score("linear", penalti=2)
