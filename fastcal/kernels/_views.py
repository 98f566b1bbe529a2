"""Views of arrays that are cheap to make and to compile."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from fastcal.kernels._lanes import LANES


def _view(context: Any, builder: Any, kind: Any, data: Any, size: Any, stride: Any) -> Any:
    view = context.make_array(kind)(context, builder)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(view.data.type.pointee))
    stride = itemsize if kind.layout == "C" else stride
    return populate_array(view, data, [size], [stride], itemsize, None)._getvalue()


@intrinsic
def part(typing_context: Any, array: Any, row: Any, start: Any, stop: Any) -> Any:
    """``array[row % len(array), start:stop]`` for bounds within the row, or None for None.

    It is `borrowed`, and compiles to a fraction of the code of a slice.
    """
    arguments = array, types.intp, types.intp, types.intp
    if array == types.none:
        return types.none(*arguments), lambda context, *_: context.get_dummy_value()
    result = array.copy(ndim=1, layout="C" if array.layout == "C" else "A")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        index, first, last = values[1:]
        height, width = cgutils.unpack_tuple(builder, source.shape)
        down, across = cgutils.unpack_tuple(builder, source.strides)
        if context.enable_boundscheck:
            for bound, limit in ((first, last), (last, width)):
                cgutils.do_boundscheck(context, builder, bound, builder.add(limit, limit.type(1)))
        # Usually there is a row for each index or one for all, and no need to divide.
        own = builder.select(builder.icmp_unsigned("<", index, height), index, index.type(0))
        own = cgutils.alloca_once_value(builder, own)
        beyond = builder.icmp_unsigned(">", index, height)
        several = builder.icmp_unsigned(">", height, height.type(1))
        with builder.if_then(builder.and_(beyond, several), likely=False):
            builder.store(builder.urem(index, height), own)
        offset = builder.add(builder.mul(builder.load(own), down), builder.mul(first, across))
        data = builder.gep(builder.bitcast(source.data, cgutils.voidptr_t), [offset])
        data = builder.bitcast(data, source.data.type)
        return _view(context, builder, result, data, builder.sub(last, first), across)

    return result(*arguments), generate


@intrinsic
def unless_none(typing_context: Any, given: Any, tile: Any) -> Any:
    """A borrowed ``tile``, or None if ``given`` is None. A conditional is tested at each use."""
    kept = 0 if given == types.none else 1
    return (given, tile)[kept](given, tile), lambda *arguments: arguments[3][kept]


@intrinsic
def padded(typing_context: Any, tile: Any) -> Any:
    """The front of a row of `tiles`, lengthened to whole lanes; or None for None."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if tile == types.none:
            return values[0]
        source = context.make_array(tile)(context, builder, values[0])
        size = builder.and_(
            builder.add(source.nitems, cgutils.intp_t(LANES - 1)), cgutils.intp_t(-LANES)
        )
        return _view(context, builder, tile, source.data, size, None)

    return tile(tile), generate


@intrinsic
def as_integers(typing_context: Any, array: Any) -> Any:
    """A float64 array's memory as int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(signature.return_type)(context, builder)
        data = builder.bitcast(source.data, view.data.type)
        populate_array(view, data, source.shape, source.strides, source.itemsize, source.meminfo)
        if context.enable_nrt:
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

    A kernel's arguments are kept alive by its caller; anything else needs `keep_alive`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return borrow(context, builder, value, values[0])

    return value(value), generate


borrowed: Any = intrinsic(_borrowed)


@intrinsic
def keep_alive(typing_context: Any, owner: Any) -> Any:
    """Numba frees an array after its last use. This is one, for an array that has been borrowed."""
    return types.void(owner), lambda *_: None
