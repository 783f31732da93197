"""ESM-2 on a CPU."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.esm.prepared import open_prepared
from segmenter.encoders.esm.weights import EsmSettings
from segmenter.encoders.sessions import open_session
from segmenter.runtime import Runtime


def open_engine(
    settings: EsmSettings, runtime: Runtime
) -> Callable[[NDArray[np.int64]], NDArray[np.float32]]:
    session = open_prepared(settings, runtime, open_session)
    return lambda tokens: session.run(None, {"tokens": tokens[None]})[0][0]
