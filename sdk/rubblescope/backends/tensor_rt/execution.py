"""Running an engine through pinned buffers."""

import math
from typing import Any

import numpy as np

from rubblescope.backends.backend import (
    HEAT_NAME,
    INPUT_NAME,
    OUTPUT_NAME,
    Probabilities,
    Program,
    Shape,
)
from rubblescope.backends.tensor_rt.cuda import Bytes, Cuda, Work
from rubblescope.errors import BackendError
from rubblescope.images import Pixels

# A shape that has come this often in a row is worth a CUDA graph.
RUNS_BEFORE_RECORDING = 3


class Execution:
    """The buffers fit the largest input, so that their addresses never change."""

    _shapes: dict[str, Shape]
    _sizes: dict[str, int]
    _recorded: Work | None
    _runs: int

    def __init__(self, engine: Any, cuda: Cuda, program: Program) -> None:
        self._engine, self._cuda = engine, cuda
        self._context = engine.create_execution_context()
        if not self._context:
            raise BackendError("TensorRT cannot start the engine; the GPU may be out of memory")
        names = {engine.get_tensor_name(index) for index in range(engine.num_io_tensors)}
        self._outputs = [name for name in (OUTPUT_NAME, HEAT_NAME) if name in names]
        self._can_record = True
        self._reshape(program.largest)
        self._buffers = {name: cuda.allocate(size) for name, size in self._sizes.items()}
        for name, (_, address) in self._buffers.items():
            self._context.set_tensor_address(name, address)

    def run(self, pixels: Pixels) -> list[Probabilities]:
        """The outputs, as copies."""
        if pixels.shape != self._shapes[INPUT_NAME]:
            self._reshape(pixels.shape)
        self._host(INPUT_NAME).reshape(pixels.shape)[:] = pixels
        if self._runs == RUNS_BEFORE_RECORDING and self._can_record:
            self._recorded = self._cuda.record(self._enqueue)
            self._can_record = self._recorded is not None
        self._runs += 1
        try:
            (self._recorded or self._enqueue)()
        finally:
            self._cuda.synchronize()
        outputs = (self._host(n).view(np.float32).reshape(self._shapes[n]) for n in self._outputs)
        return [output.copy() for output in outputs]

    def close(self) -> None:
        """TensorRT's objects must go while the CUDA context is still there."""
        self._context = self._engine = self._recorded = None
        self._buffers.clear()

    def _reshape(self, shape: Shape) -> None:
        # A graph holds the context's state, so it is void after any change of shape.
        self._recorded, self._runs = None, 0
        if not self._context.set_input_shape(INPUT_NAME, shape):
            raise BackendError(f"the TensorRT engine takes no input of shape {shape}")
        shapes = {name: tuple(self._context.get_tensor_shape(name)) for name in self._outputs}
        self._shapes = {INPUT_NAME: shape} | shapes
        self._sizes = {INPUT_NAME: math.prod(shape)} | {
            name: math.prod(shape) * np.float32().itemsize for name, shape in shapes.items()
        }

    def _enqueue(self) -> None:
        self._cuda.upload(self._host(INPUT_NAME), self._buffers[INPUT_NAME][1])
        if not self._context.execute_async_v3(self._cuda.stream):
            raise BackendError("TensorRT cannot run the engine")
        for name in self._outputs:
            self._cuda.download(self._host(name), self._buffers[name][1])

    def _host(self, name: str) -> Bytes:
        return self._buffers[name][0][: self._sizes[name]]
