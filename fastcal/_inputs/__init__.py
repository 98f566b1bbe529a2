"""The one door for containers, labels, weights, missing values and axes."""

from fastcal._inputs.containers import as_array, as_floats, is_dask, named_columns
from fastcal._inputs.reading import domain_of, read
from fastcal._inputs.sample import NO_OUTCOMES, Sample

__all__ = [
    "NO_OUTCOMES",
    "Sample",
    "as_array",
    "as_floats",
    "domain_of",
    "is_dask",
    "named_columns",
    "read",
]
