"""Whatever cannot work chunk by chunk asks for in-memory input, before it computes anything."""

import numpy as np
import pandas as pd
import pytest

import fastcal

dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

Y, P = np.arange(40) % 2, np.linspace(0.1, 0.9, 40)
CLASSES = np.column_stack([1 - P, P])

OF_A_COLUMN = {
    **{
        name: lambda p, name=name: getattr(fastcal, name)(Y, p)
        for name in (
            "roc_auc", "average_precision", "corp_decomposition", "calibration_line", "fit_beta",
            "fit_venn_abers", "fit_temperature", "calibration_test", "report",
        )
    },
    "by_group": lambda p: fastcal.by_group(fastcal.ece, Y, p, Y),
    "keys": lambda p: fastcal.by_group(fastcal.ece, Y, P, p),
    "a callable's keyword": lambda p: fastcal.by_group(print, Y, P, Y, value=p),
    "confidence_interval": lambda p: fastcal.confidence_interval(fastcal.ece, Y, p),
    "compare": lambda p: fastcal.compare(fastcal.ece, Y, P, p),
    "noise_floor": lambda p: fastcal.noise_floor(fastcal.ece, p),
    "consistency_band": lambda p: fastcal.consistency_band(p),
    "pav": lambda p: fastcal.pav(p),
    "decide": lambda p: fastcal.decide(p, value=1, cost=0.2),
    "profit_curve": lambda p: fastcal.profit_curve(Y, p, value=1, cost=0.2),
    "fit_pool": lambda p: fastcal.fit_pool(Y, [p, p]),
    "select_strategy": lambda p: fastcal.select_strategy(Y, {"a": p, "b": p}),
}  # fmt: skip


def assert_refused(function, *arguments):
    def fail(*args, **keywords):
        raise AssertionError("the input was computed")

    with dask.config.set(scheduler=fail), pytest.raises(TypeError, match="needs in-memory input"):
        function(*arguments)


@pytest.mark.parametrize("name", OF_A_COLUMN)
def test_a_column(name):
    assert_refused(OF_A_COLUMN[name], da.from_array(P, 10))
    assert_refused(OF_A_COLUMN[name], dd.from_pandas(pd.Series(P), 2))


@pytest.mark.parametrize("name", ["ece", "log_loss", "top_label", "fit"])
def test_a_matrix_of_classes(name):
    function = getattr(fastcal.multiclass, name)
    assert_refused(function, Y, da.from_array(CLASSES, 10))
    assert_refused(function, Y, dd.from_pandas(pd.DataFrame(CLASSES), 2))
