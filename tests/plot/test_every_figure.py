"""What holds for all figures: input, several models, style, names and size."""

import io
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

from fastcal import plot
from fastcal.plot._style import COLOURS
from tests.plot.drawn import everything, legend
from tests.support import assert_matches, forecasts, run_python

FIGURES = {
    **{k: partial(plot.reliability, kind=k) for k in ("binned", "equal_mass", "corp", "smooth")},
    "distribution": plot.distribution,
    "bin_sensitivity": plot.bin_sensitivity,
    "profit": partial(plot.profit, value=100, cost=30),
    "net_benefit": plot.net_benefit,
    "roc": plot.roc,
}
Y, P = forecasts(300)


@pytest.fixture(params=FIGURES)
def draw(request):
    return FIGURES[request.param]


def colours(ax):
    """Of the models, in the legend's order."""
    handles = [h for h in ax.get_legend_handles_labels()[0] if not h.get_gid()]
    found = [h.get_color() if h in ax.lines else h.get_edgecolor() for h in handles]
    return list(dict.fromkeys(map(to_hex, found)))


def svg(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    return file.getvalue()


def test_the_given_axes_are_used_and_keep_their_labels(draw):
    ax = pyplot.subplots()[1]
    ax.set_xlabel("Risk")
    assert draw(Y, P, ax=ax) is ax
    assert (len(pyplot.get_fignums()), ax.get_xlabel()) == (1, "Risk")
    assert ax.get_ylabel()


def test_models_share_axes_in_one_call_or_in_several(draw):
    together = draw(Y, pd.DataFrame({"raw": P, "squared": P**2}))
    in_turn = draw(Y, P**2, label="squared", ax=draw(Y, pd.Series(P, name="raw")))
    assert legend(in_turn) == legend(together)
    assert colours(in_turn) == colours(together) == [colour.lower() for colour in COLOURS[:2]]
    assert_matches(np.sort(everything(in_turn)), np.sort(everything(together)))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_lone_column_names_its_model(table):
    assert legend(plot.distribution(Y, table({"forest": P}))) == ["forest"]


def test_input_as_people_hold_it(draw):
    expected = everything(draw(Y, P))
    labels = pl.Series(np.where(Y, "left", "stayed"))
    assert_matches(everything(draw(labels, P.tolist(), pos_label="left")), expected)
    assert_matches(everything(draw(2 * Y - 1, np.log(P / (1 - P)), from_logits=True)), expected)


def test_a_weight_repeats_its_row(draw):
    options = {"band": None} if getattr(draw, "func", None) is plot.reliability else {}
    w = np.arange(len(Y)) % 3
    repeated = draw(Y.repeat(w), P.repeat(w), **options)
    assert_matches(everything(draw(Y, P, sample_weight=w, **options)), everything(repeated))


def test_models_are_drawn_on_shared_rows_and_the_legend_says_so(draw):
    models = {"full": P, "gappy": np.r_[[np.nan] * 7, P[7:] ** 2]}
    with pytest.raises(ValueError, match=r"missing.*position 0 for model 'gappy'"):
        draw(Y, models)
    assert not pyplot.get_fignums()
    ax = draw(Y, models, nan_policy="omit")
    assert_matches(everything(ax), everything(draw(Y[7:], {k: p[7:] for k, p in models.items()})))
    assert draw(Y, P, ax=ax).get_legend().get_title().get_text() == "7 incomplete rows left out"


def test_names_stay_text(draw):
    drawing = svg(draw(Y, {r"$5 or $\oops": P, "_hidden": P**2, "<b>": P**3}))
    assert all(name in drawing for name in (r"$5 or $\oops", "_hidden", "&lt;b&gt;"))


def test_the_users_style_is_followed_and_left_alone(draw):
    with matplotlib.rc_context({"axes.prop_cycle": pyplot.cycler(color=["#d62728", "k"])}):
        before = dict(matplotlib.rcParams)
        assert colours(draw(Y, {"a": P, "b": P**2})) == ["#d62728", "#000000"]
        assert dict(matplotlib.rcParams) == before
    ax = pyplot.subplots()[1]
    ax.set_prop_cycle(color=["tab:green"])
    assert colours(draw(Y, {"a": P}, ax=ax)) == [to_hex("tab:green")]


def test_a_new_figure_has_the_area_of_the_users_style(draw):
    with matplotlib.rc_context({"figure.figsize": (9, 4)}):
        assert draw(Y, P).figure.get_size_inches().prod() == pytest.approx(36)


def test_guides_show_on_a_dark_background():
    with pyplot.style.context("dark_background"):
        assert to_hex(plot.roc(Y, P).lines[-1].get_color()) == "#ffffff"


def test_no_two_of_many_models_look_alike():
    ax = plot.net_benefit(Y, np.tile(P, (25, 1)), axis=-1)
    assert len({(line.get_color(), line.get_marker()) for line in ax.lines[:25]}) == 25
    ax.figure.canvas.draw()
    assert ax.get_legend().get_window_extent().x0 >= ax.get_window_extent().x1


def test_a_figure_does_not_grow_with_the_rows(draw):
    ax = draw(*forecasts(300_000))
    assert len(everything(ax)) < 5000  # x and y of a thousand steps, and the guides
    assert len(svg(ax)) < 80_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_prob": 100 * P}, "percentages"),
        ({"y_prob": np.c_[1 - P, P]}, r"P\[:, 1\]"),
        ({"y_prob": np.tile(P, (101, 1)), "axis": -1}, "101 models are too many"),
        ({"y_prob": {"a": P, "b": P}, "label": "one"}, "a list of 2 names"),
        ({"y_prob": {1: P, "1": P}}, "two models are named '1'"),
        ({"y_prob": P, "ax": np.array([None])}, "ax must be one matplotlib Axes"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot.distribution(Y, **arguments)


def test_without_matplotlib_the_error_gives_the_install_command():
    code = """
        import sys
        sys.modules["matplotlib"] = None
        import fastcal.plot
        try:
            fastcal.plot.reliability([0, 1], [0.2, 0.8])
        except ImportError as error:
            print(error)
    """
    assert 'pip install "fastcal[plot]"' in run_python(code)
