"""The money that miscalibration loses."""

from typing import Any

import numpy as np

from fastcal.decisions import decide
from fastcal.reporting._recalibration import HeldOut
from fastcal.reporting.findings import Estimate, Money


def stakes_of(held_out: HeldOut, stakes: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `decide`, in the order of the held-out rows."""
    return {name: x[held_out.positions] if np.ndim(x) else x for name, x in stakes.items()}


def appraise(held_out: HeldOut, stakes: dict[str, Any]) -> Money:
    """The difference is a sum of one term a row, so it has a t interval.

    Few decisions may change, and their outcomes may by chance be all alike. So the variance is at
    least what the recalibrated probabilities imply, with room for one more surprise.
    """
    rows, q = held_out.rows, held_out.recalibrated
    before, after = (decide(p, **stakes) for p in (rows.p, q))
    prize = np.multiply(stakes["value"], stakes["success_rate"], dtype=np.float64)
    gain, changed = rows.y * prize - stakes["cost"], before != after
    raw, recalibrated = rows.total(gain * before), rows.total(gain * after)
    terms = gain * (1.0 * after - before)
    lost, deviations = rows.total(terms), terms - rows.mean(terms)

    swings, seen = (prize * changed) ** 2, rows.row_variance(deviations**2)
    unseen = max(rows.row_variance(swings * q * (1 - q)) - seen, 0)
    surprise = rows.row_variance(swings) / max(n_changed := rows.n_cases(changed), 1)
    design_effect, units = rows.design_effect(deviations), rows.n_units()
    variance = design_effect * (seen * units / (units - 1) + unseen + surprise)
    reach = rows.quantile() * variance**0.5
    return Money(raw, recalibrated, Estimate(lost, lost - reach, lost + reach), n_changed)
