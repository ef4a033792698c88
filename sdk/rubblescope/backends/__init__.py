"""The back ends that run a bundle's graphs."""

from rubblescope.backends.backend import INPUT_NAME, OUTPUT_NAME, Backend, Probabilities
from rubblescope.backends.onnx_runtime import OnnxRuntimeBackend

# In the order that "auto" prefers. Each imports its library only when it is constructed.
BACKENDS: dict[str, type[Backend]] = {"onnxruntime": OnnxRuntimeBackend}

__all__ = ["BACKENDS", "INPUT_NAME", "OUTPUT_NAME", "Backend", "Probabilities"]
