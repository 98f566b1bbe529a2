from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_validate

import fastcal
from fastcal.sklearn import make_scorer
from tests.support import assert_matches

X, CODES = make_classification(200, 8, n_informative=4, n_classes=3, random_state=0)
THREE = np.array(["win", "lose", "draw"])[CODES]
TWO = np.where(CODES == 0, "fraud", "ok")
BINARY, MULTICLASS = LogisticRegression().fit(X, TWO), LogisticRegression().fit(X, THREE)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 200)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("brier_score", "neg_brier_score"),
        (fastcal.log_loss, "neg_log_loss"),
        (fastcal.roc_auc, "roc_auc"),
        ("average_precision", "average_precision"),
    ],
)
def test_against_scikit_learns_scorers(ours, theirs):
    scoring = {"ours": make_scorer(ours), "theirs": theirs}
    results = cross_validate(LogisticRegression(), X, (CODES == 0) * 1, scoring=scoring)
    assert_matches(results["test_ours"], results["test_theirs"])


def test_weights_reach_the_scorer_in_a_search():
    scoring = {"ours": make_scorer("log_loss"), "theirs": "neg_log_loss"}
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring, refit=False)
    results = search.fit(X, THREE, sample_weight=WEIGHTS).cv_results_
    assert_matches(results["mean_test_ours"], results["mean_test_theirs"])


def test_options_and_the_positive_label():
    P = BINARY.predict_proba(X)
    scorer = make_scorer(partial(fastcal.mce, n_bins=4), min_count=5)
    assert scorer(BINARY, X, pd.Series(TWO)) == -fastcal.mce(
        TWO == "ok", P[:, 1], n_bins=4, min_count=5
    )
    scorer = make_scorer("average_precision", pos_label="fraud")
    assert scorer(BINARY, X, TWO) == fastcal.average_precision(TWO == "fraud", P[:, 0])


@pytest.mark.parametrize("label", ["fraud", "ok"])
def test_a_ranking_metric_takes_a_decision_function(label):
    ridge = RidgeClassifier().fit(X, TWO)
    expected = get_scorer("roc_auc")(ridge, X, TWO)
    assert make_scorer("roc_auc", pos_label=label)(ridge, X, TWO) == pytest.approx(expected)


def test_a_test_fold_may_lack_a_class():
    rows = THREE != "draw"
    P = MULTICLASS.predict_proba(X[rows])
    expected = fastcal.multiclass.ece(THREE[rows], P, labels=MULTICLASS.classes_, kind="classwise")
    assert make_scorer("ece", kind="classwise")(MULTICLASS, X[rows], THREE[rows]) == -expected
    p = BINARY.predict_proba(X[TWO == "fraud"])[:, 1]
    score = make_scorer("brier_score")(BINARY, X[TWO == "fraud"], TWO[TWO == "fraud"])
    assert score == pytest.approx(-np.mean(p**2))


def test_a_metric_of_the_users_own():
    scorer = make_scorer(lambda y, p: abs(np.mean(y - p / 2)), greater_is_better=False)
    assert scorer(BINARY, X, TWO) == pytest.approx(-np.mean(TWO == "ok") / 2, abs=1e-3)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: make_scorer("accuracy"), "metric must be"),
        (lambda: make_scorer(fastcal.binned_metrics), "greater_is_better"),
        (lambda: make_scorer("ece", bins=5), "does not take bins"),
        (lambda: make_scorer("ece", from_logits=True), "does not take from_logits"),
        (lambda: make_scorer("roc_auc")(MULTICLASS, X, THREE), "for two classes"),
        (lambda: make_scorer("ece", pos_label=1)(BINARY, X, TWO), "pos_label=1"),
        (lambda: make_scorer("ece")(BINARY, X, THREE), "not among"),
    ],
)
def test_mistakes_name_their_cause(attempt, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        attempt()
