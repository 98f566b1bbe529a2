"""A classifier followed by a calibrator."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from fastcal import multiclass
from fastcal._inputs.options import check_choice
from fastcal.calibrators import fit_platt
from fastcal.calibrators.temperature import TemperatureCalibrator, fit_temperature
from fastcal.kernels._jit import Array
from fastcal.selection._candidates import CALIBRATORS
from fastcal.sklearn._base import Adapter, HeldOut, probabilities, read_data, two_columns


def _decisions(estimator: Any, X: Any) -> Array:
    scores = np.asarray(estimator.decision_function(X))
    n_classes = len(estimator.classes_)
    settings = estimator.get_params().items()
    one_against_one = any(k.endswith("decision_function_shape") and v == "ovo" for k, v in settings)
    if n_classes > 2 and (one_against_one or scores.shape[1:] != (n_classes,)):
        raise ValueError(
            'decision_function must give a score for each class: use decision_function_shape="ovr"'
        )
    return scores.reshape(len(scores), -1)


def _predict(fitted: Any, scores: Array) -> Any:
    # Decision scores are logits, even where they look like probabilities.
    if isinstance(fitted, TemperatureCalibrator):
        return fitted.predict(scores, from_logits=fitted.from_logits)
    return fitted.predict(scores)


class CalibratedClassifier(Adapter, BaseEstimator):
    """Fits one calibrator to out-of-fold scores, and the estimator once more to every row.

    The scores are those of ``predict_proba``, or of ``decision_function`` if there is none.

    Parameters
    ----------
    estimator
        A classifier. A ``FrozenEstimator`` is used as it is, and every row calibrates it.
    method
        ``"platt"``, ``"beta"``, ``"isotonic"``, ``"venn_abers"`` or ``"temperature"``. With more
        than two classes, all but the last work one-against-rest.
    cv
        A number of stratified folds, a scikit-learn splitter, or (train, test) pairs.
    options
        Further keywords for the calibrator's fit, such as ``{"strict": True}``.
    n_jobs
        How many fits run at once.

    Attributes
    ----------
    estimator_
        The estimator, fitted to every row.
    calibrator_
        The calibrator, with ``.save(path)``.
    link_
        None, unless the calibrator takes probabilities and the estimator has only a
        ``decision_function``. It is then the Platt or temperature fit that comes between them.
    classes_
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = CalibratedClassifier(GaussianNB(), method="isotonic").fit(X, y)
    >>> model.predict_proba(X).shape
    (569, 2)
    """

    def __init__(
        self,
        estimator: Any,
        method: str = "platt",
        cv: Any = 5,
        *,
        options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.options = options
        self.n_jobs = n_jobs

    def _members(self) -> dict[str, Any]:
        return {"estimator": self.estimator}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the estimator and its calibrator.

        ``sample_weight`` goes to both. Rows that share a key in ``groups`` stay in one fold.
        Other keywords go to the estimator.
        """
        check_choice("method", self.method, CALIBRATORS)
        self._raw = not hasattr(self.estimator, "predict_proba")
        if self._raw and not hasattr(self.estimator, "decision_function"):
            raise TypeError(
                f"{type(self.estimator).__name__} has neither predict_proba nor decision_function"
            )
        data = read_data(X, y, sample_weight, groups)
        fitted, held = self._fit_members(data, params, _decisions if self._raw else probabilities)
        assert held is not None
        self.link_ = self._fit_link(held)
        self.calibrator_ = self._fit_calibrator(held)
        self.estimator_ = fitted[0]
        return self

    def _input(self, scores: Array) -> Array:
        """What the calibrator takes of the estimator's scores."""
        scores = scores[:, -1] if len(self.classes_) == 2 else scores
        return scores if self.link_ is None else _predict(self.link_, scores)

    def _fit_link(self, held: HeldOut) -> Any:
        # A plain sigmoid or softmax would round large margins to 0 and 1, and lose their order.
        scores, binary = held.scores[0], len(self.classes_) == 2
        if not self._raw or self.method == "temperature" or (binary and self.method != "beta"):
            return None
        fit: Any = partial(fit_temperature, from_logits=True)
        if binary:
            fit, scores = partial(fit_platt, transform="identity"), scores[:, -1]
        return fit(held.codes, scores, sample_weight=held.weights)

    def _fit_calibrator(self, held: HeldOut) -> Any:
        options: dict[str, Any] = {"sample_weight": held.weights}
        if self.method == "temperature":
            options["from_logits"] = self._raw
        elif self.method == "platt" and self._raw and self.link_ is None:
            options["transform"] = "identity"
        fit = CALIBRATORS[self.method]
        if len(self.classes_) > 2:
            fit = partial(multiclass.fit, method=self.method)
        return fit(held.codes, self._input(held.scores[0]), **options | (self.options or {}))

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with a column for each of ``classes_``."""
        self._check_fitted("calibrator_")
        scores = (_decisions if self._raw else probabilities)(self.estimator_, X)
        P = _predict(self.calibrator_, self._input(scores))
        return two_columns(P) if P.ndim == 1 else P
