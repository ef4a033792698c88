"""The back ends that run a bundle's graphs."""

from rubblescope.backends.backend import (
    HEAT_NAME,
    INPUT_NAME,
    OUTPUT_NAME,
    Backend,
    Probabilities,
    Program,
)
from rubblescope.backends.onnx_runtime import OnnxRuntimeBackend, OnnxRuntimeCudaBackend
from rubblescope.backends.open_vino import OpenVinoBackend
from rubblescope.backends.tensor_rt import TensorRtBackend

# Of two that are about as fast, `auto` takes the earlier. Each imports its library when it is made.
BACKENDS: dict[str, type[Backend]] = {
    "tensorrt": TensorRtBackend,
    "onnxruntime-cuda": OnnxRuntimeCudaBackend,
    "onnxruntime": OnnxRuntimeBackend,
    "openvino": OpenVinoBackend,
}

__all__ = [
    "BACKENDS",
    "HEAT_NAME",
    "INPUT_NAME",
    "OUTPUT_NAME",
    "Backend",
    "OnnxRuntimeBackend",
    "Probabilities",
    "Program",
    "TensorRtBackend",
]
