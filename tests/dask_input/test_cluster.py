"""A real cluster of worker processes on this machine's loopback interface."""

import os
import pickle

import numpy as np
import pytest

import fastcal
from tests.support import call, forecasts

da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")

Y, P = forecasts(40_000)
CHUNKS = ((9000, 0, 1, 10_999, *[2000] * 10),)
NAMES = ["binned_metrics", "log_loss", "smooth_ece", "ace", "fit_platt", "fit_isotonic"]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # The scheduler serves a few pages of its own even without a dashboard.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=3, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
        client.wait_for_workers(3, timeout=120)  # closing can hang while a killed worker restarts


@pytest.fixture
def on_cluster(client):
    # Not through Dask's configuration, which is pickled for each worker that restarts.
    return client.as_current


@pytest.mark.parametrize("name", NAMES)
def test_the_same_bits_as_on_threads(name, on_cluster):
    y, p = da.from_array(Y, 7000), da.from_array(P, CHUNKS)
    on_threads = call(name, y, p)
    with on_cluster():
        np.testing.assert_array_equal(call(name, y, p), on_threads)
    np.testing.assert_allclose(on_threads, call(name, Y, P), rtol=1e-12)


def test_series_pools_predictions_and_errors(on_cluster):
    import dask.dataframe as dd
    import pandas as pd

    table = pd.DataFrame({"y": Y, "a": P, "b": P**2, "key": np.arange(len(Y)) % 11})
    fitted = fastcal.fit_platt(Y, P)
    expected = fastcal.ece(Y, fitted.predict(fastcal.median([P, P**2])))
    with on_cluster():
        frame = dd.from_pandas(table, 4).shuffle("key", shuffle_method="tasks")
        ours = fastcal.ece(frame.y, fitted.predict(fastcal.median(frame[["a", "b"]])))
        with pytest.raises(ValueError, match="at position 39999"):
            fastcal.ece(Y, da.from_array(np.append(P[1:], 2.0), CHUNKS))
    assert ours == pytest.approx(expected, rel=1e-12)


def test_accumulators_merge_across_processes(client, on_cluster):
    def fill(y, p):
        accumulator = fastcal.Accumulator()
        accumulator.update(y, p)
        return accumulator

    sent_back = client.submit(fill, Y[:9999], P[:9999]).result()
    with on_cluster():
        merged = sent_back.merge(fill(Y[9999:], da.from_array(P[9999:], 7000)))
    assert merged.result().smooth_ece == pytest.approx(fastcal.smooth_ece(Y, P), rel=1e-12)


@pytest.mark.parametrize("name", ["binned_metrics", "fit_isotonic"])
def test_a_worker_killed_mid_run_changes_nothing(name, client, on_cluster, tmp_path):
    tombstone, test_process = tmp_path / "killed", os.getpid()

    def die_once(block, block_id=None):
        if block_id == (8,) and os.getpid() != test_process and not tombstone.exists():
            tombstone.write_text(str(os.getpid()))
            os._exit(1)
        return block

    y, p = da.from_array(Y, 7000), da.from_array(P, CHUNKS).map_blocks(die_once, meta=P[:0])
    expected = call(name, y, p)
    with on_cluster():
        np.testing.assert_array_equal(call(name, y, p), expected)
    assert int(tombstone.read_text()) not in client.run(os.getpid).values()


def test_kernels_travel_by_name_and_so_keep_their_disk_cache():
    from fastcal._inputs.lazy.jobs import Job
    from fastcal.kernels import _curves, _histogram

    sent = pickle.dumps(Job(print, _histogram.histogram, (_curves.platt, 1)))
    assert len(sent) < 400
    assert pickle.loads(sent).args == (_histogram.histogram, (_curves.platt, 1))
