"""What both classifiers share: labels, weights, folds and out-of-fold scores."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, assert_all_finite, column_or_1d, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastcal._folds import MAX_FOLDS
from fastcal._inputs.groups import read_groups
from fastcal._inputs.options import check_count
from fastcal._inputs.per_row import read_weights
from fastcal.kernels._jit import Array

Respond = Callable[[Any, Any], Array]
"""Gives a fitted estimator's scores for X: a column for each class, or one for two classes."""


class HeldOut(NamedTuple):
    """Each estimator's scores for rows that it was not fitted to."""

    scores: list[Array]
    rows: Array
    codes: Array
    """Each row's class, as a position in ``classes_``."""
    weights: Array | None
    groups: Array | None
    splits: list[tuple[Array, Array]]
    """The folds that gave the scores, whose test rows are ``rows``; none if all were frozen."""


@dataclass
class Data:
    """The checked arguments of ``fit``."""

    X: Any
    y: Array
    weights: Array | None
    groups: Array | None

    def splits(self, cv: Any) -> list[tuple[Any, Any]]:
        if isinstance(cv, str):
            raise ValueError(
                f"cv must be a number of folds, a splitter or (train, test) pairs; got {cv!r}. "
                "Wrap an estimator that is already fitted in FrozenEstimator."
            )
        if isinstance(cv, Integral):
            largest = np.unique(self.y, return_counts=True)[1].max()
            n_folds = min(check_count("cv", cv, 2, MAX_FOLDS), max(largest, 2))
            cv = (StratifiedKFold if self.groups is None else StratifiedGroupKFold)(n_folds)
        everything = np.arange(len(self.y))
        pairs = check_cv(cv, self.y, classifier=True).split(self.X, self.y, self.groups)
        splits = [(everything[train], everything[test]) for train, test in pairs if len(test)]
        if not splits:
            raise ValueError("cv holds out no rows")
        return splits


def as_labels(y: Any, warn: bool = False) -> Array:
    """``column_or_1d``, which is slow to find that a plain array needs nothing."""
    plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"
    return y if plain else column_or_1d(y, warn=warn)


