"""`study.run`: its twin, its summaries, users' functions, bad options and memory."""

import json
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

import fastcal
from fastcal import reference, study
from fastcal.study import _simulation
from tests.support import assert_matches


@pytest.mark.parametrize(
    "options",
    [
        {"n_replicates": 75},  # two batches
        {"n_replicates": 5, "n_samples": 201, "seed": 7, "floor": 1e-6, "recalibrate_every": 2},
        {"n_replicates": 3, "prevalence": 0.1, "noise": 0.03, "n_bins": 7},
        {"n_replicates": 3, "n_models": 13, "n_calibration": 301, "recalibrate_every": 1},
        {"n_replicates": 3, "n_models": 2, "floor": 0.0},
    ],
    ids=str,
)
def test_every_replicate_matches_the_twin(options):
    ours, twin = study.run(**options), reference.study.run(**options)
    assert list(ours.methods) == list(twin.methods)
    for name, scores in twin.methods.items():
        assert_matches(ours.methods[name], scores)
        assert list(ours.held_out[name]) == list(twin.held_out[name])
        for stage, held in twin.held_out[name].items():
            assert_matches(ours.held_out[name][stage], held, atol=1e-7)


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    options = {"n_replicates": 23, "n_samples": 61, "n_calibration": 40, "recalibrate_every": 3}
    whole = study.run(**options)
    monkeypatch.setattr(_simulation, "BATCH", 1100)
    assert study.run(**options) == whole


@pytest.mark.parametrize("n_replicates", [2, 49, 50, 300])
def test_summaries_follow_their_definitions(n_replicates):
    result = study.run(n_replicates, 100)
    own, summary = result.methods["median"], result.summary()["median"]
    difference = own.ece - result.methods["well_calibrated"].ece
    low, high = stats.ttest_1samp(own.ece, 0).confidence_interval()
    assert (summary.ece_low, summary.ece_high) == pytest.approx((max(low, 0), high), abs=1e-5)
    assert summary.win_rate == np.mean(difference < 0)
    assert summary.cohens_d == pytest.approx(difference.mean() / difference.std(ddof=1))
    assert summary.brier_sd == pytest.approx(own.brier.std(ddof=1))


def test_the_ranking_uses_held_out_cases_only():
    result = study.run(30)
    ranking = result.ranking()
    assert len(ranking) == 1 + 3 * len(study.PAPER_POOLS)
    errors = [result.held_out[name][stage].ece.mean() for name, stage, _ in ranking]
    assert errors == sorted(errors) == [summary.ece for _, _, summary in ranking]


def test_what_is_undefined_is_null():
    document = json.loads(json.dumps(study.run(1, n_models=1).to_dict(), allow_nan=False))
    assert document["methods"]["well_calibrated"]["win_rate"] is None
    pooled = document["methods"]["geometric_mean"]  # of one model, so equal to it
    assert (pooled["win_rate"], pooled["cohens_d"], pooled["ece_low"]) == (0, None, None)


@pytest.mark.parametrize("profiles", study.PROFILES)
@pytest.mark.parametrize(
    "options",
    [
        {"n_samples": 2},
        {"n_samples": 9, "n_calibration": 1},
        {"prevalence": 1e-6, "floor": 0.0},
        {"prevalence": 1 - 1e-6, "floor": 0.0, "noise": 1.0},
        {"noise": 0.0, "floor": 0.499, "n_bins": 1, "n_models": 1},
    ],
    ids=str,
)
def test_extreme_settings_give_finite_scores(profiles, options):
    options = {"n_samples": 30, "recalibrate_every": 1} | options
    result = study.run(6, profiles=profiles, pools=study.POOLS, **options)
    for stages in result.held_out.values():
        for scores in stages.values():
            assert ((scores.ece >= 0) & (scores.ece <= 1)).all()


def test_platt_fits_without_a_maximum_are_counted():
    # One case to fit on holds one class.
    assert study.run(4, 2, recalibrate_every=1).n_smoothed == 4 * len(study.PAPER_POOLS)


def test_further_pools_leave_the_rest_alone():
    plain, more = study.run(12), study.run(12, pools=study.POOLS)
    assert all(more.methods[name] == scores for name, scores in plain.methods.items())
    assert all(more.held_out[name] == stages for name, stages in plain.held_out.items())


