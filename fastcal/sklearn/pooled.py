"""Several classifiers, pooled."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Bunch
from sklearn.utils.metaestimators import _BaseComposition

from fastcal._inputs.options import check_choice
from fastcal.calibrators.pool import fit_pool
from fastcal.calibrators.pool.fitted import CLAMPING, FIXED, WEIGHTED
from fastcal.kernels._jit import Array
from fastcal.pooling import arithmetic_mean
from fastcal.selection import Selection, select_strategy
from fastcal.sklearn._base import Adapter, Data, HeldOut, probabilities, read_data, two_columns


class PooledClassifier(Adapter, _BaseComposition):
    """Pools the probabilities of several classifiers.

    With two classes it pools the probability of the second. With more it pools each class's, by
    one rule for all, and rescales them to sum to 1. Weights, clamps and the choice of strategy are
    fitted to out-of-fold predictions.

    Parameters
    ----------
    estimators
        (name, classifier) pairs, or classifiers alone. ``"drop"`` leaves one out, and a
        ``FrozenEstimator`` is used as it is.
    pool
        Any method of `fastcal.fit_pool`, or ``"auto"`` for the winner of
        `fastcal.select_strategy`, which may include a calibrator.
    cv
        A number of stratified folds, a scikit-learn splitter, or (train, test) pairs. A pool with
        nothing to fit uses none.
    options
        Further keywords for `fastcal.fit_pool` or `fastcal.select_strategy`, such as
        ``{"scoring": "log"}``, ``{"k": 2}`` or ``{"eps": 1e-7}``.
    n_jobs
        How many fits run at once.

    Attributes
    ----------
    estimators_, named_estimators_
        The classifiers, fitted to every row.
    pool_
        The fitted pool or strategy, with ``.save(path)``.
    selection_
        For ``"auto"``, what `fastcal.select_strategy` returned; otherwise None.
    classes_
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> members = [("bayes", GaussianNB()), ("neighbours", KNeighborsClassifier())]
    >>> PooledClassifier(members, pool="linear").fit(X, y).pool_.names
    ('bayes', 'neighbours')
    """

    def __init__(
        self,
        estimators: Any,
        pool: str = "arithmetic_mean",
        *,
        cv: Any = 5,
        options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.pool = pool
        self.cv = cv
        self.options = options
        self.n_jobs = n_jobs

    def _is_named(self) -> bool:
        return isinstance(self.estimators, list | tuple) and all(
            isinstance(item, tuple | list) and len(item) == 2 for item in self.estimators
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with ``deep`` each named estimator's as ``name__parameter``."""
        return self._get_params("estimators", deep=deep and self._is_named())

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a named estimator, or one of its parameters as ``name__parameter``."""
        self._set_params("estimators", **params)
        return self

    def _members(self) -> dict[str, Any]:
        if self._is_named():
            self._validate_names([name for name, _ in self.estimators])
            pairs = self.estimators
        elif isinstance(self.estimators, list | tuple):
            pairs = [(f"model_{index}", item) for index, item in enumerate(self.estimators)]
        else:
            raise TypeError("estimators must be a list of (name, classifier) pairs")
        return {name: member for name, member in pairs if member != "drop"}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the estimators and their pool.

        ``sample_weight`` goes to all of them. Rows that share a key in ``groups`` stay in one fold.
        Other keywords go to every estimator.
        """
        check_choice("pool", self.pool, (*FIXED, *WEIGHTED, "auto"))
        members, options = self._members(), dict(self.options or {})
        if not members:
            raise ValueError("there are no estimators to pool")
        for name, member in members.items():
            if not hasattr(member, "predict_proba"):
                raise TypeError(f"{name!r} has no predict_proba; wrap it in CalibratedClassifier")
        if self.pool == "best":
            options.setdefault("k", min(3, len(members)))
        settled = self.pool in FIXED and (self.pool not in CLAMPING or options.get("eps"))
        data = read_data(X, y, sample_weight, groups)
        fitted, held = self._fit_members(data, params, None if settled else probabilities)
        self.selection_: Selection | None = None
        if held is None:  # there is nothing to learn, so any row gives the same pool
            self.pool_ = fit_pool(
                [0], {name: [0.5] for name in members}, method=self.pool, **options
            )
        else:
            self.pool_ = self._fit_pool(data, held, options)
        self.estimators_ = fitted
        self.named_estimators_ = Bunch(**dict(zip(members, fitted, strict=True)))
        return self

    def _fit_pool(self, data: Data, held: HeldOut, options: dict[str, Any]) -> Any:
        # Each pooled class of each row is one binary case.
        pooled = np.arange(len(self.classes_))[1 if len(self.classes_) == 2 else 0 :]
        y = (held.codes[:, None] == pooled).ravel()
        members = self._members()
        P = {name: own[:, pooled].ravel() for name, own in zip(members, held.scores, strict=True)}
        if held.weights is not None:
            options["sample_weight"] = held.weights.repeat(len(pooled))
        if self.pool != "auto":
            return fit_pool(y, P, method=self.pool, **options)

        cases = np.arange(len(y)).reshape(-1, len(pooled))
        splits = [(cases[a].ravel(), cases[b].ravel()) for a, b in self._second_splits(data, held)]
        units = (held.rows if held.groups is None else held.groups).repeat(len(pooled))
        defaults: dict[str, Any] = {"cv": splits or 5, "groups": units, "weight_kind": "sampling"}
        self.selection_ = select_strategy(y, P, **defaults | options)
        return self.selection_.best

    def _second_splits(self, data: Data, held: HeldOut) -> list[tuple[Array, Array]]:
        """The user's folds again, over the held-out scores, so that groups and time still hold.

        A fold drops out if none of its training rows has a score, as with the first in time.
        """
        if not held.splits:
            return data.splits(self.cv)
        counts = True if held.weights is None else held.weights > 0
        ends = np.cumsum([len(test) for _, test in held.splits])
        pairs = [
            (np.flatnonzero(np.isin(held.rows, train) & counts), np.arange(end - len(test), end))
            for (train, test), end in zip(held.splits, ends, strict=True)
        ]
        return [(train, test) for train, test in pairs if len(train)]

    def predict_proba(self, X: Any) -> Array:
        """Pooled probabilities, with a column for each of ``classes_``."""
        self._check_fitted("pool_")
        P = [probabilities(member, X) for member in self.estimators_]
        if len(self.classes_) == 2:
            return two_columns(self.pool_.predict([own[:, 1] for own in P]))
        return arithmetic_mean([self.pool_.predict(P)], normalize=True)
