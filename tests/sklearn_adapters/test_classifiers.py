import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GroupKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastcal
from fastcal.sklearn import CalibratedClassifier, PooledClassifier
from tests.support import POOLS, assert_matches

METHODS = ["platt", "beta", "isotonic", "venn_abers", "temperature"]
MEMBERS = [
    ("bayes", GaussianNB()),
    ("linear", LogisticRegression()),
    ("tree", DecisionTreeClassifier(max_depth=4, random_state=0)),
]
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 300)


def problem(n_classes=2, n=300):
    """Features, and labels whose sorted order is not that of their codes."""
    X, y = make_classification(n, 8, n_informative=4, n_classes=n_classes, random_state=0)
    return X, np.array(["win", "lose", "draw"])[y]


X, Y = problem()


def out_of_fold(estimator, X, y, cv=5, **options):
    return cross_val_predict(estimator, X, y, cv=cv, method="predict_proba", **options)


class Magnified(RidgeClassifier):
    def decision_function(self, X):
        return 1e4 * super().decision_function(X)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("estimator", "ours", "theirs", "n_classes"),
    [
        (RidgeClassifier(), {"method": "platt"}, "sigmoid", 2),
        (RidgeClassifier(), {"method": "isotonic", "options": {"smooth": False}}, "isotonic", 2),
        (GaussianNB(), {"method": "isotonic", "options": {"smooth": False}}, "isotonic", 3),
    ],
)
def test_against_scikit_learn(estimator, ours, theirs, n_classes, weights):
    X, y = problem(n_classes)
    peer = CalibratedClassifierCV(estimator, method=theirs, ensemble=False).fit(X, y, weights)
    model = CalibratedClassifier(estimator, **ours).fit(X, y, weights)
    assert_matches(model.predict_proba(X), peer.predict_proba(X), atol=1e-5)
    assert (model.predict(X) == peer.predict(X)).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_calibrator_on_out_of_fold_probabilities(method, n_classes, tmp_path):
    X, y = problem(n_classes)
    model = CalibratedClassifier(GaussianNB(), method).fit(X, y)
    held, new = out_of_fold(GaussianNB(), X, y), GaussianNB().fit(X, y).predict_proba(X)
    if n_classes == 2:
        options = {"from_logits": False} if method == "temperature" else {}
        fitted = getattr(fastcal, f"fit_{method}")(y, held[:, 1], pos_label="win", **options)
        expected = np.c_[1 - fitted.predict(new[:, 1]), fitted.predict(new[:, 1])]
    else:
        expected = fastcal.multiclass.fit(y, held, method=method, labels=np.unique(y)).predict(new)
    assert_matches(model.predict_proba(X), expected)
    model.calibrator_.save(tmp_path / "calibrator.json")
    assert fastcal.load(tmp_path / "calibrator.json") == model.calibrator_


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_scale_of_a_decision_function_does_not_matter(method, n_classes):
    X, y = problem(n_classes)
    plain, magnified = (
        CalibratedClassifier(estimator, method).fit(X, y).predict_proba(X)
        for estimator in (RidgeClassifier(), Magnified())
    )
    assert_matches(magnified, plain, atol=1e-5)
    assert fastcal.multiclass.log_loss(y, plain, labels=np.unique(y)) < 0.9 * np.log(n_classes)


def test_a_frozen_estimator_is_calibrated_on_every_row_and_never_refitted():
    trained = GaussianNB().fit(X[:100], Y[:100])
    p = trained.predict_proba(X[100:])[:, 1]
    model = CalibratedClassifier(FrozenEstimator(trained)).fit(X[100:], Y[100:], WEIGHTS[100:])
    expected = fastcal.fit_platt(Y[100:], p, pos_label="win", sample_weight=WEIGHTS[100:])
    assert_matches(model.predict_proba(X[100:])[:, 1], expected.predict(p))
    with pytest.raises(ValueError, match=r"'draw'.*not among"):
        model.fit(*problem(3))


