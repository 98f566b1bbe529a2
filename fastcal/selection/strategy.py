"""A pool followed by a calibrator."""

from typing import Any, ClassVar, Self

import numpy as np

from fastcal._records import record
from fastcal.calibrators._saving import Fitted, restore
from fastcal.calibrators.pool import FittedPool
from fastcal.calibrators.pool.fitted import SINGLE
from fastcal.calibrators.temperature import TemperatureCalibrator

_CALIBRATOR_KINDS = ("platt", "beta", "isotonic", "venn_abers", "temperature")


def model_of(pool: FittedPool) -> str | None:
    """The name of the one model that stands in for a pool, if one does."""
    if pool.method != SINGLE:
        return None
    index = int(pool.weights.argmax())
    return f"model {index}" if pool.names is None else pool.names[index]


def name_of(pool: FittedPool, calibrator: str | None) -> str:
    """What a strategy is called, such as ``"NOAA + platt"`` or ``"median pool"``."""
    source = model_of(pool)
    if source is None:
        method = f"best {np.count_nonzero(pool.weights)}" if pool.method == "best" else pool.method
        source = f"{method} pool"
    return source if calibrator is None else f"{source} + {calibrator}"


@record
class Strategy(Fitted):
    """The winner of `select_strategy`, fitted to every row."""

    kind: ClassVar[str] = "strategy"
    pool: FittedPool
    """A single model is a pool that gives it all the weight."""
    calibrator: Any
    """None if the pool is best left alone."""

    @property
    def name(self) -> str:
        """As in the table of `select_strategy`."""
        return name_of(self.pool, None if self.calibrator is None else self.calibrator.kind)

    def predict(self, P: Any, *, model_axis: int | None = None, nan_policy: str = "raise") -> Any:
        """Pool the models, then calibrate. The parameters are those of `FittedPool.predict`."""
        pooled = self.pool.predict(P, model_axis=model_axis, nan_policy=nan_policy)
        if self.calibrator is None:
            return pooled
        return self.calibrator.predict(pooled, nan_policy=nan_policy)

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        pool, calibrator = _part(saved, "pool", ("pool",)), None
        if saved["calibrator"] is not None:
            calibrator = _part(saved, "calibrator", _CALIBRATOR_KINDS)
            if isinstance(calibrator, TemperatureCalibrator):
                fits = calibrator.n_classes is None and not calibrator.from_logits
            else:
                fits = not calibrator._shape
            if not fits:
                raise ValueError("'calibrator' must be one curve that takes a probability")
        return cls(pool, calibrator)


def _part(saved: dict[str, Any], name: str, kinds: tuple[str, ...]) -> Any:
    if not isinstance(saved[name], dict) or saved[name].get("kind") not in kinds:
        raise ValueError(f"{name!r} must be an object of kind {' or '.join(map(repr, kinds))}")
    return restore(saved[name])
