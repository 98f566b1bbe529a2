"""Memory and overhead at scale, printed as Markdown: `python -m bench.scale`.

Each part runs in a process of its own, so that its peak of resident memory is its own.
"""

import argparse
import os
import pickle
import platform
import resource
import subprocess
import sys
import tempfile
from functools import partial
from operator import itemgetter
from pathlib import Path
from time import perf_counter
from unittest import mock

import numpy as np

import fastcal
from bench.measure import seconds, working_bytes

BATCH = 1_000_000
MOST_RESIDENT = 500e6
TRUE_ECE = 1 / 6  # of uniform predictions p for events of probability p ** 2
ON_DASK = ["ece", "log_loss", "smooth_ece", "ace", "fit_platt", "fit_isotonic"]


def generate(index, size=BATCH):
    rng = np.random.default_rng(index)
    p = rng.random(size, np.float32)
    return rng.random(size, np.float32) < p * p, p


def generate_all(n):
    return (generate(k, min(BATCH, n - start)) for k, start in enumerate(range(0, n, BATCH)))


def peak_resident():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def size(n_bytes):
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if n_bytes >= scale:
            return f"{n_bytes / scale:.3g} {unit}"
    return f"{n_bytes:.0f} B"


def best(thunk):
    thunk()
    return min(seconds(thunk) for _ in range(3))


def table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print()


def stream(n):
    """The ECE of more predictions than memory holds."""
    accumulator, spent = fastcal.Accumulator(), 0.0
    accumulator.update(*generate(0))  # compiles, where the cache is empty
    accumulator.reset()
    start = perf_counter()
    for y, p in generate_all(n):
        spent += seconds(partial(accumulator.update, y, p))
    result, whole = accumulator.result(), perf_counter() - start
    print(f"An `Accumulator` fed generated float32 predictions, {BATCH:,} at a time:\n")
    table(
        ["Rows", "ECE (truly 1/6)", "In `update`", "With generating", "Peak resident memory"],
        [[f"{result.count:,.0f}", f"{result.ece:.6f}", f"{spent:.1f} s", f"{whole:.1f} s",
          size(peak_resident())]],
    )  # fmt: skip
    if result.count != n or abs(result.ece - TRUE_ECE) > 3 / n**0.5:
        sys.exit("the result is wrong")
    if peak_resident() > MOST_RESIDENT:
        sys.exit(f"the stream took over {size(MOST_RESIDENT)}")


def mapped(n):
    """Files read in place."""
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "y"), Path(folder, "p")
        with paths[0].open("wb") as y_file, paths[1].open("wb") as p_file:
            for y, p in generate_all(n):
                y.tofile(y_file)
                p.tofile(p_file)
        y, p = np.memmap(paths[0], bool, "r"), np.memmap(paths[1], np.float32, "r")
        calls = {name: partial(getattr(fastcal, name), y, p) for name in ON_DASK[:3]}
        rows = [[f"`{k}`", f"{best(c):.2f} s", size(working_bytes(c))] for k, c in calls.items()]
        print(
            f"{n:,} rows in {size(y.nbytes + p.nbytes)} of memory-mapped files, which are in the "
            "page cache. Allocations are traced by `tracemalloc`:\n"
        )
        table(["Function", "Time", "Peak allocation"], rows)


def traffic(thunk, n_chunks):
    """A call's passes, and the pickled bytes that go to a worker and come from a chunk."""
    import dask

    from fastcal._inputs.lazy import chunks

    sent, returned, run_chunk = [], [], chunks._run_chunk

    def watched(start, cuts, held, job, *blocks):
        result = run_chunk(start, cuts, held, job, *blocks)
        sent.append(len(pickle.dumps(job)))
        returned.append(len(pickle.dumps(result)))
        return result

    with mock.patch.object(chunks, "_run_chunk", watched), dask.config.set(scheduler="sync"):
        thunk()
    return len(sent) // n_chunks, size(sum(sent) / n_chunks), size(sum(returned) / n_chunks)


def overhead(n, n_chunks=10):
    """Dask beside the direct call, and what it moves."""
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    y, p = map(np.concatenate, zip(*generate_all(n), strict=True))
    chunk, functions = -(-n // n_chunks), [getattr(fastcal, name) for name in ON_DASK]
    lazy = da.from_array(y, chunk), da.from_array(p, chunk)
    direct = [best(partial(function, y, p)) for function in functions]
    threads = [best(partial(function, *lazy)) for function in functions]
    moved = [traffic(partial(function, *lazy), n_chunks) for function in functions]
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=os.cpu_count(), threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        pairs = client.scatter([(y[k : k + chunk], p[k : k + chunk]) for k in range(0, n, chunk)])
        held = client.persist([as_dask_array(client, pairs, k, own) for k, own in enumerate(lazy)])
        wait(held)
        processes = [best(partial(function, *held)) for function in functions]
    print(
        f"{n:,} rows in memory, as {n_chunks} chunks of {size((y.nbytes + p.nbytes) / n_chunks)}. "
        "The cluster is a `LocalCluster` with a process for each core, whose workers hold the "
        "chunks. Bytes are pickled sizes, summed over the passes:\n"
    )
    table(
        ["Function", "Direct", "Dask, threads", "Dask, cluster", "Passes", "To a worker",
         "From a chunk"],
        [
            [f"`{name}`", f"{1e3 * own:.0f} ms",
             *(f"{1e3 * time:.0f} ms ({time / own:.1f}x)" for time in times), *sizes]
            for name, own, *times, sizes in zip(
                ON_DASK, direct, threads, processes, moved, strict=True
            )
        ],
    )  # fmt: skip


def as_dask_array(client, pairs, index, like):
    """One side of pairs of chunks, which stays on the worker that holds its pair."""
    import dask.array as da

    parts = zip(client.map(itemgetter(index), pairs), like.chunks[0], strict=True)
    return da.concatenate([da.from_delayed(part, (n,), like.dtype) for part, n in parts])


PARTS = {"stream": (stream, 2e9), "mapped": (mapped, 4e8), "dask": (overhead, 1e8)}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="run only this part")
    parser.add_argument("--scale", type=float, default=1, help="multiply every number of rows")
    options = parser.parse_args()
    if not options.scale >= 1e-4:
        parser.error("--scale must be at least 1e-4")
    if options.part:
        run, n = PARTS[options.part]
        return run(round(n * options.scale))
    machine = f"{os.cpu_count()} cores, {platform.system()} on {platform.machine()}"
    print(f"From `python -m bench.scale`, on {machine}. Short calls are the best of three.\n")
    for part in PARTS:
        sys.stdout.flush()
        command = [sys.executable, "-m", "bench.scale", part, f"--scale={options.scale}"]
        if status := subprocess.run(command).returncode:
            sys.exit(status)


if __name__ == "__main__":
    main()
