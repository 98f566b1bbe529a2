"""One-against-rest fits, and what they share with temperature: predicting and saving."""

import json
import pickle

import numpy as np
import pytest
from scipy.special import expit, softmax

import fastcal
from fastcal import multiclass, reference
from tests.multiclass.support import cifar, classifier, counts, network
from tests.support import ROOT, assert_matches

BINARY = ["isotonic", "platt", "beta", "venn_abers"]
Y, P = classifier(150, 3)
NEW = classifier(40, 3, seed=1)[1]
NAMES = ["win", "draw", "lose"]


@pytest.fixture(params=["isotonic", "temperature"])
def fitted(request):
    return multiclass.fit(np.array(NAMES)[Y], P, method=request.param, labels=NAMES)


@pytest.mark.parametrize("method", BINARY)
def test_twin(method):
    ours, twin = (home.fit(Y, P, method=method) for home in (multiclass, reference.multiclass))
    assert_matches(ours.predict(NEW), twin.predict(NEW), rtol=1e-6)


@pytest.mark.parametrize(
    "options", [{"sample_weight": counts(150)}, {"smooth": False}, {"from_logits": True}]
)
def test_options(options):
    y, values = network(150, 3) if "from_logits" in options else (Y, P)
    ours, twin = (home.fit(y, values, **options) for home in (multiclass, reference.multiclass))
    assert_matches(ours.predict(values), twin.predict(values))


def test_options_reach_the_binary_fit():
    curves = [
        fastcal.fit_isotonic(k == Y, P[:, k], strict=True).predict(NEW[:, k]) for k in range(3)
    ]
    expected = np.transpose(curves / np.sum(curves, axis=0))
    assert_matches(multiclass.fit(Y, P, strict=True).predict(NEW), expected)


@pytest.mark.parametrize("method", [*BINARY, "temperature"])
def test_rows_sum_to_1_with_zeros_and_a_class_never_seen(method):
    fitted = multiclass.fit(Y, np.c_[P.round(2), np.zeros(150)], method=method)
    predicted = fitted.predict(np.r_[np.eye(4), np.full((1, 4), 0.25)])
    assert (predicted > 0).all()
    assert_matches(predicted.sum(axis=1), np.ones(5))


def test_a_row_that_every_curve_rules_out_is_uniform():
    fitted = multiclass.fit([0, 1], [[0.9, 0.1, 0], [0.1, 0.9, 0]], smooth=False)
    assert_matches(fitted.predict([[0.1, 0.1, 0.8]]), np.full((1, 3), 1 / 3))


def test_scikit_learn():
    isotonic = pytest.importorskip("sklearn.isotonic")
    curves = [
        isotonic.IsotonicRegression(out_of_bounds="clip").fit(P[:, k], k == Y).predict(NEW[:, k])
        for k in range(3)
    ]
    expected = np.transpose(curves / np.sum(curves, axis=0))
    assert_matches(multiclass.fit(Y, P, smooth=False).predict(NEW), expected)


@pytest.mark.parametrize("method", [*BINARY, "temperature"])
def test_held_out_cifar_10_improves(method, shared_data):
    y, values = cifar(shared_data)
    values = values.astype(float)
    repaired = multiclass.fit(y[::2], values[::2], method=method).predict(values[1::2])
    for metric, share in [(multiclass.ece, 0.6), (multiclass.log_loss, 0.9)]:
        assert metric(y[1::2], repaired) < share * metric(y[1::2], values[1::2])


def test_options_that_have_no_meaning():
    with pytest.raises(ValueError, match="method"):
        multiclass.fit(Y, P, method="sigmoid")
    with pytest.raises(TypeError, match="axis"):
        multiclass.fit(Y, P, axis=0)


def test_columns_are_found_by_their_labels(fitted):
    columns = dict(zip(NAMES, NEW.T, strict=True))
    assert_matches(fitted.predict(dict(sorted(columns.items()))), fitted.predict(NEW))
    with pytest.raises(ValueError, match="'win' belongs in column 0"):
        fitted.predict(dict(zip(["lose", "win", "tie"], NEW.T, strict=True)))


