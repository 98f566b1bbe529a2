"""How pooling kernels reach each model's predictions.

``P`` has shape (models, cases) in any layout. Or it is the first model alone, and ``offsets`` gives
each model's distance from it in bytes: separate arrays are then pooled without being stacked.
"""

from typing import Any

from numba.extending import intrinsic

from fastcal.kernels._jit import Array, helper, inline
from fastcal.kernels._scan import INVALID, MISSING
from fastcal.kernels._vector import to_bits


@intrinsic
def _moved(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        address = builder.add(builder.ptrtoint(view.data, values[1].type), values[1])
        view.data = builder.inttoptr(address, view.data.type)
        context.nrt.incref(builder, array, values[0])
        return view._getvalue()

    return array(array, offset), generate


@inline
def count_models(P: Array, offsets: Any) -> int:
    """How many models there are."""
    return P.shape[0] if offsets is None else offsets.size


@inline
def model_part(P: Array, offsets: Any, model: int, start: int, stop: int) -> Array:
    """One model's predictions for a stretch of cases."""
    return P[model, start:stop] if offsets is None else _moved(P[0, start:stop], offsets[model])


@inline
def is_probability(value: float) -> bool:
    """False for NaN too."""
    return (value >= 0.0) & (value <= 1.0)


@inline
def doubtful(value: float) -> int:
    """Negative for whatever is not a probability, and for minus zero. Quicker than comparing."""
    return to_bits(value) | (to_bits(1.0) - to_bits(value))


@helper
def note_faults(values: Array, weight: float, faults: Array) -> None:
    """Set ``faults[MISSING]`` or ``faults[INVALID]``. Threads may race, as all write the same."""
    missing = valid = 0
    for i in range(values.size):
        missing += values[i] != values[i]
        valid += is_probability(values[i])
    if weight > 0.0 and missing and not faults[MISSING]:
        faults[MISSING] = 1
    if weight > 0.0 and missing + valid < values.size:
        faults[INVALID] = 1
