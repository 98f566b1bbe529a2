"""Working arrays for kernels. NumPy's own constructors cost Numba 50 to 200 ms each to compile."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_CACHE_LINE = 64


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


@intrinsic
def as_integers(typing_context: Any, array: Any) -> Any:
    """A float64 array's memory as int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(signature.return_type)(context, builder)
        data = builder.bitcast(source.data, view.data.type)
        populate_array(view, data, source.shape, source.strides, source.itemsize, source.meminfo)
        context.nrt.incref(builder, array, values[0])
        return view._getvalue()

    return array.copy(dtype=types.int64)(array), generate


def borrow(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """``value`` with its arrays cut off from their reference counts; its owner must outlive it."""
    if isinstance(kind, types.BaseTuple):
        items = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return context.make_tuple(
            builder, kind, [borrow(context, builder, *item) for item in items]
        )
    if not isinstance(kind, types.Array):
        return value
    array = context.make_array(kind)(context, builder, value)
    array.meminfo = array.meminfo.type(None)
    return array._getvalue()


def _borrowed(typing_context: Any, value: Any) -> Any:
    """Arrays, or tuples of them, that are free to slice: a counted one pays two atomic operations.

    Only for a kernel's own arguments, which its caller keeps alive.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return borrow(context, builder, value, values[0])

    return value(value), generate


borrowed: Any = intrinsic(_borrowed)
