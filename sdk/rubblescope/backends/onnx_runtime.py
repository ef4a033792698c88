"""ONNX Runtime on the CPU."""

from typing import ClassVar

from rubblescope.backends.backend import INPUT_NAME, OUTPUT_NAME, Probabilities
from rubblescope.errors import BackendError, cause_of
from rubblescope.images import Pixels

_LOG_FATAL_ONLY = 4


class OnnxRuntimeBackend:
    """Safe to call from several threads."""

    graphs: ClassVar[tuple[str, ...]] = ("int8-cpu.onnx", "fp32.onnx")

    def __init__(self, graph: bytes, threads: int | None) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise BackendError("ONNX Runtime is missing: pip install onnxruntime") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.log_severity_level = _LOG_FATAL_ONLY
        # Its threads would spin on between frames, against OpenCV's resize and the battery.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no narrower base
            raise BackendError(f"ONNX Runtime cannot load the graph: {cause_of(error)}") from error

    def run(self, pixels: Pixels) -> Probabilities:
        try:
            probabilities: Probabilities = self._session.run([OUTPUT_NAME], {INPUT_NAME: pixels})[0]
        except Exception as error:
            raise BackendError(f"ONNX Runtime cannot run the graph: {cause_of(error)}") from error
        return probabilities
