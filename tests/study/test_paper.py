"""The default study against "Does Ensembling Improve Calibration?", and what it rests on."""

import numpy as np
import pytest

from fastcal import reference, study
from fastcal.study._caveats import across_floors, large_sample_ece
from fastcal.study._published import beside_published, follows_paper
from fastcal.study._simulation import draw, predict


@pytest.fixture(scope="module")
def paper():
    return study.run()


@pytest.mark.parametrize(
    ("method", "printed"),
    [
        ("well_calibrated", {"ece": "0.054", "uncertainty": "0.204"}),
        ("mean", {"ece": "0.112", "win_rate": "0.006", "cohens_d": "2.89"}),
        ("mean", {"reliability": "0.0147", "resolution": "0.0234"}),
        ("trimmed_mean", {"ece": "0.081", "brier": "0.188"}),
        ("trimmed_mean", {"reliability": "0.0086", "resolution": "0.0238"}),
        ("median", {"ece": "0.078", "brier": "0.189", "resolution": "0.0224"}),
        ("geometric_mean", {"ece": "0.048", "win_rate": "0.672", "cohens_d": "-0.44"}),
        ("geometric_mean", {"reliability": "0.0041", "resolution": "0.0240"}),
        ("best3", {"ece": "0.171"}),
    ],
)
def test_published_figures_to_every_digit(paper, method, printed):
    ours = paper.to_dict()["methods"][method]
    for metric, figure in printed.items():
        assert f"{ours[metric]:.{len(figure.split('.')[1])}f}" == figure, metric


def test_the_robust_pools_win_under_eleven_percent(paper):
    assert 0 < paper.summary()["trimmed_mean"].win_rate < 0.11
    assert 0 < paper.summary()["median"].win_rate < 0.11


def test_figures_that_do_not_follow_from_the_paper_are_shown_as_ours(paper):
    # Expected values: a separate NumPy run of the paper's definitions, with exact Platt fits.
    differing = {(f.metric, f.method): f.ours for f in beside_published(paper) if not f.agrees}
    assert {key: round(ours, 3) for key, ours in differing.items()} == {
        ("brier", "well_calibrated"): 0.187,
        ("mce", "well_calibrated"): 0.375,
        ("mce", "geometric_mean"): 0.251,
        ("platt", "mean"): 0.059,
        ("platt", "trimmed_mean"): 0.056,
        ("platt", "median"): 0.057,
    }
    after = [paper.summary("isotonic")[name].ece for name in ("mean", "trimmed_mean", "median")]
    assert np.round(after, 3).tolist() == [0.057, 0.062, 0.061]
    assert paper.n_smoothed == 0


def test_the_floor_table_is_the_study_at_those_floors():
    rows = across_floors(study.Settings())
    for floor, pooled, baseline in rows:
        expected = study.run(floor=floor).summary()
        assert pooled.win_rate == expected["geometric_mean"].win_rate
        assert baseline.ece == pytest.approx(expected["well_calibrated"].ece)
    assert [floor for floor, pooled, _ in rows if pooled.win_rate < 0.25] == [1e-6]


def test_on_the_same_cases_the_geometric_mean_does_not_beat_platt():
    result = study.run(n_replicates=1500, recalibrate_every=1, pools=["mean", "geometric_mean"])
    assert result.summary("raw")["geometric_mean"].ece == pytest.approx(0.061, abs=0.002)
    assert result.summary("platt")["mean"].ece == pytest.approx(0.061, abs=0.002)
    assert result.summary()["true_risk"].ece == pytest.approx(0.038, abs=0.002)
    assert result.summary("raw")["true_risk"].ece == pytest.approx(0.054, abs=0.002)


def test_noise_miscalibrates_the_papers_baseline():
    errors = large_sample_ece(study.Settings())
    assert errors["well_calibrated"] == pytest.approx(0.038, abs=0.003)
    assert errors["true_risk"] < 0.005


@pytest.mark.parametrize("options", [{}, {"noise": 0.5}, {"prevalence": 0.05, "floor": 0.1}])
def test_the_logit_baseline_is_truly_calibrated(options):
    settings = study.Settings(1, 400_000, profiles="logit", **options)
    cases = predict(settings, next(draw(settings)))
    baseline, *distorted = (reference.binned_metrics(cases.y[0], p[0]) for p in cases.P)
    assert baseline.ece < 0.003  # sampling noise is about 0.0015
    assert baseline.brier > reference.brier_score(cases.y[0], cases.risk[0])
    assert min(scores.ece for scores in distorted) > 0.015


def test_the_logit_profiles_are_what_their_names_say():
    p, profiles = np.array([0.2, 0.8]), study.PROFILES["logit"]
    np.testing.assert_allclose(profiles["overconfident"](p), [1 / 17, 16 / 17])
    np.testing.assert_allclose(profiles["underconfident"](p), [1 / 3, 2 / 3])
    np.testing.assert_allclose(profiles["shifted_high"](p), [1 / 3, 8 / 9])
    np.testing.assert_allclose(profiles["shifted_low"](p), [1 / 9, 2 / 3])


def test_only_the_papers_design_is_set_beside_it():
    assert follows_paper(study.Settings(seed=1, floor=0.001, pools=study.POOLS))
    for change in ({"n_samples": 500}, {"profiles": "logit"}, {"pools": "mean"}, {"n_models": 4}):
        assert not follows_paper(study.Settings(**change))
