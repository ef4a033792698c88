"""Arrays that are computed once per run and then read from disk, so memory stays small."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rubblescope.atomic import write_atomically


def cached_array(
    path: Path,
    dtype: DTypeLike,
    shape: tuple[int, ...],
    batches: Callable[[], Iterable[NDArray[Any]]],
) -> NDArray[Any]:
    """Map `path` into memory. If it does not exist yet, fill it from `batches` first."""
    if not path.exists():
        # Written as a stream: on a full disk, a writable map would kill the process.
        with write_atomically(path) as stream:
            for batch in batches():
                stream.write(np.ascontiguousarray(batch, dtype).data)
    return np.memmap(path, dtype, "r", shape=shape)
