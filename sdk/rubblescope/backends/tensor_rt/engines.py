"""Building engines, and keeping them for the next start."""

import functools
import logging
import threading
import time
from typing import Any

from rubblescope import cache
from rubblescope.backends.backend import INPUT_NAME, Program
from rubblescope.errors import BackendError

logger = logging.getLogger(__name__)

_PROGRESS_EVERY_S = 5.0


class Engines:
    """`trt` is the TensorRT module."""

    def __init__(self, trt: Any) -> None:
        self._trt = trt
        self._cancelled = threading.Event()

    def load(self, program: Program, gpu: str) -> Any:
        """The cached engine, or a new one where that is missing, torn or refused."""
        key = (program.onnx, program.smallest, program.largest, self._trt.__version__, gpu)
        path = cache.path_for("engines", *key)
        # It must outlive the engine, and so stays with this object.
        self._runtime = self._trt.Runtime(_logger_of(self._trt))
        if (plan := cache.read(path)) and (engine := self._runtime.deserialize_cuda_engine(plan)):
            return engine
        logger.warning("Building a TensorRT engine for %s. That takes minutes, once", gpu)
        plan = self.build(program)
        if not (engine := self._runtime.deserialize_cuda_engine(plan)):
            raise BackendError(f"TensorRT cannot load the engine that it built{self._complaint()}")
        cache.write(path, plan)
        return engine

    def build(self, program: Program) -> bytes:
        """A strongly typed engine: the graph alone says which layer has which precision."""
        trt, log = self._trt, _logger_of(self._trt)
        builder = trt.Builder(log)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, log)
        if not parser.parse(program.onnx):
            raise BackendError(f"TensorRT cannot read the graph: {parser.get_error(0).desc()}")
        config = builder.create_builder_config()
        config.clear_flag(trt.BuilderFlag.TF32)  # it would round the SVM to 10 bits
        profile = builder.create_optimization_profile()
        # It is tuned for one image, or for a frame of middling size.
        sides = zip(program.smallest[1:], program.largest[1:], strict=True)
        usual = (1, *((low + high) // 2 for low, high in sides))
        profile.set_shape(INPUT_NAME, program.smallest, usual, program.largest)
        config.add_optimization_profile(profile)
        config.progress_monitor = monitor = _monitor(trt, self._cancelled)
        plan = builder.build_serialized_network(network, config)
        if plan is None:
            raise BackendError(f"TensorRT cannot build an engine{self._complaint()}")
        logger.info("Built the engine in %.0f s", time.monotonic() - monitor.started_s)
        return bytes(plan)

    def cancel(self) -> None:
        """End a build at its next step. Any thread may call this."""
        self._cancelled.set()

    def _complaint(self) -> str:
        error = _logger_of(self._trt).last_error
        return f": {error}" if error else ""


@functools.cache  # TensorRT keeps the first logger that it is given, for good
def _logger_of(trt: Any) -> Any:
    class Log(trt.ILogger):  # type: ignore[misc]
        last_error = ""

        def log(self, severity: Any, message: str) -> None:
            logger.debug("TensorRT: %s", message)
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                self.last_error = message

    return Log()


def _monitor(trt: Any, cancelled: threading.Event) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        started_s = told_s = time.monotonic()

        def __init__(self) -> None:
            super().__init__()
            self.steps: dict[str, int] = {}

        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            self.steps[phase] = steps

        def step_complete(self, phase: str, step: int) -> bool:
            if (now_s := time.monotonic()) - self.told_s >= _PROGRESS_EVERY_S:
                self.told_s, taken_s = now_s, now_s - self.started_s
                logger.info("%.0f s: %s, %d of %s", taken_s, phase, step + 1, self.steps.get(phase))
            return not cancelled.is_set()

        def phase_finish(self, phase: str) -> None:
            self.steps.pop(phase, None)

    return Monitor()
