"""Working arrays for kernels. NumPy's own constructors cost Numba 50 to 200 ms each to compile."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from fastcal.kernels._lanes import LANES
from fastcal.kernels._vector import TILE

_CACHE_LINE = 64
_PADDED_TILE = TILE + LANES  # which also keeps rows from competing for the same cache sets


def _allocate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, shape_type = signature.return_type, signature.args[0]
    shape = cgutils.unpack_tuple(builder, values[0]) if kind.ndim > 1 else values[:1]
    size_types = shape_type if kind.ndim > 1 else [shape_type]
    shape = [
        context.cast(builder, *pair, types.intp) for pair in zip(shape, size_types, strict=True)
    ]
    strides = [cgutils.intp_t(8)]
    for size in reversed(shape):
        strides.insert(0, builder.mul(strides[0], size))
    n_bytes = strides.pop(0)
    meminfo = context.nrt.meminfo_alloc_aligned(builder, n_bytes, ir.IntType(32)(_CACHE_LINE))
    data = context.nrt.meminfo_data(builder, meminfo)
    cgutils.memset(builder, data, n_bytes, 0)
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, array.data.type)
    return populate_array(array, data, shape, strides, strides[-1], meminfo)._getvalue()


def _zeros_of(dtype: Any) -> Any:
    def zeros(typing_context: Any, shape: Any) -> Any:
        ndim = len(shape) if isinstance(shape, types.BaseTuple) else 1
        return types.Array(dtype, ndim, "C")(shape), _allocate

    return intrinsic(zeros)


floats, integers = _zeros_of(types.float64), _zeros_of(types.int64)
"""Zeros of a given shape. They start on a cache line, which speeds vector loops by a tenth."""


@intrinsic(prefer_literal=True)
def tiles(typing_context: Any, count: Any) -> Any:
    """A fixed number of rows on the stack, not zeroed, each of a tile of floats and some padding.

    They last until the function returns, and are free to slice.
    """
    shape = [cgutils.intp_t(size) for size in (count.literal_value, _PADDED_TILE)]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(ir.DoubleType(), count.literal_value * _PADDED_TILE)
        data.align = _CACHE_LINE
        array = context.make_array(signature.return_type)(context, builder)
        strides = [cgutils.intp_t(size) for size in (8 * _PADDED_TILE, 8)]
        return populate_array(array, data, shape, strides, strides[-1], None)._getvalue()

    return types.float64[:, ::1](count), generate
