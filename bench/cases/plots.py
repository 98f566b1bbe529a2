"""Figures, from the arrays to a rendered image, beside the usual ways to draw them."""

import io
from functools import partial

import numpy as np

import fastcal
from bench.cases.decisions import PERCENTS, numpy_benefit, numpy_profit
from bench.inputs import binary
from bench.table import Case, Peer

BIN_COUNTS = 2, 5, 10, 20, 50, 100
STAKES = {"value": 100.0, "cost": 30.0}


def rendered(draw, **options):
    """Draws on new axes and saves them as PNG. The call gives the axes."""

    def render(y, p):
        from matplotlib.figure import Figure

        ax = Figure().subplots()
        draw(y, p, ax=ax, **options)
        ax.figure.savefig(io.BytesIO(), format="png")
        return ax

    return render


def ours(name, y, p, **options):
    getattr(fastcal.plot, name)(y, p, **options)


def sklearn_reliability(y, p, ax, strategy):
    """Without a band."""
    from sklearn.calibration import CalibrationDisplay

    CalibrationDisplay.from_predictions(y, p, n_bins=10, strategy=strategy, ax=ax, ref_line=False)
    ax.twinx().hist(p, 50, (0, 1), histtype="step")


def sklearn_corp(y, p, ax):
    """Without a band."""
    from sklearn.isotonic import IsotonicRegression

    fit = IsotonicRegression().fit(p, y)
    ax.plot(fit.X_thresholds_, fit.y_thresholds_)
    ax.twinx().hist(p, 50, (0, 1), histtype="step")


def relplot_smooth(y, p, ax):
    """Without a band."""
    import relplot

    diagram = relplot.prepare_rel_diagram(
        p, y, plot_confidence_band=False, plot_bag_lines=False, report_CE_std=False
    )
    ax.plot(diagram["mesh"], diagram["mu"])


def numpy_distribution(y, p, ax):
    counts = np.bincount(2 * np.minimum((p * 20).astype(np.intp), 19) + y, minlength=40)
    for own in counts[1::2], -counts[::2]:
        ax.stairs(own / abs(own.sum()), np.linspace(0, 1, 21))


def numpy_sensitivity(y, p, ax):
    """One sort serves every number of bins."""
    rising = p.argsort()
    p, n = p[rising], len(p)
    gaps = np.concatenate([[0], (p - y[rising]).cumsum()])
    by_width = [np.append(p.searchsorted(np.arange(k) / k), n) for k in BIN_COUNTS]
    by_mass = [np.arange(k + 1) * n // k for k in BIN_COUNTS]
    for cuts in by_width, by_mass:
        ax.plot(BIN_COUNTS, [abs(np.diff(gaps[own])).sum() / n for own in cuts])


def numpy_profit_plot(y, p, ax):
    thresholds, profit, *_ = numpy_profit(y, p, **STAKES)
    ax.plot(thresholds[1:], profit[1:])


def numpy_benefit_plot(y, p, ax):
    ax.plot(PERCENTS, numpy_benefit(y, p))


def sklearn_roc(y, p, ax):
    from sklearn.metrics import RocCurveDisplay

    RocCurveDisplay.from_predictions(y, p, ax=ax)


def first_line(ax):
    return ax.lines[0].get_xydata()


def all_heights(ax):
    return [patch.get_data().values for patch in ax.patches]


def all_lines(ax):
    return [line.get_ydata() for line in ax.lines]


def peak(ax):
    return ax.lines[0].get_ydata().max()


def area(ax):
    return np.trapezoid(*first_line(ax).T[::-1])


def figure(name, peer, draw, result=first_line, atol=1e-9, differs="", **options):
    """Only large inputs are timed: on small ones, either side's time is matplotlib's."""
    return Case(
        "_".join(["plot", name, *filter(None, [options.get("kind")])]),
        binary,
        peers={peer: Peer(rendered(draw), result, differs=differs)},
        ours=rendered(partial(ours, name), **options),
        sizes=[{"n": 1_000_000}],
        result=result,
        atol=atol,
    )


CASES = [
    figure("reliability", "scikit-learn", partial(sklearn_reliability, strategy="uniform")),
    figure(
        "reliability",
        "scikit-learn",
        partial(sklearn_reliability, strategy="quantile"),
        kind="equal_mass",
    ),
    figure("reliability", "scikit-learn", sklearn_corp, area, kind="corp"),
    figure(
        "reliability",
        "relplot",
        relplot_smooth,
        differs="it plots against the kernel's centre, and we against the mean forecast under it",
        kind="smooth",
    ),
    figure("distribution", "numpy", numpy_distribution, all_heights),
    figure("bin_sensitivity", "numpy", numpy_sensitivity, all_lines, n_bins=BIN_COUNTS),
    figure("profit", "numpy", numpy_profit_plot, peak, **STAKES),
    figure("net_benefit", "numpy", numpy_benefit_plot),
    figure("roc", "scikit-learn", sklearn_roc, area, atol=1e-4),  # our curve is thinned
]
