"""Device memory and a stream, from cuda-bindings or pycuda. Each serves only its own thread."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rubblescope.errors import BackendError, MissingExtraError

Bytes = NDArray[np.uint8]
Work = Callable[[], None]


class Cuda(Protocol):
    """Copies and recorded work go onto `stream`, and are complete after `synchronize`."""

    gpu: str
    """Its name and compute capability."""
    stream: int

    def allocate(self, size: int) -> tuple[Bytes, int]:
        """Pinned host memory, and the address of as much on the device."""

    def upload(self, host: Bytes, address: int) -> None:
        """From the host to the device."""

    def download(self, host: Bytes, address: int) -> None:
        """From the device to the host."""

    def synchronize(self) -> None:
        """Wait for the stream."""

    def record(self, work: Work) -> Work | None:
        """A CUDA graph of what `work` enqueues, which replaces the last. None where that fails."""

    def close(self) -> None:
        """Free everything."""


def open_cuda() -> Cuda:
    """The first GPU, through whichever library is installed."""
    try:
        from cuda.bindings import runtime
    except ImportError:
        try:
            from pycuda import driver
        except ImportError as error:
            missing = MissingExtraError("TensorRT", "cuda-bindings or pycuda", "jetson")
            raise BackendError(str(missing)) from error
        return PyCuda(driver)
    return CudaBindings(runtime)


class CudaBindings:
    """NVIDIA's runtime API, whose calls are the same in CUDA 12 and 13."""

    def __init__(self, runtime: Any) -> None:
        self._api, self._owned, self._graph = runtime, ExitStack(), ExitStack()
        device = self._call("cudaGetDeviceProperties", 0)
        self.gpu = f"{device.name.decode().rstrip(chr(0))} sm_{device.major}{device.minor}"
        flags = runtime.cudaStreamNonBlocking
        self.stream = int(self._call("cudaStreamCreateWithFlags", flags))
        self._owned.callback(runtime.cudaStreamDestroy, self.stream)

    def allocate(self, size: int) -> tuple[Bytes, int]:
        host = int(self._call("cudaMallocHost", size))
        self._owned.callback(self._api.cudaFreeHost, host)
        address = int(self._call("cudaMalloc", size))
        self._owned.callback(self._api.cudaFree, address)
        return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host)), address

    def upload(self, host: Bytes, address: int) -> None:
        kind = self._api.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._call("cudaMemcpyAsync", address, host.ctypes.data, host.size, kind, self.stream)

    def download(self, host: Bytes, address: int) -> None:
        kind = self._api.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._call("cudaMemcpyAsync", host.ctypes.data, address, host.size, kind, self.stream)

    def synchronize(self) -> None:
        self._call("cudaStreamSynchronize", self.stream)

    def record(self, work: Work) -> Work | None:
        self._graph.close()
        # In the global mode, another thread's use of the GPU would spoil the capture.
        mode = self._api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        try:
            self._call("cudaStreamBeginCapture", self.stream, mode)
            try:
                work()
            finally:
                graph = self._call("cudaStreamEndCapture", self.stream)
                self._graph.callback(self._api.cudaGraphDestroy, graph)
            executable = self._call("cudaGraphInstantiate", graph, 0)
        except BackendError:
            self._api.cudaGetLastError()  # clears it
            return None
        self._graph.callback(self._api.cudaGraphExecDestroy, executable)
        return lambda: self._call("cudaGraphLaunch", executable, self.stream)

    def close(self) -> None:
        self._graph.close()
        self._owned.close()

    def _call(self, name: str, *arguments: object) -> Any:
        status, *values = getattr(self._api, name)(*arguments)
        if status != self._api.cudaError_t.cudaSuccess:
            raise BackendError(f"CUDA's {name} failed with {status.name}")
        return values[0] if values else None


class PyCuda:
    """It shares the primary context, which TensorRT and other libraries use. It has no graphs."""

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        driver.init()
        device = driver.Device(0)
        self.gpu = "{} sm_{}{}".format(device.name(), *device.compute_capability())
        context = device.retain_primary_context()
        context.push()
        with ExitStack() as owned:  # it aborts the process if a thread ends without the pop
            owned.callback(context.pop)
            self._stream = driver.Stream()
            self._owned = owned.pop_all()
        self.stream = int(self._stream.handle)

    def allocate(self, size: int) -> tuple[Bytes, int]:
        memory = self._driver.mem_alloc(size)
        self._owned.callback(memory.free)
        return self._driver.pagelocked_empty(size, np.uint8), int(memory)

    def upload(self, host: Bytes, address: int) -> None:
        self._driver.memcpy_htod_async(address, host, self._stream)

    def download(self, host: Bytes, address: int) -> None:
        self._driver.memcpy_dtoh_async(host, address, self._stream)

    def synchronize(self) -> None:
        self._stream.synchronize()

    def record(self, work: Work) -> Work | None:
        return None

    def close(self) -> None:
        self._stream = None
        self._owned.close()
