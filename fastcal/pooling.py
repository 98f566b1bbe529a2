"""Ways to combine several models' probabilities into one."""

from typing import Any

import numpy as np

from fastcal._inputs.containers import holds_dask
from fastcal._inputs.models import Models
from fastcal._inputs.options import check_clamp, check_flag, check_number, omits_missing
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._mean_pool import ARITHMETIC, GEOMETRIC, LOGIT, mean_pool
from fastcal.kernels._scan import CLEAN, HAS_MISSING
from fastcal.kernels._trimmed_pool import trimmed_pool
from fastcal.kernels._vector import TILE

_TRIMMED = -1  # beside the scales of a mean


def _pool(
    kind: int, setting: float, P: Any, weights: Any, model_axis: int, normalize: bool,
    nan_policy: str,
) -> Any:  # fmt: skip
    """``setting`` is the proportion to trim, or the ``eps`` of a mean on the scale ``kind``."""
    if type(P) is not np.ndarray and holds_dask(P):
        return _pool_lazily(kind, setting, P, weights, model_axis, normalize, nan_policy)
    models, omit = Models(P, model_axis), omits_missing(nan_policy)
    n_models = len(models.rows)
    if weights is not None:
        weights = models.read_weights(weights)
    if kind == _TRIMMED and (n_models < 3 or setting * n_models < 1):
        kind, setting = ARITHMETIC, 0.0  # nothing is cut, so nothing need be sorted
    out, status = np.empty(models.shape), CLEAN
    flat = out if out.ndim == 1 else out.reshape(-1)
    for start, block, offsets in models.blocks():
        n = block.shape[1]
        tiles, cost = -(-n // TILE), n * n_models
        own = flat if n == len(flat) else flat[start : start + n]
        if kind == _TRIMMED:
            status |= launch(trimmed_pool, tiles, cost, block, offsets, own, setting)
        else:
            status |= launch(mean_pool, tiles, cost, block, offsets, own, kind, setting, weights)
    if status > (HAS_MISSING if omit else CLEAN):
        models.explain(omit, weights)
    if normalize is not False and check_flag("normalize", normalize):
        _normalize(out)
    return out if out.ndim else out.item()


def _pool_lazily(
    kind: int, setting: float, P: Any, weights: Any, model_axis: int, normalize: bool,
    nan_policy: str,
) -> Any:  # fmt: skip
    from fastcal._inputs.lazy.mapping import Job, map_models

    options = {"model_axis": model_axis, "normalize": normalize, "nan_policy": nan_policy}
    job = Job(_pool, kind, setting, weights=weights, **options)
    return map_models(job, P, model_axis, check_flag("normalize", normalize))


def _normalize(out: Array) -> None:
    if out.ndim == 0 or out.shape[-1] < 2:
        raise ValueError("normalize=True needs a last axis of at least two classes")
    total = out @ np.ones(out.shape[-1])
    # The median of models that all disagree can be zero for every class.
    out[total == 0] = 1.0
    out /= np.where(total == 0, out.shape[-1], total)[..., None]


def arithmetic_mean(
    P: Any,
    *,
    weights: Any = None,
    model_axis: int = 0,
    normalize: bool = False,
    nan_policy: str = "raise",
) -> Any:
    """The mean of the models' probabilities, as float64.

    Parameters
    ----------
    P
        An array, a list of arrays, a mapping of names to arrays, or a data frame of models.
    weights
        One for each model, or a mapping from their names. They need not sum to 1.
    model_axis
        Where an array's models lie. Its other axes are kept.
    normalize
        Rescale the last axis to sum to 1, for class probabilities. All zeros become uniform.
    nan_policy
        ``"raise"``, or ``"omit"`` to pool the models present in each case, giving NaN if none are.

    Examples
    --------
    >>> arithmetic_mean([[0.2, 0.9], [0.4, 0.5]]).round(4)
    array([0.3, 0.7])
    """
    return _pool(ARITHMETIC, 0.0, P, weights, model_axis, normalize, nan_policy)


def geometric_mean(
    P: Any,
    *,
    eps: float = 1e-7,
    weights: Any = None,
    model_axis: int = 0,
    normalize: bool = False,
    nan_policy: str = "raise",
) -> Any:
    """``exp(mean(log(max(p, eps))))``, without underflow for any number of models.

    One model's exact 0 pulls the result down by an amount that ``eps`` alone decides;
    `select_strategy` chooses it from data. The other parameters are those of `arithmetic_mean`.

    Examples
    --------
    >>> geometric_mean([[0.2, 0.9], [0.8, 0.1]]).round(4)
    array([0.4, 0.3])
    """
    eps = check_number("eps", eps, 0, 1, "[)")
    return _pool(GEOMETRIC, eps, P, weights, model_axis, normalize, nan_policy)


def logit_mean(
    P: Any,
    *,
    eps: float = 1e-7,
    weights: Any = None,
    model_axis: int = 0,
    normalize: bool = False,
    nan_policy: str = "raise",
) -> Any:
    """``sigmoid(mean(logit(clip(p, eps, 1 - eps))))``: the geometric mean of the odds.

    Unlike `geometric_mean`, it treats the two outcomes alike. The parameters are the same.

    Examples
    --------
    >>> logit_mean([[0.2, 0.9], [0.8, 0.5]]).round(4)
    array([0.5 , 0.75])
    """
    return _pool(LOGIT, check_clamp(eps), P, weights, model_axis, normalize, nan_policy)


def trimmed_mean(
    P: Any,
    *,
    proportion: float = 0.2,
    model_axis: int = 0,
    normalize: bool = False,
    nan_policy: str = "raise",
) -> Any:
    """The mean after dropping ``int(proportion * K)`` of the K models from each end, as SciPy does.

    ``proportion`` is in [0, 0.5). The other parameters are those of `arithmetic_mean`.

    Examples
    --------
    >>> round(trimmed_mean([0.1, 0.2, 0.3, 0.4, 0.99]), 4)
    0.3
    """
    proportion = check_number("proportion", proportion, 0, 0.5, "[)")
    return _pool(_TRIMMED, proportion, P, None, model_axis, normalize, nan_policy)


def median(
    P: Any, *, model_axis: int = 0, normalize: bool = False, nan_policy: str = "raise"
) -> Any:
    """The middle probability, or the mean of the middle two.

    The parameters are those of `arithmetic_mean`.

    Examples
    --------
    >>> median([[0.2, 0.9], [0.4, 0.5], [0.9, 0.1]])
    array([0.4, 0.5])
    """
    return _pool(_TRIMMED, 0.5, P, None, model_axis, normalize, nan_policy)
