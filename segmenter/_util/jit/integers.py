"""What the loops that compare and align sequences need beyond `vectors.py`, on bytes and on int16."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from segmenter._util.jit.vectors import (
    SHORT_LANES,
    SHORT_VECTOR,
    SHORTS,
    emit_call,
    emit_maximum,
    emit_pointer,
    emit_splat,
)

BYTE_LANES = 64
_BYTES = ir.VectorType(ir.IntType(8), BYTE_LANES)
_LANE_NUMBERS = ir.VectorType(ir.IntType(32), SHORT_LANES)


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the processor's cache."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = emit_pointer(context, builder, array, values, ir.IntType(8))
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))

    return types.void(array, types.intp), generate


@intrinsic
def count_alike(_typing: Any, left: Any, left_index: Any, right: Any, right_index: Any) -> Any:
    """How many of the BYTE_LANES pairs of bytes from these indices differ in at most their lowest bit."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = builder.load(emit_pointer(context, builder, left, values, _BYTES), align=1)
        second = builder.load(emit_pointer(context, builder, right, values[2:], _BYTES), align=1)
        alike = builder.icmp_signed("<", builder.xor(first, second), _BYTES(2))
        return builder.ctpop(builder.bitcast(alike, ir.IntType(BYTE_LANES)))

    return types.int64(left, types.intp, right, types.intp), generate


@intrinsic
def splat(_typing: Any, number: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_splat(builder, values[0], SHORT_LANES)

    return SHORT_VECTOR(types.int16), generate


@intrinsic
def lane_numbers(_typing: Any) -> Any:
    return SHORT_VECTOR(), lambda *_: SHORTS(list(range(SHORT_LANES)))


@intrinsic
def running_maximum(_typing: Any, vector: Any) -> Any:
    """In each lane, the largest of the lanes up to it. None may be negative."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        (result,), step = values, 1
        while step < SHORT_LANES:
            earlier = _LANE_NUMBERS([SHORT_LANES + lane - step for lane in range(SHORT_LANES)])
            result = emit_maximum(builder, result, builder.shuffle_vector(SHORTS(0), result, earlier))
            step *= 2
        return result

    return SHORT_VECTOR(vector), generate


@intrinsic
def splat_last(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.shuffle_vector(*values, *values, _LANE_NUMBERS(SHORT_LANES - 1))

    return SHORT_VECTOR(vector), generate


@intrinsic
def largest(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_call(builder, f"llvm.vector.reduce.umax.v{SHORT_LANES}i16", ir.IntType(16), *values)

    return types.int16(vector), generate
