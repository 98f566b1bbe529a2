import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit

import fastcal
from fastcal import reference, select_strategy
from fastcal._folds import assign_folds
from tests.selection.forecasters import forecasters, named
from tests.support import assert_matches

Y, P = forecasters(300)
QUICK = {"pools": ["median", "linear"], "calibrators": [None, "platt"]}
RAW = {"pools": [], "calibrators": [None]}
GROUPS, WEIGHTS = np.arange(300) // 7, np.random.default_rng(1).uniform(0.2, 3, 300)
COLUMNS = ["score", "ece", "difference", "standard_error", "tied"]


def numbers_of(selection):
    return np.array([[getattr(row, name) for name in COLUMNS] for row in selection.table], float)


def assert_same_as_twin(ours, twin, P):
    rows = {(row.pool or int(row.model.split()[1]), row.calibrator): row for row in ours.table}
    assert len(rows) == len(twin.table)
    for expected in twin.table:
        row = rows[expected.source, expected.calibrator]
        for name in COLUMNS:
            assert getattr(row, name) == pytest.approx(getattr(expected, name), abs=1e-6), row
    assert_matches(ours.best.predict(P), twin.best.predict(P), atol=1e-5)


@pytest.mark.parametrize("scoring", ["brier", "log"])
def test_every_strategy_against_the_twin(scoring):
    y, P = forecasters(60)
    ours = select_strategy(y, P, cv=3, scoring=scoring)
    assert len(ours.table) == (4 + 8) * 6
    assert_same_as_twin(ours, reference.select_strategy(y, P, cv=3, scoring=scoring), P)
    assert (np.diff(numbers_of(ours)[:, 0]) >= 0).all()
    assert ours.best.name == ours.table[0].name


@pytest.mark.parametrize(
    ("splitter", "options", "n_rows"),
    [
        (TimeSeriesSplit(4), {}, 240),
        (GroupKFold(3), {"groups": GROUPS}, 300),
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), {}, 300),
        (KFold(3), {"sample_weight": WEIGHTS}, 300),
    ],
)
def test_splitters_against_the_twin(splitter, options, n_rows):
    ours = select_strategy(Y, P, cv=splitter, weight_kind="sampling", **QUICK, **options)
    pairs = splitter.split(P.T, Y, options.get("groups"))
    assert_same_as_twin(ours, reference.select_strategy(Y, P, cv=pairs, **QUICK, **options), P)
    assert ours.n_rows == n_rows


def test_clamps_are_chosen_inside_the_folds():
    options = {"pools": ["geometric_mean", "logit_mean"], "calibrators": [None], "scoring": "log"}
    rounded, options["n_bins"] = P.round(1), 7  # so that no pooled value lies on an edge
    ours = select_strategy(Y, rounded, **options)
    assert_same_as_twin(ours, reference.select_strategy(Y, rounded, **options), rounded)


def test_nothing_learns_from_the_rows_it_is_scored_on():
    rng = np.random.default_rng(0)
    y, noise = np.arange(100) % 2, rng.random((30, 100))
    table = select_strategy(y, noise, single_models=False, pools=["linear", "best"]).table
    assert fastcal.brier_score(y, fastcal.fit_pool(y, noise).predict(noise)) < 0.24
    assert table[0].score > 0.24


def test_batches_of_candidates_change_nothing(monkeypatch):
    whole = select_strategy(Y, P)
    monkeypatch.setattr("fastcal.selection._candidates._BATCH", 5 * len(Y))
    monkeypatch.setattr("fastcal.selection.ranking._MOST_KEPT", 0)
    assert_matches(numbers_of(select_strategy(Y, P)), numbers_of(whole))


@pytest.mark.parametrize("visits", [1, 10])
def test_the_best_is_marked_tied_as_often_as_stated(visits):
    """Five models of equal merit, so none may be ruled out in over 5% of trials."""
    rng, missed, trials = np.random.default_rng(0), 0, 400
    groups = np.arange(100).repeat(visits) if visits > 1 else None
    for _ in range(trials):
        z = rng.normal(size=100)
        y, P = rng.random(100) < expit(z), expit(z + rng.normal(size=(5, 100)))
        table = select_strategy(y.repeat(visits), P.repeat(visits, 1), groups=groups, **RAW).table
        missed += not next(row.tied for row in table if row.model == "model 0")
    assert 0 < missed <= 0.05 * trials + 2 * np.sqrt(0.05 * 0.95 * trials)


def test_a_miscalibrated_model_is_repaired_and_told_from_its_raw_self():
    rng = np.random.default_rng(0)
    z = rng.normal(size=3000)
    selection = select_strategy(rng.random(3000) < expit(z), {"bold": expit(3 * z + 1)})
    assert [row.name for row in selection.table if row.calibrator is None] == ["bold"]
    assert selection.table[-1].name == "bold" and not selection.table[-1].tied
    assert_matches(
        selection.best.predict({"bold": expit([-2, 1, 4])}), expit([-1, 0, 1]), atol=0.04
    )


