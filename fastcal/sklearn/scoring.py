"""fastcal's metrics as scikit-learn scorers."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics._scorer import _Scorer

from fastcal import metrics, multiclass
from fastcal._inputs.options import check_choice, check_flag
from fastcal.sklearn._base import as_labels, encode, probabilities

_LOSSES = ("ece", "mce", "ace", "smooth_ece", "brier_score", "log_loss")
_RANKINGS = ("roc_auc", "average_precision")


def _built_in(metric: Any, module: Any) -> str | None:
    """The metric's name, if it is one of the module's that give a single number."""
    return next((n for n in _LOSSES + _RANKINGS if getattr(module, n, None) is metric), None)


class Scorer(_Scorer):
    """Unlike scikit-learn's, it reads ``classes_``, so a test fold may lack some of the classes."""

    def _score(
        self, method_caller: Any, estimator: Any, X: Any, y_true: Any, **given: Any
    ) -> float:
        metric, options = self._score_func, self._kwargs | given
        classes, name = np.asarray(estimator.classes_), _built_in(metric, metrics)
        codes = encode(as_labels(y_true), classes)
        if len(classes) > 2 and name is not None:
            if not hasattr(multiclass, name):
                raise ValueError(f"{name} is for two classes, but there are {len(classes)}")
            metric = getattr(multiclass, name)
        if len(classes) > 2 or _built_in(metric, multiclass):
            return self._sign * metric(codes, probabilities(estimator, X), **options)

        label = options.pop("pos_label", None)
        if label is not None and label not in classes.tolist():
            raise ValueError(f"pos_label={label!r} is not among the classes {classes.tolist()}")
        positive = 1 if label is None else classes.tolist().index(label)
        if name in _RANKINGS and not hasattr(estimator, "predict_proba"):
            scores = estimator.decision_function(X) * (1 if positive else -1)
        else:
            scores = probabilities(estimator, X)[:, positive]
        return self._sign * metric((codes == positive).astype(int), scores, **options)


def make_scorer(metric: Any, *, greater_is_better: bool | None = None, **options: Any) -> Any:
    """A scorer for ``scoring=``. Losses are negated, since scikit-learn takes the greatest.

    With two classes the event is ``classes_[1]``, or ``pos_label=``. With more, a metric gives way
    to its namesake in `fastcal.multiclass`.

    Parameters
    ----------
    metric
        A fastcal metric that gives one number, its name, or any ``metric(y_true, y_prob)``.
    greater_is_better
        Needed only for a metric that is not fastcal's.
    options
        Keywords for the metric.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, ["no", "no", "no", "yes"]
    >>> make_scorer("brier_score")(DummyClassifier().fit(X, y), X, y)
    -0.1875
    """
    if isinstance(metric, str):
        check_choice("metric", metric, _LOSSES + _RANKINGS)
        metric = getattr(metrics, metric)
    elif isinstance(metric, partial) and not metric.args:
        metric, options = metric.func, metric.keywords | options
    name = _built_in(metric, metrics) or _built_in(metric, multiclass)
    if name is not None:
        forms = [getattr(module, name) for module in (metrics, multiclass) if hasattr(module, name)]
        known = {keyword for form in forms for keyword in inspect.signature(form).parameters}
        if refused := options.keys() - (known - {"from_logits", "axis", "labels"}):
            raise TypeError(f"a scorer for {name} does not take {min(refused)}=")
        if greater_is_better is None:
            greater_is_better = name in _RANKINGS
    elif greater_is_better is None:
        raise ValueError(
            f"{getattr(metric, '__name__', metric)!r} is not one of the metrics "
            f"{', '.join(_LOSSES + _RANKINGS)}; if it gives one number, pass greater_is_better="
        )
    sign = 1 if check_flag("greater_is_better", greater_is_better) else -1
    return Scorer(metric, sign, options, "predict_proba")
