"""Sixteen float32 lanes as one value, for use inside compiled loops.

LLVM splits them into whatever registers the processor has. That lets a loop keep a tile of a matrix product
in registers, as BLAS does, but with one fixed order of operations and no thread pool.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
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
    def __init__(self) -> None:
        super().__init__(name="segmenter.Vector")


VECTOR = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _Vector) -> None:
        super().__init__(manager, vector_type, FLOATS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError("vectors need a C-contiguous float32 array")
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def emit_splat(builder: Any, element: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(element.type, lanes)(None), element, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, left, right, addend)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at a flat index. Not bounds-checked."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, FLOATS.as_pointer()), align=4)

    return VECTOR(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, FLOATS.as_pointer()), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def broadcast(_typing: Any, array: Any, index: Any) -> Any:
    """The element at a flat index, in every lane."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_splat(builder, builder.load(_address(context, builder, array, *values)))

    return VECTOR(array, types.intp), generate


@intrinsic
def splat(_typing: Any, number: Any) -> Any:
    """A number in every lane."""
    return VECTOR(types.float32), lambda _context, builder, _signature, values: emit_splat(builder, *values)


@intrinsic
def totals(_typing: Any, array: Any, index: Any) -> Any:
    """The sum of each of the LANES vectors from a flat index, added in the same order on every processor."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = builder.bitcast(_address(context, builder, array, *values), FLOATS.as_pointer())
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

    return VECTOR(array, types.intp), generate


@intrinsic
def maximum(_typing: Any, left: Any, right: Any) -> Any:
    """The larger of each pair of lanes, and `right` where `left` is NaN."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return VECTOR(left, right), generate


@intrinsic
def add(_typing: Any, left: Any, right: Any) -> Any:
    return VECTOR(left, right), lambda _context, builder, _signature, values: builder.fadd(*values)


@intrinsic
def subtract(_typing: Any, left: Any, right: Any) -> Any:
    return VECTOR(left, right), lambda _context, builder, _signature, values: builder.fsub(*values)


@intrinsic
def divide(_typing: Any, left: Any, right: Any) -> Any:
    return VECTOR(left, right), lambda _context, builder, _signature, values: builder.fdiv(*values)


@intrinsic
def square_root(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, *values)

    return VECTOR(vector), generate


@intrinsic
def multiply(_typing: Any, left: Any, right: Any) -> Any:
    return VECTOR(left, right), lambda _context, builder, _signature, values: builder.fmul(*values)


@intrinsic
def multiply_add(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_multiply_add(builder, *values)

    return VECTOR(left, right, addend), generate


@intrinsic
def exp2(_typing: Any, exponent: Any) -> Any:
    """2^x to float32 precision for x in [-60, 60]; anything lower counts as -60, which avoids subnormals."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        floor, shift = FLOATS(-60.0), FLOATS(1.5 * 2**23)
        clipped = builder.select(builder.fcmp_ordered(">", values[0], floor), values[0], floor)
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
