"""The most multiply-adds that one core does in a second, with the instructions that the CNN uses."""

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from scripts.measure.timing import seconds_of
from segmenter._util.jit.tiles import choose_path

PATH = choose_path(quantised=True)
_SUMS = 12  # enough that none waits for its previous term, and few enough for any processor's registers
_ROUNDS = 10_000_000


@intrinsic
def _accumulate(_typing, numbers, rounds):
    def generate(context, builder, _signature, values):
        data = context.make_array(numbers)(context, builder, values[0]).data
        first = builder.bitcast(data, PATH.register.as_pointer())
        places = [cgutils.gep(builder, first, index) for index in range(_SUMS + 1)]
        weights, *starts = (builder.load(place, align=4) for place in places)
        sums = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, values[1]):
            for variable in sums:
                # The sum is its own input, or the compiler would multiply once, before the loop.
                value = builder.load(variable)
                builder.store(PATH.add_products(builder, value, weights, value), variable)
        for variable, place in zip(sums, places, strict=False):
            builder.store(builder.load(variable), place, align=4)

    return numba.void(numbers, rounds), generate


@numba.njit
def _spin(numbers, rounds):
    _accumulate(numbers, rounds)


def peak_rate() -> float:
    numbers = np.zeros((_SUMS + 1, PATH.register.count), np.int32)
    _spin(numbers, 1)
    products = PATH.register.count * 4 // np.dtype(PATH.dtypes[1]).itemsize
    return _ROUNDS * _SUMS * products / seconds_of(lambda: _spin(numbers, _ROUNDS))
