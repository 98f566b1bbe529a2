"""The ``fastcal`` command."""

import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import fastcal
from fastcal import _progress, study
from fastcal.cli import main
from tests.support import ROOT

SMALL = ["--replicates", "3", "--samples", "50"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "print('loading')\n"
        "def lowest(P):\n"
        "    print('pooling')\n"
        "    return np.min(P, axis=0)\n"
        "def halved(p):\n"
        "    return p / 2\n"
        "def interrupted(P):\n"
        "    raise KeyboardInterrupt\n"
    )
    (tmp_path / "broken.py").write_text("def (")

    def run(*words):
        main(words)
        return capsys.readouterr()

    return run


def test_the_default_study_prints_every_table(run):
    out, err = run("study")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert err == ""
    assert {
        "geometric_mean 0.048 0.0466 to 0.0490 67.2% -0.44 0.251",
        "mean 0.1940 0.0053 0.0147 0.0234 0.2037",
        "mean 0.113 0.059 0.057",
        "5 geometric_mean 0.057 0.0531 to 0.0618 0.1836 0.048",
        "ECE best3 0.171 0.17063 yes",
        "MCE well_calibrated 0.175 0.37501 no",
        "1e-06 0.072 0.055 13.6%",
        "overconfident 0.23 0.50 0.77 0.75 0.071",
    } <= set(lines)


def test_another_design_is_not_set_beside_the_paper(run):
    out = run("study", "--replicates=1", "--samples=2").out
    assert "Ranking of strategies" in out
    assert "5 Platt fits had no finite maximum" in out
    assert "published" not in out


def test_json_is_the_study_with_every_option(run):
    flags = "--seed 7 --floor 1e-3 --prevalence .4 --models 7 --bins 4 --noise .05 --calibration 33"
    flags += " --recalibrate-every 2 --profiles logit --pools paper logit_mean"
    document = json.loads(run("study", "--json", *SMALL, *flags.split()).out)
    expected = study.run(
        *(3, 50, 7, 1e-3),
        prevalence=0.4,
        n_models=7,
        n_bins=4,
        noise=0.05,
        n_calibration=33,
        recalibrate_every=2,
        profiles="logit",
        pools=[*study.PAPER_POOLS, "logit_mean"],
    )
    assert document == expected.to_dict()
    metrics = {"ece", "mce", "brier", "reliability", "resolution", "uncertainty"}
    assert metrics | {"win_rate", "cohens_d"} <= set(document["methods"]["mean"])
    assert set(document["recalibration"]["mean"]) == {"raw", "platt", "isotonic"}


def test_users_functions_come_from_a_file_and_cannot_spoil_the_output(run):
    own = ["--pools", "mine.py:lowest", "--distortions", "mine.py:halved", "shifted_high"]
    out, err = run("study", "--json", *SMALL, *own)
    distortions = {"halved": lambda p: p / 2, "shifted_high": lambda p: (p + 0.15).clip(0, 1)}
    expected = study.run(3, 50, pools={"lowest": lambda P: P.min(0)}, distortions=distortions)
    assert json.loads(out) == expected.to_dict()
    assert "pooling" in err


def test_a_name_is_never_markup():
    from rich.console import Console, Group

    from fastcal.study._tables import tables

    console = Console(file=io.StringIO(), width=100)
    console.print(Group(*tables(study.run(2, 20, pools={"[/red]:smile:": "mean"}))))
    assert console.file.getvalue().count("[/red]:smile:") == 6


def test_a_sweep_writes_the_same_csv_to_either_place(run, tmp_path):
    words = ["sweep", *SMALL, "--floor", "0.01", "0.001", "--bins", "5", "--bins", "10"]
    out = run(*words).out
    expected = study.sweep(n_replicates=3, n_samples=50, floor=[0.01, 0.001], n_bins=[5, 10])
    assert out == expected.to_csv()
    assert run(*words, "-o", "out.csv", "--jobs", "1") == (
        "",
        "Wrote 128 rows of 4 cells to out.csv\n",
    )
    assert (tmp_path / "out.csv").read_text() == out


