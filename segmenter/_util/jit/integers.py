"""Vectors of small integers, for the compiled loops that compare and align sequences.

LLVM splits them into whatever registers the processor has. Nothing here checks an array's bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from segmenter._util.jit.vectors import emit_call, emit_splat

SHORT_LANES, BYTE_LANES = 32, 64
_SHORTS = ir.VectorType(ir.IntType(16), SHORT_LANES)
_BYTES = ir.VectorType(ir.IntType(8), BYTE_LANES)
_LANE_NUMBERS = ir.VectorType(ir.IntType(32), SHORT_LANES)


class _Shorts(types.Type):
    def __init__(self) -> None:
        super().__init__(name="segmenter.Shorts")


SHORTS = _Shorts()


@register_model(_Shorts)
class _ShortsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _Shorts) -> None:
        super().__init__(manager, vector_type, _SHORTS)


def _pointer(context: Any, builder: Any, array_type: Any, values: Any, to: Any) -> Any:
    array, index = values[:2]
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, to.as_pointer())


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the processor's cache."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = _pointer(context, builder, array, values, ir.IntType(8))
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))

    return types.void(array, types.intp), generate


@intrinsic
def count_alike(_typing: Any, left: Any, left_index: Any, right: Any, right_index: Any) -> Any:
    """How many of the BYTE_LANES pairs of bytes from these indices differ in at most their lowest bit."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = builder.load(_pointer(context, builder, left, values, _BYTES), align=1)
        second = builder.load(_pointer(context, builder, right, values[2:], _BYTES), align=1)
        alike = builder.icmp_signed("<", builder.xor(first, second), _BYTES(2))
        return builder.ctpop(builder.bitcast(alike, ir.IntType(BYTE_LANES)))

    return types.int64(left, types.intp, right, types.intp), generate


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The SHORT_LANES elements of an int16 array that start at a flat index."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values, _SHORTS), align=2)

    return SHORTS(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, array, values, _SHORTS), align=2)

    return types.void(array, types.intp, vector), generate


@intrinsic
def splat(_typing: Any, number: Any) -> Any:
    return SHORTS(types.int16), lambda _context, builder, _, values: emit_splat(
        builder, values[0], SHORT_LANES
    )


@intrinsic
def lane_numbers(_typing: Any) -> Any:
    return SHORTS(), lambda *_: _SHORTS(list(range(SHORT_LANES)))


@intrinsic
def add(_typing: Any, left: Any, right: Any) -> Any:
    return SHORTS(left, right), lambda _context, builder, _signature, values: builder.add(*values)


@intrinsic
def subtract(_typing: Any, left: Any, right: Any) -> Any:
    return SHORTS(left, right), lambda _context, builder, _signature, values: builder.sub(*values)


@intrinsic
def maximum(_typing: Any, left: Any, right: Any) -> Any:
    return SHORTS(left, right), lambda _context, builder, _signature, values: _larger(builder, *values)


@intrinsic
def running_maximum(_typing: Any, vector: Any) -> Any:
    """In each lane, the largest of the lanes up to it. None may be negative."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        (result,), step = values, 1
        while step < SHORT_LANES:
            earlier = _LANE_NUMBERS([SHORT_LANES + lane - step for lane in range(SHORT_LANES)])
            result = _larger(builder, result, builder.shuffle_vector(_SHORTS(0), result, earlier))
            step *= 2
        return result

    return SHORTS(vector), generate


@intrinsic
def splat_last(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.shuffle_vector(*values, *values, _LANE_NUMBERS(SHORT_LANES - 1))

    return SHORTS(vector), generate


@intrinsic
def largest(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit_call(builder, f"llvm.vector.reduce.umax.v{SHORT_LANES}i16", ir.IntType(16), *values)

    return types.int16(vector), generate
