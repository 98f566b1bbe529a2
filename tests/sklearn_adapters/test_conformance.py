"""The adapters behave as scikit-learn expects of its own estimators."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcal
from fastcal.sklearn import CalibratedClassifier, PooledClassifier, make_scorer
from tests.support import assert_matches, run_python

X, Y = make_classification(200, n_features=6, random_state=0)
LABELS = np.array(["leaves", "stays"])[Y]


def exact(C=1.0):
    """Solved tightly, so that weights and repeated rows give one fit."""
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10)


MEMBERS = [("loose", exact()), ("tight", exact(0.05))]


@parametrize_with_checks(
    [
        CalibratedClassifier(exact(), cv=3),
        CalibratedClassifier(RidgeClassifier(tol=1e-12), "temperature", cv=3),
        PooledClassifier(MEMBERS),
        PooledClassifier(MEMBERS, "auto", cv=3, options={"calibrators": [None, "platt"]}),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (CalibratedClassifier(exact()), {"method": ["platt", "beta"], "estimator__C": [0.01, 1]}),
        (PooledClassifier(MEMBERS), {"pool": ["median", "linear"], "loose__C": [0.3, 1]}),
    ],
)
def test_a_pipeline_in_a_parallel_search(model, grid):
    pipeline = make_pipeline(StandardScaler(), model)
    grid = {f"{pipeline.steps[1][0]}__{name}": values for name, values in grid.items()}
    serial, parallel = (
        GridSearchCV(pipeline, grid, scoring=make_scorer(fastcal.ece, n_bins=5), cv=2, n_jobs=jobs)
        .set_params(error_score="raise")
        .fit(X, LABELS)
        for jobs in (1, 2)
    )
    scores = parallel.cv_results_["mean_test_score"]
    assert_matches(scores, serial.cv_results_["mean_test_score"])
    assert len(set(scores)) == 4 and (scores < 0).all()
    assert (parallel.predict(X) == LABELS).mean() > 0.8
    assert_matches(pickle.loads(pickle.dumps(parallel)).predict_proba(X), serial.predict_proba(X))


def test_metadata_routing_brings_weights_and_groups():
    weights, groups = 1 + np.arange(200) % 3, np.arange(200) // 5
    train, test = next(GroupKFold(2).split(X, Y, groups))
    direct = CalibratedClassifier(GaussianNB()).fit(
        X[train], Y[train], weights[train], groups[train]
    )
    p = direct.predict_proba(X[test])[:, 1]
    with config_context(enable_metadata_routing=True):
        model = CalibratedClassifier(GaussianNB().set_fit_request(sample_weight=True))
        results = cross_validate(
            model.set_fit_request(sample_weight=True, groups=True),
            X,
            Y,
            cv=GroupKFold(2),
            scoring=make_scorer("log_loss").set_score_request(sample_weight=True),
            params={"sample_weight": weights, "groups": groups},
            error_score="raise",
        )
    expected = fastcal.log_loss(Y[test], p, sample_weight=weights[test])
    assert results["test_score"][0] == pytest.approx(-expected)


def test_without_scikit_learn_the_error_gives_the_install_command():
    message = run_python("""
        import sys
        sys.modules["sklearn"] = None
        try:
            import fastcal.sklearn
        except ImportError as error:
            print(error)
    """)
    assert 'pip install "fastcal[sklearn]"' in message