def test_a_sweep_without_lists_varies_the_other_limits(run):
    table = pd.read_csv(io.StringIO(run("sweep", *SMALL).out))
    assert set(table.varied) == set(study.LIMITS) - {"n_samples"}


def test_plot_saves_figures_beside_clean_output(run, tmp_path):
    out, err = run("study", "--json", *SMALL, "--plot", "a/b")
    assert json.loads(out)["settings"]["n_samples"] == 50
    assert err == "Wrote 4 figures to a/b\n"
    run("sweep", *SMALL, "--noise", "0", "0.1", "--plot", "a/b", "-o", "a/b/noise.csv")
    images = {path.stem for path in (tmp_path / "a" / "b").glob("*.png")}
    assert images == {"errors", "win_rates", "decomposition", "recalibration", "noise"}


def refusal(run, capsys, words):
    with pytest.raises(SystemExit) as stopped:
        run(*words)
    out, err = capsys.readouterr()
    assert out == ""
    return stopped.value.code, err.replace("loading\n", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required: command"),
        ("studdy", "invalid choice"),
        ("study --colour", "unrecognized arguments: --colour"),
        ("study --replicates 0", "--replicates must be from 1 to 1,000,000; got 0"),
        ("study --replicates many", "--replicates: invalid int value"),
        ("study --samples 1", "--samples must be at least 2"),
        ("study --samples 99999999999", "at most 50,000,000 predictions, but --samples"),
        ("study --seed -1", "--seed must be from 0"),
        ("study --floor 0.5", "--floor must be in [0, 0.5)"),
        ("study --floor nan", "--floor must be in"),
        ("study --floor 0,01", "--floor: invalid float value"),
        ("study --profiles probit", "--profiles must be one of 'paper', 'logit'"),
        ("study --pools average", "--pools takes FILE.py:FUNCTION or one of mean,"),
        ("study --pools absent.py:f", "cannot run absent.py: FileNotFoundError"),
        ("study --pools broken.py:f", "cannot run broken.py: SyntaxError"),
        ("study --pools mine.py:highest", "mine.py defines no function 'highest'"),
        ("study --pools mine.py:halved", "the pool 'halved' was given shape (5, 546)"),
        ("study --plot mine.py", "--plot takes a folder, but mine.py is a file"),
        ("sweep --jobs 0", "--jobs must be at least 1"),
        ("sweep --noise 0.1 7", "--noise must be in [0, 1]; got 7"),
        ("sweep -o nowhere/out.csv", "there is no folder"),
        ("sweep -o .", "it is a folder"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, capsys, words, message):
    status, err = refusal(run, capsys, words.split())
    assert status == 2
    assert err.startswith("fastcal: error: ")
    assert message in err
    assert err.count("\n") == 1


def test_plot_without_matplotlib_gives_the_install_command(run, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    status, err = refusal(run, capsys, ["study", "--plot", "figures"])
    assert status == 2
    assert 'pip install "fastcal[plot]"' in err


def test_an_interrupted_sweep_keeps_the_earlier_file(run, capsys, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    words = ["sweep", *SMALL, "--pools", "mine.py:interrupted", "-o", "out.csv"]
    assert refusal(run, capsys, words) == (130, "fastcal: interrupted\n")
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(run, monkeypatch, terminal):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    out, err = run("study", "--json", "--replicates", "200")
    assert json.loads(out)["settings"]["n_replicates"] == 200
    assert ("Replicates" in err) == terminal


def test_the_module_runs_and_stops_quietly_when_its_reader_does():
    command = [sys.executable, "-m", "fastcal"]
    version = subprocess.run([*command, "--version"], cwd=ROOT, capture_output=True, text=True)
    assert version.stdout == f"fastcal {fastcal.__version__}\n"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "study", "--json", *SMALL], cwd=ROOT, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1
