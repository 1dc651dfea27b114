"""Each check of the conformance suite catches a test that is broken in its way."""

import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.special import betainc

import andrey_core as ac
from andrey_core.testing import CHECKS, ConformanceError, check_test


class Sound(ac.CITest):
    def __init__(self, data):
        super().__init__(data)

    def residuals(self, x, y, given):
        pair, conditions = self.columns[[x, y]].T, self.columns[list(given)].T
        return (pair - conditions @ np.linalg.lstsq(conditions, pair, rcond=1e-9)[0]).T

    def p_value(self, x, y, given):
        residuals = self.residuals(x, y, given)
        if residuals.var(axis=1).min() < 1e-12:
            raise ac.UntestableError("determined")
        r = np.corrcoef(residuals)[0, 1]
        return betainc((residuals.shape[1] - len(given) - 2) / 2, 0.5, 1 - r * r)


class MisspeltKind(Sound):
    detects = ("non-linear",)


class SwallowsOptions(Sound):
    def __init__(self, data, **options):
        super().__init__(data)


class SkipsTheBase(Sound):
    def __init__(self, data):
        self.data = data


class ReturnsAStatistic(Sound):
    def p_value(self, x, y, given):
        return abs(np.dot(*self.residuals(x, y, given)))


class BelowItsLeast(Sound):
    min_p_value = 0.01


class Asymmetric(Sound):
    cheap = order_free = True

    def p_value(self, x, y, given):
        a, b = self.residuals(x, y, given)
        return np.exp(-abs(a @ b**3) / len(a))


class TakesTheFirstRows(Sound):
    order_free = True

    def residuals(self, x, y, given):
        return super().residuals(x, y, given)[:, :100]


class SeedsByPosition(Sound):
    def residuals(self, x, y, given):
        return super().residuals(x, y, given)[:, np.random.default_rng(x).permutation(150)[:90]]


class SquaresRawValues(Sound):
    def p_value(self, x, y, given):
        with np.errstate(all="ignore"):
            return float(np.exp(-np.square(self.table.values[x]).mean()))


class OrdersTheCodes(Sound):
    kinds, detects = ("coded",), ("categorical",)


class Unseeded(Sound):
    def residuals(self, x, y, given):
        return super().residuals(x, y, given)[:, np.random.default_rng().permutation(100 + x)[:90]]


class SharesOneStream(Sound):
    def __init__(self, data):
        super().__init__(data)
        self.stream = self.rng("rows")

    def residuals(self, x, y, given):
        return super().residuals(x, y, given)[:, self.stream.choice(150, 100, replace=False)]


class AdjustsForTheBatch(Sound):
    def p_values(self, pairs, given, alpha):
        return ac.Answers.of(np.minimum(super().p_values(pairs, given, alpha).p * len(pairs), 1))


class OverstatesItsBound(Sound):
    def p_values(self, pairs, given, alpha):
        answers = super().p_values(pairs, given, alpha)
        if alpha is not None:
            answers.status[answers.p > alpha] = ac.Status.BOUND
            answers.p[answers.p > alpha] = 1
        return answers


class StopsWithoutSaying(Sound):
    def p_values(self, pairs, given, alpha):
        p = super().p_values(pairs, given, alpha).p
        return ac.Answers.of(p if alpha is None else np.minimum(p, 2 * alpha))


class HoldsALambda(Sound):
    def __init__(self, data):
        super().__init__(data)
        self.link = lambda values: values


class SharesScratch(Sound):
    def residuals(self, x, y, given):
        self.scratch = super().residuals(x, y, given)
        time.sleep(1e-4)
        return self.scratch


class InvertsTheConditions(Sound):
    def residuals(self, x, y, given):
        np.linalg.cholesky(self.columns[list(given)] @ self.columns[list(given)].T - 1e-9)
        return super().residuals(x, y, given)


class AcceptsWhatIsDetermined(Sound):
    def p_value(self, x, y, given):
        try:
            return super().p_value(x, y, given)
        except ac.UntestableError:
            return 1.0


