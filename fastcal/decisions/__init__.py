"""From probabilities to actions, and what those actions are worth."""

from fastcal.decisions.benefit import NetBenefit, net_benefit
from fastcal.decisions.profit import ProfitCurve, profit_curve
from fastcal.decisions.rule import decide

__all__ = ["NetBenefit", "ProfitCurve", "decide", "net_benefit", "profit_curve"]
