"""The figures of a study and of a sweep show their numbers."""

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from fastcal import study
from fastcal.plot import study as figures

SMALL = {"n_replicates": 12, "n_samples": 80}


@pytest.fixture(scope="module")
def result():
    return study.run(**SMALL)


@pytest.fixture(scope="module")
def crossed():
    return study.sweep(floor=[0.01, 1e-6, 1e-3], profiles=["paper", "logit"], **SMALL)


@pytest.fixture
def ax():
    return Figure().subplots()


def names_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label)


def test_errors(result, ax):
    assert figures.errors(result, ax=ax) is ax
    shown = {names_of(ax)[int(row)]: ece for ece, row in line(ax, "Ensemble").get_xydata()}
    assert shown == pytest.approx({name: result.summary()[name].ece for name in study.PAPER_POOLS})


def test_win_rates(result, ax):
    widths = [bar.get_width() for bar in figures.win_rates(result, ax=ax).patches]
    assert widths == [result.summary()[name].win_rate for name in names_of(ax)]


def test_decomposition(result, ax):
    widths = [bar.get_width() for bar in figures.decomposition(result, ax=ax).patches]
    own = [result.summary()[name] for name in names_of(ax)]
    assert widths == [each.reliability for each in own] + [each.resolution for each in own]


@pytest.mark.parametrize("stage", ["raw", "platt", "isotonic"])
def test_recalibration(result, ax, stage):
    shown = line(figures.recalibration(result, ax=ax), stage.capitalize()).get_xdata()
    assert list(shown) == [result.summary(stage)[name].ece for name in names_of(ax)]


def test_a_sweep_is_drawn_at_the_held_settings(crossed, ax):
    figures.sweep(crossed, "floor", metric="brier", stage="platt", profiles="logit", ax=ax)
    floors = [1e-6, 1e-3, 0.01]
    runs = [study.run(floor=floor, profiles="logit", **SMALL) for floor in floors]
    expected = [floors, [each.summary("platt")["median"].brier for each in runs]]
    np.testing.assert_array_equal(line(ax, "median").get_data(), expected)
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "setting must be one of 'floor', 'profiles'"),
        ({"setting": "floor"}, ValueError, "pass profiles= one of"),
        ({"setting": "floor", "noise": 0.1}, TypeError, "noise is not another setting"),
        ({"setting": "profiles", "floor": 0.01, "metric": "auc"}, ValueError, "metric must be"),
    ],
)
def test_an_ambiguous_request_is_refused(crossed, ax, options, error, message):
    with pytest.raises(error, match=message):
        figures.sweep(crossed, ax=ax, **options)


def test_the_wrong_kind_of_result_is_named(crossed, ax):
    with pytest.raises(TypeError, match=r"study\.run returns; got Sweep"):
        figures.errors(crossed, ax=ax)


def test_one_replicate_and_awkward_names_are_drawn(tmp_path):
    options = {"n_replicates": 1, "pools": {r"$\nocommand$": "mean", "_mine": "median"}}
    with matplotlib.rc_context({"axes.prop_cycle": matplotlib.cycler(color=["#ff00ff"])}):
        paths = figures.save(study.run(**options), tmp_path / "new")
    swept = study.sweep(floor=[0.0, 1e-6, 0.1], **options)
    assert len(paths) == 4
    assert (imread(paths[0])[..., :3] == (1, 0, 1)).all(axis=-1).any()  # the user's colour
    assert figures.save(swept, tmp_path) == [tmp_path / "floor.png"]
    legend = figures.sweep(swept, ax=Figure().subplots()).get_legend()
    assert " _mine" in [text.get_text() for text in legend.get_texts()]


def test_a_crossed_sweep_has_a_figure_for_each_slice(tmp_path):
    result = study.sweep(n_calibration=[20, 50], profiles=["logit"], **SMALL)
    assert [path.stem for path in figures.save(result, tmp_path)] == [
        "n_calibration-profiles=logit",
        "profiles-n_calibration=20",
        "profiles-n_calibration=50",
    ]
