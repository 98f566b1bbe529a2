"""Start-up times: whole processes, as multiples of one that only imports Numba."""

import os
import subprocess
import sys
import tempfile
from time import perf_counter
from typing import NamedTuple

BASELINE = "import numba"
FIRST_ECE = "import fastcal; fastcal.ece([0, 1, 1], [0.2, 0.7, 0.9])"
STUDY = "import sys; sys.argv = ['fastcal', 'study']; from fastcal.cli import main; main()"


class Start(NamedTuple):
    code: str
    cold: bool  # with an empty Numba cache
    limit: float


STARTS = {
    "import fastcal": Start("import fastcal", False, 1.3),
    "first ece, warm cache": Start(FIRST_ECE, False, 2.5),
    "first ece, no cache": Start(FIRST_ECE, True, 8),
    "fastcal study, warm cache": Start(STUDY, False, 4),
    "fastcal study, no cache": Start(STUDY, True, 30),
}


def process_seconds(code: str, cold: bool = False) -> float:
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        start = perf_counter()
        subprocess.run([sys.executable, "-c", code], env=env, stdout=subprocess.DEVNULL, check=True)
        return perf_counter() - start


def measure(name: str) -> dict:
    start = STARTS[name]
    # Of the warm runs, the first may fill the cache; the best is kept.
    runs = 1 if start.cold else 3
    pairs = [(process_seconds(BASELINE), process_seconds(*start[:2])) for _ in range(runs)]
    baseline = min(process_seconds(BASELINE), *(pair[0] for pair in pairs))
    seconds = min(pair[1] for pair in pairs)
    return {"name": name, "seconds": seconds, "multiple": seconds / baseline, "limit": start.limit}
