"""Branch-free building blocks that LLVM can vectorise, unlike calls into libm."""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastcal.kernels._jit import Array, inline, summing_helper

TILE = 512
"""Values handled at a time: a few float64 tiles fit in the first-level cache."""

SMALLEST_NORMAL = 2.0**-1022

_LOG2_E = 1 / math.log(2)
# The high part ends in 21 zero bits, so that its product with any exponent is exact.
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, held in the low bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ONE_BITS = 1023 << 52
# Taylor series, after their leading terms, cut where the next term is under 2^-55 of the sum.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 14))
_ATANH_SERIES = tuple(2 / k for k in range(3, 22, 2))


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@intrinsic
def to_bits(typing_context: Any, value: Any) -> Any:
    """The bit pattern of a float64."""
    return types.int64(types.float64), _reinterpret


@intrinsic
def from_bits(typing_context: Any, bits: Any) -> Any:
    """The float64 with this bit pattern."""
    return types.float64(types.int64), _reinterpret


def _multiply_add(builder: Any, *operands: Any) -> Any:
    function_type = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.fmuladd.f64")
    return builder.call(function, operands)


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, in one instruction where the CPU has it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _multiply_add(builder, *values)

    return types.float64(types.float64, types.float64, types.float64), generate


@intrinsic
def _polynomial(typing_context: Any, x: Any, coefficients: Any) -> Any:
    """Estrin's scheme, lowest power first. LLVM would not vectorise around a loop left rolled."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power, terms = values[0], cgutils.unpack_tuple(builder, values[1])
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [_multiply_add(builder, high, power, low) for low, high in pairs] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return types.float64(types.float64, coefficients), generate


def _extreme(name: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        # The promise covers this one instruction, so no check for NaN elsewhere is lost.
        return builder.call(function, values, fastmath=("nnan", "nsz"))

    def extreme(typing_context: Any, a: Any, b: Any) -> Any:
        return types.float64(types.float64, types.float64), generate

    return intrinsic(extreme)


lowest, highest = _extreme("llvm.minnum.f64"), _extreme("llvm.maxnum.f64")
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
    return types.int64(types.int64, types.int64), lambda _, builder, __, args: builder.lshr(*args)


@intrinsic
def square(typing_context: Any, x: Any) -> Any:
    """``x * x``."""
    return types.float64(types.float64), lambda _, builder, __, args: builder.fmul(*args, *args)


def _pick(context: Any, builder: Any, kind: Any, comparison: Any, a: Any, b: Any) -> Any:
    holds = context.get_function(comparison, types.boolean(kind, kind))
    return builder.select(holds(builder, (a, b)), a, b)


def _picking(typing_context: Any, comparison: Any, *kinds: Any) -> Any:
    kind = typing_context.unify_types(*map(types.unliteral, kinds))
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
    kind = typing_context.unify_types(*map(types.unliteral, (x, low, high)))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raised = _pick(context, builder, kind, operator.gt, values[1], values[0])
        return _pick(context, builder, kind, operator.lt, values[2], raised)

    return kind(kind, kind, kind), generate


@inline
def masked(value: float, keep: bool) -> float:
    """``value`` or zero, in a form that is never compiled to a branch."""
    return from_bits(to_bits(value) & -np.int64(keep))


@inline
def sort_key(x: float) -> int:
    """An integer that orders as ``x`` does, and is the same for both zeros."""
    bits = to_bits(x + 0.0)
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inline
def from_sort_key(key: int) -> float:
    """The inverse of `sort_key`."""
    return from_bits(key ^ ((key >> 63) & 0x7FFFFFFFFFFFFFFF))


@inline
def _exp_parts(x: float) -> tuple[float, int]:
    """``exp(x)`` as a factor near 1 and a power of two."""
    shifted = multiply_add(x, _LOG2_E, _ROUNDER)
    power = shifted - _ROUNDER
    rest = multiply_add(power, -_LN2_LOW, multiply_add(power, -_LN2_HIGH, x))
    factor = 1.0 + multiply_add(rest * rest, _polynomial(rest, _EXP_SERIES), rest)
    return factor, to_bits(shifted) - to_bits(_ROUNDER)


@inline
def exp(x: float) -> float:
    """e to the power ``x``, for any float64, to one unit in the last place."""
    factor, power = _exp_parts(clip(x, -746.0, 710.0))
    # Two steps reach the subnormal numbers and infinity, which one exponent field cannot.
    half = shift_right(power + 2046, 1)
    return factor * from_bits(half << 52) * from_bits((power + 2046 - half) << 52)


@inline
def decay(x: float) -> float:
    """``exp(-abs(x))``, levelling off near 1e-304. Quicker than `exp`."""
    factor, power = _exp_parts(larger(-abs(x), -700.0))
    return from_bits(to_bits(factor) + (power << 52))


@inline
def _log_scaled(x: float, bias: float) -> float:
    """``log(x / 2**(bias - 1023))`` for a positive, normal, finite ``x``."""
    field = shift_right(to_bits(x) + (_ONE_BITS - _SQRT_HALF_BITS), 52)
    excess = from_bits(to_bits(x) + _ONE_BITS - (field << 52)) - 1.0
    power = from_bits(to_bits(_ROUNDER) + field) - (_ROUNDER + bias)
    # log(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f keeps the leading term exact.
    s = excess / (2.0 + excess)
    tail = multiply_add(s * s, _polynomial(s * s, _ATANH_SERIES), -excess)
    return multiply_add(power, _LN2_HIGH, multiply_add(s, tail, power * _LN2_LOW) + excess)


@inline
def log_normal(x: float) -> float:
    """The logarithm of a finite ``x`` of at least `SMALLEST_NORMAL`. Quicker than `log`."""
    return _log_scaled(x, 1023.0)


@inline
def log(x: float) -> float:
    """The natural logarithm of any float64, to one unit in the last place."""
    subnormal = x < SMALLEST_NORMAL
    result = _log_scaled(x * (2.0**54 if subnormal else 1.0), 1077.0 if subnormal else 1023.0)
    special = -np.inf if x == 0.0 else (x if x > 0.0 else np.nan)
    return result if (x > 0.0) & (x < np.inf) else special


@summing_helper
def sum_logs(values: Array, weights: Array | None) -> float:
    """The weighted sum of the logarithms of one tile of finite values, none negative."""
    if weights is None:
        # Multiply the mantissas and add the exponents: one logarithm serves the whole tile.
        product, fields, abnormal = 1.0, 0, 0
        for i in range(values.size):
            field = shift_right(to_bits(values[i]), 52)
            product *= from_bits(to_bits(values[i]) + _ONE_BITS - (field << 52))
            fields += field
            abnormal |= field - 1
        if abnormal >= 0:
            whole = shift_right(to_bits(product), 52) - 1023
            mantissa = from_bits(to_bits(product) - (whole << 52))
            return math.log(mantissa) + (fields + whole - 1023 * values.size) * math.log(2.0)
    total = 0.0
    for i in range(values.size):
        total += weight_at(weights, i) * log(values[i])
    return total


@inline
def sigmoid(z: float) -> float:
    """``1 / (1 + exp(-z))``."""
    return 1.0 / (1.0 + exp(-z))


@inline
def lesser_share(z: float) -> float:
    """``sigmoid(-abs(z))`` to 1e-13, levelling off near 1e-304, in half the time of `sigmoid`."""
    x = larger(-abs(z), -700.0)
    shifted = multiply_add(x, _LOG2_E, _ROUNDER)
    rest = multiply_add(shifted - _ROUNDER, -math.log(2.0), x)
    # Padé's approximant makes the exponential a ratio, whose division the sigmoid needs anyway.
    even = multiply_add(multiply_add(square(rest), 30.0, 3360.0), square(rest), 30240.0)
    odd = multiply_add(square(rest) + 420.0, square(rest), 15120.0)
    top = from_bits(to_bits(multiply_add(rest, odd, even)) + (to_bits(shifted) << 52))
    return top / (top + multiply_add(-rest, odd, even))


@inline
def clamped_pair(p: float, eps: float) -> tuple[float, float]:
    """``p`` and ``1 - p``, each held within ``eps`` of its ends, however small ``eps`` is."""
    return clip(p, eps, 1.0 - eps), clip(1.0 - p, eps, 1.0 - eps)


@inline
def logit(p: float, eps: float) -> float:
    """``log(p / (1 - p))``, with ``p`` clamped to ``[eps, 1 - eps]``; ``eps`` is 1e-300 or more."""
    event, no_event = clamped_pair(p, eps)
    return log_normal(event / no_event)
