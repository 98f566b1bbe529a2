"""Matrices and labels as people hold them, and the faults that must be named."""

import io
import tracemalloc

import numba
import numpy as np
import pytest

import fastcal
from fastcal import multiclass
from fastcal._inputs.class_reading import MAX_CLASSES
from fastcal._inputs.containers import BLOCK
from tests.multiclass.support import classifier, counts, network
from tests.support import assert_matches

Y, P = classifier(60, 3)
NAMES = ["win", "draw", "lose"]
NAMED = np.array(NAMES)[Y]

FUNCTIONS = {
    "ece": multiclass.ece,
    "classwise": lambda *data, **options: multiclass.ace(*data, kind="classwise", **options),
    "brier_score": multiclass.brier_score,
    "log_loss": multiclass.log_loss,
    "fit": lambda *data, **options: multiclass.fit(*data, **options).predict(P),
    "temperature": lambda *data, **options: (
        multiclass.fit(*data, method="temperature", **options).temperature
    ),
}


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return FUNCTIONS[request.param]


def changed(array, place, value):
    array = np.array(array, float)
    array[place] = value
    return array


def test_numpy_in_any_layout(function, tmp_path):
    np.save(tmp_path / "P.npy", P)
    forms = [
        P.tolist(),
        list(P),
        P.astype(">f8"),
        P.astype(object),
        np.repeat(P, 2, axis=1)[:, ::2],
        P[::-1].copy()[::-1],
        np.ma.array(P),
        np.load(tmp_path / "P.npy", mmap_mode="r"),
    ]
    for form in forms:
        assert_matches(function(Y, form), function(Y, P))
    for y in (Y.tolist(), Y[:, None], Y.astype(np.uint8), Y.astype(">i4"), Y.astype(float)):
        assert_matches(function(y, P), function(Y, P))


def test_pandas(function):
    pd = pytest.importorskip("pandas")
    frame, expected = pd.DataFrame(P, np.arange(60)[::-1], NAMES), function(Y, P)
    for y in (Y, pd.Series(Y, dtype="Int64"), pd.Series(NAMED), pd.Categorical(NAMED)):
        assert_matches(function(y, frame), expected)
        assert_matches(function(y, frame.astype("Float64")), expected)


def test_polars_and_arrow(function):
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    columns = dict(zip(NAMES, P.T, strict=True))
    for y, table in [
        (pl.Series(NAMED), pl.DataFrame(columns)),
        (pa.array(NAMED), pa.table(columns)),
        (NAMED, columns),
        (Y, pl.Series(P)),
    ]:
        assert_matches(function(y, table), function(Y, P))


def test_tensors():
    torch = pytest.importorskip("torch")
    y, z = map(torch.from_numpy, network(500, 50))
    for dtype in (torch.bfloat16, torch.float16, torch.float32):
        probabilities = z.to(dtype).requires_grad_().softmax(1)
        exact = probabilities.detach().double().numpy()
        expected = fastcal.reference.multiclass.brier_score(y.numpy(), exact)
        assert_matches(multiclass.brier_score(y, probabilities), expected)


def test_the_order_of_labels_is_the_order_of_columns(function):
    assert_matches(function(NAMED, P, labels=NAMES), function(Y, P))
    assert_matches(function(np.array([7, -1, 3])[Y], P, labels=[7, -1, 3]), function(Y, P))
    assert_matches(function(2 - Y, P, labels=np.array([2, 1, 0])), function(Y, P))


def test_labels_are_not_sorted():
    labels = ["win", "lose"]
    loss = multiclass.log_loss(labels, [[0.8, 0.2], [0.3, 0.7]], labels=labels)
    assert loss == pytest.approx(0.289909, abs=1e-6)


def test_a_csv_header_of_numbers_names_the_classes():
    table = {"3": P[:, 2], "1": P[:, 0], "2": P[:, 1]}
    assert_matches(multiclass.log_loss(Y + 1, table), multiclass.log_loss(Y, P))
    with pytest.raises(ValueError, match="names or their positions"):
        multiclass.log_loss(Y % 2 + 1, table)


@pytest.mark.parametrize("n_classes", [3, 10, 1000])
@pytest.mark.parametrize("layout", ["%.2f", "%.3f", "%.4f", "%.6f", "%.3g", "%.4g", "%.2e"])
def test_rows_saved_with_few_digits(n_classes, layout):
    y, exact = classifier(200, n_classes)
    file = io.StringIO()
    np.savetxt(file, exact, layout)
    for dtype in (np.float64, np.float32):
        rounded = np.loadtxt(file.getvalue().splitlines(), dtype)
        expected = fastcal.reference.multiclass.brier_score(y, rounded)
        assert_matches(multiclass.brier_score(y, rounded), expected)


@pytest.mark.parametrize(
    "row",
    [
        [0.5, 0.3, 0.1],
        [0.33, 0.33, 0.32],
        [0.333, 0.333, 0.331],
        [0, 0, 0],
        [1, 1, 0],
        P[0] * 0.999,
    ],
)
def test_rows_that_do_not_sum_to_1(function, row):
    with pytest.raises(ValueError, match="row 41 sums to"):
        function(Y, changed(P, 41, row))


def test_a_missing_column_is_noticed_among_many():
    y, wide = classifier(200, 1000)
    with pytest.raises(ValueError, match="Every class needs a column"):
        multiclass.ece(y % 999, wide[:, 1:].astype(np.float32))


