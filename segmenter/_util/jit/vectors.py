"""Sixteen float32 lanes, or thirty-two of int16, as one value, for use inside compiled loops.

LLVM splits them into whatever registers the processor has. That lets a loop keep a tile of a matrix product
in registers, as BLAS does, but with one fixed order of operations and no thread pool. Nothing here checks an
array's bounds. What only int16 needs is in `integers.py`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

Emit = Callable[[Any, Any, Any], Any]  # (builder, left, right) -> result

LANES, SHORT_LANES = 16, 32
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
SHORTS = ir.VectorType(ir.IntType(16), SHORT_LANES)
_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray:
    """NumPy aligns to 16 bytes only, and a vector that straddles two cache lines loads at half speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + _CACHE_LINE, dtype=np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def aligned(array: NDArray) -> NDArray:
    """A contiguous copy that begins on a cache line."""
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


class _Vector(types.Type):
    def __init__(self, lanes: Any) -> None:
        super().__init__(name=f"segmenter.Vector{lanes}")
        self.lanes = lanes  # its LLVM type


VECTOR, SHORT_VECTOR = _Vector(FLOATS), _Vector(SHORTS)
_VECTOR_OF = {types.float32: VECTOR, types.int16: SHORT_VECTOR}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _Vector) -> None:
        super().__init__(manager, vector_type, vector_type.lanes)


def emit_pointer(context: Any, builder: Any, array_type: Any, values: Any, to: Any) -> Any:
    """To the place in an array that the first two `values` give: the array, and a flat index."""
    if array_type.layout != "C":
        raise TypeError("vectors need a C-contiguous array")
    element = builder.gep(context.make_array(array_type)(context, builder, values[0]).data, [values[1]])
    return builder.bitcast(element, to.as_pointer())


def emit_splat(builder: Any, element: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(element.type, lanes)(None), element, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, left, right, addend)


def emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    """The larger of each pair of lanes, and `right` where `left` is NaN."""
    compare = builder.fcmp_ordered if left.type == FLOATS else builder.icmp_signed
    return builder.select(compare(">", left, right), left, right)


def _lane_by_lane(of_floats: Emit, of_shorts: Emit | None = None) -> Any:
    """An operation on two vectors of one kind, from what emits it."""

    def operation(_typing: Any, left: Any, right: Any) -> Any:
        emit = {VECTOR: of_floats, SHORT_VECTOR: of_shorts}[left]
        return emit and (left(left, left), lambda _context, builder, _, values: emit(builder, *values))

    return intrinsic(operation)


add = _lane_by_lane(ir.IRBuilder.fadd, ir.IRBuilder.add)
subtract = _lane_by_lane(ir.IRBuilder.fsub, ir.IRBuilder.sub)
multiply = _lane_by_lane(ir.IRBuilder.fmul)
divide = _lane_by_lane(ir.IRBuilder.fdiv)
maximum = _lane_by_lane(emit_maximum, emit_maximum)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at a flat index."""
    vector = _VECTOR_OF[array.dtype]

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = emit_pointer(context, builder, array, values, vector.lanes)
        return builder.load(address, align=array.dtype.bitwidth // 8)

    return vector(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = emit_pointer(context, builder, array, values, vector.lanes)
        builder.store(values[2], address, align=array.dtype.bitwidth // 8)

    return types.void(array, types.intp, _VECTOR_OF[array.dtype]), generate


@intrinsic
def broadcast(_typing: Any, array: Any, index: Any) -> Any:
    """The element at a flat index, in every lane."""
    vector = _VECTOR_OF[array.dtype]

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        element = builder.load(emit_pointer(context, builder, array, values, vector.lanes.element))
        return emit_splat(builder, element, vector.lanes.count)

    return vector(array, types.intp), generate


@intrinsic
def splat(_typing: Any, number: Any) -> Any:
    """A number in every lane."""
    return VECTOR(types.float32), lambda _context, builder, _signature, values: emit_splat(builder, *values)


@intrinsic
def totals(_typing: Any, array: Any, index: Any) -> Any:
    """The sum of each of the LANES vectors from a flat index, added in the same order on every processor."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = emit_pointer(context, builder, array, values, FLOATS)
        vectors = [builder.load(cgutils.gep(builder, first, row), align=4) for row in range(LANES)]
        # Each round adds the two halves of every sum's terms, and puts two vectors' results into one.
        while half := len(vectors) // 2:
            lower = [lane for lane in range(2 * LANES) if not lane & half]
            halves = INTEGERS(lower), INTEGERS([lane + half for lane in lower])
            vectors = [
                builder.fadd(*(builder.shuffle_vector(left, right, lanes) for lanes in halves))
                for left, right in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    return (VECTOR(array, types.intp), generate) if array.dtype == types.float32 else None


@intrinsic
def square_root(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, *values)

    return VECTOR(vector), generate


@intrinsic
def multiply_add(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_multiply_add(builder, *values)

    return VECTOR(left, right, addend), generate


@intrinsic
def exp2(_typing: Any, exponent: Any) -> Any:
    """2^x to float32 precision for x in [-60, 60]; anything lower counts as -60, which avoids subnormals."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        clipped, shift = emit_maximum(builder, values[0], FLOATS(-60.0)), FLOATS(1.5 * 2**23)
        # Adding the shift rounds to an integer and leaves that integer in the low bits.
        shifted = builder.fadd(clipped, shift)
        fraction = builder.fsub(clipped, builder.fsub(shifted, shift))
        terms = [FLOATS(math.log(2) ** order / math.factorial(order)) for order in range(7)]
        power = terms.pop()
        for term in reversed(terms):
            power = emit_multiply_add(builder, power, fraction, term)
        whole = builder.shl(builder.bitcast(shifted, INTEGERS), INTEGERS(23))
        return builder.bitcast(builder.add(builder.bitcast(power, INTEGERS), whole), FLOATS)

    return VECTOR(exponent), generate