class MissesACopy(Sound):
    def p_value(self, x, y, given):
        return super().p_value(x, y, given) or 1.0


class IgnoresConditions(Sound):
    def p_value(self, x, y, given):
        return super().p_value(x, y, ())


class TriplesItsLevel(Sound):
    def p_value(self, x, y, given):
        return super().p_value(x, y, given) / 3


class ClaimsNonlinear(Sound):
    detects = ("linear", "nonlinear")


class ClaimsMonotone(Sound):
    detects = ("linear", "monotone")


class WrongTail(Sound):
    def p_value(self, x, y, given):
        return 1 - super().p_value(x, y, given)


BROKEN = [
    ("declarations", MisspeltKind, "Make it a tuple of some of 'linear'"),
    ("declarations", SwallowsOptions, r"`\*\*options` has no default"),
    ("declarations", SkipsTheBase, r"super\(\).__init__"),
    ("p_values", ReturnsAStatistic, "not a p-value from 0 to 1"),
    ("p_values", BelowItsLeast, "below its `min_p_value`"),
    ("symmetry", Asymmetric, "Treat x and y alike"),
    ("row_order", TakesTheFirstRows, "Leave `order_free` False"),
    ("column_order", SeedsByPosition, "self.rng"),
    ("units", SquaresRawValues, "self.columns"),
    ("units", OrdersTheCodes, "read no order"),
    ("seed", Unseeded, "self.rng"),
    ("query_order", SharesOneStream, "Keep no state between queries"),
    ("batches", AdjustsForTheBatch, "depends on the conditions alone"),
    ("early_stop", OverstatesItsBound, "divide by all the shuffles"),
    ("early_stop", StopsWithoutSaying, "Status.BOUND"),
    ("pickling", HoldsALambda, "cached_property"),
    ("threads", SharesScratch, "local variables"),
    ("degenerate_input", InvertsTheConditions, "On .*condition.*LinAlgError"),
    ("degenerate_input", AcceptsWhatIsDetermined, "Raise `UntestableError`"),
    ("degenerate_input", MissesACopy, "Perfect dependence"),
    ("searches", IgnoresConditions, "the conditions must be used"),
    ("level", TriplesItsLevel, "Correct the null distribution"),
    ("level", IgnoresConditions, "given two linear causes"),
    ("level", ClaimsNonlinear, "drop 'nonlinear' from `detects`"),
    ("power", WrongTail, "a large statistic gives a small p-value"),
    ("power", ClaimsMonotone, "drop 'monotone' from `detects`"),
]


def test_sound_test_passes_every_check():
    assert check_test(Sound) is None


@pytest.mark.parametrize(("check", "broken", "advice"), BROKEN)
def test_check_catches_a_broken_test_and_says_what_to_fix(check, broken, advice):
    with pytest.raises(ConformanceError, match=f"{broken.__name__} fails .*'{check}'.*{advice}"):
        check_test(broken, checks=[check])


def test_every_check_has_a_broken_test():
    assert {check for check, *_ in BROKEN} == set(CHECKS)


def test_all_failures_are_reported_together():
    with pytest.raises(ConformanceError, match=r"(?s)'searches'.*'level'"):
        check_test(IgnoresConditions, checks=["searches", "symmetry", "level"])


def test_crash_in_one_check_does_not_hide_the_advice_of_another():
    with pytest.raises(ConformanceError, match=r"(?s)super\(\).__init__.*AttributeError"):
        check_test(SkipsTheBase)


def test_misspelt_check_option_or_test_is_refused():
    with pytest.raises(ac.InputError, match=r"'symmetry'.*got 'symetry'"):
        check_test(Sound, checks=["symetry"])
    with pytest.raises(ac.InputError, match="no option 'shuffles'"):
        check_test(Sound, shuffles=9)
    with pytest.raises(ac.InputError, match="subclass of CITest"):
        check_test(lambda x, y, given: 1.0)


def test_suite_does_not_import_pytest():
    code = "import sys, andrey_core.testing; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
