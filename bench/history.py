"""The table under asv, which follows our own time, memory and start-up across commits."""

import re

from bench import startup, table
from bench.measure import working_bytes


class _Suite:
    timeout = 300  # set-up may compile
    rounds = 2
    repeat = (5, 10, 2.0)
    param_names = ("input",)

    def setup(self, label):
        row = self.rows[label]
        self.call = row.ours(row.arguments())
        self.call()


def _suite(case: table.Case) -> type:
    # Defined here so that asv finds benchmarks on each case's class and none on the base.
    class Suite(_Suite):
        rows = {row.label: row for row in case.rows()}  # noqa: RUF012
        params = (list(rows),)

        def time_call(self, label):
            self.call()

        def peakmem_call(self, label):
            self.call()

        def track_working_memory(self, label):
            return working_bytes(self.call)

        track_working_memory.unit = "bytes"

    Suite.__name__ = Suite.__qualname__ = re.sub(r"\W+", "_", case.name).strip("_")
    return Suite


globals().update({suite.__name__: suite for suite in map(_suite, table.cases())})


class Startup:
    timeout = 300
    params = (list(startup.STARTS),)
    param_names = ("start",)
    number, repeat, rounds = 1, 1, 3

    def setup(self, name):
        if not startup.STARTS[name].cold:
            startup.process_seconds(startup.STARTS[name].code)

    def timeraw_start(self, name):
        start = startup.STARTS[name]
        # asv reads the time from standard output, so the code's own must go elsewhere.
        code = "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()):\n"
        code += f"    with contextlib.suppress(SystemExit): exec({start.code!r})"
        empty_cache = (
            "import os, tempfile; empty = tempfile.TemporaryDirectory()\n"
            "os.environ['NUMBA_CACHE_DIR'] = empty.name"
        )
        return code, empty_cache if start.cold else ""
