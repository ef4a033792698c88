"""ONNX Runtime, on the CPU or through its CUDA provider."""

from typing import Any, ClassVar

from rubblescope.backends.backend import INPUT_NAME, Probabilities, Program
from rubblescope.errors import BackendError, cause_of
from rubblescope.images import Pixels
from rubblescope.manifest import FP16, FP32, INT8_CPU

_LOG_FATAL_ONLY = 4


class OnnxRuntimeBackend:
    """The CPU provider. It computes FP16 in FP32, so that graph comes last."""

    graphs: ClassVar[tuple[str, ...]] = (INT8_CPU, FP32, FP16)
    on_gpu: ClassVar[bool] = False
    provider: ClassVar[str] = "CPUExecutionProvider"
    provider_options: ClassVar[dict[str, str]] = {}
    # Its threads would spin on between frames, against OpenCV's resize and the battery.
    session_options: ClassVar[dict[str, str]] = {"session.force_spinning_stop": "1"}

    def __init__(self, program: Program, threads: int | None) -> None:
        onnxruntime = _import()
        if self.provider not in onnxruntime.get_available_providers():
            raise BackendError(f"this build of ONNX Runtime has no {self.provider}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.log_severity_level = _LOG_FATAL_ONLY
        for key, value in self.session_options.items():
            options.add_session_config_entry(key, value)
        providers = [(self.provider, self.provider_options)]
        try:
            self._session = onnxruntime.InferenceSession(
                program.onnx, options, providers, enable_fallback=0
            )
        except Exception as error:  # its exceptions share no narrower base
            raise BackendError(f"ONNX Runtime cannot load the graph: {cause_of(error)}") from error
        # A provider whose libraries do not load leaves the CPU in its place, without an error.
        if self._session.get_providers()[0] != self.provider:
            raise BackendError(f"{self.provider} did not start; check its CUDA and cuDNN versions")

    @staticmethod
    def is_expected() -> bool:
        return True

    def run(self, pixels: Pixels) -> list[Probabilities]:
        try:
            return list(self._session.run(None, {INPUT_NAME: pixels}))
        except Exception as error:
            raise BackendError(f"ONNX Runtime cannot run the graph: {cause_of(error)}") from error


class OnnxRuntimeCudaBackend(OnnxRuntimeBackend):
    """The CUDA provider has no integer convolutions."""

    graphs: ClassVar[tuple[str, ...]] = (FP16, FP32)
    on_gpu = True
    provider = "CUDAExecutionProvider"
    # Its exhaustive search would stall a flight at each new batch size.
    provider_options: ClassVar = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}

    @staticmethod
    def is_expected() -> bool:
        try:
            return OnnxRuntimeCudaBackend.provider in _import().get_available_providers()
        except BackendError:
            return False


def _import() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise BackendError(f"{cause_of(error)}: pip install onnxruntime") from error
    return onnxruntime
