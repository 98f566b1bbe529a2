"""Estimators and scorers for scikit-learn."""

try:
    import sklearn.frozen  # noqa: F401
except ImportError as error:
    raise ModuleNotFoundError(
        'fastcal.sklearn needs scikit-learn 1.6 or later: pip install "fastcal[sklearn]"',
        name="sklearn",
    ) from error

from fastcal.sklearn.calibrated import CalibratedClassifier
from fastcal.sklearn.pooled import PooledClassifier
from fastcal.sklearn.scoring import make_scorer

__all__ = ["CalibratedClassifier", "PooledClassifier", "make_scorer"]
