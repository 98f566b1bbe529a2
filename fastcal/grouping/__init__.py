"""A metric for each segment, hospital or day."""

from fastcal.grouping.groupwise import GroupedMetric, by_group

__all__ = ["GroupedMetric", "by_group"]
