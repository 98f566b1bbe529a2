"""The scikit-learn adapters beside scikit-learn's own. Each time includes the estimators'."""

from functools import partial

import fastcal
from bench.inputs import forecasts, model_forecasts
from bench.table import SMALL, Case, Peer, call, prepared


def rows(n, **kw):
    return call(model_forecasts(n, 3).T.copy(), forecasts(n)[0], **kw)


def frozen(X, y, kind="LogisticRegression", **settings):
    from sklearn import linear_model
    from sklearn.frozen import FrozenEstimator

    return FrozenEstimator(getattr(linear_model, kind)(**settings).fit(X[:500], y[:500]))


@prepared
def our_calibration(X, y, method):
    options = {"smooth": False} if method == "isotonic" else None
    ridge = frozen(X, y, "RidgeClassifier")
    model = fastcal.sklearn.CalibratedClassifier(ridge, method, options=options)
    return lambda: model.fit(X, y).predict_proba(X)


@prepared
def their_calibration(X, y, method):
    from sklearn.calibration import CalibratedClassifierCV

    method = {"platt": "sigmoid"}.get(method, method)
    model = CalibratedClassifierCV(frozen(X, y, "RidgeClassifier"), method=method)
    return lambda: model.fit(X, y).predict_proba(X)


def voting(make, X, y):
    model = make([(f"model{k}", frozen(X, y, C=0.1**k)) for k in range(5)])
    return lambda: model.fit(X, y).predict_proba(X)


@prepared
def our_voting(X, y):
    return voting(fastcal.sklearn.PooledClassifier, X, y)


@prepared
def their_voting(X, y):
    from sklearn.ensemble import VotingClassifier

    return voting(partial(VotingClassifier, voting="soft"), X, y)


@prepared
def our_scorer(X, y, metric):
    return partial(fastcal.sklearn.make_scorer(metric), frozen(X, y), X, y)


@prepared
def their_scorer(X, y, metric):
    from sklearn.metrics import get_scorer

    name = metric if metric == "roc_auc" else f"neg_{metric}"
    return partial(get_scorer(name), frozen(X, y), X, y)


SIZES = [{"n": SMALL}, {"n": 100_000}]

CASES = [
    Case(
        "CalibratedClassifier",
        rows,
        # Its sigmoid stops short of the optimum.
        peers={"scikit-learn": Peer(their_calibration, atol=1e-5)},
        ours=our_calibration,
        base={"n": 1_000_000, "method": "platt"},
        sizes=SIZES,
        variants=[{"method": "isotonic"}],
    ),
    Case(
        "PooledClassifier",
        rows,
        peers={"scikit-learn": their_voting},
        ours=our_voting,
        base={"n": 1_000_000},
        sizes=SIZES,
    ),
    Case(
        "make_scorer",
        rows,
        peers={"scikit-learn": their_scorer},
        ours=our_scorer,
        base={"n": 1_000_000, "metric": "log_loss"},
        sizes=SIZES,
        variants=[{"metric": "brier_score"}, {"metric": "roc_auc"}],
    ),
]
