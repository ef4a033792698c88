"""The interface of every back end."""

from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from rubblescope.images import Pixels

Probabilities = NDArray[np.float32]

INPUT_NAME = "pixels"
OUTPUT_NAME = "probabilities"


class Backend(Protocol):
    """Runs one graph of a bundle."""

    graphs: ClassVar[tuple[str, ...]]
    """The bundle members that it can run, fastest first."""

    def __init__(self, graph: bytes, threads: int | None) -> None:
        """Prepare the ONNX file `graph`, or raise `BackendError`."""

    def run(self, pixels: Pixels) -> Probabilities:
        """(N, size, size, 3) BGR pixels to (N, classes) probabilities."""
        ...
