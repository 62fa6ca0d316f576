"""A vector of 16 floats for Numba kernels.

Numba's own vectoriser calls a scalar ``exp``, which is most of a scan's cost. LLVM maps these
vectors to whatever the processor has: AVX-512, AVX2, SSE or NEON.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
# A least-squares fit of 2**x on [-0.5, 0.5], exact at 0, with a relative error near 1e-7.
_EXP2 = (0.001321867, 0.009671698, 0.055508930, 0.240222380, 0.693146856, 1.0)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="fgos.Vector")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


vector = Vector()


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = cgutils.unpack_tuple(builder, args[1])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Read 16 floats from ``array[index]`` onwards. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return vector(array, types.UniTuple(types.intp, array.ndim)), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.UniTuple(types.intp, array.ndim), vector), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """Repeat one number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_all(0.0), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _all(0, _INTEGERS))

    return vector(types.float32), emit


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """Sum the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        for half in (8, 4, 2, 1):
            swap = ir.Constant(_INTEGERS, [lane ^ half for lane in range(LANES)])
            x = builder.fadd(x, builder.shuffle_vector(x, x, swap))
        return builder.extract_element(x, ir.IntType(32)(0))

    return types.float32(vector), emit


@intrinsic
def exp(typing: Any, value: Any) -> Any:
    """e**x, held within 2**-60 (so that products stay clear of slow denormals) and 2**127."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = builder.fmul(args[0], _all(math.log2(math.e)))
        x = builder.select(builder.fcmp_ordered("<", x, _all(-60.0)), _all(-60.0), x)
        x = builder.select(builder.fcmp_ordered(">", x, _all(127.0)), _all(127.0), x)
        # Adding 1.5 * 2**23 rounds to an integer, and leaves it, biased, in the lowest bits.
        magic = _all(1.5 * 2**23 + 127)
        rounded = builder.fadd(x, magic)
        fraction = builder.fsub(x, builder.fsub(rounded, magic))
        result = _all(_EXP2[0])
        for coefficient in _EXP2[1:]:
            product = builder.fmul(result, fraction, flags=["contract"])
            result = builder.fadd(product, _all(coefficient), flags=["contract"])
        power = builder.shl(builder.bitcast(rounded, _INTEGERS), _all(23, _INTEGERS))
        return builder.fmul(result, builder.bitcast(power, _FLOATS))

    return vector(vector), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return vector(vector, vector), emit

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
