"""Time fastcal beside its peers and print the ratios, worst first.

A ratio is a peer's best time over ours, taken in turns in one process after the results are found
to agree. "Reads" is our time over that of just reading the input. The exit status is 1 if a row
fails or disagrees; a missed target is marked but is no error, since it depends on the machine.
"""

import argparse
import json
import os
import platform
import re
import sys
import traceback
from importlib.metadata import version
from pathlib import Path

from bench import startup, table, tables
from bench.measure import measure

# These hold OpenBLAS to kernels that may be slower than the processor's own, weakening the peers.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.ratios", description=__doc__)
    add = parser.add_argument
    add("--all", action="store_true", help="every row, not only the headline ones")
    add("--main", action="store_true", help="each case's main input, and no other")
    add("-k", metavar="REGEX", help="of all rows, those whose name matches, as '^ece.*float32'")
    add("--min-n", type=float, default=0, metavar="N", help="only rows with at least this n")
    add("--max-n", type=float, default=float("inf"), metavar="N", help="or at most this n")
    add("--effort", type=float, default=1, help="multiplies the repeats (default 1)")
    add("--check", action="store_true", help="only compare results, with n cut to 20,000")
    add("--list", action="store_true", help="print the chosen rows' names and stop")
    add("--json", type=Path, metavar="FILE", help="also write every measurement there")
    add("--load", type=Path, metavar="FILE", help="print an earlier --json file; time nothing")
    add("--markdown", action="store_true", help="print Markdown tables")
    return parser.parse_args()


def choose(args: argparse.Namespace) -> tuple[list[table.Row], list[str]]:
    def wanted(row: table.Row) -> bool:
        if args.k:
            return bool(re.search(args.k, row.id))
        return row.is_base if args.main else args.all or args.check or row.is_headline

    rows = [r for r in table.rows() if wanted(r) and args.min_n <= (r.n or 0) <= args.max_n]
    by_size = args.min_n > 0 or args.max_n < float("inf")
    starts = [name for name in startup.STARTS if re.search(args.k or "", f"start-up: {name}")]
    return rows, [] if by_size or args.check else starts


def check(row: table.Row) -> None:
    if row.n and row.n > 20_000:
        row = table.Row(row.case, {**row.options, "n": 20_000})
    measure(row, effort=0)


def machine() -> dict:
    import numba
    from llvmlite.binding import get_host_cpu_name

    return {
        "processor": numba.config.CPU_NAME or get_host_cpu_name(),
        "threads": numba.config.NUMBA_NUM_THREADS,
        "system": platform.system(),
        "Python": platform.python_version(),
        **{name: version(name) for name in ("numba", "numpy", "scipy")},
    }


def run(rows: list[table.Row], starts: list[str], args: argparse.Namespace) -> dict:
    results = {"machine": machine(), "rows": [], "startup": [], "failed": []}
    for job in [*rows, *starts]:
        name = job if isinstance(job, str) else job.id
        try:
            if isinstance(job, str):
                results["startup"].append(startup.measure(job))
            elif args.check:
                check(job)
            else:
                results["rows"].append(measure(job, args.effort))
                print(*tables.speed_line(results["rows"][-1]), sep="  ", file=sys.stderr)
        except Exception:  # one broken row should not cost the rest of a long run
            results["failed"].append(name)
            print(f"FAILED {name}\n{traceback.format_exc(limit=-1)}", file=sys.stderr)
        if args.json:
            args.json.write_text(json.dumps(results, indent=1))
    return results


def main() -> int:
    if any(name in os.environ for name in BLAS_OVERRIDES):
        # OpenBLAS read them when NumPy was imported, so start again without.
        env = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], env)
    args = parse()
    rows, starts = choose(args)
    if not rows and not starts:
        sys.exit("No row matches; --all --list shows their names.")
    if args.list:
        print(*(row.id for row in rows), *(f"start-up: {name}" for name in starts), sep="\n")
        return 0
    results = json.loads(args.load.read_text()) if args.load else run(rows, starts, args)
    if args.check:
        print(f"{len(rows) - len(results['failed'])} of {len(rows)} rows pass")
    else:
        print(tables.render(results, args.markdown))
    for name in results["failed"]:
        print(f"FAILED {name}")
    return bool(results["failed"])


if __name__ == "__main__":
    sys.exit(main())
