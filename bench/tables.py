"""Lay out the ratio command's results as plain text or Markdown."""

from collections.abc import Iterator


def duration(seconds: float) -> str:
    """
    >>> duration(0.01234), duration(0.0009999)
    ('12.3 ms', '1 ms')
    """
    rounded = float(f"{seconds:.3g}")
    unit, scale = ("s", 1) if rounded >= 1 else ("ms", 1e3) if rounded >= 1e-3 else ("µs", 1e6)
    return f"{rounded * scale:.3g} {unit}"


def multiple(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 3 else 2}f}x"


def headroom(record: dict) -> float:
    """The least of a row's ratios over their targets: below 1 is a miss."""
    return min((goal["ratio"] / goal["target"] for goal in record["goals"]), default=float("inf"))


def lay_out(header: list[str], lines: list[list[str]], markdown: bool) -> str:
    if markdown:
        return "\n".join(f"| {' | '.join(x)} |" for x in [header, ["---"] * len(header), *lines])
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, x, widths)).rstrip() for x in [header, *lines])


def _mark(met: bool) -> str:
    return "" if met else "MISS"


def speed_line(record: dict) -> list[str]:
    peers, time = record["peers"], record["seconds"]
    fastest = min(peers, key=peers.get, default=None)
    # The first goal is the row's own; a later one is shown when it alone is missed.
    goals = sorted(record["goals"], key=lambda goal: goal["ratio"] >= goal["target"])
    goal = goals[0] if goals else None
    return [
        record["case"],
        record["input"].replace(",", " "),
        duration(time),
        f"{multiple(goal['ratio'])} {goal['peer']}" if goal else "no peer",
        f"{goal['target']:.3g}x" if goal else "",
        f"{multiple(peers[fastest] / time)} {fastest}" if fastest else "",
        f"{record['reads']:.1f}" if record["reads"] else "",
        _mark(headroom(record) >= 1),
    ]


def _scaling_lines(records: list[dict]) -> Iterator[list[str]]:
    times = {(record["case"], record["input"]): record["seconds"] for record in records}
    for record in records:
        if record["base"] and record["n"]:
            tenth = record["input"].replace(f"n={record['n']}", f"n={record['n'] // 10}")
            if (record["case"], tenth) in times:
                growth = record["seconds"] / times[record["case"], tenth]
                yield [record["case"], f"{record['n']:,}", multiple(growth), _mark(growth <= 12)]


def startup_section(results: dict) -> tuple[list[str], list[list[str]]]:
    lines = [
        [s["name"], duration(s["seconds"]), multiple(s["multiple"]), f"{s['limit']}x", mark]
        for s in results["startup"]
        for mark in [_mark(s["multiple"] <= s["limit"])]
    ]
    return ["Start-up", "Time", "Multiple of `import numba`", "Limit", ""], lines


def render(results: dict, markdown: bool = False) -> str:
    records = sorted(results["rows"], key=headroom)
    sections = [
        (
            ["Case", "Input", "Time", "Ratio", "Target", "To the fastest peer", "Reads", ""],
            [speed_line(record) for record in records],
        ),
        (
            ["Case", "Input", "Working bytes a row", ""],
            [
                [r["case"], r["input"], f"{r['bytes_per_row']:.2f}", _mark(met)]
                for r in records
                if "bytes_per_row" in r
                if not (met := r["bytes_per_row"] <= r["bytes_limit"]) or r["base"]
            ],
        ),
        (["Case", "n", "Time over a tenth of the rows", ""], list(_scaling_lines(records))),
        startup_section(results),
        *(
            (
                ["Case", "Peer", title],
                sorted(map(list, {(r["case"], *item) for r in records for item in r[key].items()})),
            )
            for key, title in [("skipped", "Skipped where"), ("not_compared", "Not compared")]
        ),
    ]
    tables = [lay_out(header, lines, markdown) for header, lines in sections if lines]
    machine = ", ".join(f"{name} {value}" for name, value in results["machine"].items())
    return "\n\n".join([*tables, machine])
