"""The multiclass metrics against their twins, peers and known values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcal
from fastcal import multiclass, reference
from fastcal._inputs.containers import BLOCK
from fastcal.kernels._class_sweep import ROWS, WIDE
from tests.multiclass.support import cifar, classifier, counts, network
from tests.support import assert_matches

KINDS = ["top_label", "classwise"]
SHAPES = [(1, 2), (50, 3), (ROWS + 1, 10), (70, WIDE - 1), (70, WIDE), (45, 1001)]


def assert_all_match(y, P, **options):
    for name in ("ece", "mce", "ace"):
        for kind in KINDS:
            ours, twin = (getattr(home, name) for home in (multiclass, reference.multiclass))
            assert_matches(ours(y, P, kind=kind, **options), twin(y, P, kind=kind, **options))
    for name in ("brier_score", "log_loss"):
        ours, twin = (getattr(home, name) for home in (multiclass, reference.multiclass))
        assert_matches(ours(y, P, **options), twin(y, P, **options))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("from_logits", [False, True])
def test_twins(shape, order, from_logits):
    y, P = (network if from_logits else classifier)(*shape)
    assert_all_match(y, np.asarray(P, order=order), from_logits=from_logits)


@pytest.mark.parametrize("shape", [(ROWS + 1, 10), (45, 1001)])
@pytest.mark.parametrize("from_logits", [False, True])
def test_float32_is_summed_in_float64(shape, from_logits):
    y, P = (network if from_logits else classifier)(*shape)
    assert_all_match(y, P.astype(np.float32), from_logits=from_logits)


@pytest.mark.parametrize("shape", [(BLOCK + 5, 3), (3000, 100)])
def test_rows_in_several_blocks(shape):
    y, P = classifier(*shape)
    w = counts(len(y))
    for kind in KINDS:
        expected = reference.multiclass.ece(y, P, kind=kind, sample_weight=w)
        assert_matches(multiclass.ece(y, P, kind=kind, sample_weight=w), expected)
        assert_matches(multiclass.ece(y, P.astype(">f8"), kind=kind, sample_weight=w), expected)
        assert_matches(
            multiclass.ece(y, np.log(P), kind=kind, sample_weight=w, from_logits=True), expected
        )
    assert_matches(multiclass.log_loss(y, P), reference.multiclass.log_loss(y, P))


@given(st.data(), st.sampled_from([2, 3, 5, WIDE + 1]))
def test_votes_with_ties_zeros_and_values_on_edges(data, n_classes):
    classes = st.integers(0, n_classes - 1)
    ballots = st.lists(st.sampled_from([0, 1, n_classes - 1]), min_size=10, max_size=10)
    rows = data.draw(st.lists(st.tuples(classes, ballots), min_size=1, max_size=20))
    y = np.array([label for label, _ in rows])
    P = np.array([np.bincount(votes, minlength=n_classes) / 10 for _, votes in rows])
    assert_all_match(y, P)
    correct, confidence = multiclass.top_label(y, P)
    assert correct.tolist() == (P.argmax(axis=1) == y).tolist()
    assert confidence.tolist() == P.max(axis=1).tolist()


def test_a_whole_weight_repeats_its_row():
    y, P = classifier(200, 4)
    w = counts(200)
    assert_all_match(y, P, sample_weight=w)
    repeated = (np.repeat(array, w.astype(int), axis=0) for array in (y, P))
    options = {"kind": "classwise", "norm": "l2", "debias": True}
    assert_matches(
        multiclass.ece(y, P, sample_weight=w, weight_kind="frequency", **options),
        multiclass.ece(*repeated, **options),
    )
    with pytest.raises(ValueError, match="weight_kind"):
        multiclass.ece(y, P, sample_weight=w, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {"n_bins": 15, "closed": "right"},
        {"norm": "l2"},
        {"norm": "l2", "debias": True, "strategy": "quantile"},
        {"norm": "l2", "debias": True, "sample_weight": counts(300), "weight_kind": "sampling"},
    ],
)
def test_options_of_the_binary_ece(kind, options):
    y, P = classifier(300, 4)
    expected = reference.multiclass.ece(y, P, kind=kind, **options)
    assert_matches(multiclass.ece(y, P, kind=kind, **options), expected)


def test_curves():
    y, P = classifier(300, 4)
    assert_matches(multiclass.reliability_curve(y, P), reference.multiclass.reliability_curve(y, P))
    curves = multiclass.reliability_curve(y, P, kind="classwise")
    for k, twin in enumerate(reference.multiclass.reliability_curve(y, P, kind="classwise")):
        for field in ("count", "mean_prob", "frequency", "lower", "upper"):
            assert_matches(getattr(curves, field)[k], getattr(twin, field))


def test_min_count_leaves_out_classes_without_a_full_bin():
    y, P = (
        [0, 1, 2, 2],
        [[0.25, 0.05, 0.7], [0.25, 0.15, 0.6], [0.25, 0.35, 0.4], [0.25, 0.45, 0.3]],
    )
    assert multiclass.mce(y, P, kind="classwise") == pytest.approx(0.85)
    assert multiclass.mce(y, P, kind="classwise", min_count=4) == 0
    with pytest.raises(ValueError, match="no bin reaches min_count=5"):
        multiclass.mce(y, P, kind="classwise", min_count=5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_round_confidence_falls_in_the_same_bin_in_every_type(dtype):
    y, P = [0, 1], np.array([[0.7, 0.3], [0.75, 0.25]], dtype)
    assert multiclass.ece(y, P) == pytest.approx(0.225, abs=1e-3)
    assert multiclass.ece(y, P, closed="right") == pytest.approx(0.525, abs=1e-3)
    assert fastcal.ece(*multiclass.top_label(y, P)) == multiclass.ece(y, P)


def test_a_confidence_of_1_shares_the_last_bin():
    assert multiclass.ece([0, 1], [[0.92, 0.08], [1, 0]]) == pytest.approx(0.46)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_clipping_does_not_depend_on_dtype(dtype):
    P = np.array([[0, 1], [0, 1]], dtype)
    assert multiclass.log_loss([0, 1], P) == pytest.approx(17.269388)
    assert multiclass.log_loss([0, 1], P, eps=0) == np.inf


def test_logits_of_any_size():
    z = np.array([[1e4, 0, -np.inf], [-1e300, -1e300, -2e300]])
    assert multiclass.top_label([0, 1], z, from_logits=True)[1].tolist() == [1, 0.5]
    assert multiclass.log_loss([1, 1], z, from_logits=True, eps=0) == pytest.approx(5000.346574)
    assert multiclass.brier_score([2, 1], z, from_logits=True) == pytest.approx(1.25)


def test_classes_absent_from_y():
    y, P = [1, 1], [[0.1, 0.9, 0], [0.2, 0.7, 0.1]]
    assert multiclass.log_loss(y, P) == pytest.approx(0.231018, abs=1e-6)
    assert_all_match(np.array(y), np.array(P))


def test_two_classes_agree_with_the_binary_metrics():
    y, P = classifier(200, 2)
    assert_matches(multiclass.brier_score(y, P), 2 * fastcal.brier_score(y, P[:, 1]))
    assert_matches(multiclass.log_loss(y, P), fastcal.log_loss(y, P[:, 1]))
    assert_matches(multiclass.ece(y, P, kind="classwise"), fastcal.ece(y, P[:, 1]))


def test_scikit_learn():
    pytest.importorskip("sklearn", "1.7")  # the first with a multiclass Brier score
    metrics = pytest.importorskip("sklearn.metrics")
    y, P = classifier(300, 5)
    for name, theirs in [("log_loss", metrics.log_loss), ("brier_score", metrics.brier_score_loss)]:
        ours = getattr(multiclass, name)(y, P, sample_weight=counts(300))
        assert_matches(ours, theirs(y, P, sample_weight=counts(300)))


def test_torchmetrics():
    torch = pytest.importorskip("torch")
    functional = pytest.importorskip("torchmetrics.functional.classification")
    y, P = map(torch.from_numpy, classifier(300, 5))
    for norm, ours in [("l1", multiclass.ece), ("max", multiclass.mce)]:
        theirs = functional.multiclass_calibration_error(P, y, 5, norm=norm).item()
        assert ours(y, P, n_bins=15) == pytest.approx(theirs, abs=1e-6)


def test_cifar_10(shared_data):
    y, P = cifar(shared_data)
    assert multiclass.top_label(y, P)[0].mean() == 0.9359
    assert multiclass.ece(y, P, n_bins=15) == pytest.approx(0.039780, abs=5e-7)
    assert_all_match(y, P)
