"""A binary calibrator for each class against the rest."""

from typing import Any, ClassVar, Self

from fastcal import calibrators
from fastcal._inputs.class_labels import Labels
from fastcal._inputs.class_reading import read_classes
from fastcal._inputs.classes import Classes
from fastcal._inputs.options import check_choice
from fastcal._records import record
from fastcal.calibrators._binary import BinaryCalibrator
from fastcal.calibrators._classes import predict_classes, saved_flag, saved_labels
from fastcal.calibrators._saving import Fitted, restore
from fastcal.calibrators.temperature import TemperatureCalibrator, fit_temperature
from fastcal.kernels._jit import Array
from fastcal.multiclass._samples import classwise_sample

_FITS: dict[str, Any] = {
    "isotonic": calibrators.fit_isotonic,
    "platt": calibrators.fit_platt,
    "beta": calibrators.fit_beta,
    "venn_abers": calibrators.fit_venn_abers,
}


@record
class OneVsRestCalibrator(Fitted):
    """A curve for each class's probability, after which each row is divided by its sum."""

    kind: ClassVar[str] = "one_vs_rest"
    calibrator: BinaryCalibrator
    """A batch of binary calibrators, one for each class."""
    from_logits: bool
    labels: Labels | None

    @property
    def n_classes(self) -> int:
        return self.calibrator._shape[0]

    def predict(
        self, y_prob: Any, *, from_logits: bool | None = None, nan_policy: str = "raise"
    ) -> Any:
        """Calibrated probabilities as float64, of shape (n, classes). Every row sums to 1.

        Parameters
        ----------
        y_prob
            Probabilities or logits, whichever were fitted. Columns named after the labels may come
            in any order, and the result has the order of the fit.
        from_logits
            True vouches for logits that look like probabilities. It must agree with the fit.
        nan_policy
            ``"raise"``, or ``"omit"`` to give a row of NaN where anything is missing.
        """
        return predict_classes(self, self._apply, y_prob, from_logits, nan_policy)

    def _apply(self, classes: Classes) -> Array:
        out = self.calibrator.predict(classes.by_class(0, classes.n), nan_policy="omit")
        totals = out.sum(axis=0)
        if not totals.all():  # every curve says 0, so none is preferred
            out[:, totals == 0], totals[totals == 0] = 1.0, self.n_classes
        out /= totals
        return out.T

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        inner = restore(saved["calibrator"])
        shape = inner._shape if isinstance(inner, BinaryCalibrator) else ()
        if len(shape) != 1 or shape[0] < 2 or inner.axis != -1:
            raise ValueError(
                "'calibrator' must be a batch of binary calibrators, one for each class"
            )
        return cls(inner, saved_flag(saved, "from_logits"), saved_labels(saved, shape[0]))


def fit(
    y_true: Any,
    y_prob: Any,
    *,
    method: str = "isotonic",
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
    **options: Any,
) -> OneVsRestCalibrator | TemperatureCalibrator:
    """Calibrate each class against the rest: ``q[k] = f[k](p[k]) / sum(f[j](p[j]))``.

    This can change which class is likeliest, and needs examples of every class to do well. With
    many classes and few rows of each, `fastcal.fit_temperature` is the safer choice.

    Parameters
    ----------
    method
        ``"isotonic"``, ``"platt"``, ``"beta"`` or ``"venn_abers"``. ``"temperature"`` calls
        `fastcal.fit_temperature` instead, so that one loop can try them all.
    y_true, y_prob, labels, sample_weight, nan_policy, from_logits
        As for `ece`.
    **options
        For the binary fit, such as ``strict=True``.

    Examples
    --------
    >>> P = [[0.9, 0.1, 0.0]] * 4 + [[0.1, 0.8, 0.1]] * 4
    >>> fitted = fit([0, 0, 0, 1, 1, 1, 2, 0], P, smooth=False)
    >>> fitted.predict(P[3:5])
    array([[0.75, 0.25, 0.  ],
           [0.25, 0.5 , 0.25]])
    """
    check_choice("method", method, (*_FITS, "temperature"))
    if binary_only := options.keys() & {"axis", "pos_label"}:
        raise TypeError(f"{min(binary_only)} has no meaning for several classes")
    if method == "temperature":
        return fit_temperature(
            y_true, y_prob, labels=labels, sample_weight=sample_weight, nan_policy=nan_policy,
            from_logits=from_logits, **options,
        )  # fmt: skip
    classes = read_classes(y_true, y_prob, sample_weight, labels, nan_policy, from_logits)
    batch = _FITS[method](None, classwise_sample(classes), **options)
    return OneVsRestCalibrator(batch, classes.logits, classes.labels)
