"""A Numba type for eight numbers that are worked on at once, and its operators.

LLVM vectorises most loops unaided. Lanes are for those that it cannot: loops that also prefetch or
scatter, that are too short to pay for a scalar remainder, or that keep several rows in registers.
A number beside lanes stands for eight copies of itself.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

LANES = 8

INT32 = ir.IntType(32)
_SCALARS = {
    types.float64: ir.DoubleType(),
    types.int64: ir.IntType(64),
    types.boolean: ir.IntType(1),
}


class Lanes(types.Type):
    """Of float64, int64 or boolean."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")

    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return Conversion.safe if types.unliteral(other) in (self.dtype, types.int64) else None

    def unify(self, typing_context: Any, other: Any) -> Any:
        return self if types.unliteral(other) == self.dtype else None


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_SCALARS[kind.dtype], LANES))


def pick_lanes(builder: Any, vector: Any, chosen: Any) -> Any:
    """A vector of the chosen lanes."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(chosen))(list(chosen)))


def repeated(builder: Any, value: Any) -> Any:
    """A vector with the value in every lane."""
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
    return pick_lanes(builder, one, [0] * LANES)


@lower_cast(types.Number, Lanes)
@lower_cast(types.IntegerLiteral, Lanes)
def _repeat(context: Any, builder: Any, source: Any, target: Lanes, value: Any) -> Any:
    return repeated(builder, context.cast(builder, value, source, target.dtype))


def lanes_among(*kinds: Any) -> Lanes | None:
    """The first of the types that is lanes."""
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def like(dtype: Any, *kinds: Any) -> Any:
    """Lanes of ``dtype`` if any of the types is lanes, and otherwise ``dtype``."""
    return Lanes(dtype) if lanes_among(*kinds) else dtype


def _define(function: Any, on_floats: Any, on_integers: Any, result: Any = None) -> None:
    """Give lanes a binary operator, from the instructions for each kind of number."""

    @type_callable(function)
    def infer(typing_context: Any) -> Callable[..., Any]:
        def result_type(a: Any, b: Any) -> Lanes | None:
            kind = lanes_among(a, b)
            if kind is None or not all(typing_context.can_convert(side, kind) for side in (a, b)):
                return None
            return Lanes(result or kind.dtype)

        return result_type

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    @lower_builtin(function, types.Number, Lanes)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind: Any = lanes_among(*signature.args)
        a, b = (
            context.cast(builder, *pair, kind) for pair in zip(values, signature.args, strict=True)
        )
        return (on_floats if kind.dtype == types.float64 else on_integers)(builder, a, b)


def _comparison(instruction: Any, symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: instruction(builder, symbol, a, b)


_BUILD = ir.IRBuilder
for _name, _instructions in {
    "add": (_BUILD.fadd, _BUILD.add),
    "sub": (_BUILD.fsub, _BUILD.sub),
    "mul": (_BUILD.fmul, _BUILD.mul),
    "truediv": (_BUILD.fdiv, None),
    "and": (None, _BUILD.and_),
    "or": (None, _BUILD.or_),
    "lshift": (None, _BUILD.shl),
}.items():
    _define(getattr(operator, f"__{_name}__"), *_instructions)
    _define(getattr(operator, f"__i{_name}__"), *_instructions)
for _name, _symbol in {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(
        getattr(operator, _name),
        _comparison(_BUILD.fcmp_ordered, _symbol),
        _comparison(_BUILD.icmp_signed, _symbol),
        types.boolean,
    )


def call_named(builder: Any, name: str, result: Any, *operands: Any, **options: Any) -> Any:
    """Declare and call the LLVM function of this full name, which gives the type ``result``."""
    function_type = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, operands, **options)


def call_llvm(builder: Any, name: str, *operands: Any, **options: Any) -> Any:
    """Call one of LLVM's functions on float64 values, or on lanes of them."""
    kind = operands[0].type
    name = f"llvm.{name}.{f'v{LANES}' if isinstance(kind, ir.VectorType) else ''}f64"
    return call_named(builder, name, kind, *operands, **options)


@type_callable(abs)
@type_callable(operator.neg)
def _infer_unary(typing_context: Any) -> Callable[..., Any]:
    return lambda x: x if x == Lanes(types.float64) else None


lower_builtin(abs, Lanes)(lambda _, builder, __, values: call_llvm(builder, "fabs", *values))
lower_builtin(operator.neg, Lanes)(lambda _, builder, __, values: builder.fneg(*values))


@intrinsic
def as_floats(typing_context: Any, lanes: Any) -> Any:
    """Lanes of either kind of number as float64."""
    result = Lanes(types.float64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(*values, context.get_value_type(result))

    return result(lanes), generate


def _across(on_floats: Any, on_integers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        combine = on_floats if signature.return_type == types.float64 else on_integers
        vector = values[0]
        while half := vector.type.count // 2:
            halves = (pick_lanes(builder, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, INT32(0))

    def across(typing_context: Any, lanes: Any) -> Any:
        return (lanes.dtype(lanes), generate) if lanes_among(lanes) else None

    return intrinsic(across)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


sum_lanes = _across(_BUILD.fadd, _BUILD.add)
"""The sum, in a fixed order."""
any_lane = _across(None, _BUILD.or_)
"""The bits that any of the integers has."""
top_lane = _across(_greater, None)
"""The greatest of floats that are not NaN."""
