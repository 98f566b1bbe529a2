"""A model's figures: traced with the report, so that it need not keep the rows, and drawn later."""

import base64
import io
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from fastcal.plot._compared import Compared
from fastcal.plot._decisions import ProfitTrace, break_even, draw_profit, trace_profit
from fastcal.plot._frame import reach_of
from fastcal.plot._reliability import Options, Trace, draw_reliability, trace_reliability
from fastcal.reporting._evidence import Evidence
from fastcal.reporting._recalibration import HeldOut

_INCHES = 4.4, 4.1  # small, so that the lettering can still be read on a phone
_MOST_LEVEL = 0.99  # a band has too few draws to show more


class Drawing(NamedTuple):
    reliability: Trace
    profits: dict[str, ProfitTrace] | None = None
    break_even: float | None = None


def trace(data: Compared, rows: Evidence, n_bins: int, with_band: bool) -> Drawing:
    """Rare events would fill only one or two equal-width bins, so they get equal-mass ones."""
    reach, band = reach_of([rows.p]), "consistency" if with_band else None
    kind = "binned" if reach == 1 and rows.mean(rows.p) > 0.05 else "equal_mass"
    options = Options(kind, n_bins, band, min(rows.level, _MOST_LEVEL), rows.weight_kind, rows.seed)
    return Drawing(trace_reliability(data, rows.p, reach, options))


def with_profit(drawing: Drawing, data: Compared, held_out: HeldOut, stakes: Any) -> Drawing:
    data = replace(data, y=held_out.rows.y, w=held_out.rows.w, stakes=stakes)
    models = {"Raw": held_out.rows.p, "Recalibrated": held_out.recalibrated}
    profits = {name: trace_profit(data, p) for name, p in models.items()}
    return drawing._replace(profits=profits, break_even=break_even(data))


def reliability_image(drawing: Drawing) -> str:
    return _image(lambda ax: draw_reliability(ax, {"": drawing.reliability}))


def profit_image(drawing: Drawing) -> str | None:
    profits = drawing.profits
    return _image(lambda ax: draw_profit(ax, profits, drawing.break_even)) if profits else None


def _image(draw: Callable[[Any], Any]) -> str:
    """A data URL. The figure is not pyplot's, so no window opens and no notebook shows it twice."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    settings: Any = {"svg.hashsalt": "fastcal", "svg.fonttype": "path", "legend.fontsize": "small"}
    with rc_context(settings):
        figure, file = Figure(_INCHES, layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(file, format="svg", transparent=False, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
