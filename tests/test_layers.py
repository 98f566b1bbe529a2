"""Imports point down the package's layers only."""

import ast
import re
from functools import cache
from importlib import import_module

import pytest

import fastcal
from tests.support import ROOT, run_python

LAYERS = [
    {"__main__", "cli", "reporting", "plot", "sklearn"},
    {"study", "selection", "loading"},
    {"uncertainty", "decisions", "streaming", "grouping", "multiclass"},
    {"metrics", "pooling", "calibrators"},
    {"_logistic", "_elementwise", "_folds"},
    {"_coarse"},
    {"_ordering"},
    {"_sifting"},
    {"_ties"},
    {"_reduce"},
    {"_inputs"},
    {"_records", "_progress", "_files"},
    {"kernels"},
    {"reference"},
]
DEPTH = {topic: depth for depth, layer in enumerate(LAYERS) for topic in layer}
PACKAGE = ROOT / "fastcal"
SOURCES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})


def topic_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported_names(path):
    """The dotted name of everything that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            module = ".".join(filter(None, [*parents, node.module]))
            yield from (f"{module}.{alias.name}" for alias in node.names)


@cache
def imported_topics(path):
    names = {name.split(".")[1] for name in imported_names(path) if name.startswith("fastcal.")}
    return {
        fastcal._HOMES.get(name, name).split(".")[0]
        for name in names - {"__version__", "_IMPORT_PID"}
    }


def depth_of(topic):
    """A private module that is not listed may use whatever the topics built on it may use."""
    if topic in DEPTH:
        return DEPTH[topic]
    users = {topic_of(path) for path in SOURCES if topic in imported_topics(path)}
    return max((DEPTH.get(user, 0) for user in users), default=0)


def test_every_public_module_has_a_layer():
    assert {topic for topic in map(topic_of, SOURCES) if topic[0] != "_"} <= set(DEPTH)


def test_no_import_points_up():
    upward = [
        f"{path.relative_to(ROOT)} imports {topic}"
        for path in SOURCES
        for topic in imported_topics(path)
        if depth_of(topic) < depth_of(topic_of(path))
    ]
    assert upward == []


def test_the_product_does_not_use_its_twins():
    users = {topic_of(path) for path in SOURCES if "reference" in imported_topics(path)}
    assert users == {"reference"}


def test_only_kernels_use_numba():
    users = {
        topic_of(path)
        for path in SOURCES
        if any(name.split(".")[0] in ("numba", "llvmlite") for name in imported_names(path))
    }
    assert users == {"kernels"}


@pytest.mark.parametrize("name", sorted(fastcal._HOMES))
def test_public_name_is_documented_and_not_hidden_by_a_module(name):
    assert name not in DEPTH
    assert callable(getattr(fastcal, name))
    assert getattr(fastcal, name).__doc__


def test_public_names_can_be_listed_without_loading_anything():
    listed = run_python("""
        import sys, fastcal
        print(*dir(fastcal))
        assert not {"numpy", "numba"} & set(sys.modules)
    """).split()
    assert {*fastcal._HOMES, "multiclass", "plot"} <= set(listed)
    assert set(fastcal.__all__) == set(fastcal._HOMES)


def test_help_and_star_imports_need_no_optional_package():
    run_python("""
        import pydoc, sys
        sys.modules.update(dict.fromkeys(["sklearn", "matplotlib", "jinja2", "dask", "pandas"]))
        import fastcal
        from fastcal import *
        assert "fit_platt" in pydoc.render_doc(fastcal) and ece is fastcal.ece
    """)


def test_type_checkers_see_every_public_name_and_no_other(tmp_path):
    mypy = pytest.importorskip("mypy.api")
    names = [*fastcal._HOMES, *(f"{module}.__name__" for module in fastcal._MODULES)]
    inside = {name for home in fastcal._EXPORTS for name in dir(import_module(f"fastcal.{home}"))}
    others = {name for name in inside - {*dir(fastcal)} if name[0] != "_"}
    lines = ["import fastcal", *(f"reveal_type(fastcal.{name})" for name in names)]
    lines += [f"fastcal.{name}" for name in others]
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}\n", encoding="utf-8")
    options = ["--no-site-packages", "--follow-imports=silent", "--no-implicit-reexport"]
    options += [f"--config-file={tmp_path / 'mypy.ini'}", f"--cache-dir={tmp_path}"]
    report = mypy.run([*options, "-c", "\n".join(lines)])[0]
    assert set(re.findall(r'error: .*?attribute "(\w+)"', report)) == others
    revealed = re.findall(r'Revealed type is "(.*)"', report)
    assert len(revealed) == len(names) and "Any" not in revealed