def test_frozen_estimators_are_pooled_on_every_row():
    trained = {name: type(own)().fit(X[:100], Y[:100]) for name, own in MEMBERS}
    P = {name: own.predict_proba(X[100:])[:, 1] for name, own in trained.items()}
    frozen, y = [(name, FrozenEstimator(own)) for name, own in trained.items()], Y[100:] == "win"
    assert PooledClassifier(frozen, "logit").fit(X[100:], Y[100:]).pool_ == fastcal.fit_pool(
        y, P, method="logit"
    )
    chosen = PooledClassifier(frozen, "auto").fit(X[100:], Y[100:]).pool_
    assert chosen == fastcal.select_strategy(y, P, cv=StratifiedKFold(5)).best


def test_groups_keep_copies_of_a_row_out_of_its_training_folds():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(100), 4)
    X, y = rng.random((100, 3))[groups], rng.integers(0, 2, 100)[groups]
    model, new = CalibratedClassifier(KNeighborsClassifier(1)), rng.random((50, 3))
    assert model.fit(X, y).predict_proba(new).max() > 0.95
    assert model.fit(X, y, groups=groups).predict_proba(new).max() < 0.7


def test_weights_reach_the_last_step_of_a_pipeline_or_warn():
    pipeline = make_pipeline(StandardScaler(), GaussianNB())
    prior = CalibratedClassifier(pipeline).fit(X, Y, WEIGHTS).estimator_[-1].class_prior_[1]
    assert prior == pytest.approx(np.average(Y == "win", weights=WEIGHTS))
    with pytest.warns(UserWarning, match="KNeighborsClassifier takes no sample_weight"):
        CalibratedClassifier(KNeighborsClassifier()).fit(X, Y, WEIGHTS)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    "model", [CalibratedClassifier(GaussianNB()), PooledClassifier(MEMBERS, "auto")]
)
def test_data_frames(library, model):
    expected = model.fit(X, Y, WEIGHTS).predict_proba(X)
    frame = library.DataFrame(dict(zip("abcdefgh", X.T, strict=True)))
    y, weights = library.Series(Y), library.Series(WEIGHTS)
    if library is pd:
        frame.index = y.index = weights.index = np.arange(300)[::-1]
        y = y.astype("category")
    assert_matches(model.fit(frame, y, weights).predict_proba(frame), expected, atol=1e-8)
    assert list(model.feature_names_in_) == list("abcdefgh")


def test_a_precomputed_kernel():
    precomputed = CalibratedClassifier(SVC(kernel="precomputed")).fit(X @ X.T, Y)
    linear = CalibratedClassifier(SVC(kernel="linear")).fit(X, Y)
    assert_matches(precomputed.predict_proba(X @ X.T), linear.predict_proba(X), atol=1e-3)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()])
