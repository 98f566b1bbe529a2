"""Ranks every strategy by cross-validation, and refits the best."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastcal._inputs.groups import read_groups
from fastcal._inputs.options import (
    MAX_BINS,
    check_choice,
    check_count,
    check_flag,
    check_number,
    uses_sampling_weights,
)
from fastcal._progress import progress
from fastcal.calibrators.pool._rows import Rows, read_rows
from fastcal.calibrators.pool.fitted import FIXED, WEIGHTED
from fastcal.calibrators.pool.fitting import SCORES, read_scoring
from fastcal.kernels._jit import Array
from fastcal.kernels._pool_loss import CHECK
from fastcal.metrics import ece
from fastcal.selection._candidates import CALIBRATORS, Candidates, Fold
from fastcal.selection._splits import Split, given_splits, seeded_splits, splits_of_counts
from fastcal.selection._ties import Units, row_losses
from fastcal.selection.results import Candidate, Selection, Table
from fastcal.selection.strategy import Strategy, model_of, name_of

_MOST_KEPT = 1 << 22  # held-out predictions; any more are made twice and not kept


class _HeldOut(NamedTuple):
    """The splits, and their test rows end to end."""

    splits: list[Split]
    y: Array
    w: Array | None
    units: Units
    n_rows: int


def _read_choices(name: str, given: Any, choices: Sequence[str | None]) -> list[Any]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for choice in listed:
        check_choice(f"each of {name}", choice, choices)
    return [choice for choice in choices if choice in listed]


def _hold_out(whole: Rows, usable: Rows, cv: Any, seed: Any, groups: Any, counts: bool) -> _HeldOut:
    """``counts`` says whether a weight is a number of identical rows."""
    y, w = usable.sample.y[0] > 0, None if usable.sample.w is None else usable.sample.w[0]
    codes = None if groups is None else read_groups(groups, whole.sample.n)[1]
    own_codes = codes if codes is None or usable.kept is None else codes[usable.kept]
    copies = w if counts and groups is None else None
    parted = False
    if not isinstance(cv, Integral):
        splits = given_splits(cv, whole, usable, codes)
    elif parted := copies is not None and copies.sum() < 2**53 and not (copies % 1).any():
        splits = splits_of_counts(y, np.asarray(copies), int(cv), seed)
    else:
        splits = seeded_splits(y, w, int(cv), seed, own_codes)

    index = np.concatenate([test.index for _, test in splits])
    weights = None if w is None else np.concatenate([np.asarray(t.weights) for _, t in splits])
    shares = np.ones(len(index)) if weights is None else weights
    n_rows = int(np.count_nonzero(np.bincount(index)))
    if own_codes is not None:
        units = Units(shares, own_codes[index], None)
    elif parted or n_rows == len(index):
        units = Units(shares, None, None if copies is None else weights)
    else:  # a row that several splits hold out is still one piece of evidence
        units = Units(shares, index, None if copies is None else copies[: index.max() + 1])
    return _HeldOut(splits, y[index], weights, units, n_rows)


def _measure(
    candidates: Candidates, folds: list[Fold], held: _HeldOut, n_bins: int
) -> tuple[Array, Array, Array]:
    """Each candidate's score, its ECE, and the standard error of its distance from the best."""
    scoring = candidates.scoring
    scores, eces, errors = np.full(
        (3, len(candidates.calibrators), len(candidates.sources)), np.inf
    )
    predictions: Any = partial(candidates.held_out, folds, held.splits)
    if scores.size * len(held.y) <= _MOST_KEPT:
        predictions = partial(iter, list(predictions()))
    for place, p in predictions():
        least = scores.min()
        scores[place] = SCORES[scoring](held.y, p, sample_weight=held.w, axis=-1)
        eces[place] = ece(held.y, p, n_bins=n_bins, sample_weight=held.w, axis=-1)
        if scores.min() < least:
            best = row_losses(held.y, p[scores[place].argmin()], scoring)
    for place, p in predictions():
        errors[place] = held.units.standard_errors(row_losses(held.y, p, scoring) - best)
    return scores.ravel(), eces.ravel(), errors.ravel()


def _refit(candidates: Candidates, usable: Rows, source: int | str, name: str | None) -> Strategy:
    y, P, w = candidates.y, candidates.P, None if usable.sample.w is None else usable.sample.w[0]
    pool = candidates.fit_source(source, y, P, w)
    calibrator = None if name is None else CALIBRATORS[name](y, pool.predict(P), sample_weight=w)
    layout: Any = {"names": usable.names, "model_axis": usable.model_axis}
    return Strategy(replace(pool, n_dropped=usable.n_dropped, **layout), calibrator)


