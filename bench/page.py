"""Rewrite the tables of docs/performance.md from runs of `python -m bench.ratios --json`."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from bench.table import SMALL
from bench.tables import duration, lay_out, multiple, startup_section

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


def lead(record: dict) -> float:
    """The ratio to the fastest peer."""
    return min(record["peers"].values()) / record["seconds"]


def _named_lead(record: dict) -> str:
    return f"{multiple(lead(record))} {min(record['peers'], key=record['peers'].get)}"


def _input(record: dict, base: dict | None = None) -> str:
    """The record's options, without those that it shares with ``base``."""
    shared = base["input"].split(",") if base else []
    text = " ".join(option for option in record["input"].split(",") if option not in shared)
    return re.sub(r"=1(0{5,})\b", lambda power: f"=1e{len(power[1])}", text)


def _by_case(results: dict) -> dict[str, list[dict]]:
    """Each case's records, its main input first."""
    cases = defaultdict(list)
    for record in results["rows"]:
        if record["peers"]:
            cases[record["case"]].append(record)
    return cases


def targets(results: dict, *others: dict) -> tuple[list[str], list[list[str]]]:
    def ratio(run: dict, record: dict) -> str:
        same = (r for r in run["rows"] if r["base"] and r["case"] == record["case"])
        return next((multiple(r["goals"][0]["ratio"]) for r in same), "")

    lines = []
    for record in results["rows"]:
        if record["base"] and record["headline"]:
            goal = record["goals"][0]
            met = "" if goal["ratio"] >= goal["target"] else ", missed"
            own = [record["case"], goal["peer"], f"{goal['target']:g}x{met}"]
            lines.append(own + [ratio(run, record) for run in (results, *others)])
    machines = (run["machine"] for run in (results, *others))
    runs = [f"{m['processor']}, {m['threads']} thread{'s' * (m['threads'] > 1)}" for m in machines]
    return ["Work", "Peer", "Target", *runs], lines


def functions(results: dict) -> tuple[list[str], list[list[str]]]:
    lines = []
    for case, (base, *variants) in _by_case(results).items():
        small = next((record for record in variants if record["n"] == SMALL), None)
        ratios = [lead(record) for record in variants if record is not small]
        lines.append([
            case, _input(base), duration(base["seconds"]), _named_lead(base),
            multiple(lead(small)) if small else "",
            " to ".join(map(multiple, sorted({min(ratios), max(ratios)}))) if ratios else "",
            f"{base['reads']:.1f}" if base["reads"] else "",
            f"{base['bytes_per_row']:.1f}" if "bytes_per_row" in base else "",
        ])  # fmt: skip
    header = ["Work", "Main input", "Time", "Fastest peer", f"n = {SMALL}", "Other inputs"]
    return [*header, "Reads", "Bytes a row"], lines


def losses(results: dict) -> tuple[list[str], list[list[str]]]:
    lines = []
    for case, (base, *variants) in _by_case(results).items():
        small = next((record for record in variants if record["n"] == SMALL), None)
        lost = [record for record in variants if record is not small and lead(record) < 1]
        if lost:
            lines.append([case, "; ".join(f"{_input(r, base)}: {multiple(lead(r))}" for r in lost)])
    return ["Work", "Input, where it differs from the main one"], lines


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.page", description=__doc__)
    parser.add_argument("main", type=Path, help="a run with --main")
    parser.add_argument("whole", type=Path, help="a run with --all, for the other inputs")
    parser.add_argument("others", type=Path, nargs="*", help="the targets in other settings")
    args = parser.parse_args()
    paths = args.main, args.whole, *args.others
    results, whole, *others = (json.loads(path.read_text()) for path in paths)
    results["rows"] += [record for record in whole["rows"] if not record["base"]]
    sections = {
        "targets": targets(results, *others),
        "functions": functions(results),
        "losses": losses(results),
        "startup": startup_section(results),
    }

    def refill(found: re.Match) -> str:
        return f"{found[1]}{lay_out(*sections[found[2]], markdown=True)}\n"

    marked = re.compile(r"(<!-- (\w+) -->\n)(?:\|.*\n)*")
    PAGE.write_text(marked.sub(refill, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
