"""The README and the docs run as they are written, and their links lead somewhere."""

import doctest
import re
import runpy

import matplotlib
import pytest

from tests.support import ROOT

API = ROOT / "docs" / "api.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def check_session(source, namespace, page, line):
    session = doctest.DocTestParser().get_doctest(source, namespace, page.name, str(page), line)
    runner = doctest.DocTestRunner(
        False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    complaints = []
    runner.run(session, out=complaints.append, clear_globs=False)
    assert not complaints, "".join(complaints)
    namespace.update(session.globs)


@pytest.mark.parametrize(
    "page",
    # The reference's examples run as the doctests that they were copied from.
    [page for page in PAGES if page != API and BLOCK.search(text_of(page))],
    ids=lambda page: page.name,
)
def test_examples_run_top_to_bottom(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    text, namespace = text_of(page), {"__name__": "__main__"}
    try:
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start(2))  # so that failures give the page's line
            if block[1] == "pycon":
                check_session(block[2], namespace, page, line)
            else:
                exec(compile("\n" * line + block[2], str(page), "exec"), namespace)
    finally:
        pyplot.close("all")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    def works(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", text_of(page)))
    links = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose)
    assert [link for link in links if not works(*link)] == []


def test_the_readme_lists_every_page():
    readme = text_of(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_api_reference_is_current():
    built = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["build"]()
    assert built.splitlines() == text_of(API).splitlines(), "run python docs/build_api.py"