def test_fitted_pools_learn_from_other_cases_than_they_are_scored_on():
    def brier(n_calibration):
        result = study.run(40, 100, n_calibration=n_calibration, pools=["mean", "fitted_linear"])
        return [result.summary()[name].brier for name in ("fitted_linear", "mean")]

    (many, equal), (few, _) = brier(3000), brier(3)
    assert many < equal - 0.005
    assert few > many + 0.005


def test_users_functions_give_what_the_built_in_ones_give():
    def my_logit(P):
        pooled = special.expit(special.logit(P).mean(axis=0))
        P[:] = 0  # and may do what they like with their input
        return pooled

    def lowered(p):
        p -= 0.15
        return list(np.maximum(p, 0))

    built_in = {"low": study.PROFILES["paper"]["shifted_low"]}
    expected = study.run(3, distortions=built_in, pools=["logit_mean", "median"]).methods
    ours = study.run(3, distortions=[lowered], pools=[my_logit, fastcal.median]).methods
    assert list(ours) == ["true_risk", "well_calibrated", "lowered", "my_logit", "median"]
    for mine, theirs in zip(ours.values(), expected.values(), strict=True):
        assert_matches(mine, theirs)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_replicates": 0}, ValueError, "n_replicates must be from 1"),
        ({"n_replicates": 10**9}, ValueError, "to 1,000,000"),
        ({"n_replicates": 2.5}, TypeError, "n_replicates must be an integer"),
        ({"n_samples": 1}, ValueError, "n_samples must be at least 2"),
        ({"n_samples": 10**12}, ValueError, "at most 50,000,000 predictions"),
        ({"n_calibration": 10**12}, ValueError, "at most 50,000,000 predictions"),
        ({"n_calibration": 0}, ValueError, "n_calibration must be at least 1"),
        ({"seed": -1}, ValueError, "seed must be from 0"),
        ({"seed": None}, TypeError, "seed must be an integer"),
        ({"floor": 0.5}, ValueError, r"floor must be in \[0, 0.5\)"),
        ({"floor": np.nan}, ValueError, "floor must be in"),
        ({"prevalence": 29}, ValueError, "prevalence must be in"),
        ({"noise": -0.1}, ValueError, "noise must be in"),
        ({"n_models": 0}, ValueError, "n_models must be from 1"),
        ({"n_bins": 10**7}, ValueError, "n_bins must be from 1"),
        ({"recalibrate_every": 0}, ValueError, "recalibrate_every must be at least 1"),
        ({"profiles": "probit"}, ValueError, "'paper', 'logit'"),
        ({"pools": []}, ValueError, "pools is empty"),
        ({"pools": "average"}, ValueError, "pools must be one of 'mean'"),
        ({"pools": [lambda P: P[0], lambda P: P[1]]}, ValueError, "twice; name each"),
        ({"pools": {"true_risk": "mean"}}, ValueError, "'true_risk' is taken"),
        ({"pools": {"a\nb": "mean"}}, ValueError, "printable name"),
        ({"pools": [np.mean]}, ValueError, r"pool 'mean' was given shape \(5, 546\)"),
        ({"pools": {"sum": lambda P: P.sum(0)}}, ValueError, "not a probability"),
        ({"distortions": [0.1]}, TypeError, "must hold functions"),
        ({"distortions": {"hole": lambda p: p * np.nan}}, ValueError, "'hole' returned NaN"),
        ({"distortions": {"bad": lambda p: 1 / 0}}, ValueError, "'bad' failed: ZeroDivision"),
    ],
)
def test_bad_options_name_the_cause(options, error, message):
    threads = threading.active_count()
    with pytest.raises(error, match=message):
        study.run(**options)
    assert threading.active_count() == threads


def test_memory_grows_only_by_the_scores():
    def peak(n_replicates):
        tracemalloc.start()
        try:
            study.run(n_replicates, 2000)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    study.run(1)
    # Holding every replicate's models would take 80 MB.
    assert peak(1000) < peak(100) + 4e6 < 20e6


def test_numpys_global_generator_is_left_alone():
    before = np.random.get_bit_generator().state["state"]
    study.run(2)
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], before)
