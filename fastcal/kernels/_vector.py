"""Branch-free building blocks that LLVM can vectorise."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastcal.kernels._jit import Array, helper
from fastcal.kernels._lanes import call_llvm, lanes_among, like

TILE = 512
"""Values handled at a time: a few float64 tiles fit in the first-level cache."""

ROUNDER = 1.5 * 2.0**52
"""Adding it rounds to a whole number, held in the low bits."""

MIXER = 0x61C8864680B583EB
"""Knuth's multiplicative hash: the top bits of a product with it depend on all of the other's."""


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@intrinsic
def to_bits(typing_context: Any, value: Any) -> Any:
    """The bit pattern of a float64."""
    return like(types.int64, value)(like(types.float64, value)), _reinterpret


@intrinsic
def from_bits(typing_context: Any, bits: Any) -> Any:
    """The float64 with this bit pattern."""
    return like(types.float64, bits)(like(types.int64, bits)), _reinterpret


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, in one instruction where the CPU has it."""
    kind = like(types.float64, a, b, c)
    return kind(kind, kind, kind), lambda _, builder, __, args: call_llvm(builder, "fmuladd", *args)


@intrinsic
def polynomial(typing_context: Any, x: Any, coefficients: Any) -> Any:
    """Estrin's scheme, lowest power first. LLVM would not vectorise around a loop left rolled."""
    kind = like(types.float64, x)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power, terms = values[0], cgutils.unpack_tuple(builder, values[1])
        terms = [context.cast(builder, term, types.float64, kind) for term in terms]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [
                call_llvm(builder, "fmuladd", high, power, low) for low, high in pairs
            ] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return kind(kind, coefficients), generate


def _extreme(name: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # The promise covers this one instruction, so no check for NaN elsewhere is lost.
        return call_llvm(builder, name, *values, fastmath=("nnan", "nsz"))

    def extreme(typing_context: Any, a: Any, b: Any) -> Any:
        kind = like(types.float64, a, b)
        return kind(kind, kind), generate

    return intrinsic(extreme)


lowest, highest = _extreme("minnum"), _extreme("maxnum")
"""Of two values that are known not to be NaN. A running extreme vectorises."""


@intrinsic
def add_pair(typing_context: Any, cells: Any, index: Any, first: Any, second: Any) -> Any:
    """Add to ``cells[index]`` and ``cells[index + 1]`` with one load and one store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(cells)(context, builder, values[0])
        if context.enable_boundscheck:
            last = builder.add(values[1], values[1].type(1))
            for position in (values[1], last):
                cgutils.do_boundscheck(context, builder, position, array.nitems)
        pair = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
        for lane in (0, 1):
            pair = builder.insert_element(pair, values[2 + lane], ir.IntType(32)(lane))
        place = builder.bitcast(builder.gep(array.data, [values[1]]), pair.type.as_pointer())
        builder.store(builder.fadd(builder.load(place, align=8), pair), place, align=8)

    return types.void(cells, types.intp, types.float64, types.float64), generate


# The next few are intrinsics because each compiled function, however small, costs 15 ms.


@intrinsic
def weight_at(typing_context: Any, weights: Any, i: Any) -> Any:
    """The weight of row ``i``, which is 1 where ``weights`` is None."""
    if isinstance(weights, types.NoneType):
        return types.float64(weights, i), lambda *_: ir.DoubleType()(1.0)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Read as unsigned, so that no test for a negative index keeps a loop from vectorising.
        load = context.get_function(operator.getitem, weights.dtype(weights, types.uintp))
        return context.cast(builder, load(builder, values), weights.dtype, types.float64)

    return types.float64(weights, types.intp), generate


@intrinsic
def shift_right(typing_context: Any, bits: Any, places: Any) -> Any:
    """A shift that brings in zeros; AVX2 has none that copies the sign."""
    kind = like(types.int64, bits)
    return kind(kind, kind), lambda _, builder, __, args: builder.lshr(*args)


@intrinsic
def square(typing_context: Any, x: Any) -> Any:
    """``x * x``."""
    kind = like(types.float64, x)
    return kind(kind), lambda _, builder, __, args: builder.fmul(*args, *args)


@intrinsic
def where(typing_context: Any, condition: Any, a: Any, b: Any) -> Any:
    """``a if condition else b``, lane by lane."""
    kind = _common(typing_context, a, b)
    kind = like(getattr(kind, "dtype", kind), condition, kind)
    return kind(condition, kind, kind), lambda _, builder, __, args: builder.select(*args)


def _common(typing_context: Any, *kinds: Any) -> Any:
    return lanes_among(*kinds) or typing_context.unify_types(*map(types.unliteral, kinds))


def _pick(context: Any, builder: Any, kind: Any, comparison: Any, a: Any, b: Any) -> Any:
    holds = context.get_function(comparison, like(types.boolean, kind)(kind, kind))
    return builder.select(holds(builder, (a, b)), a, b)


def _picking(typing_context: Any, comparison: Any, *kinds: Any) -> Any:
    kind = _common(typing_context, *kinds)
    return kind(kind, kind), lambda c, builder, _, args: _pick(c, builder, kind, comparison, *args)


@intrinsic
def larger(typing_context: Any, a: Any, b: Any) -> Any:
    """The larger value, or ``b`` if either is NaN: exactly the CPU's max instruction."""
    return _picking(typing_context, operator.gt, a, b)


@intrinsic
def smaller(typing_context: Any, a: Any, b: Any) -> Any:
    """The smaller value, or ``b`` if either is NaN."""
    return _picking(typing_context, operator.lt, a, b)


@intrinsic
def clip(typing_context: Any, x: Any, low: Any, high: Any) -> Any:
    """``x`` held within its bounds. NaN stays NaN."""
    kind = _common(typing_context, x, low, high)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raised = _pick(context, builder, kind, operator.gt, values[1], values[0])
        return _pick(context, builder, kind, operator.lt, values[2], raised)

    return kind(kind, kind, kind), generate


@helper
def exchange(values: Array, low: int, high: int, length: int) -> None:
    """Order pairs from two stretches without NaN: the lesser of each goes to that at ``low``."""
    for i in range(length):
        at, other = np.uint64(low + i), np.uint64(high + i)
        a, b = values[at], values[other]
        # `smaller` would be compiled to a masked store, which is slow.
        values[at], values[other] = lowest(a, b), highest(a, b)


@helper
def masked(value: float, keep: bool) -> float:
    """``value`` or zero, in a form that is never compiled to a branch."""
    return from_bits(to_bits(value) & -np.int64(keep))


@helper
def sort_key(x: float) -> int:
    """An integer that orders as ``x`` does, and is the same for both zeros."""
    bits = to_bits(x + 0.0)
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@helper
def from_sort_key(key: int) -> float:
    """The inverse of `sort_key`."""
    return from_bits(key ^ ((key >> 63) & 0x7FFFFFFFFFFFFFFF))
