"""The table under pytest-benchmark: a group for each row. Collected only by `--benchmark-only`."""

import pytest

from bench.measure import PEER_SECONDS
from bench.table import Skip


@pytest.mark.benchmark(max_time=PEER_SECONDS, min_rounds=1)
def test_speed(benchmark, row, contender):
    arguments = row.arguments()
    thunk = row.ours(arguments)
    ours = thunk()
    if contender != "fastcal":
        try:
            thunk, theirs = row.peers()[contender].start(arguments)
        except Skip as reason:
            pytest.skip(f"{contender}: {reason}")
        row.check(ours, theirs, contender)
    benchmark.group, benchmark.name = row.id, contender
    benchmark(thunk)
