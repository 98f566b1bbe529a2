"""Reliability diagrams draw the numbers that the metrics give."""

import runpy

import numpy as np
import pytest

import fastcal
from fastcal import plot, reference
from tests.plot.drawn import curve, legend, outline
from tests.support import ROOT, assert_matches, forecasts

KINDS = ["binned", "equal_mass", "corp", "smooth"]
RANGE = "95% range if calibrated"


def rare(n=100_000):
    """Events about once in 500 rows, and half as common again as predicted."""
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 400, n)
    return (rng.random(n) < 1.5 * p).astype(np.int64), p


@pytest.mark.parametrize(("kind", "strategy"), [("binned", "uniform"), ("equal_mass", "quantile")])
def test_bins_and_their_band(kind, strategy):
    y, p = forecasts(800)
    ax = plot.reliability(y, p, kind=kind, n_bins=7, level=0.8, seed=3)
    twin = reference.reliability_curve(y, p, n_bins=7, strategy=strategy)
    assert_matches(curve(ax), [twin.mean_prob, twin.frequency])
    band = fastcal.consistency_band(p, n_bins=7, strategy=strategy, level=0.8, seed=3)
    assert_matches(outline(ax.collections[0]), [band.mean_prob, band.lower, band.upper])
    assert legend(ax) == ["Model", "Perfect calibration", "80% range if calibrated"]


def test_confidence_bars_are_wilson_intervals():
    y, p = forecasts(800)
    ax, twin = plot.reliability(y, p, band="confidence"), reference.reliability_curve(y, p)
    bars = np.array(ax.collections[0].get_segments())
    assert_matches(bars[:, :, 1].T, [twin.lower, twin.upper])
    assert legend(ax)[-1] == "95% confidence interval"


def test_the_corp_curve_is_the_plain_isotonic_fit():
    y, p = forecasts(800, decimals=2)
    fitted = reference.fit_isotonic(y, p, smooth=False).predict(p)
    assert_matches(np.interp(p, *curve(plot.reliability(y, p, kind="corp"))), fitted)


def test_the_smooth_curve_finds_the_true_frequency():
    x, frequency = curve(plot.reliability(*forecasts(20_000), kind="smooth", bandwidth=0.06))
    assert len(x) > 50
    assert abs(frequency - (0.1 + 0.7 * x)).max() < 0.03


def test_empty_bins_leave_no_gap():
    ax = plot.reliability([0, 1, 1, 1], [0.1, 0.1, 0.9, 0.9])
    assert_matches(curve(ax), [[0.1, 0.9], [0.5, 1]])


@pytest.mark.parametrize("band", ["consistency", "confidence"])
def test_a_nearly_empty_bin_is_drawn_faintly_beside_the_curve(band):
    y, p = np.r_[[0, 1] * 500, 1], np.repeat([0.1, 0.9, 0.5], [500, 500, 1])
    ax = plot.reliability(y, p, band=band)
    assert_matches(curve(ax), [[0.1, 0.9], [0.5, 0.5]])
    assert_matches(ax.lines[0].get_xydata().T, [[0.1, 0.5, 0.9], [0.5, 1, 0.5]])
    assert "Bin of under 5 cases" in legend(ax)


def test_the_histogram_shows_where_the_predictions_lie():
    y, p = forecasts(800)
    (strip,) = (patch for patch in plot.reliability(y, p).patches if patch.get_gid() == "scores")
    heights, edges, _ = strip.get_data()
    assert_matches(heights / heights.sum(), np.histogram(p, edges)[0] / len(p))
    assert not plot.reliability(y, p, distribution=False, band=None).patches


@pytest.mark.parametrize("kind", KINDS)
def test_rare_events_fill_the_axes(kind):
    y, p = rare()
    y[p.argmax()] = 1  # lifts the end of the curve, which must not flatten the rest
    ax = plot.reliability(y, p, kind=kind)
    x = curve(ax)[0]
    assert np.count_nonzero(x > 0) >= 5
    assert x.max() > 0.3 * ax.get_xlim()[1]
    assert ax.get_ylim()[1] < 0.06


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("risk", [0.0, 1e-9, 0.2, 0.5, 1.0])
def test_a_constant_forecast_is_one_visible_point(kind, risk):
    ax = plot.reliability([0, 1, 1, 1] * 3, [risk] * 12, kind=kind)
    x, frequency = curve(ax)
    np.testing.assert_allclose(x, risk, atol=1e-8)
    np.testing.assert_allclose(frequency, 0.75)
    assert ax.lines[0].get_marker() == "o"
    assert ax.get_xlim()[1] > risk and ax.get_ylim()[1] > 0.75


def test_a_band_is_drawn_where_noise_can_be_judged():
    def has_band(y, p, **options):
        return RANGE in legend(plot.reliability(y, p, **options))

    y, p = forecasts(200)
    assert has_band(y, p, groups=np.arange(200) // 4)
    assert has_band([0, 1], [0.2, 0.7], sample_weight=[50, 50], weight_kind="frequency")
    assert not has_band([0, 1], [0.2, 0.7])
    assert not has_band(y, p, groups=np.arange(200) % 4)
    assert not has_band(y, p, groups=np.arange(200) % 4, kind="smooth")
    assert not has_band(y, p, sample_weight=[1e4] + [1] * 199, weight_kind="sampling")
    assert not has_band(y, dict.fromkeys("abcd", p))


def test_repeated_rows_do_not_narrow_the_band():
    def width(*arrays, **options):
        _, lower, upper = outline(plot.reliability(*arrays, n_bins=3, **options).collections[0])
        return (upper - lower).mean()

    y, p, patient = (np.repeat(x, 9) for x in (*forecasts(300), np.arange(300)))
    assert width(y, p, groups=patient) > 2.5 * width(y, p)


def test_the_readme_figure_shows_a_repair():
    (ax,) = runpy.run_path(str(ROOT / "docs" / "figures.py"))["draw"]().axes
    raw, repaired = (abs(np.subtract(*curve(ax, index))).mean() for index in (0, 1))
    assert repaired < raw / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "quantile"}, "kind must be one of 'binned', 'equal_mass'"),
        ({"band": True}, "band must be one of"),
        ({"level": 95}, "level must be in"),
        ({"n_bins": 10**9}, "n_bins must be from 1 to 1,000"),
        ({"bandwidth": 0.1}, 'needs kind="smooth"'),
        ({"band": "confidence", "kind": "corp"}, "needs bins of independent rows"),
        ({"band": "confidence", "groups": np.arange(50)}, "needs bins of independent rows"),
        ({"band": "consistency", "groups": np.arange(50) % 3}, "under 10 groups"),
        ({"sample_weight": np.ones(50)}, "weight_kind"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        plot.reliability(*forecasts(50), **options)
