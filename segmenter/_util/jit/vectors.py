"""Sixteen float32 lanes as one value, for use inside compiled loops.

LLVM splits them into whatever registers the processor has. That lets a loop keep a tile of a matrix product
in registers, as BLAS does, but with one fixed order of operations and no thread pool.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="segmenter.Vector")


_VECTOR = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _Vector) -> None:
        super().__init__(manager, vector_type, _FLOATS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError("vectors need a C-contiguous float32 array")
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, [left, right, addend])


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at a flat index. Not bounds-checked."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def broadcast(_typing: Any, array: Any, index: Any) -> Any:
    """The element at a flat index, in every lane."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        element = builder.load(_address(context, builder, array, *values))
        first = builder.insert_element(_FLOATS(None), element, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return _VECTOR(array, types.intp), generate


@intrinsic
def add(_typing: Any, left: Any, right: Any) -> Any:
    return _VECTOR(left, right), lambda _context, builder, _signature, values: builder.fadd(*values)


@intrinsic
def multiply(_typing: Any, left: Any, right: Any) -> Any:
    return _VECTOR(left, right), lambda _context, builder, _signature, values: builder.fmul(*values)


@intrinsic
def multiply_add(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    return _VECTOR(left, right, addend), lambda _context, builder, _sig, values: _multiply_add(
        builder, *values
    )


@intrinsic
def exp2(_typing: Any, exponent: Any) -> Any:
    """2^x to float32 precision for x in [-60, 60]; anything lower counts as -60, which avoids subnormals."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        floor, shift = _FLOATS(-60.0), _FLOATS(1.5 * 2**23)
        clipped = builder.select(builder.fcmp_ordered(">", values[0], floor), values[0], floor)
        # Adding the shift rounds to an integer and leaves that integer in the low bits.
        shifted = builder.fadd(clipped, shift)
        fraction = builder.fsub(clipped, builder.fsub(shifted, shift))
        terms = [_FLOATS(math.log(2) ** order / math.factorial(order)) for order in range(7)]
        power = terms.pop()
        for term in reversed(terms):
            power = _multiply_add(builder, power, fraction, term)
        whole = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(23))
        return builder.bitcast(builder.add(builder.bitcast(power, _INTEGERS), whole), _FLOATS)

    return _VECTOR(exponent), generate
