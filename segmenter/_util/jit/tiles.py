"""The product of a few rows with a matrix, in bytes or floats: the only code that depends on the CPU.

A tile holds ROWS rows as strips of LANES columns: shape (columns / LANES, ROWS, LANES). Every place in a
strip is then at a fixed distance from its start, which saves the registers for the sums.

Bytes are multiplied with VNNI or AVX2. Any other processor takes the portable path, where the bytes and the
weights are held as floats. That gives the same sums as long as they stay below 2^24.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from segmenter._util.jit.vectors import (
    FLOATS,
    INTEGERS,
    LANES,
    aligned,
    emit_call,
    emit_multiply_add,
    emit_splat,
)

ROWS = 12
COLUMN_STEP = 2 * LANES  # a matrix has a multiple of this many columns, and of LANES rows

_INDEX, _WORD = ir.IntType(64), ir.IntType(32)


def _add_vnni(builder: Any, inputs: Any, weights: Any, sums: Any) -> Any:
    return emit_call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, inputs, weights)


def _add_avx2(builder: Any, inputs: Any, weights: Any, sums: Any) -> Any:
    as_bytes, as_halves = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
    factors = (builder.bitcast(factor, as_bytes) for factor in (inputs, weights))
    pairs = emit_call(builder, "llvm.x86.avx2.pmadd.ub.sw", as_halves, *factors)
    return builder.add(sums, emit_call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, as_halves(1)))


class Path(NamedTuple):
    """A way to multiply, and how many sums it can keep in registers."""

    name: str
    add_products: Callable[[Any, Any, Any, Any], Any]  # (builder, inputs, weights, sums) -> sums
    register: Any  # its LLVM type; each lane holds a float, or four bytes
    rows: int
    columns: int

    @property
    def dtypes(self) -> tuple[type, type]:
        """Of the tile and of the matrix."""
        return (np.float32, np.float32) if self.register == FLOATS else (np.uint8, np.int8)


@cache
def _cpu_features() -> frozenset[str]:
    """Those that Numba compiles for: the processor's, unless Numba's own settings say otherwise."""
    features = numba.config.CPU_FEATURES
    if features is None and numba.config.ENABLE_AVX:
        with suppress(RuntimeError):  # not every system lists them
            features = binding.get_host_cpu_features().flatten()
    return frozenset(name[1:] for name in (features or "").split(",") if name.startswith("+"))


def choose_path(quantised: bool) -> Path:
    """The quickest path that this processor has for bytes, or else for floats."""
    features = _cpu_features()
    if quantised and "avx512vnni" in features:
        return Path("VNNI", _add_vnni, INTEGERS, ROWS, 2 * LANES)
    if quantised and "avx2" in features:
        return Path("AVX2", _add_avx2, ir.VectorType(_WORD, LANES // 2), 4, LANES)
    rows, columns = (ROWS, 2 * LANES) if "avx512f" in features else (6 if "avx" in features else 4, LANES)
    return Path("portable", emit_multiply_add, FLOATS, rows, columns)


def pack_matrix(matrix: NDArray, path: Path) -> NDArray:
    """From (..., depth, columns) to panels: (..., columns / LANES, depth / n, LANES, n).

    n is the number of weights that fill one lane.
    """
    weights: NDArray = matrix.astype(path.dtypes[1])
    *leading, depth, columns = weights.shape
    per_lane = 4 // weights.itemsize
    cells = weights.reshape(*leading, depth // per_lane, per_lane, columns // LANES, LANES)
    return aligned(np.moveaxis(cells, (-4, -3), (-3, -1)))


@intrinsic
def multiply_tile(_typing: Any, sums: Any, tile: Any, panels: Any) -> Any:
    """sums = tile @ panels. `sums` is a tile of floats. Not bounds-checked."""
    path = choose_path(tile.dtype == types.uint8)
    if (tile.dtype, panels.dtype) != tuple(numba.from_dtype(np.dtype(dtype)) for dtype in path.dtypes):
        raise TypeError(f"the {path.name} path cannot multiply {tile.dtype} by {panels.dtype}")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = zip(signature.args, values, strict=True)
        _emit_product(builder, path, *(context.make_array(kind)(context, builder, it) for kind, it in arrays))

    return types.void(sums, tile, panels), generate


def _emit_product(builder: Any, path: Path, sums: Any, tile: Any, panels: Any) -> None:
    """Three loops: over columns and rows, as many at a time as the registers hold, and over the depth."""
    lane, lanes = path.register.element, path.register.count
    floats = ir.VectorType(ir.FloatType(), lanes)
    steps_per_strip = LANES * np.dtype(path.dtypes[0]).itemsize // 4
    panel_count, steps = cgutils.unpack_tuple(builder, panels.shape)[:2]
    cells = [(row, column) for row in range(path.rows) for column in range(0, path.columns, lanes)]
    running = {cell: cgutils.alloca_once(builder, path.register) for cell in cells}

    def pointer(array: Any, kind: Any, *terms: tuple[Any, int]) -> Any:
        """To the place, counted in lanes, that is the sum of the terms' products."""
        address = builder.bitcast(array.data, lane.as_pointer())
        for index, factor in terms:
            index = _INDEX(index) if isinstance(index, int) else index
            address = builder.gep(address, [builder.mul(index, _INDEX(factor))])
        return builder.bitcast(address, kind.as_pointer())

    def loop(stop: Any, step: int) -> Any:
        return cgutils.for_range_slice(builder, _INDEX(0), stop, _INDEX(step))

    with loop(panel_count, path.columns // LANES) as (first, _), loop(_INDEX(ROWS), path.rows) as (top, _):
        panel = {column: builder.add(first, _INDEX(column // LANES)) for _, column in cells}
        for variable in running.values():
            builder.store(path.register(None), variable)
        with loop(steps, steps_per_strip) as (start, _), loop(_INDEX(steps_per_strip), 1) as (step, _):
            weights, depth = {}, builder.add(start, step)
            for column, number in panel.items():
                place = (builder.mul(number, steps), LANES), (depth, LANES), (column % LANES, 1)
                weights[column] = builder.load(pointer(panels, path.register, *place), align=4)
            for row in range(path.rows):
                place = (start, ROWS), (builder.add(top, _INDEX(row)), steps_per_strip), (step, 1)
                inputs = emit_splat(builder, builder.load(pointer(tile, lane, *place)), lanes)
                for column in panel:
                    variable = running[row, column]
                    added = path.add_products(builder, inputs, weights[column], builder.load(variable))
                    builder.store(added, variable)
        for (row, column), variable in running.items():
            result = builder.load(variable)
            place = (panel[column], ROWS * LANES), (top, LANES), (row * LANES + column % LANES, 1)
            result = result if result.type == floats else builder.sitofp(result, floats)
            builder.store(result, pointer(sums, floats, *place), align=4)


@intrinsic
def store_input(_typing: Any, tile: Any, index: Any, vector: Any, quantised: Any) -> Any:
    """Put lanes at a flat index of a tile; if `quantised`, cut down to whole numbers from 0 to 255."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        array, place, lanes, is_quantised = values
        address = builder.gep(context.make_array(tile)(context, builder, array).data, [place])
        whole = builder.fptosi(lanes, INTEGERS)
        whole = builder.select(builder.icmp_signed(">", whole, INTEGERS(0)), whole, INTEGERS(0))
        whole = builder.select(builder.icmp_signed("<", whole, INTEGERS(255)), whole, INTEGERS(255))
        if tile.dtype == types.uint8:
            lanes = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        else:
            lanes = builder.select(is_quantised, builder.sitofp(whole, FLOATS), lanes)
        builder.store(lanes, builder.bitcast(address, lanes.type.as_pointer()), align=4)

    return types.void(tile, types.intp, vector, types.boolean), generate
