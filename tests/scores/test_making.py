"""Names, functions and built scores become one checked score."""

import pickle
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import andrey_core as ac
from andrey_core.scores.making import as_score

DATA = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 4)).cumsum(1), columns=[*"abcd"])
GAPPY = DATA.mask(np.random.default_rng(1).random(DATA.shape) < [0.2, 0, 0.1, 0])
OTHERS = np.array([2, 3])


class Plain(ac.Score):
    def __init__(self, data, penalty=1.0):
        super().__init__(data)
        self.penalty = penalty

    def local(self, child, parents):
        y, x, rows = self.columns[child], self.columns[list(parents)].T, self.table.n_rows
        left = y - x @ np.linalg.lstsq(x, y)[0]
        return -rows * np.log(left.var()) - self.penalty * len(parents) * np.log(rows)


def test_every_form_gives_the_same_gains_and_says_what_it_is():
    forms = [
        as_score("linear", DATA, "error", {"penalty": 3}),
        as_score(ac.LinearBIC(DATA, 3), None),
        as_score(Plain(DATA, penalty=3), DATA.copy()),
        as_score(partial(Plain, penalty=3), DATA),
    ]
    assert [form.name for form in forms] == ["linear", "linear", "Plain", "Plain({'penalty': 3},)"]
    for form in forms:
        assert form.settings() == {"penalty": 3}
        assert form.table.labels == tuple("abcd")
        assert form.gains(0, [1], OTHERS) == pytest.approx(forms[0].gains(0, [1], OTHERS))
    assert as_score("basis", DATA).settings() == {"penalty": 0.5}


def test_the_core_deletes_rows_for_a_score_that_takes_no_gaps():
    score = pickle.loads(pickle.dumps(as_score(partial(Plain, penalty=3), GAPPY, "testwise")))
    twin = ac.make_score("linear", GAPPY, missing="testwise", penalty=3)
    assert score.settings() == {"penalty": 3}
    for child, parent, *rest in permutations(range(4)):
        expected = twin.gains(child, [parent], np.array(rest))
        assert score.gains(child, [parent], np.array(rest)) == pytest.approx(expected)


def test_deletion_hides_constant_columns_and_declines_too_few_rows():
    data = DATA.assign(c=np.where(DATA.index < 100, DATA.c, np.nan), b=1.0 * (DATA.index > 150))
    data["d"] = DATA.d.where(DATA.index > 96)
    score = as_score(Plain, data, "testwise")
    assert score.gains(0, [1], OTHERS[:1]) == pytest.approx(score.gains(0, [], OTHERS[:1]))
    assert score.gains(0, [2], np.array([1, 3])).tolist() == [-np.inf, -np.inf]


def test_a_family_that_cannot_be_fitted_gains_nothing():
    class Lone(Plain):
        def local(self, child, parents):
            return -np.inf if parents else 0.0

    for parents in ([], [1]):
        assert as_score(Lone, DATA).gains(0, parents, OTHERS).tolist() == [-np.inf] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, DATA), "got None. Installed: basis, linear"),
        (("fisherz", DATA), "No score named 'fisherz'. Installed: basis"),
        (("linear", DATA, "error", {"penalti": 1}), "no option 'penalti'. Options: penalty"),
        (("linear", DATA, "error", {"missing": "testwise"}), "no option 'missing'"),
        (("linear", DATA, "error", 2), "score_options must be a dict"),
        (("linear", DATA, "drop"), "missing must be one of"),
        ((Plain, DATA, "error", {"penalty": 2}), "goes with a score's name"),
        ((Plain(DATA), DATA + 1), "built on other data"),
        ((Plain(None), None), "has no table"),
        (("linear", GAPPY), "missing values .* 'a', 'c'"),
        ((ac.LinearBIC, GAPPY), "missing values"),
        ((lambda table: Plain(table), GAPPY, "testwise"), "its name or its class"),
        (("linear", DATA.assign(t=["x", "y"] * 100)), "'t'.*scores that take .*: basis"),
        ((ac.LinearBIC, DATA.assign(t=["x", "y"] * 100)), "takes numbers"),
        ((Plain, ac.Covariance(DATA.cov(), 200)), "Plain needs the rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ac.InputError, match=message):
        as_score(*arguments)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"local": lambda _, y, z: np.nan if 3 in z else 0}, "nan for 'a' with parents 'b', 'd'"),
        ({"local": lambda _, y, z: np.inf if 2 in z else 0}, "inf for 'a' with parents 'b', 'c'"),
        ({"local": lambda *_: 1 / 0}, "failed on 'a' with parents 'b': ZeroDivisionError"),
        ({"local": lambda *_: None}, "failed on 'a' with parents 'b': TypeError"),
        ({"gains": lambda *_: [1.0]}, "failed on 'a' .* for 2 candidates"),
        ({}, "must define local"),
    ],
)
def test_a_bad_answer_names_the_score_and_the_family(members, message):
    with pytest.raises(ac.PluginError, match=f"The score Broken .*{message}"):
        as_score(type("Broken", (ac.Score,), members), DATA).gains(0, [1], OTHERS)


def test_a_function_that_returns_no_score_is_named():
    with pytest.raises(ac.PluginError, match="repr must return a Score, not str"):
        as_score(repr, DATA)
