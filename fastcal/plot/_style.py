"""What every figure shares: matplotlib itself, colours, guide lines and labels that stay text."""

import re
from types import ModuleType
from typing import Any

Axes = Any  # matplotlib is optional, so its types cannot be imported here

# Okabe and Ito's palette, with the pale yellow last; then two from Paul Tol's muted scheme.
COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00",
    "#56B4E9", "#000000", "#882255", "#999933", "#F0E442",
)  # fmt: skip
MARKERS = "os^DvP<X>*"

_TEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}


def pyplot() -> ModuleType:
    """``matplotlib.pyplot``, or an error that says how to install it."""
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError('plots need matplotlib: pip install "fastcal[plot]"') from error
    return matplotlib.pyplot


def axes(ax: Axes = None, **figure_options: Any) -> Axes:
    """The axes given, or those of a new figure."""
    if ax is None:
        return pyplot().subplots(layout="constrained", **figure_options)[1]
    if not isinstance(ax, pyplot().Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}")
    return ax


def colours() -> list[Any]:
    """The colours of the user's style, or ours if that is matplotlib's own."""
    return [_substitute(colour) for colour in _cycle(pyplot().rcParams)]


def next_look(ax: Axes) -> dict[str, Any]:
    """The colour, line style and marker of the next series on these axes."""
    (probe,) = ax.plot([], [])
    probe.remove()
    colour, marker = _substitute(probe.get_color()), probe.get_marker()
    if marker == "None":
        marked = [line for line in ax.lines if line.get_marker() in set(MARKERS)]
        taken = len({(str(line.get_color()), line.get_marker()) for line in marked})
        # Shifted in each round, so that a colour comes back with another marker.
        marker = MARKERS[(taken + taken // len(MARKERS)) % len(MARKERS)]
    return {"color": colour, "linestyle": probe.get_linestyle(), "marker": marker}


def guide(linestyle: str = "--") -> dict[str, Any]:
    """The look of a reference line, which recedes on a light or a dark background."""
    ink = pyplot().rcParams["text.color"]
    return {"color": ink, "alpha": 0.55, "linewidth": 1, "linestyle": linestyle, "marker": ""}


def plain(name: Any) -> str:
    """A label that matplotlib shows as written: never as mathematics, and never hidden."""
    text, settings = str(name), pyplot().rcParams
    if settings["text.usetex"]:
        text = re.sub(r"[\\~^<>#$%&_{}]", lambda found: _tex(found[0]), text)
    elif settings["text.parse_math"]:
        text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text  # a legend skips such labels


def _tex(character: str) -> str:
    return rf"\text{_TEX_WORDS[character]}{{}}" if character in _TEX_WORDS else rf"\{character}"


def _cycle(settings: Any) -> list[Any]:
    return settings["axes.prop_cycle"].by_key().get("color", [settings["lines.color"]])


def _substitute(colour: Any) -> Any:
    """Ours for one of matplotlib's default colours, unless the user has chosen it."""
    stock = _cycle(pyplot().rcParamsDefault)
    untouched = _cycle(pyplot().rcParams) == stock and isinstance(colour, type(stock[0]))
    return COLOURS[stock.index(colour)] if untouched and colour in stock else colour
