"""Moves lanes to and from one-dimensional arrays, and fetches memory ahead of its use."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastcal.kernels._lanes import INT32, LANES, Lanes, call_named, repeated

Trail = tuple[int, int]
"""An array's address and stride. It has no dtype, so what takes one is compiled once."""


def _first(builder: Any, left: Any) -> Any:
    counts = repeated(builder, left)
    return builder.icmp_signed("<", counts.type(list(range(LANES))), counts)


class _Place:
    """The lanes from ``at`` in an array: all of them, or only the first ``left``."""

    def __init__(self, context: Any, builder: Any, kind: Any, array: Any, at: Any, left: Any):
        self.builder, self.at, self.contiguous = builder, at, kind.layout == "C"
        self.array = context.make_array(kind)(context, builder, array)
        self.vector = ir.VectorType(self.array.data.type.pointee, LANES)
        self.inside = None if left is None else _first(builder, left)
        if context.enable_boundscheck:
            stop = builder.add(at, at.type(LANES) if left is None else left)
            for index in (at, builder.sub(stop, at.type(1))):
                cgutils.do_boundscheck(context, builder, index, self.array.nitems)

    def _pointer(self) -> Any:
        return self.builder.bitcast(
            self.builder.gep(self.array.data, [self.at]), self.vector.as_pointer()
        )

    def _masked(self, action: str, result: Any, *operands: Any) -> Any:
        name = f"llvm.masked.{action}.v{LANES}{self.vector.element.intrinsic_name}.p0"
        return call_named(self.builder, name, result, *operands)

    def read(self) -> Any:
        builder, values = self.builder, self.vector(None)
        if self.contiguous and self.inside is None:
            return builder.load(self._pointer(), align=1)
        if self.contiguous:
            return self._masked("load", self.vector, self._pointer(), INT32(1), self.inside, values)
        stride = builder.extract_value(self.array.strides, 0)
        for lane in range(LANES):
            index = builder.add(self.at, self.at.type(lane))
            if self.inside is not None:
                present = builder.extract_element(self.inside, INT32(lane))
                index = builder.select(present, index, self.at)
            address = cgutils.pointer_add(builder, self.array.data, builder.mul(index, stride))
            values = builder.insert_element(values, builder.load(address, align=1), INT32(lane))
        return values

    def write(self, values: Any) -> None:
        assert self.contiguous
        fit = self.builder.zext if values.type.element == ir.IntType(1) else self.builder.trunc
        values = fit(values, self.vector)
        if self.inside is None:
            self.builder.store(values, self._pointer(), align=1)
        else:
            self._masked("store", ir.VoidType(), values, self._pointer(), INT32(1), self.inside)


def _lanes_of(kind: Any) -> Lanes:
    whole = isinstance(kind, types.Array) and not isinstance(kind.dtype, types.Float)
    return Lanes(types.int64 if whole else types.float64)


def _load(context: Any, builder: Any, kind: Any, values: Any, at: Any, left: Any) -> Any:
    if not isinstance(kind, types.Array):
        return repeated(builder, ir.DoubleType()(1.0) if kind == types.none else values)
    widen = builder.sext if getattr(kind.dtype, "signed", False) else builder.zext
    widen = builder.fpext if isinstance(kind.dtype, types.Float) else widen
    place = _Place(context, builder, kind, values, at, left)
    return widen(place.read(), context.get_value_type(_lanes_of(kind)))


def _if_all(builder: Any, left: Any) -> Any:
    return builder.if_else(builder.icmp_signed(">=", left, left.type(LANES)), likely=True)


@intrinsic
def load(typing_context: Any, values: Any, at: Any) -> Any:
    """Lanes of float64 or int64 from ``values[at:]``, in any layout.

    In place of an array, a float stands for every entry, and None for weights of 1.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, values, arguments[0], arguments[1], None)

    return _lanes_of(values)(values, types.intp), generate


@intrinsic
def load_some(typing_context: Any, values: Any, at: Any, left: Any, fill: Any) -> Any:
    """As `load`, where only ``left`` values may be left; the other lanes get ``fill``."""
    result = _lanes_of(values)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, count, padding = arguments
        out = cgutils.alloca_once(builder, padding.type)
        with _if_all(builder, count) as (whole, partial):
            with whole:
                builder.store(_load(context, builder, values, array, start, None), out)
            with partial:
                some = _load(context, builder, values, array, start, count)
                builder.store(builder.select(_first(builder, count), some, padding), out)
        return builder.load(out)

    return result(values, types.intp, types.intp, result), generate


@intrinsic
def store(typing_context: Any, target: Any, at: Any, lanes: Any) -> Any:
    """Write to ``target[at:]``, which is contiguous: of float64 for floats, else of any integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _Place(context, builder, target, arguments[0], arguments[1], None).write(arguments[2])

    return types.void(target, types.intp, lanes), generate


@intrinsic
def store_some(typing_context: Any, target: Any, at: Any, left: Any, lanes: Any) -> Any:
    """As `store`, where only ``left`` places may be left."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, count, values = arguments
        with _if_all(builder, count) as branches:
            for branch, limit in zip(branches, (None, count), strict=True):
                with branch:
                    _Place(context, builder, target, array, start, limit).write(values)

    return types.void(target, types.intp, types.intp, lanes), generate


@intrinsic
def first_lanes(typing_context: Any, left: Any) -> Any:
    """True in the lanes that `load_some` reads."""
    return Lanes(types.boolean)(types.intp), lambda _, builder, __, args: _first(builder, *args)


@intrinsic
def trail(typing_context: Any, values: Any) -> Any:
    """The `Trail` of an array, or an idle one for None."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if values == types.none:
            return context.get_constant_null(signature.return_type)
        array = context.make_array(values)(context, builder, *arguments)
        pair = builder.ptrtoint(array.data, cgutils.intp_t), builder.extract_value(array.strides, 0)
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(types.intp, 2)(values), generate


@intrinsic
def prefetch(typing_context: Any, along: Any, at: Any) -> Any:
    """Start to bring an entry of a `Trail` into the cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, stride = cgutils.unpack_tuple(builder, arguments[0])
        address = builder.add(start, builder.mul(arguments[1], stride))
        place = builder.inttoptr(address, cgutils.voidptr_t)
        call_named(builder, "llvm.prefetch.p0", ir.VoidType(), place, INT32(0), INT32(3), INT32(1))

    return types.void(along, types.intp), generate