@pytest.mark.parametrize(
    ("y", "values", "options", "cause"),
    [
        (Y, network(60, 3)[1], {}, "logits"),
        (Y, 100 * P, {}, "percent"),
        (Y, changed(P, 5, [0.6, 0.5, -0.1]), {}, r"\(5, 2\)"),
        (Y, changed(P, (5, 1), np.nan), {}, r"missing.*\(5, 1\).*nan_policy"),
        (changed(Y, 5, np.nan), P, {}, "y_true is missing.*position 5"),
        (Y + 1, P, {}, "y_true is 3.*labels="),
        (Y - 1, P, {}, "y_true is -1"),
        (changed(Y, 5, 0.5), P, {}, "0.5 at position 5"),
        (NAMED, P, {}, "labels="),
        (NAMED, P, {"labels": ["win", "draw", "loss"]}, "'lose'.*not among"),
        (Y, P, {"labels": [0, 1]}, "2 labels but 3 columns"),
        (Y, P, {"labels": [0, 1, 1]}, "more than once"),
        (np.eye(3)[Y], P, {}, "argmax"),
        (P, Y, {}, "swapped"),
        (Y, P.T, {}, "last axis"),
        (Y, P[None], {}, "shape"),
        (Y[:0], P[:0], {}, "empty"),
        (Y, P, {"sample_weight": changed(np.ones(60), 5, -1)}, "sample_weight.*position 5"),
        (Y, P, {"sample_weight": changed(np.ones(60), 5, np.nan)}, "sample_weight.*position 5"),
        (Y, P, {"sample_weight": np.zeros(60)}, "all weights are zero"),
        (Y, P * np.nan, {"nan_policy": "omit"}, "no rows are left"),
        (Y, changed(P, (5, 1), np.inf), {"from_logits": True}, r"inf at position \(5, 1\)"),
        (Y, changed(P, 5, -np.inf), {"from_logits": True}, "all of row 5"),
    ],
)
def test_the_cause_is_named(function, y, values, options, cause):
    with pytest.raises(ValueError, match=cause):
        function(y, values, **options)


@pytest.mark.parametrize("n_classes", [5, 43])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_fault_is_found_in_every_column(n_classes, order, dtype):
    y, clean = classifier(20, n_classes)
    for k in range(n_classes):
        for value, logits in [(np.nan, False), (-1e-9, False), (np.nan, True), (np.inf, True)]:
            values = clean.astype(dtype, order)
            values[k % 20, k - 1] += values[k % 20, k]
            values[k % 20, k] = value
            for metric in (multiclass.ece, multiclass.brier_score, multiclass.log_loss):
                with pytest.raises(ValueError, match=rf"\({k % 20}, {k}\)"):
                    metric(y, values, from_logits=logits)


def test_a_position_counts_from_the_first_block():
    y, values = classifier(BLOCK + 9, 2)
    with pytest.raises(ValueError, match=rf"\({BLOCK + 3}, 1\)"):
        multiclass.ece(y, changed(values, (BLOCK + 3, 1), np.nan))


def test_incomplete_and_weightless_rows_are_dropped(function):
    expected = function(Y[2:], P[2:])
    y, values = changed(Y, 0, np.nan), changed(P, (1, 2), np.nan)
    assert_matches(function(y, values, nan_policy="omit"), expected)
    masked = np.ma.array(P, mask=np.isnan(values))
    assert_matches(function([None, *NAMED[1:]], masked, labels=NAMES, nan_policy="omit"), expected)
    w = changed(np.ones(60), slice(2), 0)
    assert_matches(function(changed(Y, 0, 9), changed(P, 1, 5), sample_weight=w), expected)


def test_top_label_keeps_the_place_of_an_incomplete_row():
    pair = multiclass.top_label(Y, changed(P, (0, 1), np.nan), nan_policy="omit")
    assert np.isnan(pair[1]).tolist() == [True] + [False] * 59
    assert_matches(fastcal.ece(*pair, nan_policy="omit"), multiclass.ece(Y[1:], P[1:]))


def test_input_is_not_modified(function):
    y, values, w = Y.copy(), P.copy(), counts(60)
    function(y, values, sample_weight=w)
    for array, original in [(y, Y), (values, P), (w, counts(60))]:
        assert array.flags.writeable and np.array_equal(array, original)


def test_too_many_classes():
    with pytest.raises(ValueError, match="limit"):
        multiclass.ece([0], np.broadcast_to(0.0, (1, MAX_CLASSES + 1)))


@pytest.mark.parametrize("order", "CF")
def test_a_float32_matrix_is_read_in_place(order):
    y, P = classifier(3000, 1000)
    y, P = np.tile(y, 4), np.tile(P.astype(np.float32), (4, 1)).copy(order)
    for call in (
        lambda: multiclass.ece(y, P),
        lambda: multiclass.ece(y, P, kind="classwise"),
        lambda: multiclass.log_loss(y, P, from_logits=True),
        lambda: fastcal.fit_temperature(y, P, from_logits=False),
    ):
        call()
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < P.nbytes / 3


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
def test_the_same_bits_on_one_thread():
    y, z = network(30_000, 10)

    def results():
        return multiclass.log_loss(y, z, from_logits=True), fastcal.fit_temperature(y, z)

    expected, n_threads = results(), numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        assert results() == expected
    finally:
        numba.set_num_threads(n_threads)
