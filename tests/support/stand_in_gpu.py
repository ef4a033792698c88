"""TensorRT and both CUDA libraries as stand-ins, around ONNX Runtime and host memory.

As on a GPU, nothing on the stream happens before it is synchronized. They say nothing of whether
NVIDIA's libraries behave so: tests/gpu does that.
"""

import ctypes
import enum
import sys
import threading
from types import ModuleType
from types import SimpleNamespace as Space

import numpy as np

from rubblescope.backends import OnnxRuntimeBackend, Program

Status = enum.IntEnum("Status", {"cudaSuccess": 0, "cudaErrorStreamCaptureInvalidated": 901})
STREAM = 77


def at(address, size):
    return np.frombuffer((ctypes.c_uint8 * size).from_address(address), np.uint8)


class StandInGpu:
    def __init__(self, monkeypatch, library="cuda-bindings"):
        self.name, self.builds, self.launches, self.pushes = "Stand-in", 0, 0, 0
        self.can_capture, self.refuses_plans, self.spoils = True, 0, lambda onnx: False
        self.memory, self.threads, self._queue, self._capture = {}, set(), [], None
        self.trt = self._tensorrt()
        bindings = Space(runtime=self._runtime()) if library == "cuda-bindings" else None
        pycuda = Space(driver=self._driver()) if library == "pycuda" else None
        for name, module in {
            "tensorrt": self.trt,
            "cuda.bindings": bindings,
            "pycuda": pycuda,
        }.items():
            monkeypatch.setitem(sys.modules, name, module)

    def enqueue(self, stream, work):
        assert stream == STREAM
        self.threads.add(threading.current_thread())
        (self._queue if self._capture is None else self._capture).append(work)

    def synchronize(self):
        assert self._capture is None
        while self._queue:
            self._queue.pop(0)()

    def allocate(self, size):
        self.threads.add(threading.current_thread())
        block = np.full(size, 0xFF, np.uint8)
        self.memory[block.ctypes.data] = block
        return block.ctypes.data

    def copy(self, target, source, size, stream):
        assert all(size <= len(self.memory[address]) for address in (target, source))
        self.enqueue(stream, lambda: ctypes.memmove(target, source, size))

    def _runtime(self):
        def succeeding(function):
            return lambda *arguments: (Status.cudaSuccess, function(*arguments))

        def end_capture(_):
            graph, self._capture = self._capture, None
            return Status(0 if self.can_capture else 901), graph

        def launch(graph, stream):
            self.launches += 1
            for work in graph:
                self.enqueue(stream, work)

        calls = {
            "cudaGetDeviceProperties": lambda _: Space(name=self.name.encode(), major=8, minor=7),
            "cudaStreamCreateWithFlags": lambda _: STREAM,
            "cudaMallocHost": self.allocate,
            "cudaMalloc": self.allocate,
            "cudaFreeHost": self.memory.pop,
            "cudaFree": self.memory.pop,
            "cudaMemcpyAsync": lambda to, source, size, _, stream: self.copy(
                to, source, size, stream
            ),
            "cudaStreamSynchronize": lambda _: self.synchronize(),
            "cudaStreamBeginCapture": lambda *_: setattr(self, "_capture", []),
            "cudaGraphInstantiate": lambda graph, _: list(graph),
            "cudaGraphLaunch": launch,
            "cudaGraphDestroy": list.clear,
            "cudaGraphExecDestroy": list.clear,
            "cudaStreamDestroy": int,
            "cudaGetLastError": int,
        }
        return Space(
            **{name: succeeding(call) for name, call in calls.items()},
            cudaStreamEndCapture=end_capture,
            cudaError_t=Status,
            cudaStreamNonBlocking=1,
            cudaMemcpyKind=Space(cudaMemcpyHostToDevice=1, cudaMemcpyDeviceToHost=2),
            cudaStreamCaptureMode=Space(cudaStreamCaptureModeThreadLocal=1),
        )

    def _driver(self):
        gpu = self

        class Allocation(int):
            def free(self):
                del gpu.memory[self]

        def push(step):
            return lambda: setattr(self, "pushes", self.pushes + step)

        def enqueue_copy(target, source, stream):
            self.enqueue(stream.handle, lambda: np.copyto(target, source))

        return Space(
            init=int,
            Device=lambda _: Space(
                name=lambda: self.name,
                compute_capability=lambda: (8, 7),
                retain_primary_context=lambda: Space(push=push(1), pop=push(-1)),
            ),
            Stream=lambda: Space(handle=STREAM, synchronize=self.synchronize),
            mem_alloc=lambda size: Allocation(self.allocate(size)),
            pagelocked_empty=np.empty,
            memcpy_htod_async=lambda to, host, on: enqueue_copy(at(to, host.size), host, on),
            memcpy_dtoh_async=lambda host, source, on: enqueue_copy(
                host, at(source, host.size), on
            ),
        )

    def _tensorrt(self):
        def build(network, config):
            self.builds += 1
            config.progress_monitor.phase_start("Building", None, 1)
            return network.onnx if config.progress_monitor.step_complete("Building", 0) else None

        def deserialize(plan):
            self.refuses_plans -= 1
            return None if self.refuses_plans >= 0 else StandInEngine(self, plan)

        trt = ModuleType("tensorrt")
        vars(trt).update(
            __version__="10.3.0",
            __spec__=Space(),
            ILogger=object,
            IProgressMonitor=object,
            BuilderFlag=Space(TF32=6),
            NetworkDefinitionCreationFlag=Space(STRONGLY_TYPED=1),
            Builder=lambda _: Space(
                create_network=lambda _: Space(),
                create_builder_config=lambda: Space(clear_flag=int, add_optimization_profile=id),
                create_optimization_profile=lambda: Space(set_shape=lambda *_: None),
                build_serialized_network=build,
            ),
            OnnxParser=lambda network, _: Space(
                parse=lambda onnx: not vars(network).update(onnx=onnx)
            ),
            Runtime=lambda _: Space(deserialize_cuda_engine=deserialize),
        )
        return trt


class StandInEngine:
    """It is its own execution context."""

    def __init__(self, gpu, onnx):
        self._gpu, self._addresses, self._spoiled = gpu, {}, gpu.spoils(onnx)
        self._backend = OnnxRuntimeBackend(Program(onnx, (), ()), 1)
        self._outputs = [output.name for output in self._backend._session.get_outputs()]
        self.num_io_tensors = 1 + len(self._outputs)
        self.get_tensor_name = ["pixels", *self._outputs].__getitem__
        self.set_tensor_address = self._addresses.__setitem__

    def create_execution_context(self):
        return self

    def set_input_shape(self, _, shape):
        self._shape = shape
        answers = self._backend.run(np.zeros(shape, np.uint8))
        self.get_tensor_shape = {
            n: a.shape for n, a in zip(self._outputs, answers, strict=True)
        }.get
        return True

    def execute_async_v3(self, stream):
        shape = self._shape

        def work():
            pixels = self._gpu.memory[self._addresses["pixels"]][: np.prod(shape)].reshape(shape)
            answers = self._backend.run(0 * pixels if self._spoiled else pixels)
            for name, answer in zip(self._outputs, answers, strict=True):
                target = self._gpu.memory[self._addresses[name]]
                target[: answer.nbytes] = answer.ravel().view(np.uint8)

        self._gpu.enqueue(stream, work)
        return True