def test_missing_empty_and_wrong_rows(fitted):
    gappy = NEW.copy()
    gappy[3, 1] = np.nan
    expected = fitted.predict(NEW)
    expected[3] = np.nan
    assert_matches(fitted.predict(gappy, nan_policy="omit"), expected)
    assert fitted.predict(NEW[:0]).shape == (0, 3)
    for values, cause in [
        (gappy, "missing"),
        (np.log(NEW), "logits"),
        (NEW / 2, "sum to 1"),
        (np.eye(4), "fitted to 3 classes"),
        (NEW[0], "shape"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fitted.predict(values)


def test_a_fit_to_logits_refuses_probabilities():
    with pytest.raises(ValueError, match="fitted to logits"):
        multiclass.fit(Y, np.log(P), from_logits=True).predict(NEW)


def test_dask_arrays_stay_lazy(fitted):
    da = pytest.importorskip("dask.array")
    predicted = fitted.predict(da.from_array(NEW, ((15, 0, 25), (2, 1))))
    assert isinstance(predicted, da.Array)
    assert_matches(predicted.compute(), fitted.predict(NEW))
    faulty = fitted.predict(da.from_array(NEW / 2, 15))
    with pytest.raises(ValueError, match="sum to 1"):
        faulty.compute()
    with pytest.raises(ValueError, match="fitted to 3 classes"):
        fitted.predict(da.eye(4))
    with pytest.raises(TypeError, match="in-memory"):
        multiclass.fit(Y, da.from_array(P))


def test_one_logit_a_row_stays_lazy():
    da = pytest.importorskip("dask.array")
    z = np.log(P[:, 0] / P[:, 1])
    fitted = fastcal.fit_temperature(Y == 0, z)
    assert_matches(fitted.predict(da.from_array(z, 40)).compute(), fitted.predict(z))
    with pytest.raises(TypeError, match="in-memory"):
        fastcal.fit_temperature(Y == 0, da.from_array(z))


def test_a_dask_frame_keeps_each_class_under_its_name(fitted):
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(NEW, columns=NAMES)
    for columns in (NAMES, sorted(NAMES)):
        predicted = fitted.predict(dd.from_pandas(frame[columns], npartitions=3)).compute()
        assert_matches(predicted[NAMES].to_numpy(), fitted.predict(NEW))


@pytest.mark.parametrize("method", [*BINARY, "temperature"])
@pytest.mark.parametrize("labels", [None, np.array(NAMES), np.array([3, 1, 2]), [0.5, "β", True]])
def test_the_same_bits_after_saving_or_pickling(method, labels, tmp_path):
    y = Y if labels is None else [labels[k] for k in Y]
    fitted = multiclass.fit(y, P.round(3), method=method, labels=labels)
    fitted.save(tmp_path / "fitted.json")
    for other in (fastcal.load(tmp_path / "fitted.json"), pickle.loads(pickle.dumps(fitted))):
        assert other == fitted
        assert other.predict(NEW).tobytes() == fitted.predict(NEW).tobytes()


def test_version_1_files_keep_their_meaning():
    """The formulas of docs/multiclass.md, on the numbers in the files."""
    z, p = np.array([[2.0, 0, -1]]), np.array([[0.75, 0.25, 0]])
    for name, values, expected in [
        ("temperature", z, softmax(z / 1.5, axis=1)),
        ("temperature_binary", p[0], expit(np.log([3, 1 / 3, 1 / 99]) / 2)),
        ("one_vs_rest", p, np.array([[0.7, 0.3, 0.1]]) / 1.1),
    ]:
        assert_matches(fastcal.load(ROOT / f"tests/saved/{name}.json").predict(values), expected)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("temperature", {"temperature": 0}, "temperature"),
        ("temperature", {"temperature": -1.5}, "temperature"),
        ("temperature", {"n_classes": 4}, "labels"),
        ("temperature", {"n_classes": 1, "labels": None}, "n_classes"),
        ("temperature", {"labels": ["a", "a", "b"]}, "labels"),
        ("temperature", {"from_logits": False}, "eps"),
        ("temperature", {"from_logits": 1}, "from_logits"),
        ("temperature_binary", {"labels": ["a", "b"]}, "labels"),
        ("one_vs_rest", {"labels": ["a", "b"]}, "labels"),
        (
            "one_vs_rest",
            {"calibrator": {"kind": "isotonic", "axis": -1, "names": None, "x": [0], "y": [0]}},
            "one for each class",
        ),
    ],
)
def test_a_field_that_no_fit_could_give_is_named(name, changes, cause, tmp_path):
    saved = json.loads((ROOT / f"tests/saved/{name}.json").read_text(encoding="utf-8"))
    (tmp_path / "fitted.json").write_text(json.dumps(saved | changes))
    with pytest.raises(ValueError, match=cause):
        fastcal.load(tmp_path / "fitted.json")
