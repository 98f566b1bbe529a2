"""Threads, forks and start-up, each in an interpreter of its own."""

import importlib
import sys

import numpy as np
import pytest

import fastcal
from tests.support import run_python

LARGE = """
import hashlib, multiprocessing, os, numba, numpy as np, fastcal
rng = np.random.default_rng(0)
p = rng.random(600_001)
y = (rng.random(p.size) < p**2).astype(np.int64)
def work(_=None):
    return fastcal.ece(y, p)
"""


def needs_layer(module):
    try:
        importlib.import_module(f"numba.np.ufunc.{module}")
    except ImportError as error:
        pytest.skip(f"this threading layer is not installed: {error}")


def test_import_starts_nothing_compiles_nothing_and_changes_no_setting():
    run_python("""
        import multiprocessing, os, sys, threading, warnings
        import numba, numpy as np
        from numba.core import event

        def settings():
            return dict(os.environ), list(warnings.filters), np.geterr(), np.get_printoptions()

        before, loaded = settings(), set(sys.modules)
        with event.install_recorder("numba:compile") as compilations:
            import fastcal
            fastcal.ece, fastcal.median, fastcal.fit_platt, fastcal.load, fastcal.kernels.ece
        assert not compilations.buffer
        assert settings() == before
        assert threading.active_count() == 1
        assert multiprocessing.get_start_method(allow_none=True) is None
        assert not numba.np.ufunc.parallel._is_initialized
        heavy = {"pandas", "matplotlib", "sklearn", "dask", "rich", "scipy.stats", "scipy.optimize"}
        assert not heavy & (set(sys.modules) - loaded)
    """)


def test_small_input_leaves_the_start_method_free():
    run_python("""
        import multiprocessing, numba, fastcal
        fastcal.ece([0, 1], [0.2, 0.7])
        assert not numba.np.ufunc.parallel._is_initialized
        multiprocessing.set_start_method("spawn")
    """)


def test_the_same_bits_at_any_thread_count():
    code = """
from tests.support import FITS, METRICS, POOLS, call
def digest():
    results = [call(name, y, p) for name in METRICS + FITS]
    results += [call("ece", y[:600], p[1:].reshape(-1, 600), axis=-1)]
    results += [call("fit_isotonic", y, p, sample_weight=p[::-1].copy())]
    results += [getattr(fastcal, name)(p[1:].reshape(5, -1)) for name in POOLS]
    return [hashlib.sha256(result.tobytes()).hexdigest() for result in results]
digests = []
for n_threads in (1, 2, 3):
    numba.set_num_threads(n_threads)
    digests.append(digest())
assert digests[0] == digests[1] == digests[2], digests
assert fastcal.kernels._launcher._spread.signatures, "nothing ran on threads"
"""
    run_python(LARGE + code, NUMBA_NUM_THREADS=3, OMP_WAIT_POLICY="passive")


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has threads")
@pytest.mark.parametrize(("layer", "module"), [("omp", "omppool"), ("workqueue", "workqueue")])
def test_forked_children_work_after_a_parallel_call(layer, module):
    needs_layer(module)
    code = f"""
expected = work()
assert numba.threading_layer() == "{layer}"
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(work, range(4)).get(timeout=120) == [expected] * 4
if os.fork() == 0:
    os._exit(work() != expected)
assert os.wait()[1] == 0
assert work() == expected
"""
    run_python(LARGE + code, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS=2)


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has threads")
def test_a_child_forked_before_fastcal_was_first_used():
    needs_layer("omppool")
    code = """
numba.get_num_threads()  # as the user's own parallel code would, this starts OpenMP
with multiprocessing.get_context("fork").Pool(1) as pool:
    pooled = pool.apply_async(work).get(timeout=120)
if os.fork() == 0:
    os._exit(work() != pooled)
assert os.wait()[1] == 0
"""
    run_python(LARGE + code, NUMBA_THREADING_LAYER="omp", NUMBA_NUM_THREADS=2)


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has threads")
def test_a_child_forked_before_fastcal_was_imported():
    needs_layer("omppool")
    code = f"""
import os, numba
numba.get_num_threads()
if os.fork() == 0:
    exec({LARGE!r})
    os._exit(not 0.16 < work() < 0.17)  # the mean of p - p**2 is 1/6
assert os.wait()[1] == 0
"""
    run_python(code, NUMBA_THREADING_LAYER="omp", NUMBA_NUM_THREADS=2)


def test_kernels_stay_serial_until_the_last_overlapping_block_ends():
    code = """
from fastcal.kernels._serial import serial_kernels
first, second = serial_kernels(), serial_kernels()
first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
expected = work()
assert not numba.np.ufunc.parallel._is_initialized
second.__exit__(None, None, None)
assert work() == expected
assert fastcal.kernels._launcher._spread.signatures, "nothing ran on threads"
"""
    run_python(LARGE + code, NUMBA_NUM_THREADS=2)


def test_concurrent_threads_under_workqueue():
    code = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(6) as threads:
    assert len(set(threads.map(work, range(300)))) == 1
assert numba.threading_layer() == "workqueue"
"""
    run_python(LARGE + code, NUMBA_THREADING_LAYER="workqueue", NUMBA_NUM_THREADS=2)


def test_short_jobs_stay_serial_for_a_while_after_a_stall():
    code = """
from types import SimpleNamespace
from fastcal.kernels import _serial
now = 100.0
_serial.time = SimpleNamespace(monotonic=lambda: now)
_serial.note_delay(1e-5)
assert _serial.count_threads(1e6) == 2
_serial.note_delay(0.004)
assert (_serial.count_threads(1e6), _serial.count_threads(1e8)) == (1, 2)
expected = work()
assert not fastcal.kernels._launcher._spread.signatures
now += 1
assert work() == expected
assert fastcal.kernels._launcher._spread.signatures, "nothing ran on threads"
"""
    run_python(LARGE + code, NUMBA_NUM_THREADS=2)


@pytest.mark.parametrize("position", [0, -1])
def test_a_fault_on_any_thread_is_reported(position):
    p = np.full(600_000, 0.5)
    p[position], p[len(p) // 2] = 2.0, np.nan
    for call in (
        lambda: fastcal.arithmetic_mean(np.array([p, p]), nan_policy="omit"),
        lambda: fastcal.adjust_prior(p, from_rate=0.5, to_rate=0.1, nan_policy="omit"),
        lambda: fastcal.decide(p, value=2, cost=1, nan_policy="omit"),
        lambda: fastcal.brier_score(p > 0, p, nan_policy="omit"),
    ):
        with pytest.raises(ValueError, match=f"is 2.0 at position {position % len(p)}"):
            call()
