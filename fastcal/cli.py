"""The ``fastcal`` command."""

import argparse
import json
import os
import runpy
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import fastcal
from fastcal._files import check_target

# Flag: the setting, its type, and its help.
_SETTINGS: dict[str, tuple[str, type, str]] = {
    "--replicates": ("n_replicates", int, "simulated data sets (500)"),
    "--samples": ("n_samples", int, "cases in each (546)"),
    "--seed": ("seed", int, "of the random draws (42)"),
    "--floor": ("floor", float, "how far predictions are kept from 0 and 1 (0.01)"),
    "--prevalence": ("prevalence", float, "the mean true risk (0.286)"),
    "--models": ("n_models", int, "models to pool; the distortions repeat (5)"),
    "--bins": ("n_bins", int, "equal-width bins (10)"),
    "--noise": ("noise", float, "standard deviation of each model's error (0.1)"),
    "--calibration": ("n_calibration", int, "fresh cases to fit on (half of the sample instead)"),
    "--recalibrate-every": ("recalibrate_every", int, "recalibrate one replicate in N (10)"),
    "--profiles": ("profiles", str, "paper, or logit for a truly calibrated baseline (paper)"),
}
_METAVARS = {int: "N", float: "X", str: "SET"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastcal: error: {' '.join(message.split())}\n")


def _parser() -> _Parser:
    parser = _Parser(prog="fastcal", description="Does pooling models improve their calibration?")
    parser.add_argument("--version", action="version", version=f"fastcal {fastcal.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    study = commands.add_parser(
        "study",
        help="run the Monte Carlo study and print its tables",
        description="Run the Monte Carlo study. The defaults, in brackets, reproduce the paper.",
    )
    sweep = commands.add_parser(
        "sweep",
        help="run it over a grid of settings and write CSV",
        description="Run the study in every combination of the options given several values, as "
        "in --floor 0.01 0.001 --samples 200 2000. If there are none, vary the floor, prevalence, "
        "samples, models, bins, noise and calibration set in turn.",
    )
    for command, many in ((study, None), (sweep, "+")):
        for flag, (name, kind, words) in _SETTINGS.items():
            options: dict[str, Any] = {"nargs": many, "action": "extend"} if many else {}
            command.add_argument(
                flag, dest=name, type=kind, metavar=_METAVARS[kind], help=words, **options
            )
        listed: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
        command.add_argument(
            "--pools",
            help="built-in ensembles, 'paper' for its five (the default), 'all', or your own as "
            "FILE.py:FUNCTION",
            **listed,
        )
        command.add_argument(
            "--distortions",
            help="the models beside well_calibrated: built-in, or your own as FILE.py:FUNCTION",
            **listed,
        )
        command.add_argument("--plot", metavar="DIR", help="also save figures in this folder")
    study.add_argument("--json", action="store_true", help="print JSON instead of tables")
    sweep.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    sweep.add_argument("--jobs", type=int, metavar="N", help="cells run at once (one a core)")
    return parser


def _choose(flag: str, words: list[str], built_in: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """What the words after a flag stand for: built-in choices, or functions in the user's files."""
    run_file: Callable[[str], dict[str, Any]] = cache(runpy.run_path)
    chosen: dict[str, Any] = {}
    for word in words:
        path, _, name = word.rpartition(":")
        if word in built_in:
            found = built_in[word]
        elif not path:
            known = ", ".join(built_in) or "the built-in names, given one set of --profiles"
            raise ValueError(f"{flag} takes FILE.py:FUNCTION or one of {known}; got {word!r}")
        else:
            try:
                defined = run_file(path)
            except Exception as error:
                raise ValueError(f"cannot run {path}: {type(error).__name__}: {error}") from error
            if not callable(defined.get(name)):
                raise ValueError(f"{path} defines no function {name!r}")
            found = {name: defined[name]}
        for name, item in found.items():
            if chosen.setdefault(name, item) != item:
                raise ValueError(f"{flag} has two different things named {name!r}")
    return chosen


def _read_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    study, settings = fastcal.study, {}
    for name, _, _ in _SETTINGS.values():
        if (value := getattr(arguments, name)) is not None:
            settings[name] = value[0] if isinstance(value, list) and len(value) == 1 else value
    if arguments.pools:
        groups: dict[str, Sequence[str]] = {name: [name] for name in study.POOLS}
        groups |= {"paper": study.PAPER_POOLS, "all": study.POOLS}
        built_in = {word: {name: name for name in names} for word, names in groups.items()}
        settings["pools"] = _choose("--pools", arguments.pools, built_in)
    if arguments.distortions:
        # These differ between the sets, so they can be named only where there is one.
        models = study.PROFILES.get(str(settings.get("profiles", "paper")), {})
        named = {name: {name: distort} for name, distort in models.items()}
        settings["distortions"] = _choose("--distortions", arguments.distortions, named)
    return settings


def _show_study(arguments: argparse.Namespace, result: Any) -> None:
    if arguments.json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        from rich.console import Console, Group

        from fastcal.study._tables import tables

        Console().print(Group(*tables(result)))


def _show_sweep(arguments: argparse.Namespace, result: Any) -> None:
    text = result.to_csv(arguments.output)
    if arguments.output is None:
        sys.stdout.write(text)
    else:
        _tell(f"Wrote {len(result.rows):,} rows of {result.n_cells:,} cells to {arguments.output}")


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Whatever would keep the results from being saved stops the run before it starts."""
    if arguments.plot is not None:
        from fastcal.plot._style import pyplot

        pyplot()
        if Path(arguments.plot).is_file():
            raise ValueError(f"--plot takes a folder, but {arguments.plot} is a file")
        Path(arguments.plot).mkdir(parents=True, exist_ok=True)
    if getattr(arguments, "output", None) is not None:
        check_target(arguments.output)


def _run(arguments: argparse.Namespace) -> None:
    result: Any
    with redirect_stdout(sys.stderr):  # what a user's functions print must not enter JSON or CSV
        settings = _read_settings(arguments)
        _check_outputs(arguments)
        if arguments.command == "study":
            result, show = fastcal.study.run(**settings), _show_study
        else:
            result, show = fastcal.study.sweep(n_jobs=arguments.jobs, **settings), _show_sweep
    show(arguments, result)
    sys.stdout.flush()
    if arguments.plot is not None:
        from fastcal.plot.study import save

        _tell(f"Wrote {len(save(result, arguments.plot))} figures to {arguments.plot}")


def _with_flags(message: str) -> str:
    """A message about a setting, in the words of the command line."""
    flags = {name: flag for flag, (name, _, _) in _SETTINGS.items()} | {"n_jobs": "--jobs"}
    first, *rest = message.split(" ")
    return " ".join([flags.get(first, first), *(flags.get(w, w) if "_" in w else w for w in rest)])


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command. A mistake ends it with one line on standard error, and status 2."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    try:
        _run(arguments)
    except KeyboardInterrupt:
        parser.exit(130, "fastcal: interrupted\n")
    except BrokenPipeError:  # the reader has had enough; Python must not flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        parser.exit(1)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        parser.error(_with_flags(str(error) or type(error).__name__))
