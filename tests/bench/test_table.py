"""The benchmark machinery, on stand-in functions: nothing here depends on a measured time."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench import chart, table, tables
from bench.inputs import binary
from bench.measure import goals, measure, working_bytes
from bench.table import Case, Peer, vary


def brier(y, p, sample_weight=None):
    return np.average((p - y) ** 2, weights=sample_weight)


def rows_of(peers, **more):
    return list(Case("brier", binary, peers, ours=brier, base={"n": 2000}, **more).rows())


def record(case, seconds, peers, target):
    goal = {"peer": "numpy", "ratio": peers["numpy"] / seconds, "target": target}
    return {
        "case": case,
        "input": "n=9",
        "n": 9,
        "base": True,
        "headline": True,
        "reads": None,
        "seconds": seconds,
        "peers": peers,
        "goals": [goal],
        "skipped": {},
        "not_compared": {},
    }


def test_a_peer_that_disagrees_is_not_timed():
    row = rows_of({"wrong": lambda y, p: brier(y, p) + 1e-6})[0]
    with pytest.raises(AssertionError, match="disagrees with wrong"):
        measure(row, effort=0)


def test_skipped_peers_say_why():
    def absent(y, p, sample_weight=None):
        import a_package_that_is_absent  # noqa: F401

    peers = {"absent": absent, "plain": lambda y, p: brier(y, p), "numpy": brier}
    result = measure(rows_of(peers, variants=vary(n=50, weighted=[True]))[-1], effort=0)
    assert list(result["peers"]) == ["numpy"]
    assert result["skipped"] == {
        "absent": "a_package_that_is_absent is not installed",
        "plain": "no 'sample_weight'",
    }


def test_slow_peers_run_on_the_base_and_the_smallest_input():
    rows = rows_of({"slow": Peer(brier, slow=True)}, variants=vary(dtype=["float32"]))
    assert [row.label for row in rows if row.peers()] == ["n=2000", "n=546"]


def test_goals_by_kind_of_row():
    base, small, other, *_ = rows_of({}, target=("scikit-learn", 50))
    peers = {"numpy": 2e-6, "scikit-learn": 1e-3}
    assert goals(base, peers) == [("scikit-learn", 50), ("numpy", 2)]
    assert goals(small, peers) == [("numpy", 0.5), ("scikit-learn", 20)]  # 4 µs is enough
    assert goals(other, peers) == [("numpy", 2)]


def test_working_memory_leaves_out_the_result():
    assert working_bytes(lambda: np.ones(100_000)) < 10_000
    assert working_bytes(lambda: np.ones(100_000).sum()) >= 800_000


def test_the_worst_row_is_first_and_marked():
    rows = [record("good", 1, {"numpy": 3}, 2), record("bad", 1, {"numpy": 9}, 10)]
    lines = tables.render({"rows": rows, "startup": [], "machine": {}}).splitlines()
    assert [(x.split()[0], "MISS" in x) for x in lines[1:3]] == [("bad", True), ("good", False)]


def test_the_chart_shows_the_fastest_peer_of_each_kind():
    peers = {"numpy": 8, "np.sort": 5, "scipy": 30, "scikit-learn": 90}
    results = {"rows": [record("ece", 1, peers, 2)], "machine": {"threads": 2, "processor": "x"}}
    assert [text.get_text() for text in chart.draw(results).axes[0].texts] == ["5.0x", "30x scipy"]


def test_names_are_unique_and_targets_name_a_peer():
    cases = table.cases()
    assert len({case.name for case in cases}) == len(cases)
    assert all(case.target[0] in case.peers for case in cases if case.target)


def test_reading_the_table_imports_no_peer():
    code = "import sys, bench.table; bench.table.rows(); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    assert not {"torch", "sklearn", "pandas", "polars", "dask"} & set(output.decode().split())


def test_asv_installs_the_containers_that_rows_use():
    config = json.loads((Path(__file__).parents[2] / "asv.conf.json").read_text())
    packages = set(config["matrix"]["req"])
    assert {"pandas", "polars", "pyarrow", "dask"} <= packages
    assert not [name for name in packages if "[" in name]  # asv drops extras without a word
