"""A report as HTML that needs no other file."""

from importlib import resources
from importlib.util import find_spec

from fastcal.reporting._figures import Drawing, profit_image, reliability_image
from fastcal.reporting._layout import Layout


def can_render() -> bool:
    return all(map(find_spec, ("jinja2", "matplotlib")))


def as_html(layout: Layout, drawings: tuple[Drawing, ...], title: str, whole_page: bool) -> str:
    """A page of its own, or a fragment that takes its colours from the notebook around it."""
    if not can_render():
        raise ImportError('an HTML report needs jinja2 and matplotlib: pip install "fastcal[plot]"')
    from jinja2 import Environment, StrictUndefined

    source = resources.files("fastcal.reporting").joinpath("report.html").read_text("utf-8")
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    images = [(reliability_image(drawing), profit_image(drawing)) for drawing in drawings]
    return jinja.from_string(source).render(
        **layout._asdict(), images=images, title=title, whole_page=whole_page
    )