def test_counts_equal_repeated_rows():
    counts = np.arange(300) % 4
    weighted = select_strategy(Y, P, sample_weight=counts, weight_kind="frequency", **QUICK)
    repeated = select_strategy(Y.repeat(counts), P.repeat(counts, axis=1), **QUICK)
    assert_matches(numbers_of(weighted), numbers_of(repeated), atol=1e-8)


def test_counts_too_large_to_deal_out():
    y, P = [0, 1, 0, 1], [[0.1, 0.1, 0.8, 0.8], [0.3, 0.3, 0.6, 0.6]]
    counts = np.array([9, 1, 2, 8]) * 10**9
    table = select_strategy(y, P, sample_weight=counts, weight_kind="frequency", **RAW).table
    assert [(row.score, row.tied) for row in table] == [
        (pytest.approx(0.125), True),
        (pytest.approx(0.165), False),
    ]


def test_missing_rows_are_dropped_for_all_and_keep_a_splitters_positions():
    holed = P.copy()
    holed[2, :30] = np.nan
    with pytest.raises(ValueError, match="nan_policy"):
        select_strategy(Y, holed)
    dropped = select_strategy(Y, holed, cv=KFold(2), nan_policy="omit", **QUICK)
    first = np.arange(270) < 120
    expected = select_strategy(Y[30:], P[:, 30:], cv=[(~first, first), (first, ~first)], **QUICK)
    assert_matches(numbers_of(dropped), numbers_of(expected))
    assert (dropped.n_rows, dropped.n_dropped) == (270, 30)
    assert "30 dropped" in repr(dropped)


def test_names_tables_and_seeds():
    frame = pd.DataFrame(named(P))
    selection = select_strategy(np.where(Y, "yes", "no"), frame, pos_label="yes", **QUICK)
    assert selection == select_strategy(Y, named(P), **QUICK)
    assert selection.table != select_strategy(Y, frame, seed=1, **QUICK).table
    assert {"a", "d + platt", "median pool"} < set(pd.DataFrame(selection.table)["name"])
    assert pl.DataFrame(selection.table).shape == (12, 9)
    assert_matches(selection.best.predict(frame[list("dcba")]), selection.best.predict(P))
    by_column = select_strategy(Y, P.T, model_axis=1, **QUICK)
    assert_matches(by_column.best.predict(P.T), selection.best.predict(P))


@pytest.mark.parametrize("y", [[0] * 10, [1] * 10, [0] * 9 + [1]])
@pytest.mark.parametrize("scoring", ["brier", "log"])
def test_few_rows_or_one_class(y, scoring):
    selection = select_strategy(y, [P[0, :10], P[1, :10].round(), np.zeros(10)], scoring=scoring)
    assert np.isfinite(numbers_of(selection)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": 1}, "cv must be from 2"),
        ({"cv": 301}, "at least 301 rows"),
        ({"groups": np.arange(300) % 3}, "at least 5 groups"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"cv": "loo"}, "splitter"),
        ({"cv": np.arange(300) % 3}, "PredefinedSplit"),
        ({"cv": [([0, 1], [1, 2])]}, "both fits and scores row 1"),
        ({"cv": [([0], [300])]}, "row numbers"),
        ({"cv": []}, "holds out no"),
        ({"scoring": "ece"}, "proper score"),
        ({"pools": ["mean"]}, "each of pools"),
        ({"calibrators": []}, "no strategy"),
        ({"sample_weight": WEIGHTS}, "weight_kind"),
        ({"level": 95}, "level"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        select_strategy(Y, P, **options)


def test_folds_are_stratified_and_keep_groups_whole():
    folds = assign_folds(Y, 7, 0)
    assert np.ptp(np.bincount(folds)) <= 1 and np.ptp(np.bincount(folds, Y)) <= 1
    grouped = assign_folds(Y, 7, 0, GROUPS)
    assert len(set(zip(GROUPS, grouped, strict=True))) == len(set(GROUPS))
    assert len(set(grouped)) == 7


@pytest.mark.parametrize("scoring", ["brier", "log"])
def test_solar_flares_whose_zeros_wreck_a_tiny_clamp(shared_data, scoring):
    flares = pd.read_csv(shared_data / "solar_flares_c1.csv")
    y, P = flares["y"], flares.select_dtypes("number").drop(columns="y")
    selection = select_strategy(y, P, scoring=scoring, nan_policy="omit")
    scores = {row.name: row.score for row in selection.table}
    assert (P.shape[1], selection.n_rows, selection.n_dropped) == (9, 577, 154)
    # Dimitriadis, Gneiting, Jordan and Vogel (2024), Table 2
    published = {"brier": [0.144, 0.172, 0.193], "log": [0.449, 0.515, 0.587]}[scoring]
    assert_matches([scores[name] for name in ("NOAA", "SIDC", "MCSTAT")], published, atol=5e-4)
    assert selection.table[0].score <= scores["NOAA"]
    assert not next(row.tied for row in selection.table if row.name == "MCSTAT")

    complete = P.notna().all(axis=1)
    metric = {"brier": fastcal.brier_score, "log": fastcal.log_loss}[scoring]
    wrecked = metric(y[complete], fastcal.geometric_mean(P[complete]))
    assert scores["geometric_mean pool"] < 0.9 * wrecked
    assert np.isfinite(selection.best.predict(P, nan_policy="omit")).all()