def read_data(X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
    """Check what the adapter itself uses. X is left to the estimators."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    y = as_labels(y, warn=True)
    assert_all_finite(y, input_name="y")
    if y.dtype.kind not in "biu":  # whole numbers always pass, and the check sorts them
        check_classification_targets(y)
    X, y = indexable(X, y)
    weights = None if sample_weight is None else read_weights(sample_weight, len(y), "y")
    if weights is not None and not weights.any():
        raise ValueError("all weights are zero")
    return Data(X, y, weights, None if groups is None else read_groups(groups, len(y))[1])


def encode(y: Any, classes: Array) -> Array:
    """Each label's position among the classes."""
    if len(classes) == 2 and np.all((second := y == classes[1]) | (y == classes[0])):
        return second.astype(np.intp)
    order = np.argsort(classes)
    if (unknown := ~np.isin(y, classes)).any():
        raise ValueError(
            f"y holds the label {y[unknown][:1].tolist()[0]!r}, which is not among the estimator's "
            f"classes {classes.tolist()}"
        )
    return order[np.searchsorted(classes, y, sorter=order)]


def _weight_keyword(estimator: Any) -> str | None:
    """The keyword of ``fit`` that takes row weights to the final model."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _weight_keyword(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _rows_of(value: Any, rows: Array, n: int) -> Any:
    """Some rows of a fit parameter, if it has one for each sample."""
    size = len(value) if isinstance(value, list | tuple) else getattr(value, "shape", ())[:1]
    return _safe_indexing(value, rows) if size in (n, (n,)) else value


def _fit_all_rows(estimator: Any, data: Data, params: dict[str, Any]) -> Any:
    return clone(estimator).fit(data.X, data.y, **params)


def _fit_fold(
    estimator: Any, data: Data, params: dict[str, Any], split: Any, respond: Respond
) -> tuple[Array, Array]:
    """The fold's classes, and its scores for the test rows."""
    train, n = split[0], len(data.y)
    X_train, X_test = (_safe_indexing(data.X, rows) for rows in split)
    if get_tags(estimator).input_tags.pairwise:
        X_train, X_test = (_safe_indexing(X, train, axis=1) for X in (X_train, X_test))
    params = {name: _rows_of(value, train, n) for name, value in params.items()}
    fitted = clone(estimator).fit(X_train, data.y[train], **params)
    return fitted.classes_, respond(fitted, X_test)


def _in_columns(classes: Array, own: Array, scores: Array, fill: float | None) -> Array:
    """Scores with a column for each class, even one that the fold's estimator never saw."""
    if np.array_equal(own, classes):
        return scores
    if fill is None:
        raise ValueError(
            f"a training fold has no row of class {np.setdiff1d(classes, own).tolist()[0]!r}, so "
            "decision_function gives no score for it; choose a cv that keeps every class"
        )
    spread = np.full((len(scores), len(classes)), fill)
    spread[:, encode(own, classes)] = scores
    return spread


def probabilities(estimator: Any, X: Any) -> Array:
    """``predict_proba``, without the rounding error that can take a sum of votes past 0 or 1."""
    P = np.asarray(estimator.predict_proba(X))
    return P.clip(0, 1) if 0 < max(P.max() - 1, -P.min()) < 1e-6 else P


class Adapter(ClassifierMixin, MetaEstimatorMixin):
    """A classifier made of others, which `_members` names."""

    cv: Any
    n_jobs: int | None
    classes_: Array
    predict_proba: Callable[[Any], Array]

    def _members(self) -> dict[str, Any]:
        raise NotImplementedError

    def _fit_params(self, data: Data, params: dict[str, Any]) -> list[dict[str, Any]]:
        """The keywords for each member's ``fit``."""
        if get_config()["enable_metadata_routing"]:
            own = {"sample_weight": data.weights, "groups": data.groups}
            given = {name: value for name, value in own.items() if value is not None}
            routed = process_routing(self, "fit", **given, **params)
            return [dict(routed[name].fit) for name in self._members()]
        keywords = []
        for member in self._members().values():
            keywords.append(dict(params))
            if data.weights is None or isinstance(member, FrozenEstimator):
                continue
            if keyword := _weight_keyword(member):
                keywords[-1].setdefault(keyword, data.weights)
            else:
                warnings.warn(
                    f"{type(member).__name__} takes no sample_weight, so it is fitted without; "
                    "the weights apply only to what is fitted on its predictions",
                    stacklevel=4,
                )
        return keywords

    def _fit_members(
        self, data: Data, params: dict[str, Any], respond: Respond | None
    ) -> tuple[list[Any], HeldOut | None]:
        """Fit each member to every row. With ``respond``, also get its out-of-fold scores."""
        members = list(zip(self._members().values(), self._fit_params(data, params), strict=True))
        all_frozen = all(isinstance(member, FrozenEstimator) for member, _ in members)
        splits = [] if respond is None or all_frozen else data.splits(self.cv)
        jobs = [partial(_fit_all_rows, member, data, own) for member, own in members]
        jobs += [
            partial(_fit_fold, member, data, own, split, respond)
            for member, own in members
            for split in splits
            if respond
        ]
        if all_frozen and self.n_jobs is None:  # nothing is fitted, so nothing need be shared out
            results = [job() for job in jobs]
        else:
            results = Parallel(n_jobs=self.n_jobs)(delayed(job)() for job in jobs)
        fitted, folds = results[: len(members)], results[len(members) :]
        self._describe(fitted)
        codes = encode(data.y, self.classes_)
        if respond is None:
            return fitted, None
        if all_frozen:
            rows, scores = np.arange(len(codes)), [respond(member, data.X) for member in fitted]
        else:
            fill = 0.0 if respond is probabilities else None
            parts = [_in_columns(self.classes_, own, scores, fill) for own, scores in folds]
            rows, step = np.concatenate([test for _, test in splits]), len(splits)
            scores = [np.concatenate(parts[at : at + step]) for at in range(0, len(parts), step)]
        weights, groups = (x if x is None else x[rows] for x in (data.weights, data.groups))
        return fitted, HeldOut(scores, rows, codes[rows], weights, groups, splits)

    def _describe(self, fitted: list[Any]) -> None:
        classes = np.asarray(fitted[0].classes_)
        if len(classes) < 2:
            raise ValueError("y holds only one class, and a classifier needs two or more")
        for name, member in zip(self._members(), fitted, strict=True):
            if not np.array_equal(member.classes_, classes):
                raise ValueError(
                    f"the estimators differ in their classes: {name!r} has "
                    f"{np.asarray(member.classes_).tolist()}, but the first has {classes.tolist()}"
                )
        self.classes_ = classes
        for attribute in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(attribute, None)
            if hasattr(fitted[0], attribute):
                setattr(self, attribute, getattr(fitted[0], attribute))

    def _check_fitted(self, attribute: str) -> None:
        if not hasattr(self, attribute):  # scikit-learn's check first gathers every member's tags
            check_is_fitted(self, attribute)

    def predict(self, X: Any) -> Array:
        """The class with the highest probability."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def get_metadata_routing(self) -> MetadataRouter:
        """Where ``fit`` sends its keywords when scikit-learn's metadata routing is on."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return router.add(method_mapping=mapping, **self._members())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepted = [get_tags(member).input_tags for member in self._members().values()]
        for name, combine in (
            ("sparse", all), ("allow_nan", all), ("pairwise", all), ("positive_only", any),
        ):  # fmt: skip
            setattr(tags.input_tags, name, combine(getattr(own, name) for own in accepted))
        return tags


def two_columns(positive: Array) -> Array:
    """The output of ``predict_proba`` for two classes."""
    P = np.empty((len(positive), 2))
    P[:, 1] = positive
    np.subtract(1, positive, out=P[:, 0])
    return P
