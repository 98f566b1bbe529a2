"""The disk cache's promises, on a copy of the package."""

import json
import shutil

import pytest

from tests.support import ROOT, run_python

PROBE = """
import json, os, fastcal
from numba.core import event
assert os.path.samefile(os.path.dirname(fastcal.__file__), "fastcal")
with event.install_recorder("numba:compile") as compilations:
    score = fastcal.brier_score([1], [0.0], from_logits=True)
print(json.dumps([score, len(compilations.buffer)]))
"""


def probe(folder, **environment):
    """The Brier score of an even bet, and whether anything was compiled for it."""
    score, events = json.loads(run_python(PROBE, cwd=folder, NUMBA_CACHE_DIR="", **environment))
    return score, events > 0


def cached_files(folder):
    return sorted(folder.rglob("*.nb[ic]"))


@pytest.fixture(scope="module")
def used_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shutil.copytree(ROOT / "fastcal", folder / "fastcal", ignore=shutil.ignore_patterns("__pyc*"))
    assert probe(folder) == (0.25, True)
    return folder


@pytest.fixture
def install(used_once, tmp_path):
    return shutil.copytree(used_once, tmp_path / "install")


def test_a_second_process_compiles_nothing(used_once):
    assert probe(used_once) == (0.25, False)


def test_a_second_process_compiles_nothing_for_any_function():
    code = """
        from numba.core import event
        import fastcal
        from fastcal.kernels import _serial
        from tests.support import FITS, METRICS, POOLS, call, forecasts
        _serial._STALL = float("inf")  # or a busy machine decides which calls use threads
        with event.install_recorder("numba:compile") as compilations:
            for n in (100, 600_000):
                y, p = forecasts(n)
                [call(name, y, p) for name in METRICS + FITS]
                [getattr(fastcal, name)(p.reshape(5, -1)) for name in POOLS]
        print(sorted({e.data["dispatcher"].__name__ for _, e in compilations.buffer}))
    """
    assert run_python(code) == "[]" or run_python(code) == "[]"


EDIT = """
import pathlib
source = pathlib.Path("fastcal", "kernels", "_elementary.py")
text = source.read_text(encoding="utf-8")
edited = text.replace("return 1.0 / (1.0 + exp(-z))", "return 0.5 / (1.0 + exp(-z))")
assert edited != text
source.write_text(edited, encoding="utf-8")
"""


def test_editing_a_callee_in_another_file_leaves_no_stale_code(install):
    before = cached_files(install)
    run_python(EDIT, cwd=install)
    assert probe(install) == (0.75**2, True)
    assert len(cached_files(install)) == len(before)  # the old version's files are gone


def test_an_upgrade_under_a_running_process_leaves_no_stale_code(install):
    running = run_python(f"from fastcal import ece{EDIT}{PROBE}", cwd=install, NUMBA_CACHE_DIR="")
    assert json.loads(running)[0] == 0.25
    assert probe(install) == (0.75**2, True)


def test_an_install_with_nowhere_to_write_works(install):
    # A file in the folder's place stops even a superuser, whom mode bits would not.
    blocked = install / "fastcal" / "kernels" / "__pycache__"
    shutil.rmtree(blocked)
    blocked.touch()
    assert probe(install, HOME=blocked, XDG_CACHE_HOME=blocked) == (0.25, True)
    assert cached_files(install) == []


def zero_the_middle(content):
    """As a crash can. The pickle still parses, as it holds the machine code as plain bytes."""
    middle = len(content) // 3
    return content[:middle] + bytes(16) + content[middle + 16 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [(".nbi", lambda content: content[:40]), (".nbc", lambda _: b""), (".nbc", zero_the_middle)],
    ids=["truncated index", "empty code", "altered code"],
)
def test_a_damaged_cache_is_rebuilt(install, suffix, damage):
    for file in install.rglob(f"*{suffix}"):
        file.write_bytes(damage(file.read_bytes()))
    assert probe(install) == (0.25, True)
    assert probe(install) == (0.25, False)
