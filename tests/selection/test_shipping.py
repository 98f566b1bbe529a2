"""Fitted pools and strategies in files, in pickles and on Dask input."""

import json
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import fastcal
from fastcal.selection._candidates import CALIBRATORS
from tests.selection.forecasters import forecasters, named
from tests.support import POOLS, ROOT, assert_matches

SAVED = ROOT / "tests" / "saved"
Y, P = forecasters(200, 5, decimals=2)
FRAME = pd.DataFrame(named(P))


def strategy(calibrator, pools="logit"):
    options = {"pools": pools, "calibrators": [calibrator], "single_models": not pools}
    return fastcal.select_strategy(Y, FRAME, **options).best


def assert_survives(fitted, path):
    fitted.save(path)
    for other in (fastcal.load(path), pickle.loads(pickle.dumps(fitted))):
        assert other == fitted
        assert other.predict(FRAME).tobytes() == fitted.predict(FRAME).tobytes()


@pytest.mark.parametrize("method", ["linear", "logit", "best", *POOLS])
def test_a_pool_gives_the_same_bits_again(method, tmp_path):
    assert_survives(fastcal.fit_pool(Y, FRAME, method=method), tmp_path / "pool.json")


@pytest.mark.parametrize("calibrator", [None, *CALIBRATORS])
@pytest.mark.parametrize("pools", ["logit", ()])
def test_a_strategy_gives_the_same_bits_again(calibrator, pools, tmp_path):
    assert_survives(strategy(calibrator, pools), tmp_path / "strategy.json")


def test_version_1_files_keep_their_meaning():
    def predict(name, P):
        return fastcal.load(SAVED / f"{name}.json").predict(P)

    expected = expit(0.25 * logit([0.01, 0.4]) + 0.75 * logit([0.5, 0.99]))
    assert_matches(predict("pool", {"c": [1, 1], "b": [0.5, 1], "a": [0, 0.4]}), expected)
    assert_matches(predict("pool_trimmed", [[0.9, 0.2, 0.0, 0.4]]), [0.3])
    assert_matches(predict("strategy", {"a": [0, 0.8], "b": [0.25, 0.9]}), [0.18, 0.9])
    assert_matches(predict("strategy_single", [[0.1], [0.7]]), [0.7])


TEMPERATURE = {"kind": "temperature", "temperature": 2, "labels": None}


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("pool", {"weights": [0.5, 0.4, 0]}, "sums to 1"),
        ("pool", {"weights": [1.5, -0.5, 0]}, "weights"),
        ("pool", {"method": "predict"}, "method"),
        ("pool", {"method": "logit_mean"}, "equal"),
        ("pool", {"method": "single"}, "one model"),
        ("pool", {"names": ["a", "a", "b"]}, "differ"),
        ("pool", {"eps": 0}, "eps"),
        ("pool", {"model_axis": 2}, "model_axis"),
        ("pool_trimmed", {"proportion": 0.5}, "proportion"),
        ("strategy", {"pool": None}, "kind 'pool'"),
        ("strategy", {"calibrator": {"kind": "strategy"}}, "calibrator"),
        (
            "strategy",
            {"calibrator": TEMPERATURE | {"n_classes": 3, "from_logits": False, "eps": 0.1}},
            "one curve",
        ),
        (
            "strategy",
            {"calibrator": TEMPERATURE | {"n_classes": None, "from_logits": True, "eps": 0}},
            "takes a probability",
        ),
    ],
)
def test_a_field_that_no_fit_could_give_is_named(name, changes, cause, tmp_path):
    path = tmp_path / "changed.json"
    path.write_text(json.dumps(json.loads((SAVED / f"{name}.json").read_text()) | changes))
    with pytest.raises(ValueError, match=cause):
        fastcal.load(path)


def refuse_to_compute(*_, **__):
    raise AssertionError("something was computed")


@pytest.mark.parametrize("calibrator", [None, "temperature", "isotonic"])
@pytest.mark.parametrize(
    "hold",
    [
        lambda P: da.from_array(P, (2, 64)),
        lambda P: [da.from_array(p, 64) for p in P],
        lambda P: {name: da.from_array(p, 64) for name, p in reversed(named(P).items())},
        lambda P: dd.from_pandas(pd.DataFrame(named(P))[list("edcba")], 3),
    ],
    ids=["array", "list", "mapping", "frame"],
)
def test_dask_input_gives_a_lazy_prediction(calibrator, hold):
    fitted, holed = strategy(calibrator), P.copy()
    holed[fitted.pool.weights > 0, :3] = np.nan
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = fitted.predict(hold(holed), nan_policy="omit")
        with pytest.raises(ValueError, match="5 models"):
            fitted.predict([da.ones(3)])
    assert_matches(
        np.asarray(lazy.compute(scheduler="sync")), fitted.predict(holed, nan_policy="omit")
    )


@pytest.mark.parametrize("fit", [fastcal.fit_pool, fastcal.select_strategy])
def test_fitting_needs_memory(fit):
    for y, models in ((Y, da.from_array(P)), (dd.from_pandas(pd.Series(Y), 2), P)):
        with (
            dask.config.set(scheduler=refuse_to_compute),
            pytest.raises(TypeError, match="compute"),
        ):
            fit(y, models)
