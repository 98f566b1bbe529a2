"""A report as text, as a dictionary, in a notebook and as a file."""

import base64
import json
import pickle
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import fastcal
from fastcal.reporting._numbers import percents
from tests.support import forecasts, run_python

NAMES = ['<script>alert(1)</script>" onerror="x', "{{ 7 * 7 }} [red]$\\frac$[/] 模型"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def result():
    y, p = forecasts(800)
    return fastcal.report(y, dict(zip(NAMES, (p, p**2), strict=True)), value=100, cost=60)


@pytest.fixture(scope="module")
def html(result):
    return result.to_html(title="</title><i>Q3 & Q4")


def test_names_stay_text(result, html):
    page = Page(html)
    assert not page.tags & {"script", "i"}
    assert "onerror" not in dict(page.attributes)
    assert {*NAMES, "</title><i>Q3 & Q4"} <= set(page.texts)
    assert all(name in str(result) for name in NAMES)


def test_a_name_cannot_control_the_terminal():
    text = str(fastcal.report([0, 1], {"\x1b[2Ja\nb\ud800": [0.2, 0.7], "c": [0.5, 0.5]}))
    assert text.replace("\n", "").isprintable()


def test_the_page_needs_no_other_file(html):
    page = Page(html)
    assert all(link[0] == "#" for key, link in page.attributes if key == "href")
    assert "url(" not in html and "@import" not in html
    images = [link for key, link in page.attributes if key == "src"]
    assert len(images) == 4
    for image in images:
        svg = base64.b64decode(image.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_text_and_html_say_the_same(result, html):
    text, words = " ".join(str(result).split()), "".join(Page(html).texts)
    for model in result.models:
        ece, lost = model.metrics["ece"], model.money.lost
        for expected in (
            model.summary,
            model.recalibration.call,
            f"{ece.low:.3f} to {ece.high:.3f}",
            f"{ece.noise_floor.low:.3f} to {ece.noise_floor.high:.3f}",
            f"{lost.low:,.0f} to {lost.high:,.0f}",
        ):
            assert expected in text and expected in words


def test_text_is_ascii_and_fits_a_terminal():
    text = str(fastcal.report(*forecasts(800), value=1e6, cost=6e5))
    assert text.isascii() and max(map(len, text.splitlines())) <= 80


def test_a_notebook_gets_a_fragment_that_styles_only_itself(result):
    from matplotlib import pyplot

    figures = pyplot.get_fignums()
    fragment = result._repr_html_()
    assert not Page(fragment).tags & {"html", "body", "meta"}
    assert "body {" not in fragment and "<img" in fragment
    assert pyplot.get_fignums() == figures


def test_the_runtime_dependencies_are_enough_for_all_but_html(tmp_path):
    output = run_python(
        f"""
        import sys
        sys.modules.update(dict.fromkeys(["matplotlib", "jinja2", "pandas", "sklearn"]))
        import fastcal
        result = fastcal.report([0, 1, 1, 0] * 99, [0.2, 0.7, 0.4, 0.9] * 99, value=2, cost=1)
        print(result, result.to_dict()["n_rows"], result._repr_html_())
        try:
            result.save({str(tmp_path / "report.html")!r})
        except ImportError as error:
            print(error)
        """
    )
    assert "Miscalibrated" in output and "396 None" in output
    assert output.endswith('pip install "fastcal[plot]"')
    assert not list(tmp_path.iterdir())


def test_the_suffix_chooses_the_format(result, html, tmp_path):
    for name in "a.HTML", "a.txt", "a.json":
        result.save(tmp_path / name, title="</title><i>Q3 & Q4")
    assert (tmp_path / "a.HTML").read_text("utf-8") == html + "\n"  # the same bytes each time
    assert (tmp_path / "a.txt").read_text("utf-8") == f"{result}\n"
    assert json.loads((tmp_path / "a.json").read_text()) == result.to_dict()
    assert list(result.to_dict()["models"]) == NAMES


def test_a_failed_save_loses_nothing(result, tmp_path, monkeypatch):
    for name in "data.csv", "old.html":
        (tmp_path / name).write_text("kept")
    with pytest.raises(ValueError, match=r"must end in \.html"):
        result.save(tmp_path / "data.csv")
    with pytest.raises(FileNotFoundError, match="no folder"):
        result.save(tmp_path / "absent" / "a.txt")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result.save(tmp_path / "old.html")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"] * 2


def test_a_report_is_repeatable_and_keeps_no_rows():
    y, p = forecasts(100_000)
    first, second = (
        fastcal.report(y, p, value=3, cost=1, seed=np.random.default_rng(1)) for _ in range(2)
    )
    saved = pickle.dumps(first)
    assert pickle.loads(saved) == second and len(saved) < 60_000


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ((0.76, 0.641), ["76%", "64%"]),
        ((0.4012, 0.3991), ["40.1%", "39.9%"]),
        ((0.00052, 0.0011), ["0.052%", "0.11%"]),
        ((0.9, 0.99996), ["90%", "99.996%"]),
        ((0.0, 1.0), ["0%", "100%"]),
        ((1e-30, 1 - 1e-9), ["almost 0%", "almost 100%"]),
    ],
)
def test_percentages_keep_the_digits_that_matter(shares, words):
    assert percents(*shares) == words
