"""Distributions, bin sensitivity, and ROC, profit and decision curves."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from fastcal import plot, reference
from tests.plot.drawn import curve, legend
from tests.support import assert_matches, forecasts

VOUCHER = {"value": 100, "cost": 50}


@pytest.mark.parametrize("scale", [1, 0.01])
def test_each_class_has_its_histogram(scale):
    y, p = forecasts(800)
    events, non_events = plot.distribution(y, scale * p, n_bins=8).patches
    for patch, own, sign in (events, p[y == 1], 1), (non_events, p[y == 0], -1):
        heights, edges, _ = patch.get_data()
        assert_matches(edges, np.linspace(0, scale, 9))
        assert_matches(sign * heights, np.histogram(own, 8, (0, 1))[0] / len(own))


def test_a_prediction_at_the_end_of_the_axis_is_counted():
    events, non_events = plot.distribution([1, 1], [0.01, 0.1], n_bins=2).patches
    assert events.get_data().values.tolist() == [0.5, 0, 0.5]
    assert not non_events.get_data().values.any()


def test_bin_sensitivity_draws_ece_and_ace():
    y, p = forecasts(800)
    ax = plot.bin_sensitivity(y, p, n_bins=np.array([20, 3, 8]))
    for index, metric in enumerate([reference.ece, reference.ace]):
        errors = [metric(y, p, n_bins=count) for count in (3, 8, 20)]
        assert_matches(curve(ax, index), [[3, 8, 20], errors])


@pytest.mark.parametrize("n_bins", [10, [], [0], [2.5], [10**7], range(1, 10**9)])
def test_bad_numbers_of_bins(n_bins):
    with pytest.raises((TypeError, ValueError), match="n_bins"):
        plot.bin_sensitivity([0, 1], [0.2, 0.8], n_bins=n_bins)


def test_roc_matches_scikit_learn_on_tied_real_scores():
    y, p = forecasts(800, decimals=2)
    ax = plot.roc(y, 40 * p - 20)
    assert_matches(curve(ax), roc_curve(y, p, drop_intermediate=False)[:2])
    assert legend(ax) == [f"AUC {reference.roc_auc(y, p):.3f}", "Chance"]


def test_a_thinned_roc_curve_keeps_its_shape():
    y, p = forecasts(50_000)
    p[p < 0.3] = 0  # one long straight stretch, whose ends must both stay
    (x, height), (false, true, _) = curve(plot.roc(y, p)), roc_curve(y, p)
    assert abs(np.interp(false + true, x + height, height) - true).max() < 0.002


def test_profit_steps_follow_the_definition():
    y, p = forecasts(300, decimals=1)
    ax = plot.profit(y, p, **VOUCHER)
    thresholds, profits = curve(ax)
    for t in 0, 0.05, 0.3, 0.31, 0.99, 1:
        assert profits[thresholds.searchsorted(t)] == (100 * y - 50)[p >= t].sum()
    earned = (100 * y - 50)[p > 0.5].sum()
    assert legend(ax) == [
        f"Model (rule earns {earned:,}; peak {profits.max():,.0f})",
        "Rule: act above 0.5",
    ]


@pytest.mark.parametrize("sample", [forecasts(50_000), ([1, 0], [1.0, 0.5]), ([1, 1], [0, 0.5])])
def test_the_marker_sits_on_the_peak(sample):
    line, twin = (
        plot.profit(*sample, **VOUCHER).lines[0],
        reference.profit_curve(*sample, **VOUCHER),
    )
    assert line.get_xydata()[line.get_markevery()].tolist() == [
        [twin.best_threshold, twin.best_profit]
    ]


def test_stakes_for_each_case_have_no_single_threshold():
    ax = plot.profit([0, 0, 1], [0.9, 0.2, 0.1], value=[100, 100, 1], cost=50)
    assert legend(ax) == ["Model (rule earns -50; no threshold pays)"]


def test_a_later_model_with_a_higher_peak_stays_in_view():
    y, p = forecasts(2000)
    ax = plot.profit(y, p, value=100, cost=70)
    plot.profit(y, 0.1 + 0.8 * y, value=100, cost=70, ax=ax)
    assert ax.get_ylim()[1] > 30 * y.sum()


def test_a_loss_at_the_rule_stays_in_view():
    y, p = forecasts(2000)
    loss = reference.profit_curve(y, p**0.1, value=100, cost=70).rule_profit
    assert plot.profit(y, p**0.1, value=100, cost=70).get_ylim()[0] < loss < -10_000


@pytest.mark.parametrize(("cost", "loss"), [(0, 0), (40, -80)])
def test_a_curve_that_never_pays_stays_in_view(cost, loss):
    low, high = plot.profit([0, 0], [0.2, 0.7], value=100, cost=cost).get_ylim()
    assert low < loss and high > 0.1


def test_decision_curves():
    y, p = forecasts(800)
    ax = plot.net_benefit(y, p, thresholds=[0.4, 0.1, 0.25])
    twin = reference.net_benefit(y, p, thresholds=[0.1, 0.25, 0.4])
    assert_matches(curve(ax), [twin.thresholds, twin.net_benefit])
    assert_matches(ax.lines[1].get_ydata(), twin.treat_all)


def test_decision_curves_of_rare_events_use_small_thresholds():
    y, p = forecasts(800)
    assert_matches(curve(plot.net_benefit(y, p / 100))[0], np.arange(100) / 10_000)
