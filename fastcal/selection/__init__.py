"""Chooses among models, pools and calibrators by cross-validation."""

from fastcal.selection.ranking import select_strategy
from fastcal.selection.results import Candidate, Selection, Table
from fastcal.selection.strategy import Strategy

__all__ = ["Candidate", "Selection", "Strategy", "Table", "select_strategy"]