def select_strategy(
    y_true: Any,
    P: Any,
    *,
    cv: Any = 5,
    scoring: Any = "brier",
    pools: Any = FIXED + WEIGHTED,
    calibrators: Any = (None, *CALIBRATORS),
    single_models: bool = True,
    k: int = 3,
    n_bins: int = 10,
    level: float = 0.95,
    groups: Any = None,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    model_axis: int = 0,
    pos_label: Any = None,
    nan_policy: str = "raise",
    seed: Any = 0,
) -> Selection:
    """Cross-validate each model and each pool, raw and with each calibrator, and refit the best.

    Weights, clamps and calibrators are all fitted inside the folds, and every strategy is scored
    on the same rows. ``P`` must be predictions for rows that the models were not trained on.

    Parameters
    ----------
    P
        An array, a list of arrays, a mapping of names to arrays, or a data frame of models.
    cv
        A number of seeded stratified folds, a scikit-learn splitter, or (train, test) pairs.
    scoring
        ``"brier"`` or ``"log"``. It ranks the strategies, and the pools are fitted by it.
    pools
        Methods of `fit_pool` to try. With one model there are none.
    calibrators
        Any of None, ``"temperature"``, ``"platt"``, ``"beta"``, ``"isotonic"`` and
        ``"venn_abers"``.
    single_models
        Whether to try each model alone.
    k
        How many models the ``"best"`` pool takes, if there are that many.
    n_bins
        For the ECE that is shown beside the score.
    level
        The strategies marked ``tied`` include the truly best one about this often, or more.
    groups
        A key for each row. Rows that share one count as one piece of evidence, and stay in one
        fold unless ``cv`` is a splitter or pairs that part them.
    weight_kind
        ``"frequency"`` or ``"sampling"``; the standard errors need it with ``sample_weight``.
    nan_policy
        ``"raise"``, or ``"omit"`` to use the rows that every model has.
    model_axis, sample_weight, pos_label
        As for `fit_pool`.

    Returns
    -------
    Selection
        ``.table`` has a `Candidate` for each strategy, best first. ``.best`` is the winner, with
        ``.predict(P)`` and ``.save(path)``.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(2000)
    >>> y = rng.random(2000) < truth
    >>> selection = select_strategy(y, {"sharp": truth, "noise": rng.random(2000)})
    >>> {row.tied for row in selection.table if row.model == "noise"}
    {False}
    >>> selection.best.predict({"sharp": [0.3], "noise": [0.9]}).round(1)
    array([0.3])
    """
    scoring, k = read_scoring(scoring), check_count("k", k, 1)
    pools = _read_choices("pools", pools, FIXED + WEIGHTED)
    calibrators = _read_choices("calibrators", calibrators, (None, *CALIBRATORS))
    n_bins = check_count("n_bins", n_bins, 1, MAX_BINS)
    level = check_number("level", level, 0, 1, "()")
    weighted = sample_weight is not None
    sampling = uses_sampling_weights(weighted, weight_kind, "telling strategies apart")
    whole = read_rows(y_true, P, sample_weight, model_axis, pos_label, nan_policy)
    n_models = whole.sample.n_rows
    sources = [*range(n_models if check_flag("single_models", single_models) else 0)]
    sources += pools if n_models > 1 or not sources else []
    if not sources or not calibrators:
        raise ValueError("there is no strategy to try; calibrators=[None] tries the raw ones alone")

    usable = whole.checked(CHECK, np.zeros(n_models))[0]
    held = _hold_out(whole, usable, cv, seed, groups, weighted and not sampling)
    y, matrix = usable.sample.y[0] > 0, usable.sample.p
    candidates = Candidates(y, matrix, sources, calibrators, scoring, min(k, n_models))
    folds = []
    with progress("Fitting folds", len(held.splits)) as advance:
        for train, _ in held.splits:
            folds.append(candidates.fit_fold(train))
            advance(1)
    scores, eces, errors = _measure(candidates, folds, held, n_bins)

    # Equal scores keep their order: raw before calibrated, and single models before pools.
    order, tied = scores.argsort(kind="stable").tolist(), held.units.tied(scores, errors, level)
    numbers = np.array([scores, eces, scores - scores.min(), errors]).T.tolist()
    named = [replace(pool, names=usable.names) for pool in folds[0].pools]
    table = []
    for index in order:
        pool, name = named[index % len(sources)], calibrators[index // len(sources)]
        model = model_of(pool)
        labels = name_of(pool, name), model, pool.method if model is None else None, name
        score, error, difference, standard_error = numbers[index]
        table.append(Candidate(*labels, score, error, difference, standard_error, tied.item(index)))
    best = _refit(candidates, usable, sources[order[0] % len(sources)], table[0].calibrator)
    return Selection(best, Table(table), scoring, level, held.n_rows, usable.n_dropped)
