"""Measure one row of the table: agreement first, then time, then memory."""

import tracemalloc
from functools import cache
from time import perf_counter

import numpy as np

from bench.table import SMALL, Row, Skip, Thunk

BATCH_SECONDS = 0.002  # short calls are timed in batches this long
PEER_SECONDS = 0.25  # a call leaves the rotation once it has used this much
ROUNDS = 2
# Idle OpenMP and BLAS threads spin for a while, at the expense of whoever is next. So a call long
# enough to use threads is repeated until they have stopped.
THREADED_SECONDS = 20e-6
TURN_SECONDS = 0.125
OVERHEAD_SECONDS = 4e-6  # what checking the input may cost at n = 546
SCRATCH_BYTES = 4 << 20  # tiles and histograms, which do not grow with n


def seconds(thunk: Thunk, number: int = 1) -> float:
    start = perf_counter()
    for _ in range(number):
        thunk()
    return (perf_counter() - start) / number


def alternate(thunks: dict[str, Thunk], first: dict[str, float], effort: float) -> dict[str, float]:
    """The best time of each call, taken in turns. `first` holds times already known."""
    best = {name: first.get(name) or seconds(thunk) for name, thunk in thunks.items()}
    spent = dict(best)
    for _ in range(round(ROUNDS * effort)):
        for name, thunk in thunks.items():
            turn = TURN_SECONDS if best[name] > THREADED_SECONDS else BATCH_SECONDS
            until = min(spent[name] + turn, PEER_SECONDS * effort)
            while spent[name] < until:
                number = int(BATCH_SECONDS / best[name]) + 1
                time = seconds(thunk, number)
                best[name] = min(best[name], time)
                spent[name] += time * number
    return best


@cache
def _xor_words():
    import numba

    @numba.njit(parallel=True)
    def xor_words(words):
        parts = np.zeros(16, np.uint32)
        for part in numba.prange(16):
            total = np.uint32(0)
            chunk = words[part * len(words) // 16 : (part + 1) * len(words) // 16]
            for i in range(len(chunk)):
                total = np.uint32(total ^ chunk[i])
            parts[part] = total
        return parts

    return xor_words


def reader(values: list) -> Thunk | None:
    """A call that only reads the arrays among `values`, on all cores; None if it cannot."""
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    if not arrays or not all(array.flags.forc for array in arrays):
        return None
    raw = [array.ravel("K").view(np.uint8) for array in arrays]
    words = [each[: len(each) // 4 * 4].view(np.uint32) for each in raw]
    kernel = _xor_words()
    for each in words:
        kernel(each)
    return lambda: [kernel(each) for each in words]


def working_bytes(thunk: Thunk) -> int:
    """Peak allocation by Python, NumPy and Numba during a call, less what its result holds."""
    tracemalloc.start()
    try:
        _result = thunk()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak - kept


def _start_peers(row: Row, arguments, expected):
    """Run each peer once and compare. That run counts as a timing, so slow peers need no other."""
    thunks, first, skipped = {}, {}, {}
    warm_up = row.smallest.arguments()
    for name, peer in row.peers().items():
        try:
            peer.start(warm_up)
            thunk = peer.bind(arguments)
            start = perf_counter()
            result = thunk()
            first[name] = perf_counter() - start
        except Skip as reason:
            skipped[name] = str(reason)
            continue
        row.check(expected, result, name)
        thunks[name] = thunk
    return thunks, first, skipped


def goals(row: Row, peers: dict[str, float]) -> list[tuple[str, float]]:
    """The (peer, ratio) pairs that this row is held to."""
    if not peers:
        return []
    fastest = min(peers, key=peers.get)
    if row.is_base and row.case.target:
        return [(peer, ratio) for peer, ratio in (row.case.target, (fastest, 2)) if peer in peers]
    if row.n != SMALL or "rows" in row.options:
        return [(fastest, 2)]
    level = (fastest, min(1, peers[fastest] / OVERHEAD_SECONDS))
    return [level, ("scikit-learn", 20)] if "scikit-learn" in peers else [level]


def measure(row: Row, effort: float = 1) -> dict:
    """One record of the ratio command's output. Raises AssertionError if a peer disagrees."""
    arguments = row.arguments()
    ours = row.ours(arguments)
    thunks, first, skipped = _start_peers(row, arguments, ours())
    large = (row.n or 0) * row.options.get("rows", 1) >= 1_000_000
    read = row.case.one_pass and large and reader([*arguments.args, *arguments.kwargs.values()])
    peers = alternate({"ours": ours, **({"read": read} if read else {}), **thunks}, first, effort)
    time, read_time = peers.pop("ours"), peers.pop("read", None)
    record = {
        "case": row.case.name,
        "input": row.label,
        "n": row.n,
        "base": row.is_base,
        "headline": row.is_headline,
        "seconds": time,
        "peers": peers,
        "skipped": skipped,
        "not_compared": {k: peer.differs for k, peer in row.peers().items() if peer.differs},
        "goals": [
            {"peer": peer, "ratio": peers[peer] / time, "target": target}
            for peer, target in goals(row, peers)
        ],
        "reads": read_time and time / read_time,
    }
    if row.case.bytes_per_row is not None and large and "rows" not in row.options:
        record["bytes_per_row"] = working_bytes(ours) / row.n
        weights = 8 if row.options.get("weighted") and row.case.bytes_per_row else 0
        record["bytes_limit"] = row.case.bytes_per_row + weights + SCRATCH_BYTES / row.n
    return record
