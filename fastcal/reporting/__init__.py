"""One call from predictions to something to show: as text, in a notebook or as an HTML file."""

from fastcal.reporting.building import report
from fastcal.reporting.findings import Estimate, Measure, ModelReport, Money, Range, Recalibration
from fastcal.reporting.results import Report

__all__ = [
    "Estimate",
    "Measure",
    "ModelReport",
    "Money",
    "Range",
    "Recalibration",
    "Report",
    "report",
]
