"""How pooling kernels reach each model's predictions.

``P`` has shape (models, cases) in any layout. Or it is the first model alone, and ``offsets`` gives
each model's distance from it in bytes: separate arrays are then pooled without being stacked.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from fastcal.kernels._access import load_some
from fastcal.kernels._jit import Array, helper, signed
from fastcal.kernels._lanes import LANES, any_lane, as_floats
from fastcal.kernels._scan import CLEAN, HAS_MISSING, SUSPECT
from fastcal.kernels._vector import to_bits, where
from fastcal.kernels._views import part

TOGETHER = 8
"""This many models are read side by side: memory serves several streams faster than one."""


@intrinsic
def _moved(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        address = builder.add(builder.ptrtoint(view.data, values[1].type), values[1])
        view.data = builder.inttoptr(address, view.data.type)
        return view._getvalue()

    return array(array, offset), generate


@helper
def count_models(P: Array, offsets: Any) -> int:
    """How many models there are."""
    return P.shape[0] if offsets is None else offsets.size


@helper
def load_model(P: Array, offsets: Any, model: int, at: int, left: int) -> Any:
    """Lanes of one model's predictions from case ``at``; zeros beyond the ``left`` that remain."""
    distance = model * P.strides[0] if offsets is None else offsets[np.uint64(model)]
    return as_floats(load_some(_moved(part(P, 0, 0, P.shape[1]), distance), at, left, 0))


@helper
def is_probability(value: float) -> bool:
    """False for NaN too."""
    return (value >= 0.0) & (value <= 1.0)


@helper
def doubtful(value: Any, most: float) -> Any:
    """Negative for what is not from 0 to ``most``, and for minus zero. Quicker than comparing."""
    return to_bits(value) | (to_bits(most) - to_bits(value))


@helper
def examine(P: Array, offsets: Any, model: int, start: int, stop: int) -> int:
    """The status of a stretch of one model's predictions."""
    missing = outside = 0
    for at in range(start, stop, LANES):
        value = load_model(P, offsets, model, at, stop - at)
        missing |= where(value == value, 0, 1)
        outside |= where(value < 0.0, 1, 0) | where(value > 1.0, 1, 0)
    return signed(SUSPECT if any_lane(outside) else HAS_MISSING if any_lane(missing) else CLEAN)