def test_a_class_that_a_training_fold_lacks(estimator):
    y = np.concatenate([["draw"], Y[1:]])
    model = CalibratedClassifier(estimator)
    if isinstance(estimator, RidgeClassifier):
        with pytest.raises(ValueError, match="no row of class 'draw'"):
            model.fit(X, y)
    else:
        assert model.fit(X, y).predict_proba(X)[:, 0].mean() < 0.02


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_default_pool_is_soft_voting(n_classes):
    X, y = problem(n_classes)
    expected = VotingClassifier(MEMBERS, voting="soft").fit(X, y, sample_weight=WEIGHTS)
    pooled = PooledClassifier(MEMBERS).fit(X, y, WEIGHTS)
    assert_matches(pooled.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("pool", ["linear", "logit", "best", *POOLS])
def test_a_pool_is_fitted_to_the_positive_class_out_of_fold(pool):
    model = PooledClassifier(MEMBERS, pool).fit(X, Y)
    held = {name: out_of_fold(own, X, Y)[:, 1] for name, own in MEMBERS}
    new = [own.predict_proba(X)[:, 1] for own in model.estimators_]
    expected = fastcal.fit_pool(Y, held, method=pool, pos_label="win").predict(new)
    assert_matches(model.predict_proba(X), np.c_[1 - expected, expected])


@pytest.mark.parametrize("pool", ["geometric_mean", "median", "linear", "auto"])
def test_several_classes_sum_to_one(pool):
    X, y = problem(3)
    model = PooledClassifier(MEMBERS, pool).fit(X, y)
    assert_matches(model.predict_proba(X).sum(axis=1), np.ones(300))
    assert model.score(X, y) > 0.7


def test_auto_selects_on_the_users_own_folds():
    pairs = list(GroupKFold(4).split(X, Y, np.arange(300) // 10))
    held = {name: out_of_fold(own, X, Y, pairs)[:, 1] for name, own in MEMBERS}
    expected = fastcal.select_strategy(Y, held, cv=pairs, pos_label="win").table
    table = PooledClassifier(MEMBERS, "auto", cv=pairs).fit(X, Y).selection_.table
    scores = {row.name: row.score for row in table}
    assert scores == pytest.approx({row.name: row.score for row in expected}, abs=1e-7)


@pytest.mark.parametrize(
    ("cv", "n_rows"),
    [(TimeSeriesSplit(4), 180), (ShuffleSplit(1, test_size=100, random_state=0), 100)],
)
def test_auto_with_folds_that_hold_out_only_some_rows(cv, n_rows):
    assert PooledClassifier(MEMBERS, "auto", cv=cv).fit(X, Y).selection_.n_rows == n_rows


def test_members_can_be_unnamed_replaced_or_dropped():
    unnamed = PooledClassifier([own for _, own in MEMBERS[:2]]).fit(X, Y)
    dropped = PooledClassifier(MEMBERS).set_params(tree="drop").fit(X, Y)
    assert list(dropped.named_estimators_) == ["bayes", "linear"]
    assert_matches(dropped.predict_proba(X), unnamed.predict_proba(X))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (CalibratedClassifier(GaussianNB(), "sigmoid"), "'platt'"),
        (CalibratedClassifier(LinearRegression()), "neither predict_proba"),
        (CalibratedClassifier(GaussianNB(), cv=1), "cv"),
        (CalibratedClassifier(GaussianNB(), cv="prefit"), "FrozenEstimator"),
        (CalibratedClassifier(SVC(decision_function_shape="ovo")), "ovr"),
        (PooledClassifier([SVC(), GaussianNB()]), "wrap it in CalibratedClassifier"),
        (PooledClassifier(MEMBERS, "mean"), "pool must be"),
        (PooledClassifier([]), "no estimators"),
        (PooledClassifier(GaussianNB()), "list of"),
        (PooledClassifier([FrozenEstimator(GaussianNB().fit(X, Y)), GaussianNB()]), "classes"),
    ],
)
def test_what_cannot_work_names_its_cause(model, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        model.fit(*problem(3))


def test_a_forests_exact_zeros_on_the_churn_data(shared_data):
    churn = pd.read_csv(shared_data / "telco_churn.csv")
    y, X = churn.pop("Churn"), churn[["tenure", "MonthlyCharges", "Contract", "InternetService"]]
    X, forest = pd.get_dummies(X), RandomForestClassifier(20, random_state=0)
    model = CalibratedClassifier(forest, cv=3).fit(X[::2], y[::2])
    raw, repaired = (own.predict_proba(X[1::2])[:, 1] for own in (model.estimator_, model))
    events = y[1::2] == model.classes_[1]
    assert (raw == 0).mean() > 0.1
    assert fastcal.log_loss(events, repaired) < 0.5 < fastcal.log_loss(events, raw)
    assert fastcal.ece(events, repaired) < 0.03 < fastcal.ece(events, raw)


class Votes(RidgeClassifier):
    def decision_function(self, X):
        scores = super().decision_function(X)
        return expit(scores) if scores.ndim == 1 else softmax(scores, axis=1)


@pytest.mark.parametrize("method", ["platt", "temperature"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_decision_scores_may_look_like_probabilities(method, n_classes):
    X, y = make_classification(200, n_informative=5, n_classes=n_classes, random_state=0)
    P = CalibratedClassifier(Votes(), method=method).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(P.sum(axis=1), 1)
    assert fastcal.roc_auc(y == 1, P[:, 1]) > 0.7


def test_a_bad_n_jobs_is_refused_even_with_nothing_to_fit():
    X, y = make_classification(random_state=0)
    model = CalibratedClassifier(FrozenEstimator(GaussianNB().fit(X, y)), n_jobs=0)
    with pytest.raises(ValueError, match="n_jobs"):
        model.fit(X, y)
