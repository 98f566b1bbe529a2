"""Draw the README's speed chart: `python -m bench.chart ratios.json docs/images/speed.png`."""

import argparse
import json
import re
from pathlib import Path

from bench.tables import duration

# Blue and orange of the Okabe-Ito palette; the marker shapes differ too.
STYLES = {
    True: {"color": "#0072B2", "marker": "o", "label": "the fastest plain NumPy we could write"},
    False: {"color": "#D55E00", "marker": "D", "label": "the fastest library"},
}


def is_numpy(peer: str) -> bool:
    return bool(re.search(r"numpy|^np\.|argsort", peer, re.IGNORECASE))


def fastest_of_each_kind(record: dict) -> dict[bool, tuple[str, float]]:
    """For plain NumPy (True) and libraries (False), the fastest peer and its ratio."""
    slowest_first = sorted(record["peers"].items(), key=lambda peer: -peer[1])
    return {is_numpy(name): (name, time / record["seconds"]) for name, time in slowest_first}


def _label(record: dict) -> str:
    size = f"n = {record['n']:,}, " if record["n"] not in (None, 10_000_000) else ""
    return f"{record['case']}  ({size}{duration(record['seconds'])})"


def draw(results: dict):
    """A row for each headline case, with a mark for each kind of peer."""
    from matplotlib.figure import Figure

    records = [r for r in results["rows"] if r["headline"] and r["base"] and r["peers"]]
    if not records:
        raise ValueError("the results hold no headline row; run `python -m bench.ratios --json`")
    records.sort(key=lambda record: min(record["peers"].values()) / record["seconds"])
    figure = Figure(figsize=(8.5, 1.7 + 0.32 * len(records)), layout="constrained")
    ax = figure.subplots()
    ratios, handles = [1.0], {}
    for row, record in enumerate(records):
        marks = sorted(fastest_of_each_kind(record).items(), key=lambda mark: mark[1][1])
        ax.plot([1, marks[-1][1][1]], [row, row], color="0.88", zorder=0)
        for place, (kind, (name, ratio)) in enumerate(marks):
            (handles[kind],) = ax.plot(ratio, row, linestyle="none", **STYLES[kind])
            left = place < len(marks) - 1
            ax.annotate(
                f"{ratio:,.{0 if ratio >= 10 else 1}f}x{'' if kind else ' ' + name}",
                (ratio, row),
                xytext=(-7 if left else 7, 0),
                textcoords="offset points",
                ha="right" if left else "left",
                va="center_baseline",
                fontsize=9,
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.8},
            )
            ratios.append(ratio)
    ax.axvline(1, color="0.3", linewidth=0.8, zorder=0)
    ax.set(xscale="log", xlim=(min(ratios) * 0.7, max(ratios) * 6), ylim=(-0.6, len(records) - 0.4))
    ax.xaxis.set_major_formatter("{x:,g}x")
    ax.set_yticks(range(len(records)), map(_label, records), fontsize=9)
    ax.tick_params(left=False)
    ax.spines[["left", "top", "right"]].set_visible(False)
    machine = results["machine"]
    ax.set_xlabel(
        "Their time over fastcal's, which is in brackets\n"
        f"10 million rows unless stated; {machine['threads']} threads on {machine['processor']}",
        fontsize=9,
    )
    figure.legend(
        handles=list(handles.values()),
        title="How many times faster fastcal is than",
        title_fontproperties={"size": 12, "weight": "bold"},
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path, help="written by `python -m bench.ratios --json`")
    parser.add_argument("image", type=Path, nargs="?", default=Path("docs/images/speed.png"))
    args = parser.parse_args()
    args.image.parent.mkdir(parents=True, exist_ok=True)
    draw(json.loads(args.results.read_text())).savefig(args.image, dpi=130)


if __name__ == "__main__":
    main()
