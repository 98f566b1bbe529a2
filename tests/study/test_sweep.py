"""`study.sweep` and its CSV."""

import csv
import io
import threading
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from fastcal import study

SMALL = {"n_replicates": 4, "n_samples": 60}


def test_each_cell_is_the_study_with_its_settings():
    result = study.sweep(floor=[0.01, 1e-6], n_bins=np.array([5, 10, 20]), **SMALL)
    assert (result.varied, result.crossed, result.n_cells) == (("floor", "n_bins"), True, 6)
    assert len({(r["floor"], r["n_bins"], r["method"], r["stage"]) for r in result.rows}) == 6 * 32
    for row in result.rows[::7]:
        alone = study.run(floor=row["floor"], n_bins=row["n_bins"], **SMALL)
        summary = alone.summary(None if row["stage"] == "all" else row["stage"])[row["method"]]
        assert asdict(summary).items() <= row.items()


def test_without_lists_each_limit_is_varied_in_turn():
    table = pd.DataFrame(study.sweep(n_replicates=2, noise=0.05).rows)
    assert set(table.varied) == set(study.LIMITS) - {"noise"}
    assert set(table.noise) == {0.05}
    for name, rows in table.groupby("varied"):
        assert tuple(rows[name].unique()) == study.LIMITS[name]
        assert name == "floor" or set(rows.floor) == {0.01}


def test_the_number_of_jobs_changes_nothing():
    options = {"seed": range(5), "profiles": ["paper", "logit"], **SMALL}
    assert study.sweep(n_jobs=1, **options) == study.sweep(n_jobs=4, **options)


def test_cells_run_at_the_same_time():
    both = threading.Barrier(2, timeout=120)

    def meet(P):
        both.wait()
        return P[0]

    assert study.sweep(n_jobs=2, seed=[1, 2], n_replicates=1, pools=[meet]).n_cells == 2


def test_pools_from_an_iterator_reach_every_cell():
    rows = study.sweep(seed=[1, 2], pools=iter(["median"]), **SMALL).rows
    assert {row["seed"] for row in rows if row["method"] == "median"} == {1, 2}


def test_csv_holds_every_digit(tmp_path):
    result = study.sweep(floor=[0.01, 1e-6], **SMALL)
    text = result.to_csv(tmp_path / "sweep.csv")
    assert (tmp_path / "sweep.csv").read_text() == text
    for read, row in zip(csv.DictReader(io.StringIO(text)), result.rows, strict=True):
        assert {key: type(row[key])(word) if word else None for key, word in read.items()} == row


def test_names_in_csv_stay_text(tmp_path):
    guarded = ["=1+1", "+a", "-a", "@SUM(A1)", " =1", "007", "1e3", "'a"]
    plain = ['a,"b"', "a;b", "Größe"]
    pools = dict.fromkeys(guarded + plain, "mean")
    study.sweep(seed=[1], pools=pools, **SMALL).to_csv(tmp_path / "sweep.csv")
    table = pd.read_csv(tmp_path / "sweep.csv", encoding="utf-8")
    names = table.query("kind == 'pool' and stage == 'all'").method.tolist()
    assert names == [f"'{name}" for name in guarded] + plain


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"floor": []}, ValueError, "floor is an empty list"),
        ({"floor": [0.01, 0.7]}, ValueError, "got 0.7"),
        ({"seed": range(200), "n_bins": range(1, 200)}, ValueError, "at most 10,000 cells"),
        ({"seed": range(10**12)}, ValueError, "at most 10,000 cells"),
        ({"n_jobs": 0}, ValueError, "n_jobs must be at least 1"),
        ({"flor": [0.01]}, TypeError, "flor"),
    ],
)
def test_bad_options_are_refused_before_any_cell_runs(options, error, message):
    calls = []
    with pytest.raises(error, match=message):
        study.sweep(pools={"spy": calls.append}, **options)
    assert calls == []


def test_a_failing_cell_stops_the_sweep():
    calls, threads = [], threading.active_count()
    with pytest.raises(ValueError, match="the pool 'spy' was given shape"):
        study.sweep(n_jobs=2, seed=range(2000), pools={"spy": calls.append}, **SMALL)
    assert len(calls) < 2000
    assert threading.active_count() == threads
